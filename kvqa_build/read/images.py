"""The image files of a dataset."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError
from kvqa_build.inputs.pictures import InvalidImageError, open_picture
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.image_files import find_changed_images
from kvqa_build.storage.schemas import IMAGES

if TYPE_CHECKING:
    from PIL.Image import Image


class AttachedImages:
    """The image files by SHA-256. The constructor raises `InputError` if a file is missing or has changed."""

    def __init__(self, directory: DatasetDirectory, threads: int = 1) -> None:
        import pyarrow.parquet as pq

        with pq.ParquetFile(directory.resolve_path(IMAGES.path)) as file:
            rows = file.read(["image_id", "path", "sha256"]).to_pylist()
        rows = [row for row in rows if row["sha256"]]  # An imported dataset may list images that have no file.
        self.image_ids_by_hash: dict[str, list[str]] = {}
        for row in rows:
            self.image_ids_by_hash.setdefault(row["sha256"], []).append(row["image_id"])
        files = sorted((row["path"], row["sha256"]) for row in rows)
        self._paths_by_hash = {sha256: directory.resolve_path(path) for path, sha256 in files}
        self.reject_reasons_by_hash: dict[str, str] = {}
        if changed_files := find_changed_images(directory, files, threads):
            path, cause = changed_files[0]
            if other_count := len(changed_files) - 1:
                cause += f" (and {other_count:,} more are missing or changed)"
            raise InputError(directory.root / path, f"{cause}; restore the file, or run `kvqa-build build`")

    @property
    def hashes(self) -> list[str]:
        return list(self._paths_by_hash)

    def get_paths(self, hashes: Iterable[str]) -> dict[str, Path]:
        return {sha256: self._paths_by_hash[sha256] for sha256 in hashes}

    def open_image(self, sha256: str, min_side_pixels: int) -> "Image | None":
        """Decode an image. If it is invalid, record the reason and return None."""
        try:
            return open_picture(self._paths_by_hash[sha256], min_side_pixels)
        except InvalidImageError as error:
            self.reject_reasons_by_hash[sha256] = str(error)
            return None

    def reject_invalid_images(self, workspace: Workspace) -> None:
        """Add the images that could not be decoded to the rejects table."""
        workspace.db.load_records(
            "invalid_images", self.reject_reasons_by_hash.items(), sha256="VARCHAR", reason="VARCHAR"
        )
        workspace.reject_rows("SELECT reason, image_id, path FROM invalid_images JOIN images USING (sha256)")
