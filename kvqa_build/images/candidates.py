"""An image that a source provides, before it is matched to an anchor and verified."""

import os
import stat

from msgspec import Struct


class LocalFile(Struct, frozen=True, gc=False):
    path: str
    size: int
    timestamps_ns: tuple[int, int]  # mtime and ctime, because copying over a file can preserve its mtime


class ImageCandidate(Struct, gc=False):
    """An image that may be attached. If it has no `file`, it is downloaded from `url`."""

    source_ref: str  # identifies the candidate in `images.parquet` and in the rejects table
    ids: list[str]  # the parsed ids of its anchor
    raw_id: str = ""  # the first id in its table row, reported if no id can be parsed
    file: LocalFile | None = None
    url: str | None = None
    page_url: str | None = None  # its description page; recorded instead of `url`, because a credit must link to it
    licence: str | None = None
    credit: str | None = None
    reject_reason: str | None = None


def stat_regular_file(path: str) -> LocalFile | None:
    """Return None unless `path` is a regular file, because reading a pipe or a device may block forever."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return LocalFile(path, status.st_size, (status.st_mtime_ns, status.st_ctime_ns))
