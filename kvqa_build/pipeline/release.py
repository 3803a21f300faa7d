"""Export a dataset: filter what may be released, audit the result, rebalance it if necessary, and write it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kvqa_build.audit.run import run_audit
from kvqa_build.crawl.stage import CrawlStage
from kvqa_build.engine.workspace import Workspace, open_workspace
from kvqa_build.errors import KvqaError
from kvqa_build.export.filter import create_overlay_directory, filter_release_tables
from kvqa_build.export.licences import resolve_licence_terms
from kvqa_build.export.output import check_outputs_absent
from kvqa_build.export.rebalance import DOWNSAMPLED_LABEL, REBALANCED_CHECKS, rebalance_answers
from kvqa_build.export.release import Release
from kvqa_build.export.run import FORMATS, ExportResult, write_export
from kvqa_build.metrics.ladder import load_ladder
from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.questions.stage import QuestionsStage
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import TABLES
from kvqa_build.validation import validate_choice

_MEMORY_BYTES = 1_000_000_000  # DuckDB spills the rest to disk
_MAX_THREADS = 2  # each thread needs its own part of that memory


def validate_export_options(format_name: str, *, withhold_test: bool) -> None:
    validate_choice("format", format_name, FORMATS)
    if withhold_test and not FORMATS[format_name].has_images:
        cause = f"format {format_name} has no images, so its test questions must name their anchors"
        raise KvqaError(f"--withhold-test is not possible: {cause}; choose another format")


def export_release(
    context: PipelineContext,
    format_name: str,
    output_path: Path,
    licences: Mapping[str, str],
    *,
    public: bool | None,
    withhold_test: bool,
) -> ExportResult:
    """If `public` is None, the format decides whether the release is public."""
    export_format = FORMATS[format_name]
    is_public = export_format.is_for_publishing if public is None else public
    check_outputs_absent(export_format.get_output_paths(output_path))
    overlay = create_overlay_directory(context.directory)
    with _open_export_workspace(context, context.directory) as workspace:
        crawl_sources = None if context.is_imported else context.get_stage(CrawlStage).settings.sources
        terms = resolve_licence_terms(workspace, crawl_sources, licences)
        omitted_counts = filter_release_tables(workspace, overlay, context.domain, terms, is_public=is_public)
    notes = workspace.notes
    release = Release(
        context.domain, terms, is_public=is_public, withholds_test=withhold_test, omitted_counts=omitted_counts
    )
    if is_public or export_format.is_for_publishing:
        release = _audit_release(context, overlay, release)
        release = _rebalance_release(context, overlay, release)
    with _open_export_workspace(context, overlay) as workspace:
        # The views show the overlay's tables, but the release key is staged in the dataset directory itself.
        workspace = replace(workspace, directory=context.directory, notes=notes)
        return write_export(workspace, release, format_name, output_path)


def _audit_release(context: PipelineContext, overlay: DatasetDirectory, release: Release) -> Release:
    with _open_export_workspace(context, overlay) as workspace:
        audit = run_audit(workspace, context.domain, context.templates, has_split_files=True, full=False, seed=0)
    failed_checks = tuple(name for name, check in audit.checks.items() if check.passed is False)
    return replace(release, audit=audit, failed_checks=failed_checks, ladder=load_ladder(context.directory))


def _rebalance_release(context: PipelineContext, overlay: DatasetDirectory, release: Release) -> Release:
    """Downsample again if omitting questions has made some answers frequent enough to fail the audit."""
    if context.is_imported or not release.omitted_counts or set(release.failed_checks).isdisjoint(REBALANCED_CHECKS):
        return release
    if not context.get_stage(QuestionsStage).settings.is_downsampled:
        return release
    with _open_export_workspace(context, overlay) as workspace:
        removed_count = rebalance_answers(workspace)
    if not removed_count:
        return release
    release = replace(release, omitted_counts={**release.omitted_counts, DOWNSAMPLED_LABEL: removed_count})
    return _audit_release(context, overlay, release)


@contextmanager
def _open_export_workspace(context: PipelineContext, directory: DatasetDirectory) -> Iterator[Workspace]:
    with open_workspace(directory, TABLES.values(), min(context.threads, _MAX_THREADS), context.progress) as workspace:
        workspace.db.set_memory_budget(_MEMORY_BYTES)
        yield workspace
