"""The `hf` format: Parquet files with embedded images, a dataset card and Croissant metadata, for the Hub."""

import json
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from kvqa_build.engine.workspace import Workspace
from kvqa_build.export.card import CARD_FILE, CREDIT_FILES, CardContext, write_card, write_credits
from kvqa_build.export.contents import (
    SUPPORTING_TABLES,
    ExportTable,
    build_questions_schema,
    create_retrieval_tables,
    list_nonempty_splits,
)
from kvqa_build.export.croissant import CROISSANT_FILE, write_croissant
from kvqa_build.export.formats.base import ExportFormat
from kvqa_build.export.hub_config import IMAGE_TYPE, HubConfig
from kvqa_build.export.images import count_included_images, read_verified_image
from kvqa_build.export.release import Release
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import TEXT, StoredTable

if TYPE_CHECKING:
    import pyarrow as pa

MAX_SHARD_BYTES = 400 << 20
ROWS_PER_GROUP = 20_000
ROWS_PER_GROUP_WITH_IMAGES = 100  # as the Hub recommends

_IMAGE_COLUMN = "image"
_PATH_COLUMNS = {"export_path": TEXT, "stored_path": TEXT}  # `_embed_images` replaces them with `_IMAGE_COLUMN`


class HuggingFaceFormat(ExportFormat):
    output_names = (CARD_FILE, CROISSANT_FILE, *CREDIT_FILES, "data", "kb", "corpus.parquet", "pictures.parquet")
    is_for_publishing = True

    def write_files(self, workspace: Workspace, release: Release, output_directory: Path) -> dict[str, int]:
        db = workspace.db
        create_retrieval_tables(db)
        configs = [_write_questions(workspace, output_directory)]
        (output_directory / "kb").mkdir()
        for table in SUPPORTING_TABLES:
            if db.fetch_scalar(f"SELECT count(*) FROM ({table.query})"):  # `datasets` cannot load an empty table.
                configs.append(_write_supporting_table(workspace, table, output_directory))
        context = CardContext.from_workspace(workspace, release)
        write_card(context, configs, output_directory)
        write_croissant(context, configs, output_directory)
        write_credits(db, context, output_directory)
        return {"passages": db.fetch_scalar("SELECT count(*) FROM corpus")}


def _write_questions(workspace: Workspace, output_directory: Path) -> HubConfig:
    db = workspace.db
    schema = build_questions_schema(db, **_PATH_COLUMNS)
    has_image_columns = "export_path" in schema.columns
    rows_per_group = ROWS_PER_GROUP_WITH_IMAGES if count_included_images(db) else ROWS_PER_GROUP
    data_directory = output_directory / schema.path
    data_directory.mkdir()
    files_by_split = {}
    for split in list_nonempty_splits(db):
        query = f"FROM retrieval_questions WHERE split = '{split}'"
        row_groups = _iterate_row_groups(workspace, schema, query, rows_per_group)
        if has_image_columns:
            row_groups = map(partial(_embed_images, workspace.directory), row_groups)
        shard_paths = (data_directory / f"{split}-{index:05}.parquet" for index in count())
        written_paths = _write_shards(row_groups, shard_paths, max_shard_bytes=MAX_SHARD_BYTES)
        files_by_split[split] = [path.relative_to(output_directory).as_posix() for path in written_paths]
    columns = {name: sql_type for name, sql_type in schema.columns.items() if name not in _PATH_COLUMNS}
    if has_image_columns:
        columns = {_IMAGE_COLUMN: IMAGE_TYPE, **columns}
    return HubConfig(schema.name, "The questions, with their answers", columns, files_by_split)


def _write_supporting_table(workspace: Workspace, table: ExportTable, output_directory: Path) -> HubConfig:
    file_name = f"{table.schema.path}.parquet"
    row_groups = _iterate_row_groups(workspace, table.schema, table.query, ROWS_PER_GROUP)
    _write_shards(row_groups, iter([output_directory / file_name]), max_shard_bytes=None)
    return HubConfig(table.schema.name, table.description, table.schema.columns, {"train": [file_name]})


def _iterate_row_groups(
    workspace: Workspace, schema: StoredTable, query: str, rows_per_group: int
) -> Iterator["pa.Table"]:
    """Yield the sorted rows of `query` in groups of a fixed size, so that the thread count does not affect the file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    temp_path = workspace.temp_directory / "sorted.parquet"
    workspace.db.write_parquet(schema, query, temp_path)
    with pq.ParquetFile(temp_path, pre_buffer=False) as file:
        pending_rows = file.schema_arrow.empty_table()
        for batch in file.iter_batches(rows_per_group, use_threads=False):
            pending_rows = pa.concat_tables([pending_rows, pa.Table.from_batches([batch])])
            if len(pending_rows) >= rows_per_group:
                yield pending_rows.slice(0, rows_per_group).combine_chunks()
                pending_rows = pending_rows.slice(rows_per_group)
        if len(pending_rows):
            yield pending_rows.combine_chunks()


def _write_shards(
    row_groups: Iterator["pa.Table"], shard_paths: Iterator[Path], *, max_shard_bytes: int | None
) -> list[Path]:
    """Start the next of `shard_paths` whenever a file exceeds `max_shard_bytes`. Return the paths that were written."""
    import pyarrow.parquet as pq

    written_paths = []
    for first_group in row_groups:
        path = next(shard_paths)
        written_paths.append(path)
        # With a large dictionary, an image is stored only once for all its questions.
        with pq.ParquetWriter(
            path, first_group.schema, compression="zstd", dictionary_pagesize_limit=MAX_SHARD_BYTES
        ) as writer:
            for row_group in chain([first_group], row_groups):
                writer.write_table(row_group)
                if max_shard_bytes and path.stat().st_size > max_shard_bytes:
                    break
    return written_paths


def _embed_images(directory: DatasetDirectory, row_group: "pa.Table") -> "pa.Table":
    """Replace the path columns with a column that contains the image files."""
    import pyarrow as pa

    read_image = lru_cache(maxsize=1)(partial(read_verified_image, directory))  # An image's questions are adjacent.
    rows = zip(*(row_group[name].to_pylist() for name in ("export_path", "stored_path", "image_sha256")), strict=True)
    images = [
        {"bytes": read_image(stored_path, sha256), "path": Path(export_path).name} if export_path else None
        for export_path, stored_path, sha256 in rows
    ]
    image_array = pa.array(images, pa.struct({"bytes": pa.binary(), "path": pa.string()}))
    row_group = row_group.drop_columns(list(_PATH_COLUMNS)).add_column(0, _IMAGE_COLUMN, image_array)
    # With this metadata, `datasets` decodes the images even if a file is loaded without the dataset card.
    metadata = {"info": {"features": {_IMAGE_COLUMN: {"_type": "Image"}}}}
    return row_group.replace_schema_metadata({"huggingface": json.dumps(metadata)})
