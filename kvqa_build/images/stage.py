"""The images stage, which attaches verified images to anchors. `docs/images.md` describes it."""

from collections.abc import Collection
from functools import cached_property
from typing import Protocol

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.stage import ImageListingStage, StageContext
from kvqa_build.engine.workspace import Workspace
from kvqa_build.images.attach import PENDING_RETRY_LABEL, attach_images, hash_image_listing
from kvqa_build.images.settings import ImageSettings
from kvqa_build.images.sources import ImageSources
from kvqa_build.network.options import NetworkOptions
from kvqa_build.storage.manifest import StageRecord
from kvqa_build.storage.schemas import FORMER_IDS, IMAGE_REFS, IMAGES, KB_TABLES


class ImagesContext(StageContext, Protocol):
    network_options: NetworkOptions

    @property
    def domain(self) -> Domain: ...


class ImagesStage(ImageListingStage[ImageSettings, ImagesContext]):
    name = "images"
    command = "images"
    settings_type = ImageSettings
    input_tables = (*KB_TABLES, FORMER_IDS, IMAGE_REFS)
    output_tables = (IMAGES,)
    is_optional = True

    def run(self, workspace: Workspace) -> dict[str, int]:
        options = self.context.network_options
        return attach_images(workspace, self._sources, options.contact, retry=options.retry)

    def get_definition(self) -> object:
        return self.context.domain.families, self.context.domain.family_names

    def get_input_files(self) -> list[str]:
        return self._sources.table_paths

    def get_rerun_reason(self) -> str | None:
        return "--retry was given" if self.context.network_options.retry else None

    def get_stale_reason(
        self, record: StageRecord, added_or_removed_inputs: Collection[str], *, check_sources: bool
    ) -> str | None:
        if check_sources and (pending_count := record.counts.get(PENDING_RETRY_LABEL)):
            return f"{pending_count:,} images had transient failures"
        return super().get_stale_reason(record, added_or_removed_inputs, check_sources=check_sources)

    def compute_listing_hash(self) -> str | None:
        return hash_image_listing(self._sources)

    @cached_property
    def _sources(self) -> ImageSources:
        return ImageSources(self.directory, self.settings, self.context.domain, is_requested=self.is_requested)
