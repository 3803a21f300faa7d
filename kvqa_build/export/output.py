"""Write the files of an export all or nothing, and never overwrite an existing file."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kvqa_build.errors import InputError


def check_outputs_absent(output_paths: Mapping[str, Path]) -> None:
    for path in output_paths.values():
        if path.exists() or path.is_symlink():
            raise InputError(path, "already exists, and an export never overwrites a file; choose another output path")
        if parent_file := next((parent for parent in path.parents if parent.is_file()), None):
            raise InputError(parent_file, "is a file, but the export needs a directory; choose another output path")


@contextmanager
def open_atomic_output(output_paths: Mapping[str, Path]) -> Iterator[Path]:
    """Yield a temporary directory. On success, move each of its entries to `output_paths[entry name]`.

    All of `output_paths` must have the same parent directory, which is created if necessary.
    """
    parents = next(iter(output_paths.values())).parents
    missing_directories = [parent for parent in parents if not parent.exists()]
    nearest_existing_directory = parents[len(missing_directories)]
    with (
        tempfile.TemporaryDirectory(prefix=".kvqa-build.", dir=nearest_existing_directory) as temp_directory,
        ExitStack() as rollback,
    ):
        yield Path(temp_directory)
        check_outputs_absent(output_paths)
        for directory in reversed(missing_directories):
            if not directory.exists():  # A path such as `new/..` exists as soon as `new` does.
                directory.mkdir()
                rollback.callback(directory.rmdir)
        for temp_path in sorted(Path(temp_directory).iterdir()):
            output_path = temp_path.rename(output_paths[temp_path.name])
            rollback.callback(shutil.move, output_path, temp_path)
        rollback.pop_all()
