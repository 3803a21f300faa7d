"""Which stages are stale, and what the commands do about it."""

from pathlib import Path

import pytest

from kvqa_build import Dataset, KvqaError
from tests.support.catalogue import make_film_records
from tests.support.cli import run_cli
from tests.support.files import write_csv
from tests.support.results import read_directory_files, read_rows
from tests.support.stages import list_executed_stages


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-30])


def test_missing_input_does_not_hide_a_changed_input(films, tmp_path):
    (tmp_path / "ids.txt").write_text("tt0000001\ntt0000002")
    films.crawl(sources=f"catalogue={tmp_path / 'films.csv'}", anchors=tmp_path / "ids.txt")
    write_csv(tmp_path / "films.csv", make_film_records(120, seed=1))
    (tmp_path / "ids.txt").rename(tmp_path / "renamed.txt")
    with pytest.raises(KvqaError, match=r"ids\.txt"):
        films.questions()
    assert list_executed_stages(films.build(keep_kb=True)) == []
    (tmp_path / "renamed.txt").rename(tmp_path / "ids.txt")
    assert list_executed_stages(films.build())[0] == "crawl"


@pytest.mark.parametrize("options", [{"seed": None}, {"per_image": 2.5}, {"per_image": 0}, {"seed": 10**40}])
def test_invalid_setting_is_never_recorded(films, options):
    ((name, value),) = options.items()
    with pytest.raises(KvqaError, match=rf"{name} must be an integer .*, got {value}"):
        films.questions(**options)


@pytest.mark.parametrize("corrupt_input", [Path.unlink, truncate_file])
@pytest.mark.parametrize("command", ["crawl", "build"])
def test_truncated_or_missing_input_changes_nothing(films, tmp_path, corrupt_input, command):
    expected_files = read_directory_files(films.path)
    catalogue_path = tmp_path / "films.csv"
    corrupt_input(catalogue_path)
    options = [f"--source=catalogue={catalogue_path}"] if command == "crawl" else []
    result = run_cli(command, films.path, *options)
    assert result.returncode == 2
    (message,) = [line for line in result.stderr.splitlines() if not line.startswith("Running the crawl stage again")]
    assert message.startswith(f"Error: {catalogue_path}")
    assert read_directory_files(films.path) == expected_files


def test_build_runs_only_stale_stages(films, tmp_path):
    expected_files = read_directory_files(films.path)
    assert list_executed_stages(films.build()) == []
    assert read_directory_files(films.path) == expected_files

    (tmp_path / "films.csv").touch()
    replace_text(films.path / "domain.yaml", "\nrelations:", "\n# A comment\nrelations:")
    assert list_executed_stages(films.build()) == []

    replace_text(films.path / "templates.yaml", "Who directed", "Who helmed")
    assert list_executed_stages(films.build()) == ["questions", "split"]
    assert "Who helmed this movie?" in {row["question"] for row in read_rows(films, "train")}

    replace_text(films.path / "domain.yaml", "families: [series]", "families: [series, director]")
    assert list_executed_stages(films.build()) == ["assign", "questions", "split"]

    (films.path / "splits/test.parquet").unlink()
    assert list_executed_stages(films.build()) == ["split"]

    write_csv(tmp_path / "films.csv", make_film_records(121))
    assert list_executed_stages(films.build()) == ["crawl", "assign", "questions", "split"]


def test_rerun_with_identical_outputs_makes_no_later_stage_stale(films, tmp_path):
    write_csv(tmp_path / "films.csv", make_film_records(120)[::-1])
    assert list_executed_stages(films.build()) == ["crawl"]


def test_build_uses_the_recorded_settings(films, tmp_path):
    films.questions(per_image=1)
    films.split(ratios=(50, 25, 25))
    write_csv(tmp_path / "films.csv", make_film_records(200))
    films.build()
    assert sum(row["split"] == "test" for row in read_rows(films, "splits")) == 50
    assert 45 < len(read_rows(films, "test")) <= 50


def test_stale_table_is_never_read(films):
    replace_text(films.path / "templates.yaml", "Who directed", "Who helmed")
    assert read_rows(films, "facts")
    for run_command in (films.baseline, lambda: films.table("test"), lambda: films.score("any.jsonl")):
        with pytest.raises(KvqaError, match=r"questions stage is stale.*kvqa-build build"):
            run_command()


def test_externally_modified_table_is_neither_read_nor_overwritten(films):
    (films.path / "questions.parquet").write_bytes(b"user content")
    for run_command in (films.build, films.questions, films.baseline):
        with pytest.raises(KvqaError, match=r"questions\.parquet: was modified after it was written"):
            run_command()
    assert (films.path / "questions.parquet").read_bytes() == b"user content"


def test_moved_directory_works_without_its_source(films, tmp_path):
    moved_dataset = Dataset(films.path.rename(tmp_path / "it's [moved]=here"))
    assert list_executed_stages(moved_dataset.build()) == []
    (tmp_path / "films.csv").unlink()
    assert list_executed_stages(moved_dataset.questions(seed=1)) == ["questions", "split"]
    assert moved_dataset.baseline("lookup", oracle=True).passed


def test_command_out_of_order_names_the_command_to_run(dataset, tmp_path):
    with pytest.raises(KvqaError, match="kvqa-build crawl"):
        dataset.questions()
    dataset.crawl("movie", f"catalogue={write_csv(tmp_path / 'films.csv', make_film_records(5))}")
    with pytest.raises(KvqaError, match="kvqa-build split"):
        dataset.baseline()
    for table_name, command in {"images": "images", "links": "read", "questions": "questions", "test": "split"}.items():
        with pytest.raises(KvqaError, match=f"the {command} stage has not run; run `kvqa-build {command}` first"):
            dataset.table(table_name)
    with pytest.raises(KvqaError, match="has no table 'rejects/import'"):
        dataset.table("rejects/import")
