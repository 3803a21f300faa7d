"""Scan Open Library's dump files into Parquet shards, and create views of their works and editions."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.crawl.sources.decompress import TsvFile, iterate_chunks
from kvqa_build.crawl.sources.openlibrary.tables import (
    OPENLIBRARY_EDITIONS,
    OPENLIBRARY_RECORDS,
    OPENLIBRARY_REDIRECTS,
    OPENLIBRARY_WORKS,
)
from kvqa_build.crawl.sources.redirects import resolve_redirects
from kvqa_build.engine.database import Database
from kvqa_build.errors import InputError, MissingInputError
from kvqa_build.inputs.streams import read_blocks
from kvqa_build.progress import ProgressCallback

_DUMP_FILE_NAME = re.compile(
    r"ol_dump(_(works|editions|authors|redirects|deletes))?(_latest|_[\d-]+)?\.txt(\.gz|\.bz2)?"
)
_DUMP_COLUMNS = ("type", "key", "revision", "modified", "record")
_KEY_LIST_SCHEMA = [{"key": "VARCHAR"}]
# `from_json` returns NULL for a field of a different type, such as the list that an edition has under `location`.
_RECORD_SCHEMA = {
    **dict.fromkeys(("title", "title_prefix", "name", "location", "number_of_pages"), "VARCHAR"),
    **dict.fromkeys(("publish_date", "first_publish_date", "birth_date", "death_date"), "VARCHAR"),
    **dict.fromkeys(("isbn_10", "isbn_13", "publishers", "subjects", "genres", "series"), "VARCHAR[]"),
    "alternate_names": "VARCHAR[]",
    "authors": "JSON[]",
    "description": "JSON",
    "covers": "BIGINT[]",
    **dict.fromkeys(("works", "languages", "translated_from"), _KEY_LIST_SCHEMA),
    "remote_ids": {"wikidata": "VARCHAR"},
    "identifiers": {"wikidata": "VARCHAR[]"},
}


def find_dump_files(location: Path) -> list[Path]:
    """Return the dump files in the directory `location`, or `location` itself if it is a file."""
    if location.is_file():
        return [location]
    if not location.is_dir():
        raise MissingInputError(location, "no such directory")
    if paths := sorted(path for path in location.iterdir() if _DUMP_FILE_NAME.fullmatch(path.name)):
        return paths
    cause = "no such file; download it from openlibrary.org/data"
    raise MissingInputError(location / "ol_dump_works_latest.txt.gz", cause)


def load_dump(context: SourceContext) -> None:
    """Create `OPENLIBRARY_RECORDS`, `OPENLIBRARY_REDIRECTS`, `OPENLIBRARY_WORKS` and `OPENLIBRARY_EDITIONS`."""
    workspace, db = context.workspace, context.db
    paths = find_dump_files(context.path)
    total_bytes = sum(path.stat().st_size for path in paths)
    with workspace.progress.open_progress_bar("Scanning Open Library", total_bytes) as advance:
        shard_paths = [shard_path for path in paths for shard_path in _write_shards(context, path, advance)]
        db.create_parquet_view(OPENLIBRARY_RECORDS, *shard_paths)
    db.create_table_as(
        "redirect_links",
        """SELECT entity_id, convert_key_to_id(record.location) AS target_id FROM openlibrary_records
           WHERE type = '/type/redirect' AND target_id IS NOT NULL""",
    )
    resolve_redirects(db, links_table="redirect_links", output_table=OPENLIBRARY_REDIRECTS)
    _create_book_views(db)
    if context.path.is_dir() and (ignored_paths := sorted(set(context.path.glob("ol_*")) - set(paths))):
        workspace.notes.append(f"These files were not read: {', '.join(path.name for path in ignored_paths)}.")


def _create_book_views(db: Database) -> None:
    db.create_table_as(
        "removed_ids", "SELECT entity_id FROM openlibrary_records WHERE type IN ('/type/redirect', '/type/delete')"
    )
    db.create_view(
        OPENLIBRARY_WORKS, "FROM openlibrary_records ANTI JOIN removed_ids USING (entity_id) WHERE type = '/type/work'"
    )
    # An edition of no work, or of several works, is a separate book. If the dump lacks a work, its editions still
    # form one book under the work's id.
    db.create_view(
        OPENLIBRARY_EDITIONS,
        """SELECT coalesce(target_id, work_id) AS entity_id, edition_id, revision, record FROM (
               SELECT entity_id AS edition_id, revision, record,
                      coalesce(if(len(record.works) = 1, convert_key_to_id(record.works[1].key), NULL), entity_id)
                          AS work_id
               FROM openlibrary_records ANTI JOIN removed_ids USING (entity_id) WHERE type = '/type/edition')
           LEFT JOIN openlibrary_redirects AS redirects(work_id, target_id) USING (work_id)""",
    )


def _write_shards(context: SourceContext, path: Path, advance: ProgressCallback) -> Iterator[Path]:
    """Write the fields of `_RECORD_SCHEMA` to one Parquet file per chunk of `path`. Yield the paths of these files."""
    workspace, db = context.workspace, context.db
    chunk_path = workspace.temp_directory / "chunk"
    for line_offset in iterate_chunks(read_blocks(path, advance, workspace.threads), chunk_path):
        chunk = TsvFile(path, chunk_path, _DUMP_COLUMNS, has_header=False, line_offset=line_offset)
        chunk.create_table(
            db,
            f"""SELECT type, convert_key_to_id(key) AS entity_id, try_cast(revision AS INTEGER) AS revision,
                       try(from_json(record, '{json.dumps(_RECORD_SCHEMA)}')) AS record FROM tsv_rows""",
            output_table="chunk_records",
        )
        invalid_rows = db.fetch_all("SELECT get_local_id(entity_id) FROM chunk_records WHERE record IS NULL LIMIT 1")
        if invalid_rows:
            cause = "the row is truncated, or its last column is not JSON"
            raise InputError(path, cause, f"record {invalid_rows[0][0]}")
        shard_path = workspace.temp_directory / f"shard-{context.source_index}-{path.name}-{line_offset}.parquet"
        db.execute("COPY chunk_records TO $shard_path (FORMAT parquet)", shard_path=str(shard_path))
        yield shard_path
