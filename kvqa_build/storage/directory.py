"""A dataset directory, which is locked for the duration of one command."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from kvqa_build.errors import InputError, KvqaError
from kvqa_build.progress import Progress
from kvqa_build.storage.commit import NEW_FILES_DIRECTORY, commit_staged_files, complete_commit
from kvqa_build.storage.manifest import MANIFEST_FILE, Manifest
from kvqa_build.storage.schemas import StoredTable

_LOCK_FILE = ".kvqa-build.lock"
_STAGING_DIRECTORY = ".kvqa-build.work"


def to_absolute_path(path: str | Path) -> Path:
    text = os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises for a file called "~lock")
    if text != (printable_text := text.encode(errors="replace").decode()):
        raise InputError(Path(printable_text), "the file name is not UTF-8; rename the file")
    return Path(text).absolute()


@dataclass(frozen=True)
class DatasetDirectory:
    """The current command reads the files that it has staged. Other processes see them only after the commit."""

    root: Path
    staging_directory: Path
    manifest: Manifest  # as it was when the directory was opened
    post_commit_hooks: list[Callable[[], None]] = field(default_factory=list)

    def resolve_path(self, manifest_path: str) -> Path:
        """Return the staged version of the file if there is one, and otherwise the committed version."""
        staged_path = self.staging_directory / NEW_FILES_DIRECTORY / manifest_path
        return staged_path if staged_path.is_file() else self.root / manifest_path

    def has_table(self, table: StoredTable) -> bool:
        """Return False only for an absent optional table. Reading any other absent table is an error."""
        return not table.is_optional or self.resolve_path(table.path).exists()

    def to_manifest_path(self, path: str | Path) -> str:
        """Return `path` as the manifest records it: relative if it is inside `root`, so that `root` can be moved."""
        path = to_absolute_path(path)
        path = path.parent.resolve() / path.name  # A symlink's own suffix determines the file format.
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def get_staging_path(self, manifest_path: str) -> Path:
        """Return the path to write the new version of a file to."""
        path = self.staging_directory / NEW_FILES_DIRECTORY / manifest_path
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


@contextmanager
def open_dataset_directory(path: Path, progress: Progress, *, create: bool = False) -> Iterator[DatasetDirectory]:
    """Lock the directory, and commit the staged files if the block ends without an error."""
    root = to_absolute_path(path).resolve()
    if root.exists() and not root.is_dir():
        raise InputError(root, "is a file, not a dataset directory")
    if not (create or (root / MANIFEST_FILE).exists() or (root / _LOCK_FILE).exists()):
        raise InputError(root, "is not a dataset directory; run `kvqa-build crawl` to create one")
    try:
        with _open_staging_directory(root, progress) as staging_directory:
            directory = DatasetDirectory(root, staging_directory, Manifest.from_path(root / MANIFEST_FILE))
            yield directory
            commit_staged_files(root, staging_directory)
            for hook in directory.post_commit_hooks:
                hook()
    except OSError as error:
        raise InputError(Path(error.filename or root), error.strerror or str(error)) from error
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        step_names = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
        raise KvqaError(f"{root}: {str(error).splitlines()[0]}{step_names}") from error


@contextmanager
def _open_staging_directory(root: Path, progress: Progress) -> Iterator[Path]:
    if root.exists() and not os.access(root, os.W_OK):  # A read-only dataset can still be read and scored.
        with tempfile.TemporaryDirectory() as temp_directory:
            yield Path(temp_directory)
        return
    is_new = not root.exists()
    staging_directory = root / _STAGING_DIRECTORY
    with _acquire_lock(root, progress):
        _remove_staging_directory(root, staging_directory)
        staging_directory.mkdir()
        try:
            yield staging_directory
        finally:
            _remove_staging_directory(root, staging_directory)
            if is_new:
                _remove_root_if_empty(root)


@contextmanager
def _acquire_lock(root: Path, progress: Progress) -> Iterator[None]:
    lock = FileLock(root / _LOCK_FILE)
    has_waited = False
    while not lock.is_locked:
        root.mkdir(parents=True, exist_ok=True)  # in the loop, because the lock's holder removes `root` if it fails
        try:
            lock.acquire(timeout=0.2)
        except (Timeout, FileNotFoundError):
            if not has_waited:
                progress.log_message(f"Waiting for another kvqa-build command in {root}")
            has_waited = True
    try:
        yield
    finally:
        lock.release()


def _remove_staging_directory(root: Path, staging_directory: Path) -> None:
    complete_commit(root, staging_directory)
    if staging_directory.exists():
        shutil.rmtree(staging_directory)


def _remove_root_if_empty(root: Path) -> None:
    """A failed first command must not leave an empty dataset directory."""
    with suppress(OSError):
        if {entry.name for entry in root.iterdir()} <= {_LOCK_FILE}:
            (root / _LOCK_FILE).unlink(missing_ok=True)
            root.rmdir()
