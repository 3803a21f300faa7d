"""The `jsonl` format: the tables of a release as JSON Lines files, with a directory of images."""

from dataclasses import replace
from pathlib import Path

from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.export.card import CREDIT_FILES, CardContext, write_credits
from kvqa_build.export.contents import (
    SUPPORTING_TABLES,
    build_questions_schema,
    create_retrieval_tables,
    list_nonempty_splits,
)
from kvqa_build.export.formats.base import ExportFormat
from kvqa_build.export.images import EXPORTED_IMAGES_DIRECTORY, copy_images
from kvqa_build.export.release import Release
from kvqa_build.storage.schemas import SPLIT_FILES, TEXT, StoredTable


class JsonLinesFormat(ExportFormat):
    output_names = (
        *(f"{split}.jsonl" for split in SPLIT_FILES),
        "corpus.jsonl",
        "pictures.jsonl",
        "kb",
        EXPORTED_IMAGES_DIRECTORY,
        *CREDIT_FILES,
    )

    def write_files(self, workspace: Workspace, release: Release, output_directory: Path) -> dict[str, int]:
        db = workspace.db
        create_retrieval_tables(db)
        questions_schema = build_questions_schema(db, image_file=TEXT)
        for split in list_nonempty_splits(db):
            query = f"SELECT *, export_path AS image_file FROM retrieval_questions WHERE split = '{split}'"
            write_jsonl_table(db, replace(questions_schema, path=split), query, output_directory)
        for table in SUPPORTING_TABLES:
            write_jsonl_table(db, table.schema, table.query, output_directory)
        copy_images(workspace, output_directory)
        write_credits(db, CardContext.from_workspace(workspace, release), output_directory)
        return {"passages": db.fetch_scalar("SELECT count(*) FROM corpus")}


def write_jsonl_table(db: Database, schema: StoredTable, query: str, output_directory: Path) -> None:
    """Write the rows of `query` to `<schema.path>.jsonl`. If there are no rows, no file is created."""
    if not db.fetch_scalar(f"SELECT count(*) FROM ({query})"):
        return
    path = output_directory / f"{schema.path}.jsonl"
    path.parent.mkdir(exist_ok=True)
    columns = ", ".join(f'"{name}"' for name in schema.columns)
    db.execute(
        f"COPY (SELECT {columns} FROM ({query}) ORDER BY {schema.sort_order}) TO $path (FORMAT json)", path=str(path)
    )
