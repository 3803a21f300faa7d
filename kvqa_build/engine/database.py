"""A DuckDB connection with the operations that the stages use."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from itertools import islice, starmap
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from kvqa_build.engine.duckdb_workarounds import escape_glob, translate_interrupt
from kvqa_build.engine.tables import SharedTable, TableName
from kvqa_build.progress import Progress
from kvqa_build.storage.schemas import StoredTable

DEFAULT_MEMORY_BYTES = 1_700_000_000
_MEMORY_BYTES_PER_THREAD = 400_000_000
_MEMORY_BYTES_PER_INPUT_BYTE = 4
_MAX_MEMORY_BYTES_FOR_INPUTS = 2_500_000_000
_BATCH_ROW_COUNT = 10_000
DEFAULT_MAX_JSON_OBJECT_BYTES = 16 << 20  # DuckDB's default `maximum_object_size`


def count_usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def format_column_casts(table: StoredTable) -> str:
    """Return a select list that gives the columns of `table` their declared order and types."""
    return ", ".join(f'"{name}"::{sql_type} AS "{name}"' for name, sql_type in table.columns.items())


class Database:
    """An in-memory database that spills to `temp_directory`.

    Values reach SQL as bound `$parameters`, which are passed as keyword arguments, and never as text.
    """

    def __init__(self, temp_directory: Path, threads: int, progress: Progress | None = None) -> None:
        self._temp_directory = temp_directory
        self._threads = threads
        self._progress = progress or Progress()
        self._connection = duckdb.connect(
            config={
                "threads": threads,
                "temp_directory": str(temp_directory / "spill"),
                "autoinstall_known_extensions": False,
            }
        )
        self._max_memory_bytes = self._get_memory_limit()  # DuckDB's default is most of the available memory
        self.set_memory_budget(DEFAULT_MEMORY_BYTES)
        self.execute("SET enable_progress_bar = false")
        self.execute_script(__package__)

    def close(self) -> None:
        self._connection.close()

    def set_memory_budget(self, min_bytes: int, input_bytes: int = 0) -> None:
        """Set the memory limit to `min_bytes`, or higher if the thread count or the input size requires it."""
        bytes_for_inputs = min(_MEMORY_BYTES_PER_INPUT_BYTE * input_bytes, _MAX_MEMORY_BYTES_FOR_INPUTS)
        self.set_memory_limit(max(min_bytes, _MEMORY_BYTES_PER_THREAD * self._threads, bytes_for_inputs))

    def set_memory_limit(self, limit_bytes: int) -> None:
        """Data beyond the limit spills to disk. If a statement cannot spill, the limit is raised for it."""
        self._connection.execute("SET memory_limit = $size", {"size": f"{min(limit_bytes, self._max_memory_bytes)}B"})

    def execute(self, sql: str, /, **parameters: object) -> None:
        self.fetch_all(sql, **parameters)

    def execute_script(self, package: str, file_name: str = "macros.sql") -> None:
        """Run an SQL file that is installed in `package`."""
        self.execute(files(package).joinpath(file_name).read_text("utf-8"))

    def fetch_all(self, query: str, /, **parameters: object) -> list[Any]:
        """Return all rows. If `query` has several statements, the parameters and the rows belong to the last one."""
        with translate_interrupt():
            *earlier_statements, last_statement = (
                self._connection.extract_statements(query) if ";" in query else [query]
            )
            for statement in earlier_statements:  # separately, so that a retry repeats only the failed statement
                self._execute_statement(statement, {})
            return self._execute_statement(last_statement, parameters)

    def fetch_scalar(self, query: str, /, **parameters: object) -> Any:
        return self.fetch_all(query, **parameters)[0][0]

    def iterate_rows(self, query: str, /, **parameters: object) -> Iterator[Any]:
        """Fetch the rows in batches. No other query may run until the iterator is exhausted."""
        with translate_interrupt():
            batch = self._execute_statement(query, parameters, _BATCH_ROW_COUNT)
            while batch:
                yield from batch
                batch = self._connection.fetchmany(_BATCH_ROW_COUNT)

    def create_table_as(self, table: TableName, query: str, /, **parameters: object) -> None:
        """Create or replace `table` with the result of `query`."""
        self._create_relation("TABLE", table, f"AS {query}", parameters)

    def create_view(self, view: TableName, query: str) -> None:
        self._create_relation("VIEW", view, f"AS {query}", {})

    def create_empty_table(self, table: TableName, columns: Mapping[str, str]) -> None:
        definitions = ", ".join(f'"{name}" {sql_type}' for name, sql_type in columns.items())
        self._create_relation("TABLE", table, f"({definitions})", {})

    def create_parquet_view(self, view: TableName, *paths: Path) -> None:
        self._connection.read_parquet(list(map(escape_glob, paths)), hive_partitioning=False).create_view(str(view))
        self._check_declared_columns(view)

    def load_records(self, table: TableName, records: Iterable[Iterable[object]], /, **columns: str) -> None:
        """Create `table` from Python records. `columns` gives the name and SQL type of each field, in order."""
        # The records pass through a JSON Lines file, which is faster than an Arrow table or binding each row.
        temp_path = self._temp_directory / f"{table}.jsonl"
        rows = starmap(msgspec.defstruct("Row", columns, gc=False), records)
        max_object_bytes = DEFAULT_MAX_JSON_OBJECT_BYTES
        with temp_path.open("wb") as file:
            while batch := list(islice(rows, _BATCH_ROW_COUNT)):
                batch_bytes = file.write(msgspec.json.Encoder().encode_lines(batch))
                max_object_bytes = max(max_object_bytes, batch_bytes)
        self.create_table_as(
            table,
            """FROM read_ndjson($path, columns = $columns, hive_partitioning = false,
                                maximum_object_size = $max_object_bytes)""",
            path=escape_glob(temp_path),
            columns=columns,
            max_object_bytes=max_object_bytes,
        )
        temp_path.unlink()

    def load_pairs(
        self, table: TableName, groups: Mapping[Any, Iterable[str]], key_column: str, item_column: str
    ) -> None:
        """Create `table(key_column, item_column)` with one row for each distinct item of each group."""
        pairs = sorted({(key, item) for key, items in groups.items() for item in items})
        self.load_records(table, pairs, **{key_column: "VARCHAR", item_column: "VARCHAR"})

    def drop_tables(self, *tables: TableName) -> None:
        """Free the memory of tables that no later step reads."""
        for table in tables:
            self.execute(f"DROP TABLE {table}")

    def get_column_types(self, table: TableName) -> dict[str, str]:
        return {name: sql_type for name, sql_type, *_ in self.fetch_all(f"DESCRIBE {table}")}

    def write_parquet(self, table: StoredTable, query: str, path: Path, /, **parameters: object) -> int:
        """Write the result of `query` with the columns, types and sort order of `table`. Return the row count."""
        # With statistics, DuckDB marks a column without NULLs as required, so the schema would depend on the data.
        with self._disable_optimizers("statistics_propagation"), _name_step_in_errors(f"writing {table.path}"):
            row_count: int = self.fetch_scalar(
                f"""COPY (SELECT {format_column_casts(table)} FROM ({query}) ORDER BY {table.sort_order})
                    TO $path (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)""",
                path=str(path),
                **parameters,
            )
        return row_count

    @contextmanager
    def use_schema(self, name: str) -> Iterator[None]:
        """Create new tables and macros in the schema `name`, where they shadow those of the main schema."""
        self.execute(f"CREATE SCHEMA IF NOT EXISTS {name}; SET search_path = '{name},main'")
        yield
        self.execute("SET search_path = 'main'")

    def preserve_join_order(self) -> AbstractContextManager[None]:
        """Build each join's hash table on its right side. DuckDB may choose the larger side if that is a text file."""
        return self._disable_optimizers("join_order,build_side_probe_side")

    @contextmanager
    def _disable_optimizers(self, names: str) -> Iterator[None]:
        self.execute("SET disabled_optimizers = $names", names=names)
        try:
            yield
        finally:
            self.execute("RESET disabled_optimizers")

    def _create_relation(self, keyword: str, table: TableName, definition: str, parameters: dict[str, object]) -> None:
        with _name_step_in_errors(f"creating {keyword.lower()} {table}"):
            self.execute(f"CREATE OR REPLACE {keyword} {table} {definition}", **parameters)
        self._check_declared_columns(table)

    def _check_declared_columns(self, table: TableName) -> None:
        if isinstance(table, SharedTable) and (columns := set(self.get_column_types(table))) != set(table.columns):
            raise AssertionError(f"table {table} has columns {sorted(columns)}, but declares {sorted(table.columns)}")

    def _execute_statement(
        self, statement: "str | duckdb.Statement", parameters: Mapping[str, object], max_row_count: int | None = None
    ) -> list[Any]:
        """Return the rows of `statement`. Retry with a higher memory limit as long as it runs out of memory."""
        while True:
            try:
                result = self._connection.execute(statement, parameters)
                return result.fetchmany(max_row_count) if max_row_count else result.fetchall()
            except duckdb.OutOfMemoryException:
                if (limit_bytes := self._get_memory_limit()) > 0.9 * self._max_memory_bytes:
                    raise
                self.set_memory_limit(limit_bytes * 3 // 2)
                self._progress.log_message(
                    f"A query exceeded the memory limit of {limit_bytes / 1e6:,.0f} MB. "
                    f"Retrying with {self._get_memory_limit() / 1e6:,.0f} MB."
                )

    def _get_memory_limit(self) -> int:
        query = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        return int(self._connection.execute(query).fetchall()[0][0])


@contextmanager
def _name_step_in_errors(step_description: str) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        error.add_note(f"while {step_description}")
        raise
