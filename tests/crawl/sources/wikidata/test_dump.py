"""Parsing a Wikidata dump: file formats, corrupt files and duplicate entities."""

import bz2
import gzip
import json

import pytest

from kvqa_build import Dataset, KvqaError
from kvqa_build.crawl.sources.wikidata import dump_parser, shards
from kvqa_build.inputs import streams
from tests.support.dumps import ARRAY_DUMP, NDJSON_DUMP
from tests.support.results import read_all_tables, read_anchors, read_fact_values
from tests.support.wikidata import FILM, SAMPLE_ITEMS, crawl_items, make_item, make_time

EQUIVALENT_DUMPS = {
    "single_member.json.gz": gzip.compress(ARRAY_DUMP),
    "members.json.gz": b"".join(map(gzip.compress, ARRAY_DUMP.splitlines(keepends=True))),
    "padded.json.gz": (
        gzip.compress(ARRAY_DUMP[:100]) + bytes(9) + gzip.compress(b"") + gzip.compress(ARRAY_DUMP[100:]) + b"\0"
    ),
    "streams.json.bz2": bz2.compress(ARRAY_DUMP[:100]) + bz2.compress(ARRAY_DUMP[100:]) + bz2.compress(b""),
    "lines.ndjson": NDJSON_DUMP.rstrip(),
    "windows [1].json": b"\xef\xbb\xbf" + ARRAY_DUMP.replace(b"\n", b"\r\n"),
    "concatenated.json": ARRAY_DUMP + ARRAY_DUMP,
    "whitespace.json": b"".join(
        b" " + json.dumps(item, sort_keys=True).encode() + b" \n\n" for item in reversed(SAMPLE_ITEMS)
    ),
}

# File name -> (content, expected error message)
CORRUPT_DUMPS = {
    "unclosed_array.json.gz": (gzip.compress(ARRAY_DUMP[:-2]), "line 7: the dump is truncated"),
    "partial.json.gz": (gzip.compress(ARRAY_DUMP)[:-20], r"byte \d+: the file is truncated"),
    "wrong_crc.json.gz": (gzip.compress(ARRAY_DUMP)[:-8] + bytes(8), "corrupt"),
    "trailing_bytes.json.gz": (gzip.compress(ARRAY_DUMP) + b"something else", "corrupt"),
    "uncompressed.json.gz": (ARRAY_DUMP, "corrupt"),
    "deeply_nested.json": (b'{"id": "Q1", "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "line 1: .* not JSON"),
    "second_stream.json.bz2": (
        bz2.compress(NDJSON_DUMP) + b"X" + bz2.compress(NDJSON_DUMP)[1:],
        r"byte [1-9][\d,]+: .* corrupt",
    ),
    "trailing_header.json.bz2": (bz2.compress(NDJSON_DUMP) + b"BZh9", "truncated"),
    "partial.json.bz2": (bz2.compress(ARRAY_DUMP)[:-20], "truncated"),
    "partial_line.json": (
        ARRAY_DUMP.replace(b'"Too Far"}}, "aliases": {"en": []}, "claims": {}}', b'"Too'),
        "line 5: the line is truncated",
    ),
    "partial_last_line.ndjson": (NDJSON_DUMP[:-9], "line 6: the line is truncated"),
    "unopened_array.json": (ARRAY_DUMP[2:], "line 7: a part of the dump is missing"),
    "wrong_schema.json": (b'{"title": "x"}\n', "line 1: is not a Wikidata entity"),
    "zero_bytes.json.gz": (b"", "empty"),
    "empty_array.json": (b"[\n]\n", "no entities"),
}


@pytest.mark.parametrize("file_name", EQUIVALENT_DUMPS)
def test_every_dump_format_produces_same_tables(dataset, tmp_path, file_name):
    crawl_items(dataset, "movie", SAMPLE_ITEMS)
    dump_path = tmp_path / file_name
    dump_path.write_bytes(EQUIVALENT_DUMPS[file_name])
    variant_dataset = Dataset(tmp_path / "variant")
    variant_dataset.crawl("movie", f"wikidata-dump={dump_path}")
    assert read_all_tables(variant_dataset.path) == read_all_tables(dataset.path)


def test_lines_can_span_blocks_and_chunks(dataset, tmp_path, request):
    crawl_items(dataset, "movie", SAMPLE_ITEMS)
    request.getfixturevalue("small_dump_chunks")
    chunked_dataset = Dataset(tmp_path / "chunked", threads=2)
    crawl_items(chunked_dataset, "movie", SAMPLE_ITEMS)
    assert read_all_tables(chunked_dataset.path) == read_all_tables(dataset.path)


def test_line_over_size_limit_stops_reading(dataset, tmp_path, small_dump_chunks, monkeypatch):
    for module in (dump_parser, shards):
        monkeypatch.setattr(module, "MAX_LINE_BYTES", 1 << 20)
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 1 << 16)
    dump_path = tmp_path / "dump.json.gz"
    # The file is truncated, so reading it to the end would raise a different error.
    dump_path.write_bytes(gzip.compress(NDJSON_DUMP + b" " * (8 << 20))[:-20])
    with pytest.raises(KvqaError, match="line 7: is longer than 1 MiB"):
        Dataset(dataset.path, threads=1).crawl("movie", f"wikidata-dump={dump_path}")


@pytest.mark.parametrize(("threads", "use_small_chunks"), [(1, True), (2, False)])
@pytest.mark.parametrize("file_name", CORRUPT_DUMPS)
def test_corrupt_dump_is_rejected(tmp_path, request, file_name, threads, use_small_chunks):
    if use_small_chunks:
        request.getfixturevalue("small_dump_chunks")
    content, message = CORRUPT_DUMPS[file_name]
    dump_path = tmp_path / file_name
    dump_path.write_bytes(content)
    with pytest.raises(KvqaError, match=f"{file_name}.*{message}"):
        Dataset(tmp_path / "new", threads=threads).crawl("movie", f"wikidata-dump={dump_path}")
    assert not (tmp_path / "new").exists()


def test_invalid_day_reduces_date_precision(dataset):
    dates = [make_time("+1990-00-00", 11), make_time("+1991-02-30", 11)]
    crawl_items(dataset, "movie", [make_item("Q1", "Dusk", P31=FILM, P577=dates)])
    assert read_fact_values(dataset, "release_date") == {"Dusk": ["1990", "1991-02"]}


def test_latest_revision_of_entity_is_used(dataset):
    revisions = [
        make_item("Q1", "New", P31=FILM) | {"lastrevid": 10},
        make_item("Q1", "Old", P31=FILM) | {"lastrevid": 9},
        make_item("Q2", "Reclassified", P31=FILM) | {"lastrevid": 1},
        make_item("Q2", "Reclassified", P31="Q5") | {"lastrevid": 2},
    ]
    crawl_items(dataset, "movie", revisions)
    assert list(read_anchors(dataset)) == ["New"]
