"""The environment of one stage or command: a database with views of its input tables, and its output files."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from kvqa_build.engine.database import Database, format_column_casts
from kvqa_build.engine.executor import TaskExecutor
from kvqa_build.engine.tables import REJECTS
from kvqa_build.errors import InputError, MissingInputError
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.manifest import Fingerprint
from kvqa_build.storage.schemas import StoredTable


@dataclass(frozen=True)
class Workspace:
    directory: DatasetDirectory
    db: Database
    temp_directory: Path
    threads: int
    progress: Progress
    scheduler: str | None = None
    input_fingerprints: dict[str, Fingerprint] = field(default_factory=dict)  # by manifest path
    # A stage fills these three, and the runner copies them into its `StageRecord`.
    notes: list[str] = field(default_factory=list)
    coverage: dict[str, float] = field(default_factory=dict)
    source_names: list[str] = field(default_factory=list)

    @property
    def executor(self) -> TaskExecutor:
        return TaskExecutor(self.threads, self.directory.root, self.scheduler)

    def write_table(self, table: StoredTable, query: str, /, **parameters: object) -> int:
        """Stage the result of `query` as the new version of `table`. Return the row count."""
        return self.db.write_parquet(table, query, self.directory.get_staging_path(table.path), **parameters)

    def reject_rows(self, query: str, /, **parameters: object) -> None:
        """Add each row of `query`, which selects (reason, location, detail), to the rejects table."""
        self.db.execute(f"INSERT INTO rejects SELECT *, 1 FROM ({query})", **parameters)

    def reject_rows_in_bulk(self, query: str, /, **parameters: object) -> None:
        """Like `reject_rows`, but store only a count and one example for each reason and location."""
        self.db.execute(
            f"""INSERT INTO rejects
                SELECT reason, location, 'for example ' || min(detail), count(*)
                FROM ({query}) rejected_rows(reason, location, detail) GROUP BY reason, location""",
            **parameters,
        )


@contextmanager
def open_workspace(
    directory: DatasetDirectory,
    input_tables: Iterable[StoredTable],
    threads: int,
    progress: Progress,
    scheduler: str | None = None,
) -> Iterator[Workspace]:
    """Each of `input_tables` becomes a view of the same name. An optional table that is absent is empty."""
    with (
        tempfile.TemporaryDirectory(dir=directory.staging_directory) as temp_directory,
        closing(Database(Path(temp_directory), threads, progress)) as db,
    ):
        db.create_empty_table(REJECTS, REJECTS.columns)
        for table in input_tables:
            if directory.has_table(table):
                _create_input_view(db, table, directory.resolve_path(table.path))
            else:
                db.create_empty_table(table.name, table.columns)
        yield Workspace(directory, db, Path(temp_directory), threads, progress, scheduler)


def _create_input_view(db: Database, table: StoredTable, path: Path) -> None:
    if not path.exists():
        raise MissingInputError(path, "no such file; run `kvqa-build build` to recreate it")
    try:
        db.create_parquet_view(table.name, path)
    except duckdb.InvalidInputException as error:
        raise InputError(path, f"is truncated or is not a Parquet file ({error})") from None
    column_types = db.get_column_types(table.name)
    if missing_columns := [name for name in table.columns if name not in column_types]:
        raise InputError(path, f"has no column {missing_columns[0]!r}")
    if column_types != table.columns:  # pandas writes a column that holds only nulls without a type.
        db.execute(f"ALTER VIEW {table.name} RENAME TO untyped_{table.name}")
        db.create_view(table.name, f"SELECT {format_column_casts(table)} FROM untyped_{table.name}")
