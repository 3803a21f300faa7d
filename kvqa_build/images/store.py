"""Content-addressed storage of verified images, with a journal of the result for every file and URL.

An image is in `images/` while the dataset uses it, and in `cache/images/` otherwise. No image is ever deleted.
"""

import glob
import hashlib
import os
import re
import shutil
import threading
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from uuid import uuid4

import msgspec
from msgspec import Struct

from kvqa_build.images.verify import ImageMetadata, verify_image
from kvqa_build.inputs.pictures import InvalidImageError
from kvqa_build.storage.directory import DatasetDirectory

CACHE_DIRECTORY = "cache"
_IMAGES_DIRECTORY = "images"
STORED_PATH_PATTERN = re.compile(rf"{_IMAGES_DIRECTORY}/([0-9a-f]{{2}})/\1[0-9a-f]{{30}}\.[a-z]+")

_JOURNAL_FILE = "journal-1.jsonl"  # Increment the number when the verification or the perceptual hash changes.


# The journal stores each entry as an array of its tag and fields, so neither the tags nor the field order may change.
class Failure(Struct, frozen=True, array_like=True, gc=False, tag="Failure"):
    """The reason why a file or URL provides no image."""

    reason: str
    detail: str = ""
    is_transient: bool = False  # if set, the next run retries


class WikiFile(Struct, frozen=True, array_like=True, gc=False, tag="WikiFile"):
    """The metadata that a MediaWiki API returns for a file."""

    download_url: str
    page_url: str | None
    licence: str | None
    credit: str | None


VerificationResult = ImageMetadata | Failure
JournalEntry = ImageMetadata | Failure | WikiFile
ResultLookup = Callable[[str], VerificationResult | None]


def get_url_key(url: str) -> str:
    """Return the journal key of `url`."""
    return f"url {url}"


def get_stored_path(image: ImageMetadata) -> str:
    """Return the path of an attached image, relative to the dataset directory."""
    return f"{_IMAGES_DIRECTORY}/{image.sha256[:2]}/{_get_file_name(image)}"


def _get_file_name(image: ImageMetadata) -> str:
    return f"{image.sha256[:32]}.{image.suffix}"


def get_file_size(path: str) -> int | None:
    try:
        return os.stat(path).st_size
    except OSError:
        return None


def verify_and_store(
    content: bytes, cache_directory: str, get_cached_result: ResultLookup | None
) -> tuple[str, VerificationResult]:
    """Return the SHA-256 and verification result of `content`. Write a new, valid image to `cache_directory`."""
    sha256 = hashlib.sha256(content).hexdigest()
    if get_cached_result and (cached_result := get_cached_result(sha256)):
        return sha256, cached_result
    try:
        image, oriented_content = verify_image(content, sha256)
    except InvalidImageError as error:
        return sha256, Failure(str(error))
    # The write is atomic, because another worker may be storing the same image.
    temp_path = f"{cache_directory}/temp-{uuid4().hex}"
    with open(temp_path, "wb") as file:
        file.write(oriented_content)
    os.replace(temp_path, f"{cache_directory}/{_get_file_name(image)}")
    return sha256, image


class ImageStore:
    """Thread-safe. Each entry is flushed immediately, so killing the process loses only the images in flight."""

    def __init__(self, root: Path, journal: IO[bytes], threads: int) -> None:
        self.cache_directory = str(root / CACHE_DIRECTORY / _IMAGES_DIRECTORY)
        self._root = str(root)
        self._journal = journal
        self._decode_semaphore = threading.Semaphore(threads)  # There are more download threads than cores.
        self._entries: dict[str, JournalEntry] = {}
        decoder = msgspec.json.Decoder(tuple[str, JournalEntry])
        line = b"\n"
        for line in journal:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # The entry of a truncated line is computed again.
                key, entry = decoder.decode(line)
                self._entries[key] = entry
        if not line.endswith(b"\n"):
            journal.write(b"\n")

    def get_entry(self, key: str) -> JournalEntry | None:
        return self._entries.get(key)

    def get_result(self, key: str) -> VerificationResult | None:
        """Return None if `key` is unknown, or if the stored copy of its image is missing or has the wrong size."""
        entry = self._entries.get(key)
        if isinstance(entry, ImageMetadata):
            paths = (f"{self._root}/{get_stored_path(entry)}", f"{self.cache_directory}/{_get_file_name(entry)}")
            return entry if entry.size_bytes in map(get_file_size, paths) else None
        return entry if isinstance(entry, Failure) else None

    def put_entries(self, entries: Mapping[str, JournalEntry]) -> None:
        self._entries.update(entries)
        self._journal.write(msgspec.json.Encoder().encode_lines(entries.items()))
        self._journal.flush()

    def add_image(self, key: str, content: bytes) -> VerificationResult:
        """Verify and store `content`, and record the result under `key` and under its SHA-256."""
        with self._decode_semaphore:
            sha256, result = verify_and_store(content, self.cache_directory, self.get_result)
        self.put_entries({sha256: result, key: result})
        return result

    def set_attached_paths(self, stored_paths: Collection[str], directory: DatasetDirectory) -> None:
        """Move these images out of the cache now, and all others into it after `directory` has been committed."""
        directory.post_commit_hooks.append(lambda: self._move_unused_to_cache(stored_paths))
        for shard in {path.rpartition("/")[0] for path in stored_paths}:
            os.makedirs(f"{self._root}/{shard}", exist_ok=True)
        cached_names = set(os.listdir(self.cache_directory))
        for path in stored_paths:
            if (file_name := path.rpartition("/")[2]) in cached_names:
                shutil.move(f"{self.cache_directory}/{file_name}", f"{self._root}/{path}")

    def _move_unused_to_cache(self, attached_paths: Collection[str]) -> None:
        for path in glob.glob(f"{_IMAGES_DIRECTORY}/??/*", root_dir=self._root):
            if path not in attached_paths and STORED_PATH_PATTERN.fullmatch(path):
                shutil.move(f"{self._root}/{path}", f"{self.cache_directory}/{os.path.basename(path)}")


@contextmanager
def open_image_store(root: Path, threads: int) -> Iterator[ImageStore]:
    cache_directory = root / CACHE_DIRECTORY / _IMAGES_DIRECTORY
    cache_directory.mkdir(parents=True, exist_ok=True)
    # Pillow warns about defects that it tolerates. Warning filters are process-wide, so worker threads cannot set them.
    with (cache_directory / _JOURNAL_FILE).open("a+b") as journal, warnings.catch_warnings(action="ignore"):
        journal.seek(0)
        yield ImageStore(root, journal, threads)
