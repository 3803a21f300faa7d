"""Write a release in one of the export formats. `docs/release.md` describes what a release contains."""

from dataclasses import dataclass, replace
from pathlib import Path

from kvqa_build.engine.workspace import Workspace
from kvqa_build.export.contents import create_release_tables
from kvqa_build.export.formats.base import ExportFormat
from kvqa_build.export.formats.huggingface import HuggingFaceFormat
from kvqa_build.export.formats.jsonl import JsonLinesFormat
from kvqa_build.export.formats.rdf import RdfExportFormat
from kvqa_build.export.formats.textkvqa import TextKvqaFormat
from kvqa_build.export.formats.textvqa import TextVqaFormat
from kvqa_build.export.images import check_image_licences, count_included_images
from kvqa_build.export.output import open_atomic_output
from kvqa_build.export.rebalance import DOWNSAMPLED_LABEL
from kvqa_build.export.release import Release

FORMATS: dict[str, ExportFormat] = {
    "hf": HuggingFaceFormat(),
    "jsonl": JsonLinesFormat(),
    "textkvqa": TextKvqaFormat(),
    "textvqa": TextVqaFormat(),
    "rdf": RdfExportFormat(),
}


@dataclass(frozen=True)
class ExportResult:
    format: str
    files: list[Path]  # the files and directories that were written
    counts: dict[str, int]
    left_out: dict[str, int]
    passed: bool  # False if the release was audited and failed
    notes: list[str]


def write_export(workspace: Workspace, release: Release, format_name: str, output_path: Path) -> ExportResult:
    """Write the tables of `workspace`, which must already be filtered for the release."""
    db = workspace.db
    export_format = FORMATS[format_name]
    create_release_tables(workspace, release, requires_integer_ids=export_format.requires_integer_ids)
    counts = {table: db.fetch_scalar(f"SELECT count(*) FROM {table}") for table in ("questions", "facts")}
    if export_format.has_images:
        omitted_image_counts = check_image_licences(workspace, release)
        release = replace(release, omitted_counts={**release.omitted_counts, **omitted_image_counts})
        counts["pictures"] = count_included_images(db)
    if downsampled_count := release.omitted_counts.get(DOWNSAMPLED_LABEL):
        workspace.notes.append(f"Omitted {downsampled_count:,} more questions whose answers had become too frequent.")
    if release.failed_checks:
        workspace.notes.append(
            f"THE RELEASE FAILS THE AUDIT: {', '.join(release.failed_checks)}. Scores on it may be misleading."
        )
    output_paths = export_format.get_output_paths(output_path)
    with open_atomic_output(output_paths) as temp_directory:
        counts |= export_format.write_files(workspace, release, temp_directory)
        written_paths = [path for name, path in output_paths.items() if (temp_directory / name).exists()]
    return ExportResult(
        format=format_name,
        files=written_paths,
        counts=counts,
        left_out=dict(release.omitted_counts),
        passed=not release.failed_checks,
        notes=workspace.notes,
    )
