"""`SAMPLE_ITEMS` in the two formats of a Wikidata dump, and multi-member gzip compression."""

import gzip
import json

from tests.support.wikidata import SAMPLE_ITEMS, format_dump

ARRAY_DUMP = format_dump(SAMPLE_ITEMS).encode()
NDJSON_DUMP = b"".join(json.dumps(item).encode() + b"\n" for item in SAMPLE_ITEMS)


def compress_gzip_members(content, member_bytes, compression_level=9):
    """Return a gzip file that has one member for every `member_bytes` bytes of `content`."""
    offsets = range(0, len(content), member_bytes)
    return b"".join(gzip.compress(content[offset : offset + member_bytes], compression_level) for offset in offsets)
