"""Resuming an interrupted scan of a Wikidata dump from its cached shards."""

import bz2
import errno
import gzip
import hashlib
import os
from contextlib import nullcontext
from itertools import islice
from unittest.mock import Mock

import pytest

from kvqa_build import Dataset, KvqaError
from kvqa_build.crawl import resume
from kvqa_build.crawl.sources.wikidata import dump_parser, shards
from kvqa_build.inputs import streams
from kvqa_build.progress import Progress
from tests.support.catalogue import crawl_records
from tests.support.dumps import ARRAY_DUMP, compress_gzip_members
from tests.support.results import read_all_tables

DUMPS = {
    "single_member.gz": gzip.compress(ARRAY_DUMP),
    "members.gz": compress_gzip_members(ARRAY_DUMP, member_bytes=333),
    "uncompressed.json": ARRAY_DUMP,
    "single_stream.bz2": bz2.compress(ARRAY_DUMP),
}


@pytest.mark.parametrize(
    ("file_name", "change", "reused_shard_count", "is_seekable"),
    [
        ("single_member.gz", None, 3, False),
        ("single_member.gz", "truncate shard", 2, False),
        ("single_member.gz", "change modification time", 3, False),
        ("single_member.gz", "replace dump", 0, False),
        ("members.gz", None, 3, True),
        ("uncompressed.json", None, 3, True),
        ("single_stream.bz2", None, 3, False),
    ],
)
def test_interrupted_scan_resumes_from_shards(
    tmp_path, small_dump_chunks, monkeypatch, file_name, change, reused_shard_count, is_seekable
):
    dump_path = tmp_path / file_name
    dump_path.write_bytes(DUMPS[file_name])
    start_offsets = []

    def read_blocks_and_record_start(path, advance, threads, start, on_seek_point):
        start_offsets.append(start.compressed_offset)
        return streams.read_blocks(path, advance, threads, start, on_seek_point)

    def crawl_dump(directory, interrupt_after=None):
        """Return the number of parsed chunks. Raise KeyboardInterrupt after `interrupt_after` chunks."""
        chunk_count = 0

        def count_and_parse_chunk(*args):
            nonlocal chunk_count
            if chunk_count == interrupt_after:
                raise KeyboardInterrupt
            chunk_count += 1
            return dump_parser.parse_chunk(*args)

        monkeypatch.setattr(shards, "parse_chunk", count_and_parse_chunk)
        Dataset(directory, threads=1).crawl("movie", f"wikidata-dump={dump_path}")
        return chunk_count

    monkeypatch.setattr(shards, "read_blocks", read_blocks_and_record_start)
    reference_directory, resumed_directory = tmp_path / "reference", tmp_path / "resumed"
    total_chunk_count = crawl_dump(reference_directory)
    with pytest.raises(KeyboardInterrupt):
        crawl_dump(resumed_directory, interrupt_after=3)

    if change == "truncate shard":
        next(resumed_directory.glob("cache/*/*/2.parquet")).write_bytes(b"PAR1")
    elif change == "change modification time":
        os.utime(dump_path, (0, 0))
    elif change == "replace dump":
        dump_path.write_bytes(gzip.compress(ARRAY_DUMP, compresslevel=0))

    assert crawl_dump(resumed_directory) == total_chunk_count - reused_shard_count > 0
    assert (start_offsets[-1] > 0) == is_seekable
    assert read_all_tables(resumed_directory) == read_all_tables(reference_directory)
    assert not (resumed_directory / "cache").exists()


def test_resumed_crawl_does_not_hash_large_dump_again(dataset, tmp_path, monkeypatch):
    dump_path = tmp_path / "dump.json"
    dump_path.write_bytes(ARRAY_DUMP)
    monkeypatch.setattr(resume, "LARGE_FILE_BYTES", len(ARRAY_DUMP) - 1)
    with monkeypatch.context() as patch:
        patch.setattr(shards, "parse_chunk", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            dataset.crawl("movie", f"wikidata-dump={dump_path}")

    progress_labels = []

    def record_progress_bar(_progress, label, total):
        progress_labels.append(label)
        return nullcontext(Mock())

    monkeypatch.setattr(Progress, "open_progress_bar", record_progress_bar)
    dataset.crawl("movie", f"wikidata-dump={dump_path}")
    assert "Hashing facts.parquet" in progress_labels
    assert "Hashing dump.json" not in progress_labels
    assert hashlib.sha256(ARRAY_DUMP).hexdigest() in (dataset.path / "manifest.json").read_text()
    assert not (dataset.path / "cache").exists()


def test_shards_are_kept_after_read_error_until_next_successful_crawl(
    dataset, tmp_path, small_dump_chunks, monkeypatch
):
    dump_path = tmp_path / "dump.json"
    dump_path.write_bytes(ARRAY_DUMP * 2)
    original_decompress_blocks = streams._decompress_blocks

    def decompress_with_read_error(file, *args):
        blocks = original_decompress_blocks(file, *args)
        if file.name == str(dump_path):
            yield from islice(blocks, 20)
            raise OSError(errno.EIO, "Input/output error")
        yield from blocks

    with monkeypatch.context() as patch:
        patch.setattr(streams, "_decompress_blocks", decompress_with_read_error)
        with pytest.raises(KvqaError, match=r"dump\.json: Input/output error"):
            Dataset(dataset.path, threads=1).crawl("movie", f"wikidata-dump={dump_path}")
    assert list(dataset.path.glob("cache/*/*/*.parquet"))

    crawl_records(dataset, "movie", [{"title": "Dusk", "year": 1990}])
    assert not (dataset.path / "cache").exists()
