"""Read a response body with limits on its decompressed size and on its duration."""

import io
import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from http.client import HTTPException
from time import monotonic

BLOCK_BYTES = 1 << 16
_GZIP_WINDOW_BITS = 16 + zlib.MAX_WBITS  # Adding 16 selects the gzip format.


class BodyTooLargeError(Exception):
    """The decompressed body exceeds `max_bytes`."""


class BodyTimeoutError(Exception):
    """The body was still arriving after `timeout_seconds`."""


def read_body(
    read_block: Callable[[int], bytes],
    *,
    max_bytes: int,
    timeout_seconds: float = math.inf,
    is_gzip: bool = False,
    allow_truncated: bool = False,
) -> bytes:
    """Return a body of at most `max_bytes`, holding no more than that and one block in memory.

    `read_block` is a response's `read1` method. That of urllib3 decompresses only as much as it returns. That of
    `http.client` does not decompress, so it needs `is_gzip` for a compressed body.

    An error of `read_block` propagates, and a truncated or corrupt gzip stream raises `OSError`. With
    `allow_truncated`, an `OSError` or `HTTPException` ends the body instead.
    """
    blocks = _iterate_blocks(read_block, deadline=monotonic() + timeout_seconds)
    if is_gzip:
        blocks = _decompress_gzip(blocks)
    with io.BytesIO() as body:
        try:
            for block in blocks:
                if body.tell() + len(block) > max_bytes:
                    raise BodyTooLargeError
                body.write(block)
        except (OSError, HTTPException):
            if not allow_truncated:
                raise
        return body.getvalue()  # Unlike `bytes(bytearray)`, this does not copy the buffer.


def _iterate_blocks(read_block: Callable[[int], bytes], deadline: float) -> Iterator[bytes]:
    while block := read_block(BLOCK_BYTES):
        if monotonic() > deadline:
            raise BodyTimeoutError
        yield block


def _decompress_gzip(compressed_blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield blocks of at most `BLOCK_BYTES`, however high the compression ratio is."""
    decompressor = zlib.decompressobj(_GZIP_WINDOW_BITS)
    for pending_input in compressed_blocks:
        while pending_input:
            if decompressor.eof:  # A gzip stream may consist of several members.
                decompressor = zlib.decompressobj(_GZIP_WINDOW_BITS)
            try:
                yield decompressor.decompress(pending_input, BLOCK_BYTES)
            except zlib.error as error:
                raise OSError("the gzip stream is corrupt") from error
            pending_input = decompressor.unconsumed_tail or decompressor.unused_data
    if not decompressor.eof:
        raise OSError("the gzip stream is truncated")
