"""The verdict, the ladder in the report, and `ask`. They share models that are trained with the real text encoder."""

import json
import random
import shutil

import pytest

from kvqa_build import Dataset, KvqaError
from kvqa_build.baseline import request as request_module
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.cli import run_cli
from tests.support.image_datasets import draw_poster
from tests.support.models import attach_test_images, save_encoders
from tests.support.results import read_rows

FILMS = make_film_records(300)


@pytest.fixture(scope="module")
def trained_dataset(tmp_path_factory):
    """A dataset after a full `baseline` run, and that run's result. One image in five does not show its title."""
    image_model = save_encoders(tmp_path_factory.mktemp("encoders"))["image_model"]
    dataset = Dataset(tmp_path_factory.mktemp("trained") / "films", threads=1)
    crawl_records(dataset, "movie", FILMS)
    attach_test_images(dataset, lambda anchor: "Soon" if anchor["entity_id"][-1] in "05" else anchor["label"])
    settings = {"steps": 20, "checks": 1, "ggnn.steps": 150, "blstm-cnn.image_model": image_model}
    return dataset, dataset.baseline(settings=settings)


@pytest.fixture
def films(trained_dataset, tmp_path):
    dataset, _ = trained_dataset
    return Dataset(shutil.copytree(dataset.path, tmp_path / "films"), threads=1)


def test_valid_dataset_passes_with_higher_accuracy_at_the_kb_levels(trained_dataset):
    dataset, result = trained_dataset
    wording, image, ocr_kb, oracle = result.ladder
    assert (result.verdict, result.failures) == ("passed", [])
    assert [level.name for level in result.ladder] == ["wording", "picture", "ocr_kb", "oracle"]
    assert max(wording.accuracy, image.accuracy) < 0.3 < 0.6 < ocr_kb.accuracy < oracle.accuracy
    linked_run, oracle_run = (run for run in result.runs if run.model == "ggnn")
    learned_kinds = {kind for kind, score in oracle_run.by_kind.items() if score.accuracy > 0.9}
    assert learned_kinds == {row["kind"] for row in read_rows(dataset, "test")}
    assert linked_run.lost["linking"] == pytest.approx(1 - linked_run.accuracy, abs=0.03)


def test_report_shows_the_ladder_until_the_dataset_changes(trained_dataset, films):
    _, result = trained_dataset
    expected_accuracy = f"{result.ladder[2].accuracy:.1%}"
    for html in ((films.path / "report.html").read_text(), films.audit().report.read_text()):
        ocr_kb_row = html.partition('id="ladder"')[2].partition("OCR + KB")[2].partition("</tr>")[0]
        assert expected_accuracy in ocr_kb_row
    films.questions(seed=1)
    assert 'id="ladder"' not in films.audit().report.read_text()


def test_paper_recipe_fails_at_the_wording_level(films):
    films.questions(recipe="paper")
    process = run_cli("baseline", films.path, "--model=prior", "--json")
    assert (process.returncode, json.loads(process.stdout)["verdict"]) == (1, "failed")
    assert "open questions without the KB" in process.stderr


def test_shuffled_answers_fail_at_the_oracle_level(dataset, tmp_path):
    titles = [film["title"] for film in FILMS]
    kb = {f"Q{index}": {"has title": title} for index, title in enumerate(titles)}
    (tmp_path / "kb.json").write_text(json.dumps(kb))
    answers = random.Random(0).sample(titles, len(titles))
    answers[:50] = titles[:50]  # Training requires some answers that follow from the KB.
    question_paths = {split: tmp_path / f"{split}.json" for split in ("train", "test")}
    for split, indices in (("train", range(250)), ("test", range(250, 300))):
        records = {
            index: {"img_id": f"Q{index}_1", "question": "Which film is this?", "answer": answers[index]}
            for index in indices
        }
        question_paths[split].write_text(json.dumps(records))
    dataset.import_("textkvqa", question_paths, kb=tmp_path / "kb.json")
    result = dataset.baseline(settings={"steps": 5})
    assert result.verdict == "failed"
    [failure] = result.failures
    assert "answers do not follow from the KB" in failure
    assert result.runs[-1].lost["candidates"] > 0.9


def test_images_without_names_fail_at_the_ocr_level(dataset):
    crawl_records(dataset, "movie", FILMS)
    attach_test_images(dataset, lambda anchor: "Soon")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(request_module, "has_models_extra", lambda: False)
        [failure] = dataset.baseline().failures
        assert dataset.baseline(oracle=True).verdict == "inconclusive"
    assert "Most images do not show a name" in failure
    assert "Most images do not show a name" in dataset.audit().report.read_text()


def test_verdict_is_inconclusive_with_few_test_anchors(films):
    films.split(ratios=(90, 5, 5))
    process = run_cli("baseline", films.path, "--model=lookup", "--oracle", "--json")
    assert (process.returncode, json.loads(process.stdout)["verdict"]) == (0, "inconclusive")
    assert "requires 30 test anchors, but there are 15" in process.stderr


def test_ask_returns_the_answer_with_its_anchor_and_facts(films, tmp_path):
    film = next(film for film in FILMS if "|" not in film["director"])
    settings = {"steps": 150, "checks": 1}
    poster_path = tmp_path / "poster.png"
    draw_poster((film["title"], 30, 100)).save(poster_path)
    options = (f"--set={key}={value}" for key, value in settings.items())
    output = json.loads(run_cli("ask", films.path, poster_path, "who's the director", "--json", *options).stdout)
    assert (output["answer"], output["anchor_id"]) == (film["director"], f"imdb:{film['imdb_id']}")
    facts = [(fact["subject"], fact["relation"], fact["value"]) for fact in output["facts"]]
    assert facts == [(film["title"], "director", film["director"])]
    for question, expected in (
        (f"Did it come out before {film['year'] + 1}?", "yes"),
        ("How many directors are there?", "1"),
        (f"Was it released in {film['year']}?", "yes"),
        (f"Is this film by {film['director'].split()[-1]}?", "yes"),
    ):
        assert films.ask(poster_path, question, settings=settings).answer == expected

    draw_poster(("Closed", 30, 100)).save(tmp_path / "unknown.png")
    result = films.ask(tmp_path / "unknown.png", "Is this a drama?", settings=settings)
    assert (result.answer, result.anchor_id) == ("", None)
    assert result.notes == ["The text in the image matches no anchor in the KB."]
    with pytest.raises(KvqaError, match=r"manifest\.json: the file is not in a supported image format"):
        films.ask(films.path / "manifest.json", "Who?", settings=settings)
    with pytest.raises(KvqaError, match=r"has not been trained; run `kvqa-build baseline .*films --model=ggnn`"):
        films.ask(poster_path, "Who?")
    films.questions(seed=1)
    with pytest.raises(KvqaError, match=r"was trained on different data.* --set=steps=150"):
        films.ask(poster_path, "Who?", settings=settings)
