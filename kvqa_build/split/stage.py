"""The assign stage, which gives each anchor a split, and the split stage, which writes one file for each split.

They are separate because `questions` runs between them: it must know the splits to keep each yes/no pair inside one.
"""

from pathlib import Path
from typing import Protocol

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.stage import Stage, StageContext
from kvqa_build.engine.workspace import Workspace
from kvqa_build.split.assign import assign_splits
from kvqa_build.split.settings import AssignSettings, SplitSettings
from kvqa_build.split.write import write_split_files
from kvqa_build.storage.schemas import ASSIGNMENT, HISTORY, IMAGES, KB_TABLES, QUESTIONS, SPLIT_FILES


class AssignContext(StageContext, Protocol):
    ignores_split_history: bool

    @property
    def domain(self) -> Domain: ...

    @property
    def is_limited_crawl(self) -> bool: ...

    @property
    def keeps_groups(self) -> bool: ...  # False under the `paper` recipe


class AssignStage(Stage[AssignSettings, AssignContext]):
    name = "assign"
    command = "split"
    settings_type = AssignSettings
    input_tables = (*KB_TABLES, IMAGES)
    output_tables = (ASSIGNMENT, HISTORY)
    is_implicit = True

    def run(self, workspace: Workspace) -> dict[str, int]:
        return assign_splits(
            workspace,
            self.settings,
            self.context.domain,
            self._find_history(),
            is_limited=self.context.is_limited_crawl,
            keeps_groups=self.context.keeps_groups,
        )

    def get_definition(self) -> object:
        context, domain = self.context, self.context.domain
        grouping = (domain.families, domain.family_names, domain.extended_names, context.is_limited_crawl)
        return grouping, context.keeps_groups

    def get_rerun_reason(self) -> str | None:
        return "--fresh was given" if self.context.ignores_split_history else None

    def _find_history(self) -> Path | None:
        """Return the table of earlier splits to preserve. If the history is missing, the assignment replaces it."""
        previous, current = self.recorded_settings, self.settings
        if self.context.ignores_split_history or not previous:
            return None
        if (previous.fractions, previous.seed) != (current.fractions, current.seed):
            return None
        paths = (self.directory.root / table.path for table in (HISTORY, ASSIGNMENT))
        return next(filter(Path.exists, paths), None)


class SplitStage(Stage[SplitSettings, StageContext]):
    name = "split"
    command = "split"
    settings_type = SplitSettings
    input_tables = (ASSIGNMENT, QUESTIONS)
    output_tables = tuple(SPLIT_FILES.values())

    def run(self, workspace: Workspace) -> dict[str, int]:
        return write_split_files(workspace)
