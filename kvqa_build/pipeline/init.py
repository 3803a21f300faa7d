"""The `init` command, which gives a dataset directory its own copy of a domain."""

from pathlib import Path

from kvqa_build.domain.builtin import DOMAIN_FILE
from kvqa_build.domain.install import install_domain
from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.storage.manifest import MANIFEST_FILE


def install_editable_domain(context: PipelineContext, domain: str | Path) -> list[Path]:
    """Copy the domain's two files into the directory, and make later builds use the copies. Return their paths."""
    directory = context.directory
    copied_paths = install_domain(directory, domain)
    if record := directory.manifest.stages.get(context.stages[0].name):
        record.settings["domain"] = DOMAIN_FILE
        directory.manifest.write_json(directory.get_staging_path(MANIFEST_FILE))
    return copied_paths
