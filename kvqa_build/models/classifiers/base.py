"""The base class of the models that treat question answering as classification over a fixed list of answers."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from kvqa_build.models.training.base import Count, ModelContext, Ratio, Size, TrainableModel, TrainingSettings
from kvqa_build.models.training.features import FeatureCache
from kvqa_build.models.training.vocabulary import WordEmbedding, build_question_vocabulary
from kvqa_build.models.types import LabeledExample, ModelInput, Prediction


class ClassifierSettings(TrainingSettings, frozen=True, kw_only=True):
    width: Size = 512  # the hidden size
    word_width: Size = 128  # the size of a word embedding
    answers: Count = 3000  # the maximum number of answer classes
    dropout: Ratio = 0.5
    glimpses: Size = 2  # the number of attention maps in BAN


class ClassifierConfig(Struct, frozen=True):
    question_vocabulary: list[str]
    answers: list[str]  # by class id
    image_feature_size: int


class ClassifierExample(NamedTuple):
    token_ids: list[int]
    image_features: FeatureCache | None = None  # shared by all examples; None if the model does not use images
    image_hash: str = ""
    answer_ids: tuple[int, ...] = ()


class AnswerClassifier(TrainableModel[ClassifierSettings, ClassifierConfig, ClassifierExample]):
    """A subclass has exactly one `WordEmbedding` among its submodules, and implements `compute_logits`."""

    SETTINGS_BY_SIZE: ClassVar[Mapping[str, TrainingSettings]] = {
        "small": ClassifierSettings(steps=600, batch=64, width=256),
        "full": ClassifierSettings(epochs=30, batch=128, checks=30),
    }
    CONFIG_TYPE = ClassifierConfig
    IMAGE_FEATURE_TYPE: ClassVar[Literal["pooled", "grid"] | None] = None

    @classmethod
    def from_training_data(
        cls,
        settings: ClassifierSettings,
        context: ModelContext,
        train_examples: Sequence[LabeledExample],
        _validation_examples: Sequence[LabeledExample],
    ) -> Self:
        answer_counts = Counter(answer for example in train_examples for answer in set(example.answers))
        config = ClassifierConfig(
            question_vocabulary=build_question_vocabulary(example.model_input for example in train_examples),
            answers=sorted(answer_counts, key=lambda answer: (-answer_counts[answer], answer))[: settings.answers],
            image_feature_size=context.features.image_feature_size if cls.IMAGE_FEATURE_TYPE else 0,
        )
        return cls(settings, config)

    def encode_inputs(self, context: ModelContext, inputs: Sequence[ModelInput]) -> list[ClassifierExample]:
        embedding = next(module for module in self.modules() if isinstance(module, WordEmbedding))
        questions = [embedding.tokenize_question(model_input) for model_input in inputs]
        if not self.IMAGE_FEATURE_TYPE:
            return [ClassifierExample(token_ids) for token_ids in questions]
        images = [model_input.image_context.image for model_input in inputs if model_input.image_context.image]
        image_features = context.features.cache_grid_features(images, pooled=self.IMAGE_FEATURE_TYPE == "pooled")
        return [
            ClassifierExample(token_ids, image_features, image.sha256)
            for token_ids, image in zip(questions, images, strict=True)
        ]

    def add_targets(self, example: ClassifierExample, labeled: LabeledExample) -> ClassifierExample | None:
        answer_ids = tuple(self._answer_ids[answer] for answer in labeled.answers if answer in self._answer_ids)
        return example._replace(answer_ids=answer_ids) if answer_ids else None

    def forward(self, batch: Sequence[ClassifierExample]) -> Tensor:
        """Return the cross-entropy with a target distribution that is spread evenly over each example's answers."""
        targets = np.zeros((len(batch), len(self.config.answers)), np.float32)
        for target, example in zip(targets, batch, strict=True):
            np.add.at(target, list(example.answer_ids), 1 / len(example.answer_ids))
        return cross_entropy(self._compute_batch_logits(batch), torch.from_numpy(targets).to(self.device))

    def predict_batch(self, batch: Sequence[ClassifierExample]) -> list[Prediction]:
        answer_ids = self._compute_batch_logits(batch).argmax(1).tolist()
        return [Prediction(self.config.answers[answer_id]) for answer_id in answer_ids]

    @abstractmethod
    def compute_logits(self, questions: Sequence[list[int]], regions: Tensor) -> Tensor:
        """Return logits [batch, answer].

        `questions` holds lists of token ids. `regions` holds unit vectors [batch, cell, image_feature_size], with one
        cell if the features are pooled. It is empty if the model does not use images.
        """

    def _compute_batch_logits(self, batch: Sequence[ClassifierExample]) -> Tensor:
        regions = np.empty(0)
        if image_features := batch[0].image_features:
            regions = np.stack(image_features.read_arrays([example.image_hash for example in batch]))
        unit_regions = normalize(torch.from_numpy(regions).to(self.device).float(), dim=-1)
        return self.compute_logits([example.token_ids for example in batch], unit_regions)

    @cached_property
    def _answer_ids(self) -> dict[str, int]:
        return {answer: answer_id for answer_id, answer in enumerate(self.config.answers)}
