"""Reading compressed files in blocks."""

import gzip
import random

import pytest

from kvqa_build import KvqaError
from kvqa_build.inputs import streams
from kvqa_build.inputs.streams import read_blocks
from tests.support.dumps import ARRAY_DUMP, NDJSON_DUMP, compress_gzip_members


def test_reading_can_start_at_every_seek_point(tmp_path, monkeypatch):
    rng = random.Random(0)
    path = tmp_path / "members.gz"
    for _ in range(30):
        monkeypatch.setattr(streams, "_BLOCK_BYTES", rng.randint(1, 300))
        monkeypatch.setattr(streams, "_COMPRESSED_BLOCK_BYTES", rng.randint(10, 300))
        member_bytes = rng.randint(200, 900)
        path.write_bytes(compress_gzip_members(ARRAY_DUMP, member_bytes, compression_level=rng.randrange(9)))

        seek_points = []
        assert b"".join(read_blocks(path, on_seek_point=seek_points.append)) == ARRAY_DUMP
        expected_offsets = [*range(member_bytes, len(ARRAY_DUMP), member_bytes), len(ARRAY_DUMP)]
        assert [seek_point.decompressed_offset for seek_point in seek_points] == expected_offsets
        for seek_point in seek_points:
            assert b"".join(read_blocks(path, start=seek_point)) == ARRAY_DUMP[seek_point.decompressed_offset :]


def test_gzip_truncated_inside_any_member_is_rejected(tmp_path):
    first_member = gzip.compress(NDJSON_DUMP[:50])
    content = first_member + gzip.compress(NDJSON_DUMP[50:200])
    path = tmp_path / "partial.gz"
    for byte_count in set(range(1, len(content))) - {len(first_member)}:
        path.write_bytes(content[:byte_count])
        with pytest.raises(KvqaError, match="truncated"):
            list(read_blocks(path))
