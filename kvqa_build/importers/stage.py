"""The import stage, which converts another project's dataset and keeps its ids and its defects."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.stage import ImageListingStage, StageContext
from kvqa_build.engine.workspace import Workspace
from kvqa_build.importers.convert import import_dataset
from kvqa_build.importers.settings import ImportSettings
from kvqa_build.storage.schemas import ASSIGNMENT, IMAGES, KB_TABLES, QUESTIONS, SPLIT_FILES


class ImageAttacher(Protocol):
    """Finds and verifies the image files of an imported dataset. The images package implements it."""

    def attach_images(self, workspace: Workspace) -> dict[str, int]: ...

    def compute_listing_hash(self) -> str | None: ...


class ImportContext(StageContext, Protocol):
    @property
    def domain(self) -> Domain: ...

    def create_image_attacher(self, image_directories: Sequence[str], *, is_requested: bool) -> ImageAttacher: ...


class ImportStage(ImageListingStage[ImportSettings, ImportContext]):
    name = "import"
    command = "import"
    settings_type = ImportSettings
    output_tables = (*KB_TABLES, IMAGES, ASSIGNMENT, QUESTIONS, *SPLIT_FILES.values())

    def run(self, workspace: Workspace) -> dict[str, int]:
        counts = import_dataset(workspace, self.settings, self.context.domain)
        if self._image_attacher:
            counts |= self._image_attacher.attach_images(workspace)
        return counts

    def get_definition(self) -> object:
        return self.context.domain

    def get_input_files(self) -> list[str]:
        return self.settings.files

    def compute_listing_hash(self) -> str | None:
        return self._image_attacher.compute_listing_hash() if self._image_attacher else ""

    @cached_property
    def _image_attacher(self) -> ImageAttacher | None:
        if not self.settings.images:
            return None
        return self.context.create_image_attacher(self.settings.images, is_requested=self.is_requested)
