import gzip
import io
import tracemalloc
from contextlib import suppress

import pytest

from kvqa_build.network.body import BLOCK_BYTES, BodyTimeoutError, BodyTooLargeError, read_body

CONTENT = b"0123456789" * BLOCK_BYTES
COMPRESSED_CONTENT = gzip.compress(CONTENT)


def read_gzip_body(compressed_body, **options):
    return read_body(io.BytesIO(compressed_body).read1, max_bytes=len(CONTENT), is_gzip=True, **options)


@pytest.mark.parametrize("is_gzip", [False, True])
def test_size_limit_applies_to_decompressed_body(is_gzip):
    body = COMPRESSED_CONTENT if is_gzip else CONTENT
    assert read_body(io.BytesIO(body).read1, max_bytes=len(CONTENT), is_gzip=is_gzip) == CONTENT
    with pytest.raises(BodyTooLargeError):
        read_body(io.BytesIO(body).read1, max_bytes=len(CONTENT) - 1, is_gzip=is_gzip)


@pytest.mark.parametrize("size_factor", [1, 20])
def test_peak_memory_stays_near_size_limit(size_factor):
    compressed_body = gzip.compress(bytes(size_factor * len(CONTENT)), compresslevel=1)
    tracemalloc.start()
    try:
        with suppress(BodyTooLargeError):
            read_gzip_body(compressed_body)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 2 * len(CONTENT)  # The margin covers the buffer's spare capacity and zlib's state.


@pytest.mark.parametrize("received_block_bytes", [1, BLOCK_BYTES])
def test_all_gzip_members_are_read(received_block_bytes):
    stream = io.BytesIO(COMPRESSED_CONTENT + gzip.compress(b"end"))
    body = read_body(lambda _: stream.read(received_block_bytes), max_bytes=2 * len(CONTENT), is_gzip=True)
    assert body == CONTENT + b"end"


@pytest.mark.parametrize(
    ("compressed_body", "message"),
    [(COMPRESSED_CONTENT[:-1], "truncated"), (COMPRESSED_CONTENT[:-8] + bytes(8), "corrupt")],
    ids=["truncated", "wrong checksum"],
)
def test_invalid_gzip_stream_raises_unless_truncation_is_allowed(compressed_body, message):
    with pytest.raises(OSError, match=message):
        read_gzip_body(compressed_body)
    assert read_gzip_body(compressed_body, allow_truncated=True).startswith(CONTENT[:BLOCK_BYTES])


def test_endless_body_times_out_even_if_truncation_is_allowed():
    with pytest.raises(BodyTimeoutError):
        read_body(lambda _: b"x", max_bytes=10**9, timeout_seconds=0.01, allow_truncated=True)
