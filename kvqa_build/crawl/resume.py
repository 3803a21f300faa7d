"""The state that a failed crawl saves for the next one: dump shards, and the slow-to-compute hashes of large inputs."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec

from kvqa_build.errors import KvqaError
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.manifest import LARGE_FILE_BYTES, Fingerprint

RESUME_DIRECTORY = "cache/unfinished-crawl"
_FINGERPRINTS_FILE = f"{RESUME_DIRECTORY}/hashes.json"


def load_cached_fingerprints(root: Path) -> dict[str, Fingerprint]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((root / _FINGERPRINTS_FILE).read_bytes(), type=dict[str, Fingerprint])
    return {}


@contextmanager
def preserve_resume_state(directory: DatasetDirectory, inputs: Mapping[str, Fingerprint]) -> Iterator[None]:
    """Save the fingerprints of the large `inputs`, and delete all resume state when the crawl is committed."""
    root = directory.root
    directory.post_commit_hooks.append(partial(_delete_resume_state, root))
    large_inputs = {path: fingerprint for path, fingerprint in inputs.items() if fingerprint.size > LARGE_FILE_BYTES}
    if large_inputs:
        (root / RESUME_DIRECTORY).mkdir(parents=True, exist_ok=True)
        (root / _FINGERPRINTS_FILE).write_bytes(msgspec.json.encode(large_inputs))
    try:
        yield
    except KvqaError:
        has_shards = any(root.glob(f"{RESUME_DIRECTORY}/*/*"))
        if not has_shards:  # If the first command on a dataset fails, it must not leave a directory behind.
            _delete_resume_state(root)
        raise


def _delete_resume_state(root: Path) -> None:
    shutil.rmtree(root / RESUME_DIRECTORY, ignore_errors=True)
    with suppress(OSError):  # The parent directory may contain other caches.
        (root / RESUME_DIRECTORY).parent.rmdir()
