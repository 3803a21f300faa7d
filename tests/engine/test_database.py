import signal
import threading
from contextlib import closing

import duckdb
import pyarrow.parquet as pq
import pytest

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import SharedTable
from kvqa_build.progress import Progress
from kvqa_build.storage.schemas import HISTORY


@pytest.fixture
def db(tmp_path):
    with closing(Database(tmp_path, 1, Progress(is_visible=True))) as database:
        yield database


def test_only_the_failed_statement_is_retried_with_more_memory(db, capsys):
    db.set_memory_limit(20 << 20)
    large_list = "CREATE TABLE large_list AS SELECT list(range) AS numbers FROM range(5_000_000)"  # cannot spill
    db.execute(f"CREATE TABLE runs (run INTEGER); INSERT INTO runs VALUES (1); {large_list}")
    assert db.fetch_scalar("SELECT parse_formatted_bytes(current_setting('memory_limit'))") > 25 << 20
    assert db.fetch_all("SELECT (SELECT count(*) FROM runs), len(numbers) FROM large_list") == [(1, 5_000_000)]
    assert "A query exceeded the memory limit of 21 MB. Retrying with 31 MB." in capsys.readouterr().err


def test_parquet_schema_does_not_depend_on_the_data(db, tmp_path):
    for name, split in {"without_nulls": "'test'", "with_nulls": "NULL"}.items():
        db.create_table_as(name, f"SELECT 'a' AS key, {split} AS split")
        db.write_parquet(HISTORY, f"FROM {name}", tmp_path / name)
    assert pq.read_schema(tmp_path / "without_nulls") == pq.read_schema(tmp_path / "with_nulls")
    assert all(field.nullable for field in pq.read_schema(tmp_path / "without_nulls"))


def test_records_of_any_length_are_loaded(db):
    db.load_records("texts", [["x" * 40_000_000], ["y"]], text="VARCHAR")
    assert db.fetch_all("SELECT length(text) FROM texts") == [(40_000_000,), (1,)]


def test_ctrl_c_during_a_query_raises_keyboard_interrupt(db):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with SIGINT ignored.
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        db.fetch_scalar("SELECT max(md5(i::VARCHAR)) FROM range(2_000_000_000) numbers(i)")


def test_shared_table_must_have_its_declared_columns(db):
    table = SharedTable("scores", ("image_id", "score"))
    db.create_table_as(table, "SELECT 'i1' AS image_id, 0.5 AS score")
    with pytest.raises(AssertionError, match=r"scores has columns \['image_id'\]"):
        db.create_table_as(table, "SELECT 'i1' AS image_id")


def test_error_names_the_failed_step(db):
    with pytest.raises(duckdb.CatalogException, match="while creating table scores"):
        db.create_table_as("scores", "FROM missing_table")
