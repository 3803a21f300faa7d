"""The interface that a model implements in order to be trained, saved and evaluated."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import torch
from msgspec import Meta, Struct
from torch import Tensor, nn

from kvqa_build.models.training.features import FeatureExtractor
from kvqa_build.models.types import KnowledgeGraph, LabeledExample, ModelInput, Prediction

Count = Annotated[int, Meta(ge=1, le=10_000_000)]
Size = Annotated[int, Meta(ge=1, le=8192)]
Ratio = Annotated[float, Meta(ge=0, le=1)]
LearningRate = Annotated[float, Meta(gt=0, le=10)]


class TrainingSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The hyperparameters of all models. A subclass adds those of one model. The field names are the `--set` names."""

    steps: Count = 1000
    epochs: Count | None = None  # overrides `steps`
    batch: Size = 32  # the batch size
    optimiser: Literal["adam", "sgd"] = "adam"
    rate: LearningRate = 1e-3
    warm_up: Ratio = 0  # the fraction of the steps during which the learning rate rises from 0.2 * `rate` to `rate`
    decay_at: tuple[Ratio, ...] = ()  # the fractions of the steps at which the learning rate is multiplied by 0.1
    clip: Annotated[float, Meta(gt=0, le=1e9)] = 1  # the maximum gradient norm
    checks: Count = 10  # the number of validations, each of which also saves a checkpoint
    patience: Count = 4  # the number of validations without improvement after which training stops
    text_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    image_model: str = "microsoft/resnet-50"


@dataclass(frozen=True)
class ModelContext:
    """The resources that a model may use to encode its inputs."""

    knowledge_graph: KnowledgeGraph
    features: FeatureExtractor


class ParameterGroup(NamedTuple):
    parameters: list[nn.Parameter]
    learning_rate_scale: float


SettingsT = TypeVar("SettingsT", bound=TrainingSettings)
ConfigT = TypeVar("ConfigT", bound=Struct)
ExampleT = TypeVar("ExampleT")


class TrainableModel(nn.Module, ABC, Generic[SettingsT, ConfigT, ExampleT]):
    """A model that is constructed from settings, which the user chooses, and a config, which the data determine.

    The config holds vocabularies and feature sizes, and is saved with the weights. Each question is encoded once, as
    an `ExampleT`. A model must not keep the `ModelContext`, because under torchrun the worker processes receive only
    the pickled model and its examples.
    """

    # Each concrete class sets its own version, which is part of the fingerprint of its saved weights. Increment it
    # whenever a code change renames a parameter, alters the config, or changes the weights that training produces or
    # how they are used. After such a change to shared code (a base class, the trainer, the features or the example
    # loader), increment the version of every model that it affects.
    VERSION: ClassVar[int]
    SETTINGS_BY_SIZE: ClassVar[Mapping[str, TrainingSettings]]  # the defaults for "small" and "full"
    CONFIG_TYPE: ClassVar[type[Struct]]

    def __init__(self, settings: SettingsT, config: ConfigT) -> None:
        super().__init__()
        self.settings = settings
        self.config = config

    @classmethod
    @abstractmethod
    def from_training_data(
        cls,
        settings: SettingsT,
        context: ModelContext,
        train_examples: Sequence[LabeledExample],
        validation_examples: Sequence[LabeledExample],
    ) -> Self:
        """Return an untrained model whose config is derived from the examples."""

    @abstractmethod
    def encode_inputs(self, context: ModelContext, inputs: Sequence[ModelInput]) -> list[ExampleT]:
        """Return one example without targets for each input."""

    @abstractmethod
    def add_targets(self, example: ExampleT, labeled: LabeledExample) -> ExampleT | None:
        """Return `example` with training targets, or None if the model cannot produce any answer of `labeled`."""

    @abstractmethod
    def forward(self, batch: Sequence[ExampleT]) -> Tensor:
        """Return the scalar loss. All randomness must come from torch's generator, which the trainer seeds."""

    @abstractmethod
    def predict_batch(self, batch: Sequence[ExampleT]) -> list[Prediction]: ...

    def encode_training_examples(
        self, context: ModelContext, labeled_examples: Sequence[LabeledExample]
    ) -> list[ExampleT]:
        """Return examples with targets, omitting the questions whose answers the model cannot produce."""
        examples = self.encode_inputs(context, [labeled.model_input for labeled in labeled_examples])
        with_targets = (
            self.add_targets(example, labeled) for example, labeled in zip(examples, labeled_examples, strict=True)
        )
        return [example for example in with_targets if example is not None]

    def get_parameter_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup(list(self.parameters()), learning_rate_scale=1.0)]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


AnyTrainableModel = TrainableModel[Any, Any, Any]
