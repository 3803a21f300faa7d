"""Exchange paraphrases and verdicts with annotators, and apply what they return to the dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from kvqa_build.annotations.log import PARAPHRASE_LOG, VERDICT_LOG
from kvqa_build.domain.templates import Template
from kvqa_build.errors import KvqaError
from kvqa_build.inputs.csv_writer import TaskExportResult
from kvqa_build.paraphrase.export_tasks import export_tasks
from kvqa_build.paraphrase.import_files import ParaphraseSummary, validate_paraphrase_files
from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.pipeline.runner import BuildResult, Runner
from kvqa_build.questions.stage import QuestionsStage
from kvqa_build.review.spreadsheets import REVIEW_INPUT_TABLES, VerdictSummary, read_verdict_file
from kvqa_build.storage.schemas import ENTITIES, FACTS, QUESTIONS


@dataclass(frozen=True)
class ParaphraseImportResult(ParaphraseSummary):
    build: BuildResult


@dataclass(frozen=True)
class ReviewImportResult(VerdictSummary):
    build: BuildResult


def export_paraphrase_tasks(
    context: PipelineContext, output_path: Path, task_format: str, sample_size: int | None, seed: int
) -> TaskExportResult:
    with context.open_workspace([QUESTIONS]) as workspace:
        return export_tasks(workspace.db, _require_templates(context), task_format, output_path, sample_size, seed)


def import_paraphrases(
    context: PipelineContext,
    paths: Sequence[Path],
    columns: Mapping[str, str],
    *,
    rate: float | None,
    test_only: float | None,
) -> ParaphraseImportResult:
    """Log the valid paraphrases in `paths`, and rerun the questions stage. None keeps a recorded setting."""
    templates = _require_templates(context)
    previous = context.get_stage(QuestionsStage).settings
    settings = replace(
        previous,
        paraphrase_rate=previous.paraphrase_rate if rate is None else rate,
        test_only=previous.test_only if test_only is None else test_only,
    )
    with context.open_workspace((ENTITIES, FACTS, QUESTIONS)) as workspace:
        summary, new_paraphrases = validate_paraphrase_files(workspace, context.domain, templates, paths, columns)
    PARAPHRASE_LOG.append_records(context.directory.root, new_paraphrases)
    build_result = Runner(context.request_stages(settings)).run_stale_stages(keep_kb=True)
    return ParaphraseImportResult(**vars(summary), build=build_result)


def import_verdicts(
    context: PipelineContext, path: Path, columns: Mapping[str, str], reviewer: str | None, *, is_random: bool
) -> ReviewImportResult:
    """Log the verdicts in `path`, and apply them. The result lists only the stages that this changed."""
    with context.open_workspace(REVIEW_INPUT_TABLES) as workspace:
        summary, new_verdicts = read_verdict_file(workspace, path, columns, reviewer, is_random=is_random)
    VERDICT_LOG.append_records(context.directory.root, new_verdicts)
    build_result = Runner(context.reload_annotations()).run_stale_stages(keep_kb=True)
    changed_stages = [stage for stage in build_result.stages if stage.ran_because]
    return ReviewImportResult(**vars(summary), build=BuildResult(changed_stages, build_result.next_command))


def _require_templates(context: PipelineContext) -> Sequence[Template]:
    if context.is_imported:
        raise KvqaError(f"{context.directory.root}: contains an imported dataset, which has no wordings to paraphrase")
    return context.templates
