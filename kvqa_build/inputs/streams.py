"""Read an uncompressed, gzip or bzip2 file as bytes or text."""

import bz2
from collections.abc import Callable, Iterator
from functools import partial
from os import SEEK_CUR
from pathlib import Path
from typing import IO, NamedTuple

from isal.igzip_lib import DECOMP_GZIP, IgzipDecompressor, IsalError

from kvqa_build.errors import InputError, MissingInputError
from kvqa_build.progress import ProgressCallback

_BLOCK_BYTES = 256 << 10  # A larger block is allocated from the operating system each time, which halves the speed.
_COMPRESSED_BLOCK_BYTES = 128 << 10


class SeekPoint(NamedTuple):
    """An offset at which reading can resume: any offset of an uncompressed file, or the start of a gzip member."""

    compressed_offset: int = 0
    decompressed_offset: int = 0


FILE_START = SeekPoint()
_Block = tuple[bytes, int, bool]  # decompressed bytes, the file offset after them, and whether that is a seek point


def get_file_format(path: Path) -> str:
    """Return the lower-case suffix without any compression suffix: `.csv` for `books.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix


def read_blocks(
    path: Path,
    advance: ProgressCallback = lambda _: None,
    threads: int = 1,
    start: SeekPoint = FILE_START,
    on_seek_point: Callable[[SeekPoint], None] = lambda _: None,
) -> Iterator[bytes]:
    """Yield the decompressed content of `path` in blocks. `advance` receives the compressed size of each block."""
    if not path.is_file():
        raise MissingInputError(path)
    compressed_offset, decompressed_offset = 0, start.decompressed_offset
    with path.open("rb") as file:
        file.seek(start.compressed_offset)
        try:
            for block, end_offset, is_seek_point in _decompress_blocks(file, path.suffix.lower(), threads):
                advance(end_offset - compressed_offset)
                compressed_offset = end_offset
                decompressed_offset += len(block)
                if block:
                    yield block
                if is_seek_point:
                    on_seek_point(SeekPoint(compressed_offset, decompressed_offset))
        # indexed_bzip2 reports corrupt data as RuntimeError or ValueError.
        except (EOFError, OSError, IsalError, RuntimeError, ValueError) as error:  # type: ignore[misc]
            if isinstance(error, OSError) and error.errno:  # an I/O error, not corrupt content
                raise OSError(error.errno, error.strerror, str(path)) from None
            location = f"near byte {max(compressed_offset, file.tell()):,}"
            raise InputError(path, f"the file is truncated or corrupt ({error})", location) from None
    if not decompressed_offset:
        raise InputError(path, "the file is empty")


def read_text(path: Path, *, strict: bool = False) -> str:
    """Decode `path` as UTF-8. Unless `strict`, invalid bytes become U+FFFD, so that only their values are rejected."""
    try:
        text = b"".join(read_blocks(path)).decode("utf-8-sig", errors="strict" if strict else "replace")
    except UnicodeDecodeError as error:
        raise InputError(path, "is not UTF-8 text; save it as UTF-8", f"byte {error.start:,}") from None
    if "\0" in text:
        raise InputError(path, "is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')")
    return text


def _decompress_blocks(file: IO[bytes], suffix: str, threads: int) -> Iterator[_Block]:
    if suffix == ".gz":
        return _decompress_gzip(file)
    if suffix == ".bz2":
        return _decompress_bzip2(file, threads)
    return ((block, file.tell(), True) for block in iter(partial(file.read, _BLOCK_BYTES), b""))


def _decompress_gzip(file: IO[bytes]) -> Iterator[_Block]:
    """Decompress member by member, because isal's file reader does not report where a member starts."""
    while compressed := file.read(_COMPRESSED_BLOCK_BYTES):
        if compressed.startswith(b"\0"):  # padding between members
            file.seek(-len(compressed.lstrip(b"\0")), SEEK_CUR)
            continue
        member = IgzipDecompressor(flag=DECOMP_GZIP)
        block = member.decompress(compressed, _BLOCK_BYTES)
        while not member.eof:
            yield block, file.tell(), False
            needs_input = member.needs_input
            compressed = file.read(_COMPRESSED_BLOCK_BYTES) if needs_input else b""
            block = member.decompress(compressed, _BLOCK_BYTES)
            if needs_input and not (compressed or block or member.eof):
                raise EOFError("the gzip data ends before its checksum")
        yield block, file.seek(-len(member.unused_data), SEEK_CUR), True


def _decompress_bzip2(file: IO[bytes], threads: int) -> Iterator[_Block]:
    import indexed_bzip2

    # Opened by name, because the library would change the offset of `file` without its buffer noticing.
    with indexed_bzip2.open(file.name, parallelization=threads) as stream:
        while block := stream.read(_BLOCK_BYTES):
            yield block, stream.tell_compressed() // 8, False
        file.seek(max(stream.block_offsets()) // 8)
    # The library mistakes a stream with a corrupt header for the end of the file, so check that no data follows.
    if bz2.decompress(file.read(_COMPRESSED_BLOCK_BYTES).lstrip(b"\0")):
        raise EOFError("a bzip2 stream was skipped")
