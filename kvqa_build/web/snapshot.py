"""Give the server a private copy of the tables, so that it neither blocks other commands nor is affected by them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kvqa_build.engine.workspace import Workspace, open_workspace
from kvqa_build.knowledge.splits import create_split_union_view
from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.progress import Progress
from kvqa_build.review.sample import create_reviewable_facts_view
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import GAPS, REJECTED_QUESTIONS, WITHDRAWN_FACTS, WORDS
from kvqa_build.web.tables import SNAPSHOT_FACTS, SNAPSHOT_QUESTIONS

REMOVED_SPLIT = "taken out"  # the `split` of the questions that verdicts have removed


@contextmanager
def open_snapshot(context: PipelineContext) -> Iterator[Workspace]:
    """Open a workspace that remains valid after the dataset directory is unlocked.

    Besides the stored tables, it has `SNAPSHOT_QUESTIONS` and `SNAPSHOT_FACTS`.
    """
    directory = context.directory
    tables = [
        table for table in (*context.available_tables, WORDS, REJECTED_QUESTIONS, WITHDRAWN_FACTS) if table is not GAPS
    ]
    with TemporaryDirectory(prefix="kvqa-build-serve-") as temp_directory:
        # The copies are staged files, which take precedence over the files in the dataset directory.
        snapshot_directory = DatasetDirectory(directory.root, Path(temp_directory), directory.manifest)
        for table in tables:
            if (path := directory.resolve_path(table.path)).exists():
                shutil.copyfile(path, snapshot_directory.get_staging_path(table.path))
        with open_workspace(snapshot_directory, tables, context.threads, Progress()) as workspace:
            db = workspace.db
            create_split_union_view(db, has_split_files=context.has_split_files, output_view="retained_questions")
            db.create_view(
                SNAPSHOT_QUESTIONS, f"FROM retained_questions UNION ALL SELECT *, '{REMOVED_SPLIT}' FROM struck"
            )
            create_reviewable_facts_view(db, output_view=SNAPSHOT_FACTS)
            yield workspace
