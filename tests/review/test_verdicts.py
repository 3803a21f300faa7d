"""What each verdict removes from the dataset."""

import pytest

from kvqa_build import KvqaError
from kvqa_build.annotations.log import VERDICT_LOG, Verdict
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.files import write_csv
from tests.support.invariants import assert_dataset_invariants
from tests.support.models import attach_test_images
from tests.support.results import read_rows
from tests.support.review import import_verdict_rows, read_question_ids


def make_verdict_row(question, verdict):
    return {"question_id": question["question_id"], "verdict": verdict}


def test_rejected_question_and_its_pair_stay_removed_after_new_crawl(films):
    questions = read_rows(films, "questions")
    paired = next(question for question in questions if question["pair_id"])
    unpaired = next(question for question in questions if not question["pair_id"])
    result = import_verdict_rows(films, "first", make_verdict_row(paired, "Wrong"), make_verdict_row(unpaired, "Wrong"))
    removed = [question for question in questions if question["pair_id"] == paired["pair_id"] or question is unpaired]
    assert len(removed) == 3
    assert read_rows(films, "questions") == [question for question in questions if question not in removed]
    assert "not part of the review sample" in result.notes[0]
    audit_result = films.audit()
    assert (audit_result.passed, audit_result.review) == (True, None)
    crawl_records(films, "movie", make_film_records(130))
    assert read_question_ids(films).isdisjoint({paired["question_id"], unpaired["question_id"]})
    assert_dataset_invariants(films)


def test_rejected_fact_is_withdrawn_without_crawl_and_can_be_restored(films, tmp_path):
    original_tables = {table: read_rows(films, table) for table in ("facts", "gaps", "questions")}
    question = next(
        row for row in original_tables["questions"] if row["template_id"] == "director" and len(row["fact_ids"]) == 2
    )
    fact_id = question["fact_ids"][0]
    moved_source_path = (tmp_path / "films.csv").rename(tmp_path / "moved.csv")
    import_verdict_rows(films, "first", make_verdict_row(question, "wrong fact") | {"fact_id": fact_id})
    for _ in ("immediately", "after a new crawl"):
        assert [fact["fact_id"] for fact in read_rows(films, "withdrawn")] == [fact_id]
        assert fact_id not in {fact["fact_id"] for fact in read_rows(films, "facts")}
        # The remaining director would be an incomplete answer, so the anchor has no question about the relation.
        anchor_relations = {(row["anchor_id"], row["relation"]) for row in read_rows(films, "questions")}
        assert (question["anchor_id"], "director") not in anchor_relations
        assert films.audit().passed
        films.crawl(sources=f"catalogue={moved_source_path}")
    import_verdict_rows(films, "first", make_verdict_row(question, "unsure") | {"fact_id": ""})
    assert {table: read_rows(films, table) for table in original_tables} == original_tables


def test_rejected_image_has_no_questions(dataset):
    crawl_records(dataset, "movie", make_film_records(60))
    question = next(row for row in read_rows(attach_test_images(dataset), "questions") if row["pair_id"])
    import_verdict_rows(dataset, "first", make_verdict_row(question, "wrong_picture"))
    dataset.questions(seed=3)
    assert question["image_id"] not in {row["image_id"] for row in read_rows(dataset, "questions")}
    assert dataset.audit().passed


def test_wrong_question_is_removed_from_all_images_of_its_anchor(dataset):
    crawl_records(dataset, "movie", make_film_records(30))
    attach_test_images(dataset, image_count=3).questions(per_image=2)
    question = next(row for row in read_rows(dataset, "questions") if row["template_id"] == "director")
    import_verdict_rows(dataset, "first", make_verdict_row(question, "wrong"))
    for seed in (1, 2, 3):
        dataset.questions(per_image=9, seed=seed)
        anchor_templates = {(row["anchor_id"], row["template_id"]) for row in read_rows(dataset, "questions")}
        assert (question["anchor_id"], "director") not in anchor_templates
    assert dataset.audit().passed


def test_wrong_wording_verdict_disables_paraphrase(films, tmp_path):
    paraphrase_row = {"text": "Who directed this movie?", "paraphrase": "Who edited this film?"}
    paraphrases_path = write_csv(tmp_path / "paraphrases.csv", [paraphrase_row])
    result = films.paraphrase_import(paraphrases_path, rate=1)
    assert result.to_check == ["Who directed this movie? → Who edited this film?"]
    question = next(row for row in read_rows(films, "questions") if row["paraphrased"])
    import_verdict_rows(films, "first", make_verdict_row(question, "wrong wording"))
    films.paraphrase_import(paraphrases_path)
    assert not any(row["paraphrased"] for row in read_rows(films, "questions"))


def test_only_rejecting_verdict_makes_dataset_stale(films):
    first_id, second_id = sorted(read_question_ids(films))[:2]
    VERDICT_LOG.append_records(films.path, [Verdict("r1", "correct", first_id)])
    assert films.audit().passed
    VERDICT_LOG.append_records(films.path, [Verdict("r1", "wrong", second_id)])
    with pytest.raises(KvqaError, match="stale because paraphrases or verdicts changed"):
        films.audit()
    films.build()
    assert second_id not in read_question_ids(films)


def test_edited_log_is_readable_and_corrupt_line_is_reported(films):
    first_id, second_id = sorted(read_question_ids(films))[:2]
    log_path = films.path / VERDICT_LOG.path
    VERDICT_LOG.append_records(films.path, [Verdict("r1", "wrong", first_id)])
    # An editor may add a byte order mark and remove the final newline.
    log_path.write_text("\ufeff" + log_path.read_text().strip(), "utf-8")
    VERDICT_LOG.append_records(films.path, [Verdict("r1", "wrong", second_id)])
    assert [verdict.question_id for verdict in VERDICT_LOG.read_records(films.path)] == [first_id, second_id]
    log_path.write_text(log_path.read_text("utf-8")[:-9], "utf-8")
    with pytest.raises(KvqaError, match=r"verdicts\.jsonl, line 2: is corrupt"):
        films.build()
