"""Decompress sources into temporary files, which DuckDB and the dump parser can read on all cores."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf
from pathlib import Path

import duckdb

from kvqa_build.crawl.sources.tables import TSV_ROWS
from kvqa_build.engine.database import Database
from kvqa_build.engine.duckdb_workarounds import escape_glob, parse_csv_error
from kvqa_build.errors import InputError
from kvqa_build.inputs.streams import read_blocks
from kvqa_build.progress import ProgressCallback

_MIN_CHUNK_BYTES = 32 << 20


def decompress_file(path: Path, output_path: Path, advance: ProgressCallback = lambda _: None) -> bool:
    """Write the content of `path` without a byte order mark. Return whether it ends with a newline."""
    with output_path.open("wb") as file:
        for block in read_blocks(path, advance):
            file.write(block if file.tell() else block.removeprefix(BOM_UTF8))
    return block.endswith(b"\n")


def write_line_chunks(
    blocks: Iterable[bytes], get_chunk_path: Callable[[], Path], min_chunk_bytes: int, max_line_bytes: float = inf
) -> Iterator[tuple[Path, int]]:
    """Write `blocks` to files that end at a line boundary. Yield the path and size of each file.

    If a line exceeds `max_line_bytes`, the file that contains its start is the last one.
    """
    blocks = iter(blocks)
    remainder = b""  # the part of a block that follows the previous chunk
    partial_line_bytes = 0
    while partial_line_bytes <= max_line_bytes and (first_block := remainder or next(blocks, b"")):
        remainder, partial_line_bytes = b"", 0
        chunk_path = get_chunk_path()
        chunk_path.touch()
        with chunk_path.open("r+b") as file:  # Overwriting a file is faster than writing a new one.
            for block in chain([first_block], blocks):
                last_line_end = block.rfind(b"\n") + 1
                if last_line_end and file.tell() + last_line_end >= min_chunk_bytes:
                    file.write(block[:last_line_end])
                    remainder = block[last_line_end:]
                    break
                file.write(block)
                partial_line_bytes = len(block) - last_line_end if last_line_end else partial_line_bytes + len(block)
                if partial_line_bytes > max_line_bytes:
                    break
            chunk_bytes = file.truncate()
        yield chunk_path, chunk_bytes


def iterate_chunks(blocks: Iterable[bytes], chunk_path: Path) -> Iterator[int]:
    """Overwrite `chunk_path` with each chunk of complete lines in turn. Yield the number of lines before the chunk."""
    line_offset = 0
    for _ in write_line_chunks(blocks, lambda: chunk_path, _MIN_CHUNK_BYTES):
        yield line_offset
        line_offset += sum(block.count(b"\n") for block in read_blocks(chunk_path))


@dataclass(frozen=True)
class TsvFile:
    """A decompressed copy of a tab-separated file without quoting, or of one chunk of it."""

    source_path: Path  # named in errors
    decompressed_path: Path
    columns: Sequence[str]
    has_header: bool
    line_offset: int = 0  # the number of lines of `source_path` before this chunk

    def create_table(self, db: Database, query: str, *, output_table: str) -> None:
        """Create `output_table` from `query`, which reads the file as `tsv_rows`."""
        try:
            db.create_table_as(
                output_table,
                rf"""WITH {TSV_ROWS} AS (FROM read_csv(
                        $path, columns = $columns, header = $has_header, auto_detect = false, delim = $tab,
                        quote = '', escape = '', nullstr = ['\N', ''], hive_partitioning = false))
                     {query}""",
                path=escape_glob(self.decompressed_path),
                columns=dict.fromkeys(self.columns, "VARCHAR"),
                has_header=self.has_header,
                tab="\t",
            )
        except duckdb.InvalidInputException as error:
            cause, line_number = parse_csv_error(error, len(self.columns))
            location = "" if line_number is None else f"line {self.line_offset + line_number}"
            raise InputError(self.source_path, cause, location) from None
