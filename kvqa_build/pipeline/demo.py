"""Build a dataset from the bundled sample catalogue of a built-in domain."""

from dataclasses import dataclass

from kvqa_build.audit.run import AuditResult
from kvqa_build.baseline.run import BaselineResult
from kvqa_build.crawl.settings import CrawlSettings
from kvqa_build.crawl.stage import CrawlStage
from kvqa_build.domain.builtin import get_sample_path
from kvqa_build.domain.install import resolve_domain
from kvqa_build.errors import KvqaError
from kvqa_build.images.settings import ImageSettings
from kvqa_build.images.stage import ImagesStage
from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.pipeline.demo_images import SAMPLE_IMAGE_TABLE, write_sample_images
from kvqa_build.pipeline.runner import BuildResult, Runner
from kvqa_build.read.settings import ReadSettings
from kvqa_build.split.settings import SplitSettings
from kvqa_build.storage.manifest import Source

_SAMPLE_SOURCE = Source("catalogue", "sample.csv")
_IMAGE_SETTINGS = ImageSettings((Source("table", SAMPLE_IMAGE_TABLE),))


@dataclass(frozen=True)
class DemoResult:
    build: BuildResult
    audit: AuditResult
    baseline: BaselineResult


def crawl_sample(context: PipelineContext, domain_name: str) -> BuildResult:
    """Copy the sample catalogue into the directory and crawl it. Refuse a directory that the demo did not create."""
    directory = context.directory
    has_sample_file = directory.resolve_path(_SAMPLE_SOURCE.location).exists()
    previous_crawl = context.get_stage(CrawlStage).recorded_settings
    has_other_sources = previous_crawl.sources != (_SAMPLE_SOURCE,) if previous_crawl else has_sample_file
    has_other_images = context.get_stage(ImagesStage).recorded_settings not in (None, _IMAGE_SETTINGS)
    if has_other_sources or has_other_images:
        raise KvqaError(f"{directory.root}: contains another dataset; run the demo in a new directory")
    settings = CrawlSettings(resolve_domain(directory, domain_name), (_SAMPLE_SOURCE,))
    if not has_sample_file:
        directory.get_staging_path(_SAMPLE_SOURCE.location).write_bytes(get_sample_path(domain_name).read_bytes())
    return Runner(context.request_stages(settings)).run_stale_stages()


def build_sample(context: PipelineContext, crawl_result: BuildResult) -> BuildResult:
    """Draw an image for each anchor, and run the remaining stages. The result includes `crawl_result`."""
    with context.open_workspace(ImagesStage.input_tables) as workspace:
        write_sample_images(workspace, context.domain)
    result = Runner(context.request_stages(_IMAGE_SETTINGS, ReadSettings(), SplitSettings())).run_stale_stages()
    return BuildResult([*crawl_result.stages, *result.stages], result.next_command)
