"""The read stage, which runs OCR on the images and links them to anchors. `docs/reading.md` describes it.

The modules that need numpy, onnxruntime, rapidfuzz or torch are imported only when the stage runs.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from kvqa_build.annotations.image_verdicts import has_unlisted_images, write_image_checklist
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.stage import Stage, StageContext
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError, KvqaError, MissingInputError
from kvqa_build.read.images import AttachedImages
from kvqa_build.read.ocr_import import import_words
from kvqa_build.read.settings import ReadSettings
from kvqa_build.storage.schemas import IMAGES, KB_TABLES, LEGIBILITY, LINKS, VISUAL_PROPOSALS, WORD_PROPOSALS, WORDS

if TYPE_CHECKING:
    from kvqa_build.linking.linker import Linker
    from kvqa_build.linking.multipass import ReadResult


class ReadContext(StageContext, Protocol):
    @property
    def domain(self) -> Domain: ...


class ReadStage(Stage[ReadSettings, ReadContext]):
    name = "read"
    command = "read"
    settings_type = ReadSettings
    input_tables = (*KB_TABLES, IMAGES)
    output_tables = (LINKS, WORDS, WORD_PROPOSALS, VISUAL_PROPOSALS, LEGIBILITY)
    is_optional = True

    def run(self, workspace: Workspace) -> dict[str, int]:
        from kvqa_build.linking.linker import Linker
        from kvqa_build.read.output import write_read_tables

        domain = self.context.domain
        self._require_images(workspace)
        images = AttachedImages(self.directory, workspace.threads)
        self._write_visual_proposals(workspace, images)  # first, so that a missing model is reported before a long OCR
        linker = Linker.from_directory(self.directory, domain, workspace.threads)
        counts = write_read_tables(workspace, linker.lexicon.names, self._read_images(workspace, linker, images))
        images.reject_invalid_images(workspace)
        write_image_checklist(workspace)
        return counts

    def get_definition(self) -> object:
        return self.settings.visual and (self.context.domain.visual_labels, self.context.domain.anchor)

    def get_input_files(self) -> list[str]:
        """Return the user's OCR files. `--ocr` may name a directory, because TextVQA has one file for each split."""
        if not (ocr_location := self.settings.ocr):
            return []
        if not (ocr_path := self.directory.resolve_path(ocr_location)).is_dir():
            return [ocr_location]
        paths = sorted(path for path in ocr_path.iterdir() if path.is_file() and not path.name.startswith("."))
        if not paths:
            raise MissingInputError(ocr_path, "the directory contains no files")
        return list(map(self.directory.to_manifest_path, paths))

    def get_rerun_reason(self) -> str | None:
        """Check the image files and the checklists, which the manifest does not record."""
        if not self.is_requested:
            return None
        try:
            if self.directory.has_table(IMAGES):
                AttachedImages(self.directory)
        except InputError:
            return "an image is missing or has changed"
        return "some illegible images are on no checklist" if has_unlisted_images(self.directory) else None

    def _require_images(self, workspace: Workspace) -> None:
        """Images without files are sufficient if the user supplies their words."""
        [(image_count, file_count)] = workspace.db.fetch_all("SELECT count(*), count(sha256) FROM images")
        if not (file_count or (image_count and self.settings.ocr)):
            command = "import --images" if image_count else "images"
            advice = f"attach them with `kvqa-build {command}`"
            raise KvqaError(f"{self.directory.root}: has no image files to read; {advice}")

    def _write_visual_proposals(self, workspace: Workspace, images: AttachedImages) -> None:
        if self.settings.visual:
            from kvqa_build.read.visual_proposals import propose_labels

            propose_labels(workspace, self.settings, self.context.domain, images, output_table="visual_proposals")
        else:
            workspace.db.create_empty_table("visual_proposals", VISUAL_PROPOSALS.columns)
        workspace.write_table(VISUAL_PROPOSALS, "FROM visual_proposals")

    def _read_images(
        self, workspace: Workspace, linker: "Linker", images: AttachedImages
    ) -> Iterator[tuple[str, "ReadResult"]]:
        """Return each `image_id` with its words and links, from the user's OCR files or else from the OCR engine."""
        if self.settings.ocr:
            from kvqa_build.linking.multipass import link_images

            paths = list(map(self.directory.resolve_path, self.get_input_files()))
            return link_images(linker, import_words(workspace, paths, self.settings.columns))
        from kvqa_build.read.ocr import read_attached_images

        return read_attached_images(workspace, linker, images)
