"""Train models, save them in the dataset directory, and reuse them while their data and settings are unchanged."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import msgspec
import torch
from msgspec import Struct

from kvqa_build.errors import KvqaError, format_suggestion
from kvqa_build.models.training.base import AnyTrainableModel, ModelContext, TrainingSettings
from kvqa_build.models.training.checkpoints import read_metadata, read_tensors, save_tensors
from kvqa_build.models.training.distributed import broadcast_object
from kvqa_build.models.training.features import FeatureExtractor
from kvqa_build.models.training.trainer import TrainingJob, predict_in_batches, train_model
from kvqa_build.models.types import KnowledgeGraph, LabeledExample, ModelInput, Prediction
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import to_absolute_path

_MIN_TRAINING_SAMPLE_SIZE = 10_000


class TrainingSummary(Struct, frozen=True):
    steps: int
    best_step: int
    validation_accuracy: float | None
    learnable: float  # the fraction of the training questions whose answer the model can produce


@dataclass(frozen=True)
class TrainingSpec:
    """A model to train, and the path of its weights file."""

    path: Path
    model_class: type[AnyTrainableModel]
    settings: TrainingSettings
    seed: int
    input_hashes: Sequence[str]  # of the tables and pretrained networks that training reads

    @property
    def fingerprint(self) -> str:
        """A hash of everything that determines the weights. The model's `VERSION` represents its code."""
        components = [self.model_class.VERSION, self.settings, self.seed, self.input_hashes]
        return hashlib.sha256(msgspec.json.encode(components)).hexdigest()


class _WeightsMetadata(Struct, frozen=True):
    """The metadata of a weights file. A file whose metadata lacks one of these fields is stale."""

    fingerprint: str
    config: msgspec.Raw  # the JSON encoding of the model's `CONFIG_TYPE`
    summary: TrainingSummary


def import_model_class(class_path: str) -> type[AnyTrainableModel]:
    """Import the class that a `ModelSpec.class_path` names."""
    module_name, class_name = class_path.split(":")
    model_class: type[AnyTrainableModel] = getattr(import_module(f"{__package__}.{module_name}"), class_name)
    return model_class


def resolve_settings(
    model_name: str, model_class: type[AnyTrainableModel], size: str, overrides: Mapping[str, object]
) -> TrainingSettings:
    """Apply `overrides` to the default settings for `size`. Values may be strings, as on the command line."""
    defaults = model_class.SETTINGS_BY_SIZE[size]
    values = msgspec.structs.asdict(defaults)
    for key, value in overrides.items():
        if key not in values:
            raise KvqaError(f"{model_name} has no setting {key!r}; {format_suggestion(key, values)}")
        if isinstance(values[key], tuple) and isinstance(value, str):
            value = [item for item in value.split(",") if item]
        elif key.endswith("_model"):  # either a directory or the name of a model on Hugging Face
            directory = to_absolute_path(str(value))
            value = str(directory) if directory.is_dir() else str(value)
        values[key] = value
    if "steps" in overrides and "epochs" not in overrides:
        values["epochs"] = None
    try:
        return msgspec.convert(values, type(defaults), strict=False)
    except msgspec.ValidationError as error:
        raise KvqaError(f"invalid settings for {model_name}: {error}") from None


@dataclass(frozen=True)
class ModelStore:
    """Trains, saves and loads the models of one dataset."""

    dataset_path: Path
    knowledge_graph: KnowledgeGraph
    device: torch.device
    threads: int
    progress: Progress
    _feature_extractors: dict[tuple[str, str], FeatureExtractor] = field(default_factory=dict)

    def load_or_train(
        self, spec: TrainingSpec, load_examples: Callable[[], tuple[list[LabeledExample], list[LabeledExample]]]
    ) -> tuple[AnyTrainableModel, TrainingSummary]:
        """Return the saved model if it matches `spec`. Otherwise train it, resuming from a checkpoint if there is one.

        `load_examples` returns the training and the validation examples, and is called only if training is needed.
        """
        return self.load_model(spec) or self._train_and_save(spec, *load_examples())

    def load_model(self, spec: TrainingSpec) -> tuple[AnyTrainableModel, TrainingSummary] | None:
        """Return None if the weights file is missing or does not match `spec`."""
        metadata = read_metadata(spec.path, _WeightsMetadata)
        if not metadata or metadata.fingerprint != spec.fingerprint:
            return None
        config = msgspec.json.decode(metadata.config, type=spec.model_class.CONFIG_TYPE)
        with torch.random.fork_rng([]):  # Initializing the weights must not advance the caller's generator.
            model = spec.model_class(spec.settings, config)
        model.load_state_dict(read_tensors(spec.path))
        return model.to(self.device), metadata.summary

    def predict_answers(self, model: AnyTrainableModel, inputs: Sequence[ModelInput]) -> list[Prediction]:
        return predict_in_batches(model, model.encode_inputs(self.create_context(model.settings), inputs))

    def create_context(self, settings: TrainingSettings) -> ModelContext:
        """Models with the same pretrained networks share a feature extractor, so each network is loaded once."""
        key = settings.text_model, settings.image_model
        if key not in self._feature_extractors:
            self._feature_extractors[key] = FeatureExtractor(
                dataset_path=self.dataset_path,
                text_model=settings.text_model,
                image_model=settings.image_model,
                device=self.device,
                threads=self.threads,
                progress=self.progress,
            )
        return ModelContext(self.knowledge_graph, self._feature_extractors[key])

    def _train_and_save(
        self, spec: TrainingSpec, train_examples: list[LabeledExample], validation_examples: list[LabeledExample]
    ) -> tuple[AnyTrainableModel, TrainingSummary]:
        run_name, settings = spec.path.stem, spec.settings
        if not settings.epochs:
            # Training reads at most `steps * batch` examples. They are shuffled, so a prefix is a random sample.
            train_examples = train_examples[: max(settings.steps * settings.batch, _MIN_TRAINING_SAMPLE_SIZE)]
        checkpoint_path = self.dataset_path / "cache" / f"training-{run_name}-{spec.fingerprint[:16]}.safetensors"
        with torch.random.fork_rng([self.device.index] if self.device.type == "cuda" else []):
            torch.manual_seed(spec.seed)
            job = self._create_job(spec, train_examples, validation_examples)
            job.load_checkpoint(checkpoint_path)
            resume_note = f", resuming from step {job.state.step:,}" if job.state.step else ""
            self.progress.log_message(
                f"Training {run_name} on {len(job.examples):,} questions ({self.device.type}){resume_note}"
            )
            train_model(
                broadcast_object(job), self.device, self.progress, run_name=run_name, checkpoint_path=checkpoint_path
            )
        summary = TrainingSummary(
            steps=job.state.step,
            best_step=job.state.best_step,
            validation_accuracy=job.state.best_accuracy if validation_examples else None,
            learnable=len(job.examples) / len(train_examples),
        )
        config = msgspec.Raw(msgspec.json.encode(job.model.config))
        save_tensors(spec.path, job.model.state_dict(), _WeightsMetadata(spec.fingerprint, config, summary))
        checkpoint_path.unlink()
        return job.model, summary

    def _create_job(
        self, spec: TrainingSpec, train_examples: list[LabeledExample], validation_examples: list[LabeledExample]
    ) -> TrainingJob:
        context = self.create_context(spec.settings)
        model = spec.model_class.from_training_data(spec.settings, context, train_examples, validation_examples)
        encoded_examples = model.encode_training_examples(context, train_examples)
        if not encoded_examples:
            raise KvqaError(
                f"{self.dataset_path}: {spec.path.stem} cannot be trained, because it cannot produce the answer to "
                f"any of the {len(train_examples):,} training questions"
            )
        encoded_validation = model.encode_inputs(context, [example.model_input for example in validation_examples])
        validation_pairs = list(zip(encoded_validation, validation_examples, strict=True))
        return TrainingJob(model, encoded_examples, validation_pairs, spec.seed)
