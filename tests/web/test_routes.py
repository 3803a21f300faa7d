"""The JSON API: searching, saving verdicts, and reacting to changes in the dataset directory."""

import json
import os

import pytest

from kvqa_build import KvqaError
from kvqa_build.annotations.log import VERDICT_LOG, Verdict, create_pseudonym
from tests.support.catalogue import crawl_records
from tests.support.files import write_lines
from tests.support.results import read_rows
from tests.support.web import FILM_RECORDS, FORMULA_TITLE, TIFF_TITLE


def search_questions(client, **filters):
    """Return the questions of all result pages."""
    page_count = client.get("/api/questions", query_string=filters).json["page"]["page_count"]
    questions = []
    for page_number in range(1, page_count + 1):
        questions += client.get("/api/questions", query_string=filters | {"page": page_number}).json["questions"]
    return questions


def list_ids(questions):
    return sorted(question["question_id"] for question in questions)


def post_verdict(client, question, verdict, **extra_fields):
    body = {"reviewer": "first", "question_id": question["question_id"], "verdict": verdict, **extra_fields}
    return client.post("/api/verdicts", json=body)


def test_filters_match_dataset_tables(shared_posters, shared_client):
    questions = read_rows(shared_posters, "questions")
    assert list_ids(search_questions(shared_client)) == list_ids(questions)
    expected_ids = list_ids(question for question in read_rows(shared_posters, "test") if question["kind"] == "yes_no")
    assert list_ids(search_questions(shared_client, split="test", kind="yes_no")) == expected_ids
    for name, column in {"relation": "relation", "template": "template_id", "anchor": "anchor_id"}.items():
        value = next(question[column] for question in questions if question["relation"])
        expected_ids = list_ids(question for question in questions if question[column] == value)
        assert list_ids(search_questions(shared_client, **{name: value})) == expected_ids
    assert search_questions(shared_client, paraphrased="true") == []
    assert shared_client.get("/api/questions?page=999").json["questions"]
    assert shared_client.get("/api/questions?outcome=maybe").status_code == 400


def test_search_matches_literal_words_in_any_order(shared_client):
    for query, expected_label in (("scanned ELAN", TIFF_TITLE), (FORMULA_TITLE, FORMULA_TITLE)):
        results = search_questions(shared_client, search=query)
        assert {question["anchor_label"] for question in results} == {expected_label}
    assert search_questions(shared_client, search="%") == []
    assert search_questions(shared_client, search="' OR 1=1 --") == []
    question = search_questions(shared_client, relation="director", kind="attribute")[0]
    assert question in search_questions(shared_client, search=f"{question['answers'][0]} {question['question']}")
    assert search_questions(shared_client, search=question["question_id"]) == [question]


def test_outcome_filter_matches_score_command(posters, create_client):
    records = [{"question_id": question["question_id"], "answer": "TRUE"} for question in read_rows(posters, "test")]
    path = write_lines(posters.path / "baselines/custom.jsonl", *map(json.dumps, records))
    scores = {model: posters.score(path.with_stem(model)) for model in ("custom", "lookup")}
    write_lines(path, *map(json.dumps, [*records, {"question_id": "unknown", "answer": "yes"}]))
    write_lines(path.with_stem("malformed"), "{")
    client = create_client(posters)
    for model, score in scores.items():
        correct_count = len(search_questions(client, model=model, outcome="right"))
        wrong_count = len(search_questions(client, model=model, outcome="wrong"))
        assert correct_count == round(score.accuracy * score.count)
        assert correct_count + wrong_count == score.count
        assert 0 < correct_count < score.count


def test_review_counts_only_sampled_verdicts_and_hides_other_reviewers(posters, create_client):
    client = create_client(posters)
    first, second = (client.get(f"/api/review?sample_rank={rank}").json["question"] for rank in (1, 2))
    post_verdict(client, first, "wrong", is_sampled=True)
    post_verdict(client, first, "correct")
    post_verdict(client, second, "wrong picture")
    assert VERDICT_LOG.read_records(posters.path) == [
        Verdict(create_pseudonym("first"), "correct", first["question_id"], stratum=first["kind"]),
        Verdict(create_pseudonym("first"), "wrong picture", second["question_id"], image_id=second["image_id"]),
    ]
    question_count = len(search_questions(client))
    assert client.get("/api/review?reviewer=First").json["sample_rank"] == 2
    assert client.get("/api/review?reviewer=second").json == {
        "sample_rank": 1,
        "sample_size": question_count,
        "reviewed_count": 0,
        "question": first,
    }
    correct_questions = search_questions(client, verdict="correct")
    assert [question["other_verdict_labels"] for question in correct_questions] == [["correct"]]
    assert list_ids(search_questions(client, verdict="any")) == list_ids([first, second])
    assert len(search_questions(client, verdict="none")) == question_count - 2


@pytest.mark.parametrize(
    "overrides",
    [{"verdict": "fine"}, {"reviewer": " "}, {"question_id": "q0"}, {"verdict": "wrong fact", "fact_id": "f0"}],
)
def test_invalid_verdict_is_rejected(shared_posters, shared_client, overrides):
    question = read_rows(shared_posters, "test")[0]
    assert post_verdict(shared_client, question, **{"verdict": "wrong"} | overrides).status_code == 400
    assert VERDICT_LOG.read_records(shared_posters.path) == []


def test_image_verdict_overrides_checklist_until_retracted(posters, create_client):
    client = create_client(posters)
    image_id = client.get("/api/images").json["images"][0]["image_id"]
    write_lines(posters.path / "pictures-to-check-custom.csv", "verdict,image_id", f"drop,{image_id}")
    for verdict, expected_verdict, expected_dropped_count in (("keep", "keep", 0), (None, "drop", 1)):
        client.post("/api/image-verdicts", json={"image_id": image_id, "verdict": verdict})
        assert client.get("/api/images").json["images"][0]["verdict"] == expected_verdict
        assert posters.audit().reading.dropped == expected_dropped_count


def test_server_detects_other_commands_without_blocking_them(posters, create_client):
    client = create_client(posters)
    original_ids = list_ids(search_questions(client))
    posters.questions(per_image=1)
    assert client.get("/api/status").json["is_outdated"]
    assert list_ids(search_questions(client)) == original_ids
    assert not client.post("/api/refresh", json={}).json["is_outdated"]
    assert list_ids(search_questions(client)) == list_ids(read_rows(posters, "questions")) != original_ids


def test_read_only_directory_can_be_browsed_but_not_annotated(posters, create_client, monkeypatch):
    question = read_rows(posters, "questions")[0]
    VERDICT_LOG.append_records(posters.path, [Verdict("r1", "wrong", question["question_id"])])
    monkeypatch.setattr(os, "access", lambda path, mode: path != posters.path)  # chmod has no effect on the root user.
    client = create_client(posters)
    assert list_ids(search_questions(client, verdict="wrong")) == list_ids([question])
    assert "read-only" in post_verdict(client, question, "correct").json["error"]


def test_reviewing_imported_dataset_removes_no_questions(dataset, create_client, tmp_path):
    record = {"question_id": 1, "question": "What is it?", "image_id": "a/b", "answers": [FORMULA_TITLE]}
    dataset.import_("textvqa", {"test": write_lines(tmp_path / "test.json", json.dumps({"data": [record]}))})
    client = create_client(dataset)
    (question,) = search_questions(client)
    assert (question["answers"], question["split"], question["image"]["has_file"]) == ([FORMULA_TITLE], "test", False)
    assert post_verdict(client, question, "wrong", is_sampled=True).status_code == 200
    assert not client.get("/api/status").json["has_pending_annotations"]
    assert client.get("/api/wordings").json == []
    assert dataset.audit().review.correct.accuracy == 0


def test_server_requires_questions_but_not_images_split_files_or_templates(dataset, create_client):
    crawl_records(dataset, "movie", FILM_RECORDS)
    with pytest.raises(KvqaError, match="run `kvqa-build questions`"):
        create_client(dataset)
    dataset.questions()
    (dataset.path / "templates.yaml").unlink()
    client = create_client(dataset)
    question = search_questions(client, split="train")[0]
    assert question["image"] is None
    expected_error = f"the verdict 'wrong picture' requires an image, but question {question['question_id']} has none"
    assert post_verdict(client, question, "wrong picture").json == {"error": expected_error}
    assert [client.get(path).status_code for path in ("/", "/pictures", "/api/images")] == [200] * 3
