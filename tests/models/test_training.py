"""Training through `baseline`, with tiny encoders: the trainer, saved weights, and the inputs that models receive."""

import json
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import load_file, save_file

from kvqa_build import Dataset, KvqaError
from kvqa_build.baseline.request import BaselineRequest
from kvqa_build.baseline.run import run_baseline
from kvqa_build.models.classifiers.base import AnswerClassifier
from kvqa_build.models.classifiers.simple import Blstm
from kvqa_build.models.registry import MODELS
from kvqa_build.models.store import import_model_class
from kvqa_build.models.training import trainer
from kvqa_build.models.training.base import TrainingSettings
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import open_dataset_directory
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.models import DEVICES, attach_test_images, save_encoders
from tests.support.results import read_rows

TRAINABLE_MODELS = [name for name, spec in MODELS.items() if spec.class_path]


@pytest.fixture(scope="module")
def encoder_settings(tmp_path_factory):
    return save_encoders(tmp_path_factory.mktemp("encoders"))


@pytest.fixture(scope="module")
def shared_dataset(tmp_path_factory):
    dataset = Dataset(tmp_path_factory.mktemp("shared") / "films")
    crawl_records(dataset, "movie", make_film_records(80))
    return attach_test_images(dataset)


@pytest.fixture
def dataset(shared_dataset, tmp_path):
    return Dataset(shutil.copytree(shared_dataset.path, tmp_path / "films"), threads=1)


def make_fast_settings(model_name, encoder_settings, steps=6):
    settings = encoder_settings | {"steps": steps, "checks": 2, "batch": 8}
    if "scenegate" in model_name:
        settings["objects"] = 1  # loads no detector
    return settings


def find_weights_path(dataset):
    [path] = (dataset.path / "baselines").glob("*.safetensors")
    return path


def read_weights(dataset):
    """The tensors are cloned because they are memory-mapped, and the tests replace the file."""
    return {name: tensor.clone() for name, tensor in load_file(find_weights_path(dataset)).items()}


def rotate_test_labels(dataset):
    """Give each test question another question's values in all columns that a model must not read."""
    path = dataset.path / "splits/test.parquet"
    table = pq.read_table(path)
    for column in set(table.column_names) - {"question_id", "question", "image_id"}:
        rotated = pa.concat_arrays([*table[column][7:].chunks, *table[column][:7].chunks])
        table = table.set_column(table.column_names.index(column), column, rotated)
    pq.write_table(table, path)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model_name", TRAINABLE_MODELS)
def test_saved_model_is_reused_and_reads_only_question_and_image(
    dataset, encoder_settings, model_name, device, monkeypatch
):
    request = BaselineRequest([model_name], settings=make_fast_settings(model_name, encoder_settings), device=device)
    [run] = dataset.baseline(model_name, settings=request.settings, device=device).runs
    expected_predictions = run.predictions.read_text()
    assert (run.missing, run.training.steps) == (0, 6)
    assert dataset.score(run.predictions).accuracy == run.accuracy

    rotate_test_labels(dataset)
    monkeypatch.delattr(trainer, "_create_optimizer")  # makes any further training fail
    with open_dataset_directory(dataset.path, Progress()) as directory:
        run_baseline(directory, request, 1, Progress())
    assert run.predictions.read_text() == expected_predictions


@pytest.mark.parametrize("model_name", ["memnet", "ggnn-paper", "ggnn"])
def test_graph_models_generalize_to_unseen_anchors(dataset, encoder_settings, model_name):
    settings = make_fast_settings(model_name, encoder_settings, steps=60) | {"rate": 0.01, "hops": 1}
    [run] = dataset.baseline(model_name, oracle=True, settings=settings).runs
    assert min(run.by_kind["identify"].accuracy, run.by_kind["attribute"].accuracy) > 0.7
    assert sum(run.lost.values()) == pytest.approx(1 - run.accuracy)


def test_resumed_training_gives_same_weights_as_uninterrupted_training(dataset, encoder_settings, monkeypatch):
    settings = make_fast_settings("blstm", encoder_settings, steps=12) | {"checks": 4}
    dataset.baseline("blstm", settings=settings)
    expected_weights = read_weights(dataset)
    shutil.rmtree(dataset.path / "baselines")
    original_forward = AnswerClassifier.forward
    forward_count = 0

    def interrupt_eighth_step(model, batch):
        nonlocal forward_count
        forward_count += 1
        if forward_count == 8:
            raise KeyboardInterrupt
        return original_forward(model, batch)

    monkeypatch.setattr(AnswerClassifier, "forward", interrupt_eighth_step)
    with pytest.raises(KeyboardInterrupt):
        dataset.baseline("blstm", settings=settings)
    dataset.baseline("blstm", settings=settings)
    assert forward_count == 8 + 6  # The last checkpoint was at step 6 of 12.
    torch.testing.assert_close(read_weights(dataset), expected_weights, atol=0, rtol=0)
    assert not list((dataset.path / "cache").glob("training*"))


def test_weights_depend_on_seed_and_data(dataset, encoder_settings):
    settings = make_fast_settings("blstm", encoder_settings)

    def train_from_scratch(**options):
        shutil.rmtree(dataset.path / "baselines", ignore_errors=True)
        dataset.baseline("blstm", settings=settings, **options)
        return read_weights(dataset)["head.0.weight"]

    torch.manual_seed(1)
    expected_rng_state = torch.get_rng_state()
    other_seed_weights = train_from_scratch(seed=1)
    default_seed_weights = train_from_scratch()
    assert not torch.equal(other_seed_weights, default_seed_weights)
    assert torch.equal(torch.get_rng_state(), expected_rng_state)

    dataset.questions(seed=1)
    dataset.baseline("blstm", settings=settings)
    assert not torch.equal(read_weights(dataset)["head.0.weight"], default_seed_weights)


def test_changed_encoder_weights_trigger_retraining(dataset, tmp_path):
    settings = make_fast_settings("ggnn", save_encoders(tmp_path))
    dataset.baseline("ggnn", settings=settings)
    previous_weights = read_weights(dataset)["program_scorer.sentence_weights"]
    save_encoders(tmp_path, seed=1)
    [run] = dataset.baseline("ggnn", settings=settings).runs
    assert not torch.equal(read_weights(dataset)["program_scorer.sentence_weights"], previous_weights)
    file_modes = {path.stat().st_mode for path in (dataset.path / "baselines").iterdir()}
    assert file_modes == {run.predictions.stat().st_mode}


@pytest.mark.parametrize("model_name", TRAINABLE_MODELS)
def test_model_class_declares_its_own_version(model_name):
    model_class = import_model_class(MODELS[model_name].class_path)
    assert isinstance(vars(model_class).get("VERSION"), int)


def test_incremented_model_version_triggers_retraining(dataset, monkeypatch):
    trained_jobs = []
    monkeypatch.setattr(trainer, "_compute_validation_accuracy", trained_jobs.append)  # called once per job
    settings = {"steps": 1}
    dataset.baseline("blstm", settings=settings)
    dataset.baseline("blstm", settings=settings)
    assert len(trained_jobs) == 1

    monkeypatch.setattr(Blstm, "VERSION", Blstm.VERSION + 1)
    dataset.baseline("blstm", settings=settings)
    assert len(trained_jobs) == 2


def test_weights_file_with_other_metadata_fields_is_stale(dataset):
    settings = {"steps": 1}
    dataset.baseline("blstm", settings=settings, device="cpu")
    expected_weights = read_weights(dataset)
    unversioned_metadata = {
        "recipe": "0" * 64,
        "design": {"words": [], "answers": [], "image_width": 0},
        "training": {"steps": 1, "best_step": 1, "validation_accuracy": 0.0, "learnable": 1.0},
    }
    tensors = {"encoder.words.weight": torch.zeros(2, 128)}
    save_file(tensors, find_weights_path(dataset), metadata={"about": json.dumps(unversioned_metadata)})

    image_path = dataset.path / read_rows(dataset, "images")[0]["path"]
    with pytest.raises(KvqaError, match=r"\.safetensors: .*different version.*`kvqa-build baseline .*--model=blstm"):
        dataset.ask(image_path, "Who directed this film?", model="blstm", settings=settings)
    dataset.baseline("blstm", settings=settings, device="cpu")
    torch.testing.assert_close(read_weights(dataset), expected_weights)


def test_early_stopping_restores_best_weights(dataset, monkeypatch):
    accuracies = iter([0.2, 0.5, 0.4, 0.3, 0.9])
    weights_by_validation = []

    def return_next_accuracy(job):
        weights_by_validation.append(job.model.head[0].weight.detach().clone())
        return next(accuracies)

    monkeypatch.setattr(trainer, "_compute_validation_accuracy", return_next_accuracy)
    [run] = dataset.baseline("blstm", settings={"steps": 10, "checks": 5, "patience": 2}, device="cpu").runs
    assert (run.training.steps, run.training.best_step, run.training.validation_accuracy) == (8, 4, 0.5)
    assert torch.equal(read_weights(dataset)["head.0.weight"], weights_by_validation[1])


def test_learning_rate_warms_up_and_decays():
    settings = TrainingSettings(rate=1, warm_up=0.1, decay_at=(0.6, 0.8))
    learning_rates = [trainer.compute_learning_rate(settings, fraction) for fraction in (0, 0.05, 0.1, 0.59, 0.6, 0.9)]
    assert learning_rates == pytest.approx([0.2, 0.6, 1, 1, 0.1, 0.01])


def test_two_torchrun_processes_give_same_weights_as_one_process(dataset, encoder_settings):
    settings = make_fast_settings("ggnn", encoder_settings) | {"dropout": 0, "optimiser": "sgd", "rate": 0.1}
    dataset.baseline("ggnn", settings=settings, device="cpu")
    expected_weights = read_weights(dataset)
    shutil.rmtree(dataset.path / "baselines")
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    command += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "kvqa_build", "baseline", dataset.path]
    command += ["--model=ggnn", "--device=cpu", "--json", *(f"--set={key}={value}" for key, value in settings.items())]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["runs"][0]["count"] == len(read_rows(dataset, "test"))
    torch.testing.assert_close(read_weights(dataset), expected_weights, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"models": "gnn"}, "unknown model 'gnn'; did you mean 'ggnn'"),
        ({"models": ["blstm", "ggnn"], "settings": {"glimpses": 1}}, "ggnn has no setting 'glimpses'"),
        ({"models": "blstm", "settings": {"steps": "many"}}, r"Expected `int`.*steps"),
        (
            {"models": "blstm", "settings": {"ggnn.steps": 1}},
            "'ggnn.steps' applies to none of the requested trained models",
        ),
        ({"models": "ggnn", "settings": {"text_model": "."}}, "cannot be loaded as a text encoder"),
        ({"models": "ggnn-paper", "settings": {"proposals": "vision"}}, "needs visual proposals"),
        ({"size": "huge"}, "unknown size 'huge'"),
    ],
)
def test_invalid_options_are_rejected_before_training(dataset, options, expected_message):
    with pytest.raises(KvqaError, match=expected_message):
        dataset.baseline(**options)
    assert not (dataset.path / "baselines").exists()


def test_errors_name_corrupt_weights_file_and_missing_image(dataset, encoder_settings):
    settings = make_fast_settings("bow-cnn", encoder_settings)
    dataset.baseline("bow-cnn", settings=settings)
    weights_path = find_weights_path(dataset)
    weights_path.write_bytes(weights_path.read_bytes()[:-9])
    with pytest.raises(KvqaError, match="safetensors: is corrupt"):
        dataset.baseline("bow-cnn", settings=settings)

    image_path = dataset.path / read_rows(dataset, "images")[0]["path"]
    image_path.unlink()
    with pytest.raises(KvqaError, match=image_path.name):
        dataset.baseline("bow-cnn", settings=settings)
