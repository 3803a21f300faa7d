"""The state of one command: its locked dataset directory, its options, and its stages."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from kvqa_build.annotations.log import Annotations
from kvqa_build.crawl.stage import CrawlContext, CrawlStage
from kvqa_build.domain.builtin import find_templates_path
from kvqa_build.domain.loader import load_domain
from kvqa_build.domain.schema import PLACEHOLDER_DOMAIN, Domain
from kvqa_build.domain.templates import Template, load_templates
from kvqa_build.engine.workspace import Workspace, open_workspace
from kvqa_build.errors import KvqaError
from kvqa_build.images.imported import ImportedImages
from kvqa_build.images.stage import ImagesContext, ImagesStage
from kvqa_build.importers.stage import ImportContext, ImportStage
from kvqa_build.network.options import NetworkOptions
from kvqa_build.pipeline.registry import BUILD_PIPELINE, IMPORT_PIPELINE, AnyStage, StageType
from kvqa_build.progress import Progress
from kvqa_build.questions.stage import QuestionsContext, QuestionsStage
from kvqa_build.read.stage import ReadContext
from kvqa_build.split.stage import AssignContext, SplitStage
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import SPLIT_FILES, TABLES, StoredTable

StageT = TypeVar("StageT", bound=AnyStage)


@dataclass
class PipelineContext(CrawlContext, ImagesContext, ReadContext, AssignContext, QuestionsContext, ImportContext):
    """Gives each stage what its context protocol declares, so that no stage imports another."""

    directory: DatasetDirectory
    threads: int
    progress: Progress
    scheduler: str | None = None
    requested_settings: tuple[Struct, ...] = ()
    network_options: NetworkOptions = field(default_factory=NetworkOptions)
    ignores_split_history: bool = False

    def request_stages(
        self, *settings: Struct, network_options: NetworkOptions | None = None, ignores_split_history: bool = False
    ) -> "PipelineContext":
        """Return a copy in which `settings` override the recorded ones. It has no cached values."""
        context = replace(
            self,
            requested_settings=settings,
            network_options=network_options or NetworkOptions(),
            ignores_split_history=ignores_split_history,
        )
        if sum(stage.is_requested for stage in context.stages) < len(settings):
            raise KvqaError(f"{self.directory.root}: {context._describe_pipeline_mismatch()}")
        return context

    def reload_annotations(self) -> "PipelineContext":
        """Return a copy that reads the annotation logs again."""
        return replace(self)

    def get_stage(self, stage_type: type[StageT]) -> StageT:
        return next(stage for stage in self._all_stages if isinstance(stage, stage_type))

    def open_workspace(self, input_tables: Iterable[StoredTable]) -> AbstractContextManager[Workspace]:
        """Open a workspace for work outside a stage, which never uses the cluster."""
        return open_workspace(self.directory, input_tables, self.threads, self.progress)

    def create_image_attacher(self, image_directories: Sequence[str], *, is_requested: bool) -> ImportedImages:
        return ImportedImages(self.directory, image_directories, self.domain, is_requested=is_requested)

    @cached_property
    def is_imported(self) -> bool:
        stage = self.get_stage(ImportStage)
        return stage.is_recorded if self.directory.manifest.stages else stage.is_requested

    @property
    def pipeline(self) -> tuple[StageType, ...]:
        return IMPORT_PIPELINE if self.is_imported else BUILD_PIPELINE

    @cached_property
    def stages(self) -> tuple[AnyStage, ...]:
        """The stages of `pipeline`, without the optional ones that no command has requested."""
        stages = map(self.get_stage, self.pipeline)
        return tuple(stage for stage in stages if stage.is_recorded or stage.is_requested or not stage.is_optional)

    @property
    def has_split_files(self) -> bool:
        return self.is_imported or self.get_stage(SplitStage).is_recorded

    @property
    def available_tables(self) -> list[StoredTable]:
        """`TABLES`, without the split files if they have not been written."""
        return [table for table in TABLES.values() if self.has_split_files or table.name not in SPLIT_FILES]

    @cached_property
    def domain(self) -> Domain:
        first_stage = self.get_stage(ImportStage) if self.is_imported else self.get_stage(CrawlStage)
        manifest_path = first_stage.settings.domain
        return load_domain(self.directory.resolve_path(manifest_path)) if manifest_path else PLACEHOLDER_DOMAIN

    @cached_property
    def templates(self) -> tuple[Template, ...]:
        if self.is_imported:
            return ()
        if manifest_path := self.get_stage(QuestionsStage).settings.templates:
            return load_templates(self.directory.resolve_path(manifest_path), self.domain)
        domain_path = self.directory.resolve_path(self.get_stage(CrawlStage).settings.domain)
        return load_templates(find_templates_path(domain_path, self.domain.name), self.domain)

    @cached_property
    def annotations(self) -> Annotations:
        return Annotations(self.directory.root)

    @cached_property
    def is_limited_crawl(self) -> bool:
        return self.get_stage(CrawlStage).settings.limit is not None

    @cached_property
    def keeps_groups(self) -> bool:
        return self.get_stage(QuestionsStage).settings.is_checked

    @cached_property
    def _all_stages(self) -> list[AnyStage]:
        return [stage_type(self) for stage_type in dict.fromkeys((*BUILD_PIPELINE, *IMPORT_PIPELINE))]

    def _describe_pipeline_mismatch(self) -> str:
        if not self.is_imported:
            return "contains a dataset that was built from sources; import into another directory"
        if self.get_stage(ImagesStage).is_requested:
            return "contains an imported dataset; attach its images with `kvqa-build import --images`"
        return "contains an imported dataset, which cannot be regenerated; choose another directory"
