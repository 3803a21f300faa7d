"""Replace several files of a dataset directory atomically, even if the process is killed.

New files are staged in `<staging_directory>/new`. Writing the journal commits them: from then on, the next holder of
the lock completes the replacement. A rename replaces only one file, so other programs could see a mix of old and new
files. Each target therefore first becomes a symlink through `<staging_directory>/live`, and one rename of `live`
redirects all of them.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from kvqa_build.errors import InputError

NEW_FILES_DIRECTORY = "new"
_OLD_FILES_DIRECTORY = "old"
_JOURNAL_FILE = "journal.json"


def commit_staged_files(root: Path, staging_directory: Path) -> None:
    """Move every staged file to the same relative path under `root`."""
    new_directory = staging_directory / NEW_FILES_DIRECTORY
    staged_paths = sorted(path for path in new_directory.rglob("*") if path.is_file())
    if not staged_paths:
        return
    relative_paths = [path.relative_to(new_directory).as_posix() for path in staged_paths]
    for relative_path in relative_paths:
        _prepare_target(root / relative_path, staging_directory)
    temp_journal = staging_directory / "journal.tmp"
    temp_journal.write_text(json.dumps(relative_paths), "utf-8")
    for path in (*staged_paths, temp_journal):
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    temp_journal.replace(staging_directory / _JOURNAL_FILE)
    complete_commit(root, staging_directory)


def complete_commit(root: Path, staging_directory: Path) -> None:
    """Move the files that the journal lists, if there is a journal. This is idempotent after any interruption."""
    journal = staging_directory / _JOURNAL_FILE
    if not journal.exists():
        return
    new_directory = staging_directory / NEW_FILES_DIRECTORY
    pending_paths = [path for path in json.loads(journal.read_text("utf-8")) if (new_directory / path).exists()]
    with suppress(OSError):  # A file system without links relies on the journal alone.
        _swap_symlinks(root, staging_directory, pending_paths)
    for relative_path in pending_paths:
        (new_directory / relative_path).replace(root / relative_path)
    journal.unlink()


def _prepare_target(target: Path, staging_directory: Path) -> None:
    """Detect anything that would make the rename fail, while aborting still changes nothing."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir():
        raise InputError(target, "is a directory, but the dataset needs a file at this path; move it away")
    if target.parent.stat().st_dev != staging_directory.stat().st_dev or not os.access(target.parent, os.W_OK):
        raise InputError(target.parent, "must be writable and on the same file system as the rest of the dataset")


def _swap_symlinks(root: Path, staging_directory: Path, relative_paths: list[str]) -> None:
    live_link = staging_directory / "live"
    if live_link.is_symlink() and live_link.readlink().name == NEW_FILES_DIRECTORY:
        return
    _replace_with_symlink(live_link, staging_directory / _OLD_FILES_DIRECTORY, staging_directory)
    for relative_path in relative_paths:
        target = root / relative_path
        old_version = staging_directory / _OLD_FILES_DIRECTORY / relative_path
        if target.exists() and not old_version.exists():
            old_version.parent.mkdir(parents=True, exist_ok=True)
            old_version.hardlink_to(target.resolve())
        _replace_with_symlink(target, live_link / relative_path, staging_directory)
    _replace_with_symlink(live_link, staging_directory / NEW_FILES_DIRECTORY, staging_directory)


def _replace_with_symlink(path: Path, target: Path, staging_directory: Path) -> None:
    temp_link = staging_directory / "link.tmp"
    temp_link.unlink(missing_ok=True)
    temp_link.symlink_to(os.path.relpath(target, path.parent.resolve()))
    temp_link.replace(path)
