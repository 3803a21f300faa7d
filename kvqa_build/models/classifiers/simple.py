"""The classifiers without attention: `blstm`, `bow-cnn` and `blstm-cnn`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from kvqa_build.models.classifiers.base import AnswerClassifier, ClassifierConfig, ClassifierSettings
from kvqa_build.models.training.vocabulary import QuestionEncoder, WordEmbedding


class Blstm(AnswerClassifier):
    """Classifies the question alone, with a bidirectional LSTM."""

    VERSION = 1

    def __init__(self, settings: ClassifierSettings, config: ClassifierConfig) -> None:
        super().__init__(settings, config)
        self.question_encoder = QuestionEncoder(config.question_vocabulary, settings.word_width)
        self.head = _build_head(2 * settings.word_width, settings, config)

    def compute_logits(self, questions: Sequence[list[int]], regions: Tensor) -> Tensor:
        logits: Tensor = self.head(self.question_encoder(questions))
        return logits


class BowCnn(AnswerClassifier):
    """Concatenates a bag of words with the pooled image features."""

    VERSION = 1
    IMAGE_FEATURE_TYPE = "pooled"

    def __init__(self, settings: ClassifierSettings, config: ClassifierConfig) -> None:
        super().__init__(settings, config)
        self.embedding = WordEmbedding(config.question_vocabulary, settings.width)
        self.head = _build_head(settings.width + config.image_feature_size, settings, config)

    def compute_logits(self, questions: Sequence[list[int]], regions: Tensor) -> Tensor:
        # Summing the embeddings is equivalent to applying a linear layer to the word counts.
        bag_of_words = self.embedding(self.embedding.pad_token_ids(questions)).sum(1)
        logits: Tensor = self.head(torch.cat([bag_of_words, regions[:, 0]], 1))
        return logits


class BlstmCnn(AnswerClassifier):
    """Multiplies the LSTM's question vector elementwise with the pooled image features."""

    VERSION = 1
    IMAGE_FEATURE_TYPE = "pooled"

    def __init__(self, settings: ClassifierSettings, config: ClassifierConfig) -> None:
        super().__init__(settings, config)
        self.question_encoder = QuestionEncoder(config.question_vocabulary, settings.word_width)
        self.question_projection = nn.Linear(2 * settings.word_width, settings.width)
        self.image_projection = nn.Linear(config.image_feature_size, settings.width)
        self.head = _build_head(settings.width, settings, config)

    def compute_logits(self, questions: Sequence[list[int]], regions: Tensor) -> Tensor:
        question_vectors = self.question_projection(self.question_encoder(questions)).tanh()
        image_vectors = self.image_projection(regions[:, 0]).tanh()
        logits: Tensor = self.head(question_vectors * image_vectors)
        return logits


def _build_head(input_size: int, settings: ClassifierSettings, config: ClassifierConfig) -> nn.Module:
    """Return a multilayer perceptron that maps [batch, input_size] to logits [batch, answer]."""
    hidden_size = settings.width
    return nn.Sequential(
        nn.Linear(input_size, hidden_size),
        nn.Tanh(),
        nn.Dropout(settings.dropout),
        nn.Linear(hidden_size, hidden_size),
        nn.Tanh(),
        nn.Dropout(settings.dropout),
        nn.Linear(hidden_size, len(config.answers)),
    )
