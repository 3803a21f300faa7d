"""Open and verify the image files of a dataset."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from kvqa_build.errors import InputError
from kvqa_build.inputs.pictures import InvalidImageError, open_picture
from kvqa_build.storage.descriptions import describe_reject_reason
from kvqa_build.storage.directory import DatasetDirectory

if TYPE_CHECKING:
    from PIL.Image import Image


def open_required_image(path: Path, min_side_pixels: int) -> "Image":
    """Like `open_picture`, for a command that cannot skip an invalid image. Raise an `InputError` that names it."""
    try:
        return open_picture(path, min_side_pixels)
    except InvalidImageError as error:
        raise InputError(path, describe_reject_reason(str(error))) from None


def find_changed_images(
    directory: DatasetDirectory, files: Sequence[tuple[str, str]], threads: int
) -> list[tuple[str, str]]:
    """Return (path, reason) for each (path, sha256) in `files` whose file is missing or has another hash."""

    def verify_partition(partition_index: int) -> list[tuple[str, str]]:
        return [
            (path, reason)
            for path, sha256 in files[partition_index::threads]
            if (reason := _verify_file(directory.resolve_path(path), sha256))
        ]

    with ThreadPoolExecutor(threads) as pool:
        return sorted(chain.from_iterable(pool.map(verify_partition, range(threads))))


def _verify_file(path: Path, expected_sha256: str) -> str | None:
    if not path.is_file():
        return "the image is missing"
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return None if sha256 == expected_sha256 else "the image has changed since it was attached"
