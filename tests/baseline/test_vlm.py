"""`baseline` with vision-language models: their prompts, the response cache, and their scores."""

import json
import re
import shutil
import subprocess
import sys
import threading
from collections import Counter

import pytest

from kvqa_build import Dataset, KvqaError
from kvqa_build.models.types import ImageFile
from kvqa_build.models.vlm.base import VlmSettings
from kvqa_build.models.vlm.local import LocalChatModel
from kvqa_build.models.vlm.prompts import Prompt
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.chat_server import API_KEY, ChatServer, make_api_error, make_completion
from tests.support.models import DEVICES, attach_test_images
from tests.support.results import read_anchors, read_directory_files, read_rows
from tests.support.vlm import save_random_vlm

FILMS = make_film_records(60)
OCR_TITLE = FILMS[0]["title"]


@pytest.fixture(scope="module")
def shared_posters(tmp_path_factory):
    """A dataset in which the OCR text of every image is `OCR_TITLE`, so almost every link is incorrect."""
    dataset = Dataset(tmp_path_factory.mktemp("posters") / "films", threads=1)
    crawl_records(dataset, "movie", FILMS)
    attach_test_images(dataset, lambda _: OCR_TITLE).split(ratios=(50, 0, 50))
    return dataset


@pytest.fixture
def posters(shared_posters, tmp_path):
    return Dataset(shutil.copytree(shared_posters.path, tmp_path / "films"), threads=1)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    with ChatServer() as chat_server:
        yield chat_server


def read_responses(run):
    """Map each question id in the predictions file of `run` to the model's complete response, if it has one."""
    records = map(json.loads, run.predictions.read_text().splitlines())
    return {record["question_id"]: record.get("reply") for record in records}


def test_prompt_contains_only_the_inputs_that_given_selects(posters, server):
    server.generate_answer = lambda request: f"{'Image' if request['image'] else 'No image'}\n{request['text']}"
    result = posters.baseline("openai:vision", endpoint=server.url, limit=20)
    assert [run.given for run in result.runs] == ["blind", "picture", "retrieved", "true-facts"]
    assert (result.passed, result.ladder) == (True, [])
    questions = {row["question_id"]: row for row in read_rows(posters, "test")}
    labels = {row["entity_id"]: label for label, row in read_anchors(posters).items()}
    films_by_title = {film["title"]: film for film in FILMS}
    responses_by_run = [read_responses(run) for run in result.runs]
    for question_id in responses_by_run[0]:
        blind, with_image, retrieved, true_facts = (responses[question_id] for responses in responses_by_run)
        text = f"{questions[question_id]['question']}\nGive a very brief answer."
        assert (blind, with_image) == (f"No image\n{text}", f"Image\n{text}")
        film = films_by_title[labels[questions[question_id]["anchor_id"]]]
        assert retrieved.startswith(f"Image\nFacts:\n{OCR_TITLE} (")
        assert film["title"] == OCR_TITLE or film["title"] not in retrieved
        assert true_facts.startswith(f"Image\nFacts:\n{film['title']} (")
        for expected in (str(film["year"]), film["country"], *film["director"].split("|"), text):
            assert expected in true_facts


def test_limit_samples_complete_pairs_and_scores_only_the_sample(posters, server):
    server.generate_answer = lambda _: "Yes, it is."
    options = {"endpoint": server.url, "given": "blind", "limit": 41}
    lookup_run, run = posters.baseline(["openai:vision", "lookup"], **options).runs
    (reseeded_run,) = posters.baseline("openai:vision", seed=1, **options).runs
    sampled_ids = read_responses(run).keys()
    assert read_responses(lookup_run).keys() == sampled_ids != read_responses(reseeded_run).keys()
    pair_sizes = Counter(
        row["pair_id"] for row in read_rows(posters, "test") if row["pair_id"] and row["question_id"] in sampled_ids
    )
    assert set(pair_sizes.values()) == {2}
    assert (run.count, run.missing, run.yes_no.accuracy, run.accuracy) == (41, 0, 0.5, len(pair_sizes) / 41)


def test_failed_run_resumes_and_only_changed_requests_are_repeated(posters, server):
    def count_requests_and_empty_answers(chat_server=server, model_name="vision", **settings):
        previous_request_count = len(chat_server.requests)
        options = {"given": "picture", "limit": 8, "settings": {"concurrency": 1, **settings}}
        (run,) = posters.baseline(f"openai:{model_name}", endpoint=chat_server.url, **options).runs
        return len(chat_server.requests) - previous_request_count, run.empty

    server.scripted_responses = [make_completion("Paris"), make_completion(None), make_api_error(403, "No more")]
    with pytest.raises(KvqaError, match="No more"):
        count_requests_and_empty_answers()
    assert len(server.requests) == 3
    assert count_requests_and_empty_answers() == (6, 1)
    assert count_requests_and_empty_answers(timeout=5) == (0, 1)
    assert count_requests_and_empty_answers(tokens=5) == (8, 0)
    assert count_requests_and_empty_answers(side=64) == (8, 0)
    assert count_requests_and_empty_answers(model_name="reasoning")[0] >= 8
    with ChatServer() as other_server:
        assert count_requests_and_empty_answers(other_server) == (8, 0)


def test_remote_model_runs_concurrently_without_torch_and_stores_no_api_key(posters, server):
    barrier = threading.Barrier(3)
    server.generate_answer = lambda _: f"{barrier.wait(30)} {API_KEY}"
    secret = API_KEY.removeprefix("sk-")
    script = "import sys; sys.modules['torch'] = None; from kvqa_build.cli.main import main; main()"
    options = f"--model openai:vision --endpoint {server.url}?key=other-{secret} --given true-facts --limit 6 --json"
    command = [sys.executable, "-c", script, "baseline", posters.path, *options.split(), "--set", "concurrency=3"]
    process = subprocess.run(command, capture_output=True, check=True)
    assert json.loads(process.stdout)["runs"][0]["count"] == 6
    assert re.search(rb"openai:vision, true-facts +\d+\.\d%", process.stderr)
    for content in (process.stdout, process.stderr, *read_directory_files(posters.path).values()):
        assert secret.encode() not in content


def test_dataset_without_images_or_training_split_runs_only_blind(dataset, server, tmp_path):
    record = {"img_id": "Q1_1", "question": "Will it rain?", "answer": "maybe"}
    (tmp_path / "test.json").write_text(json.dumps({"1": record}))
    dataset.import_("textkvqa", questions=[("test", tmp_path / "test.json")])
    runs = dataset.baseline("openai:vision", endpoint=server.url).runs
    assert [(run.given, run.accuracy) for run in runs] == [("blind", 1)]
    with pytest.raises(KvqaError, match="--given picture needs images"):
        dataset.baseline("openai:vision", endpoint=server.url, given="picture")


@pytest.mark.parametrize(
    ("model", "options", "expected_message"),
    [
        ("openai:vision", {}, "must be used together"),
        ("prior", {"given": "blind"}, "--given requires a vision-language model"),
        ("hf:x", {"given": "blnd"}, "did you mean 'blind'"),
        ("hf:x", {"settings": {"token": 3}}, "did you mean 'tokens'"),
        ("hf:x", {"settings": {"concurrency": 0}}, "invalid settings for a vision-language model"),
        ((), {"limit": 10}, "--limit requires --model"),
    ],
)
def test_invalid_options_are_rejected(shared_posters, model, options, expected_message):
    with pytest.raises(KvqaError, match=expected_message):
        shared_posters.baseline(model, **options)


@pytest.mark.parametrize("device", DEVICES)
def test_local_responses_are_cached_until_the_weights_change(posters, tmp_path, monkeypatch, device):
    model_path = save_random_vlm(tmp_path / "tiny")

    def generate_responses():
        options = {"given": ["blind", "true-facts"], "limit": 3, "settings": {"tokens": 4}, "device": device}
        runs = posters.baseline(model_path, **options).runs
        return [response for run in runs for response in read_responses(run).values()]

    first_responses = generate_responses()
    assert all(len(response.split()) <= 4 for response in first_responses)
    with monkeypatch.context() as patch:
        patch.setattr(LocalChatModel, "generate_response", None)
        assert generate_responses() == first_responses
    save_random_vlm(tmp_path / "tiny", seed=1)
    assert generate_responses() != first_responses


def test_image_is_encoded_once_without_changing_the_responses(shared_posters, tmp_path):
    model_path = save_random_vlm(tmp_path)

    def load_chat_model():
        return LocalChatModel(model_path, VlmSettings(tokens=8), "cpu", 1)

    first_image, second_image = (
        ImageFile(row["sha256"], shared_posters.path / row["path"]) for row in read_rows(shared_posters, "images")[:2]
    )
    prompts = [Prompt("w1", first_image), Prompt("w2", first_image), Prompt("w2", second_image)]
    chat_model, encoder_calls = load_chat_model(), []
    chat_model._model.model.vision_model.embeddings.register_forward_hook(lambda *_: encoder_calls.append(1))
    responses = list(map(chat_model.generate_response, prompts))
    assert (len(encoder_calls), len(set(responses))) == (2, 3)
    assert responses == [load_chat_model().generate_response(prompt) for prompt in prompts]


def test_empty_or_corrupt_model_directory_is_rejected(shared_posters, tmp_path):
    with pytest.raises(KvqaError, match="cannot be loaded as a vision-language model"):
        shared_posters.baseline(f"hf:{tmp_path}", given="blind")
    save_random_vlm(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(KvqaError, match="weights are corrupt"):
        shared_posters.baseline(f"hf:{tmp_path}", given="blind")
