"""Detect changes to files without reading them. Other commands and servers may write to the same dataset directory."""

from pathlib import Path

FileSignature = tuple[tuple[int, int] | None, ...]


def read_file_signature(root: Path, *relative_paths: str) -> FileSignature:
    """Return the size and modification time of each file, or None for a file that does not exist."""
    paths = (root / relative_path for relative_path in relative_paths)
    file_stats = (path.stat() if path.exists() else None for path in paths)
    return tuple((stat.st_size, stat.st_mtime_ns) if stat else None for stat in file_stats)
