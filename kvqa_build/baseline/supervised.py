"""Train, load and run the supervised reference models. Importing this module imports torch."""

import shlex
from collections.abc import Iterable
from functools import partial

from kvqa_build.baseline.request import BaselineRequest
from kvqa_build.baseline.run_specs import RunSpec
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.models.data import ExampleLoader
from kvqa_build.models.store import ModelStore, TrainingSpec, TrainingSummary, import_model_class, resolve_settings
from kvqa_build.models.training.base import AnyTrainableModel
from kvqa_build.models.training.devices import limit_torch_threads, resolve_device
from kvqa_build.models.types import ModelInput, Prediction
from kvqa_build.storage.manifest import Fingerprint
from kvqa_build.storage.schemas import (
    ENTITIES,
    FACTS,
    IMAGES,
    LINKS,
    SPLIT_FILES,
    VISUAL_PROPOSALS,
    WORD_PROPOSALS,
    WORDS,
)

_TRAINING_TABLES = (ENTITIES, FACTS, SPLIT_FILES["train"], SPLIT_FILES["validation"])
_IMAGE_TABLES = (IMAGES, LINKS, WORDS, WORD_PROPOSALS, VISUAL_PROPOSALS)
SUPERVISED_INPUT_TABLES = (*_TRAINING_TABLES, *_IMAGE_TABLES, SPLIT_FILES["test"])


class SupervisedRunner:
    """Runs the supervised models of one command, which share one knowledge graph and one feature cache."""

    def __init__(self, workspace: Workspace, request: BaselineRequest, run_specs: Iterable[RunSpec]) -> None:
        """Raise for invalid settings, or for a pretrained encoder that does not load, before any training starts."""
        self._workspace = workspace
        self._request = request
        self._loader = ExampleLoader(workspace)
        device = resolve_device(request.device)
        self._store = ModelStore(
            workspace.directory.root, self._loader.knowledge_graph, device, workspace.threads, workspace.progress
        )
        self._training_specs = {
            spec: self._build_training_spec(spec, spec.model.class_path) for spec in run_specs if spec.model.class_path
        }

    def train_and_predict(self, run_spec: RunSpec) -> tuple[dict[str, Prediction], TrainingSummary]:
        """Train the model unless its saved weights are up to date. Return its prediction for each test question id."""
        load_examples = partial(self._loader.load_labeled_examples, oracle=run_spec.trains_with_oracle)
        with limit_torch_threads(self._workspace.threads):
            model, summary = self._store.load_or_train(self._training_specs[run_spec], load_examples)
            inputs = self._loader.load_test_inputs(oracle=run_spec.oracle)
            predictions = self._store.predict_answers(model, list(inputs.values()))
        return dict(zip(inputs, predictions, strict=True)), summary

    def load_trained_model(self, run_spec: RunSpec) -> AnyTrainableModel:
        """Raise an error with the command that trains the model if its weights are missing or stale."""
        training_spec = self._training_specs[run_spec]
        if model_and_summary := self._store.load_model(training_spec):
            return model_and_summary[0]
        if training_spec.path.exists():
            cause = "was trained on different data, or by a different version of the model"
        else:
            cause = "the model has not been trained"
        raise KvqaError(f"{training_spec.path}: {cause}; run `{self._format_training_command(run_spec)}`")

    def predict_answer(self, model: AnyTrainableModel, model_input: ModelInput) -> Prediction:
        with limit_torch_threads(self._workspace.threads):
            return self._store.predict_answers(model, [model_input])[0]

    def _format_training_command(self, run_spec: RunSpec) -> str:
        request = self._request
        arguments = ["kvqa-build", "baseline", str(self._workspace.directory.root), f"--model={run_spec.model_name}"]
        if run_spec.settings_suffix:
            arguments += [f"--size={request.size}", f"--seed={request.seed}"]
            arguments += [f"--set={key}={value}" for key, value in request.settings.items()]
        return shlex.join(arguments)

    def _build_training_spec(self, run_spec: RunSpec, class_path: str) -> TrainingSpec:
        model, model_name, request = run_spec.model, run_spec.model_name, self._request
        model_class = import_model_class(class_path)
        settings = resolve_settings(model_name, model_class, request.size, request.get_model_settings(model_name))
        table_hashes = self._hash_training_tables(run_spec)
        encoder_hashes = self._store.create_context(settings).features.compute_fingerprints(
            text=model.uses_kb or model.uses_ocr, image=model.uses_image
        )
        weights_path = self._workspace.directory.root / run_spec.weights_path
        return TrainingSpec(weights_path, model_class, settings, request.seed, [*table_hashes, *encoder_hashes])

    def _hash_training_tables(self, run_spec: RunSpec) -> list[str]:
        """Hash only the tables that affect the weights, so that a change to any other does not cause retraining."""
        directory, model = self._workspace.directory, run_spec.model
        uses_image_tables = model.uses_image or (model.uses_kb and not model.trains_with_oracle)
        tables = (*_TRAINING_TABLES, *_IMAGE_TABLES) if uses_image_tables else _TRAINING_TABLES
        paths = [directory.resolve_path(table.path) for table in tables if directory.has_table(table)]
        return [Fingerprint.from_path(path, None, self._workspace.progress).sha256 for path in paths]
