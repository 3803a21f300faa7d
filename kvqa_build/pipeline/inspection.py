"""The commands that read a dataset's tables without changing them: `table` and `audit`."""

from typing import TYPE_CHECKING

from kvqa_build.audit.run import AuditResult, run_audit
from kvqa_build.errors import KvqaError
from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.pipeline.registry import BUILD_PIPELINE, IMPORT_PIPELINE, list_tables
from kvqa_build.pipeline.runner import Runner
from kvqa_build.questions.stage import QuestionsStage
from kvqa_build.split.stage import SplitStage

if TYPE_CHECKING:
    import pyarrow as pa

TABLE_NAMES = list(list_tables(BUILD_PIPELINE) | list_tables(IMPORT_PIPELINE))


def read_table(context: PipelineContext, name: str) -> "pa.Table":
    """Raise if the stage that writes the table has not run or is stale."""
    import pyarrow.parquet as pq

    tables = list_tables(context.pipeline)
    if name in tables:
        table, stage_type = tables[name]
        Runner(context).check_up_to_date(stage_type)
        if (path := context.directory.resolve_path(table.path)).exists():
            with pq.ParquetFile(path) as file:
                return file.read()
    raise KvqaError(f"{context.directory.root}: this dataset has no table {name!r}")


def audit_dataset(context: PipelineContext, *, full: bool, seed: int) -> AuditResult:
    runner = Runner(context)
    runner.require_stages(QuestionsStage)
    # Tables that another program has modified are audited as they are, although that makes their stage stale.
    if not (modified_tables := runner.find_externally_modified_tables()):
        runner.check_up_to_date(SplitStage if context.has_split_files else QuestionsStage)
    with context.open_workspace(context.available_tables) as workspace:
        workspace.notes.extend(f"{path} was changed by another program." for path in modified_tables)
        return run_audit(
            workspace, context.domain, context.templates, has_split_files=context.has_split_files, full=full, seed=seed
        )
