"""Scan a Wikidata dump in chunks on all cores, and write one Parquet shard per chunk.

The shards remain in the dataset's cache until a crawl succeeds, so that an interrupted scan can resume.
"""

import hashlib
import json
import shutil
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct, field

from kvqa_build import __version__
from kvqa_build.crawl.resume import RESUME_DIRECTORY
from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.crawl.sources.decompress import write_line_chunks
from kvqa_build.crawl.sources.wikidata.dump_parser import MAX_LINE_BYTES, ChunkSummary, parse_chunk
from kvqa_build.crawl.sources.wikidata.tables import DUMP_SHARDS
from kvqa_build.engine.duckdb_workarounds import escape_glob
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError
from kvqa_build.inputs.streams import FILE_START, SeekPoint, read_blocks
from kvqa_build.progress import ProgressCallback

_MIN_CHUNK_BYTES = 48 << 20  # after decompression
_PREFETCHED_CHUNKS_PER_CORE = 2
_OBJECT_SIZE_MARGIN_BYTES = 1024

# The `from_json` schemas of the fields that get their own columns in a shard.
_CLASS_PROPERTIES = ("P31", "P279")  # "instance of" and "subclass of"
ITEM_VALUE_SCHEMA = {"id": "VARCHAR", "numeric-id": "BIGINT"}
_ITEM_STATEMENTS_SCHEMA = [{"rank": "VARCHAR", "mainsnak": {"datavalue": {"value": ITEM_VALUE_SCHEMA}}}]
_HEADER_SCHEMA = {
    "id": "VARCHAR",
    "lastrevid": "BIGINT",
    "claims": dict.fromkeys(_CLASS_PROPERTIES, _ITEM_STATEMENTS_SCHEMA),
}


class _ChunkRecord(Struct):
    """The JSON file next to each shard. Existing caches use the encoded field names."""

    end_offset: int = field(default=0, name="end")  # in the decompressed dump
    seek_point: SeekPoint = field(default=FILE_START, name="mark")  # the last one before `end_offset`
    summary: ChunkSummary = field(default_factory=ChunkSummary, name="scanned")
    shard_bytes: int = field(default=0, name="shard_size")


def scan_dump(context: SourceContext, mapped_properties: Iterable[str]) -> None:
    """Create the view `DUMP_SHARDS`, and the macros of this package."""
    workspace, path = context.workspace, context.path
    workspace.db.execute_script(__package__)
    properties = tuple(sorted({*mapped_properties, *_CLASS_PROPERTIES}))
    languages = tuple(sorted(context.settings.languages))
    fingerprint = workspace.input_fingerprints[workspace.directory.to_manifest_path(path)]
    scan_inputs = (__version__, fingerprint.sha256, (properties, languages))
    scan = _DumpScan(workspace, path, cache_key=hashlib.sha256(repr(scan_inputs).encode()).hexdigest()[:16])
    with workspace.progress.open_progress_bar(f"Scanning {path.name}", fingerprint.size) as advance:
        results = workspace.executor.map_tasks(
            partial(parse_chunk, properties, languages),
            scan.write_pending_chunks(advance),
            prefetch_count=_PREFETCHED_CHUNKS_PER_CORE,
            holds_gil=True,
        )
        try:
            with closing(results):
                for chunk_path, (summary, projected_path) in results:
                    scan.write_shard(chunk_path, summary, projected_path)
                    if summary.error:
                        break
            scan.validate_chunks()
            scan.create_shards_view()
        except InputError:  # The dump must be fixed, which makes its shards useless.
            shutil.rmtree(scan.cache_directory, ignore_errors=True)
            raise


class _DumpScan:
    """The state of one scan, including the shards of an earlier, interrupted scan with the same `cache_key`."""

    def __init__(self, workspace: Workspace, dump_path: Path, cache_key: str) -> None:
        self._workspace = workspace
        self._db = workspace.db
        self._dump_path = dump_path
        self._temp_directory = workspace.temp_directory / f"scan-{cache_key}"
        self._temp_directory.mkdir(exist_ok=True)
        self.cache_directory = workspace.directory.root / RESUME_DIRECTORY / self._temp_directory.name
        self._completed_chunks: dict[Path, _ChunkRecord] = {}  # by shard path, in the order of the dump
        self._in_flight_chunks: dict[Path, _ChunkRecord] = {}  # by chunk path
        self._load_cached_shards()

    def write_pending_chunks(self, advance: ProgressCallback) -> Iterator[Path]:
        """Decompress the part of the dump after the last shard into chunk files. Yield their paths."""
        last_record = next(reversed(self._completed_chunks.values()), _ChunkRecord())
        end_offset, start_point = last_record.end_offset, last_record.seek_point
        latest_seek_point = deque([start_point], maxlen=1)
        blocks = read_blocks(self._dump_path, advance, self._workspace.threads, start_point, latest_seek_point.append)
        pending_blocks = _skip_bytes(blocks, end_offset - start_point.decompressed_offset)
        chunks = write_line_chunks(pending_blocks, self._get_unused_chunk_path, _MIN_CHUNK_BYTES, MAX_LINE_BYTES)
        for chunk_path, chunk_bytes in chunks:
            end_offset += chunk_bytes
            self._in_flight_chunks[chunk_path] = _ChunkRecord(end_offset, latest_seek_point[0])
            yield chunk_path

    def write_shard(self, chunk_path: Path, summary: ChunkSummary, projected_path: Path) -> None:
        """Convert the output of `parse_chunk` to the next shard."""
        # A single chunk is not cached: it is quick to scan again, and a failed first command must leave no directory.
        has_multiple_chunks = len(self._completed_chunks) + len(self._in_flight_chunks) > 1
        directory = self.cache_directory if has_multiple_chunks else self._temp_directory
        directory.mkdir(parents=True, exist_ok=True)
        shard_path = directory / self._get_next_shard_name()
        self._db.execute(
            """COPY (SELECT 'wikidata:' || header.id AS entity_id, coalesce(header.lastrevid, 0) AS lastrevid,
                            json::VARCHAR AS json,
                            get_item_ids(header.claims.P31) AS classes, get_item_ids(header.claims.P279) AS superclasses
                     FROM (SELECT json, from_json(json, $header_schema) AS header
                           FROM read_ndjson_objects($projected_path, maximum_object_size = $max_object_bytes)))
               TO $shard_path (FORMAT parquet)""",
            header_schema=json.dumps(_HEADER_SCHEMA),
            projected_path=escape_glob(projected_path),
            max_object_bytes=projected_path.stat().st_size + _OBJECT_SIZE_MARGIN_BYTES,
            shard_path=str(shard_path),
        )
        projected_path.unlink()
        record = self._in_flight_chunks.pop(chunk_path)
        record.summary = summary
        record.shard_bytes = shard_path.stat().st_size
        self._completed_chunks[shard_path] = record
        shard_path.with_suffix(".json").write_bytes(msgspec.json.encode(record))

    def validate_chunks(self) -> None:
        """Raise the first parse error or unbalanced array bracket. Both need the summaries of all earlier chunks."""
        line_count, is_inside_array = 0, False
        for record in self._completed_chunks.values():
            for line_number, bracket in record.summary.brackets:
                if is_inside_array != (bracket == "]"):
                    cause = f"a part of the dump is missing: found an unexpected {bracket}"
                    raise InputError(self._dump_path, cause, f"line {line_count + line_number}")
                is_inside_array = bracket == "["
            line_count += record.summary.line_count
            if record.summary.error:
                raise InputError(self._dump_path, record.summary.error, f"line {line_count}")
        if is_inside_array:
            cause = "the dump is truncated: it ends before the closing ]"
            raise InputError(self._dump_path, cause, f"line {line_count}")

    def create_shards_view(self) -> None:
        self._db.create_parquet_view(DUMP_SHARDS, *self._completed_chunks)
        if not self._db.fetch_all("SELECT 1 FROM dump_shards LIMIT 1"):
            raise InputError(self._dump_path, "contains no entities")

    def _load_cached_shards(self) -> None:
        """Load the shards up to the first incomplete one. Later ones may not align with the new chunk boundaries."""
        with suppress(FileNotFoundError, msgspec.DecodeError):
            while True:
                shard_path = self.cache_directory / self._get_next_shard_name()
                record = msgspec.json.decode(shard_path.with_suffix(".json").read_bytes(), type=_ChunkRecord)
                if record.shard_bytes != shard_path.stat().st_size or record.summary.error:
                    break
                self._completed_chunks[shard_path] = record
        for record_path in self.cache_directory.glob("*.json"):
            if record_path.with_suffix(".parquet") not in self._completed_chunks:
                record_path.unlink()

    def _get_next_shard_name(self) -> str:
        return f"{len(self._completed_chunks)}.parquet"

    def _get_unused_chunk_path(self) -> Path:
        paths = (self._temp_directory / f"chunk-{index}" for index in count())
        return next(path for path in paths if path not in self._in_flight_chunks)


def _skip_bytes(blocks: Iterable[bytes], byte_count: int) -> Iterator[bytes]:
    for block in blocks:
        if byte_count < len(block):
            yield block[max(byte_count, 0) :]
        byte_count -= len(block)
