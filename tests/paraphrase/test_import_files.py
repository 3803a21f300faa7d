"""How imported paraphrases are stored and applied to the questions."""

import json
import shutil

import pytest

from tests.support.catalogue import crawl_records, make_film_records
from tests.support.cli import run_cli
from tests.support.files import write_csv
from tests.support.invariants import assert_dataset_invariants
from tests.support.paraphrases import append_please, export_task_rows, read_accepted_texts
from tests.support.results import read_directory_files, read_rows

MOVIE_WORDING_COUNT = 136
UNCHANGED_COLUMNS = ("question_id", "anchor_id", "answers", "pair_id", "fact_ids", "program", "template_id")


def read_distinct_values(dataset, table, column):
    return {row[column] for row in read_rows(dataset, table)}


def test_import_changes_half_of_question_texts_and_no_other_data(films, completed_tasks_path):
    old_questions = read_rows(films, "questions")
    old_test_ids = read_distinct_values(films, "test", "question_id")
    result = json.loads(run_cli("paraphrase", "import", films.path, completed_tasks_path, "--json").stdout)
    new_questions = read_rows(films, "questions")
    assert (result["accepted"], result["rejected"]) == (MOVIE_WORDING_COUNT, {})
    assert read_distinct_values(films, "test", "question_id") == old_test_ids
    for old, new in zip(old_questions, new_questions, strict=True):
        assert [new[column] for column in UNCHANGED_COLUMNS] == [old[column] for column in UNCHANGED_COLUMNS]
        assert new["question"] == (append_please(old["question"]) if new["paraphrased"] else old["question"])
    paraphrased_questions = [question for question in new_questions if question["paraphrased"]]
    assert len(paraphrased_questions) / len(new_questions) == pytest.approx(0.5, abs=0.07)
    assert {question["kind"] for question in paraphrased_questions} == {question["kind"] for question in new_questions}
    assert_dataset_invariants(films)
    assert films.audit().passed
    assert films.baseline("lookup", oracle=True).runs[0].accuracy > 0.9


def test_import_is_idempotent(films, completed_tasks_path):
    films.paraphrase_import(completed_tasks_path)
    expected_files = read_directory_files(films.path)
    copy_path = shutil.copy(completed_tasks_path, completed_tasks_path.with_name("copy.csv"))
    result = films.paraphrase_import([completed_tasks_path, copy_path])
    assert (result.accepted, result.known) == (0, 2 * MOVIE_WORDING_COUNT)
    assert read_directory_files(films.path) == expected_files


def test_paraphrases_and_rate_persist_across_rebuilds(films, completed_tasks_path):
    def rebuild_deleted_questions():
        (films.path / "questions.parquet").unlink()
        films.build()

    films.paraphrase_import(completed_tasks_path, rate=1)
    for rebuild_dataset in (
        lambda: films.questions(seed=1, per_image=3),
        lambda: films.split(ratios=(50, 20, 30)),
        lambda: crawl_records(films, "movie", make_film_records(150)),
        rebuild_deleted_questions,
    ):
        rebuild_dataset()
        assert all(question["paraphrased"] for question in read_rows(films, "questions"))
    assert films.audit().passed
    films.paraphrase_import(rate=0)
    assert not any(question["paraphrased"] for question in read_rows(films, "questions"))


def test_test_only_option_reserves_paraphrases_for_test_split(films, completed_tasks_path):
    films.paraphrase_import(completed_tasks_path, rate=1)
    original_train_ids = read_distinct_values(films, "train", "wording_id")
    films.paraphrase_import(test_only=0.4)
    reserved_ids = original_train_ids - read_distinct_values(films, "train", "wording_id")
    assert len(reserved_ids) / len(original_train_ids) == pytest.approx(0.4, abs=0.15)
    assert reserved_ids & read_distinct_values(films, "test", "wording_id")
    assert not reserved_ids & read_distinct_values(films, "validation", "wording_id")
    assert_dataset_invariants(films)


def test_paraphrase_is_not_applied_if_it_leaks_anchor_name_or_answer(films, completed_tasks_path):
    records = make_film_records(120)
    records[0]["title"] = "Please"
    records[1]["director"] = "Please"
    films.paraphrase_import(completed_tasks_path, rate=1)
    crawl_records(films, "movie", records)
    anchors_with_original_wording = {
        question["anchor_id"]
        for question in read_rows(films, "questions")
        if not question["paraphrased"] and not question["pair_id"]
    }
    assert anchors_with_original_wording == {"imdb:tt0000001", "imdb:tt0000002"}
    assert films.audit().passed


def test_paraphrase_of_single_question_generalizes_to_other_values(dataset, tmp_path):
    countries = ["Netherlands", "Italy", "Japan", "Atlantis"]
    brands = [
        {"name": f"Shop {record['title']}", "country": countries[index % len(countries)]}
        for index, record in enumerate(make_film_records(200))
    ]
    crawl_records(dataset, "business", brands)
    dataset.split()
    tasks_by_text = {task["text"]: task for task in export_task_rows(dataset, tmp_path / "tasks.csv", sample=1000)}
    paraphrases = {
        "Is this a Dutch brand?": "does this firm hail from the netherlands",
        "Does this brand come from Japan?": "Is it a Japanese firm?",
        "Is this company Italian?": "Is this firm Japanese?",
    }
    rows = [tasks_by_text[original] | {"paraphrase": paraphrase} for original, paraphrase in paraphrases.items()]
    result = dataset.paraphrase_import(write_csv(tmp_path / "completed.csv", rows), rate=1)
    assert result.rejected == {"its value was changed or lost": 1}
    rejects = [(reject["where"], reject["detail"]) for reject in read_rows(dataset, "rejects/paraphrases")]
    assert rejects == [("completed.csv, line 4", "Is this firm Japanese?")]
    texts = read_distinct_values(dataset, "questions", "question")
    assert {
        "Does this firm hail from Italy?",
        "Does this firm hail from the Netherlands?",
        "Is it an Italian firm?",
    } <= texts
    assert "Does this brand come from Atlantis?" in texts  # Atlantis has no demonym.
    assert dataset.audit().passed


def test_example_value_in_paraphrase_is_replaced_with_slot(dataset, tmp_path):
    countries = ["United States", "Italy"]
    brands = [
        {"name": record["title"], "country": countries[index % len(countries)]}
        for index, record in enumerate(make_film_records(90))
    ]
    crawl_records(dataset, "business", brands)
    dataset.split()
    tasks = export_task_rows(dataset, tmp_path / "tasks.csv")
    task = next(task for task in tasks if task["text"] == "Does this brand come from {value}?")
    rows = [
        task | {"paraphrase": f"Does this firm hail from {task['value']}?"},
        {"text": "Does this brand come from the United States?", "paraphrase": "Is the US this firm's country?"},
    ]
    dataset.paraphrase_import(write_csv(tmp_path / "completed.csv", rows))
    assert read_accepted_texts(dataset) == ["Does this firm hail from {value}?", "Is {value} this firm's country?"]


def test_paraphrases_of_edited_wording_remain_stored_but_unused(films, completed_tasks_path):
    films.paraphrase_import(completed_tasks_path, rate=1)
    templates_path = films.path / "templates.yaml"
    templates_path.write_text(templates_path.read_text().replace("Who directed this movie?", "Who directed it?"))
    assert "1 paraphrases are not used" in " ".join(note for stage in films.build().stages for note in stage.notes)
    assert "Who directed it?" in read_distinct_values(films, "questions", "question")
    assert "Who directed this movie, please?" in read_accepted_texts(films)
