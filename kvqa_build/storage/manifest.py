"""`manifest.json`, which records the settings, inputs and outputs of each stage.

The encoded field names are part of the dataset format. `field(name=...)` pins them where the Python name differs.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType, field

from kvqa_build.errors import InputError, MissingInputError
from kvqa_build.progress import Progress

MANIFEST_FILE = "manifest.json"
FORMAT_VERSION = 1
LARGE_FILE_BYTES = 250 << 20  # hashing a larger file takes long enough to need a progress bar


class Source(Struct, frozen=True):
    """A source of facts or images, as the settings of a stage record it."""

    kind: str
    location: str = field(name="where")  # a manifest path or a URL


def assign_source_names(base_names: Iterable[str]) -> list[str]:
    """Return the names that `kb/facts.parquet` uses for these sources. The second catalogue is `catalogue:2`."""
    counts = Counter[str]()
    names = []
    for base_name in base_names:
        counts[base_name] += 1
        names.append(base_name if counts[base_name] == 1 else f"{base_name}:{counts[base_name]}")
    return names


class Fingerprint(Struct, frozen=True):
    sha256: str
    size: int
    modified_ns: int

    @classmethod
    def from_path(cls, path: Path, cached: "Fingerprint | None", progress: Progress) -> "Fingerprint":
        """Return `cached` if the file's size and modification time match it, because a dump takes minutes to hash."""
        if not path.is_file():
            raise MissingInputError(path, "is not a file" if path.exists() else "no such file")
        status = path.stat()
        if cached and (cached.size, cached.modified_ns) == (status.st_size, status.st_mtime_ns):
            return cached
        digest = hashlib.sha256()
        progress = progress if status.st_size > LARGE_FILE_BYTES else Progress()
        with path.open("rb") as file, progress.open_progress_bar(f"Hashing {path.name}", status.st_size) as advance:
            while block := file.read(1 << 20):
                digest.update(block)
                advance(len(block))
        return cls(digest.hexdigest(), status.st_size, status.st_mtime_ns)


class StageRecord(Struct, frozen=True):
    tool_version: str
    settings: dict[str, Any]
    definition_hash: str = field(name="definition")  # of `Stage.get_definition`
    inputs: dict[str, Fingerprint]
    outputs: dict[str, Fingerprint]
    counts: dict[str, int]
    left_out: dict[str, int]  # the number of rejects for each reason
    notes: list[str]
    coverage: dict[str, float] = {}
    listing_hash: str | None = field(default=None, name="survey")  # from `Stage.compute_listing_hash`
    annotations_hash: str | None = field(default=None, name="annotations")  # of `Stage.get_annotations`
    source_names: list[str] | UnsetType = UNSET  # of a crawl's sources, in order; a crawl record may lack it


class Manifest(Struct):
    format_version: int = FORMAT_VERSION
    stages: dict[str, StageRecord] = {}

    @classmethod
    def from_path(cls, path: Path) -> "Manifest":
        """Return an empty manifest if `path` does not exist."""
        if not path.exists():
            return cls()
        content = path.read_bytes()
        try:
            version = msgspec.json.decode(content, type=dict).get("format_version")
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise InputError(path, f"has format version {version}; upgrade kvqa-build to open it")
            if version != FORMAT_VERSION:
                raise InputError(path, "is not the manifest of a kvqa-build dataset; choose another directory")
            return msgspec.json.decode(content, type=cls)
        except msgspec.DecodeError as error:
            raise InputError(path, f"is corrupt ({error})") from None

    def write_json(self, path: Path) -> None:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")
