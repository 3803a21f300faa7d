"""The classifiers that attend to a grid of image regions: `hicoatten` and `ban`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from kvqa_build.models.classifiers.base import AnswerClassifier, ClassifierConfig, ClassifierSettings
from kvqa_build.models.training.vocabulary import PADDING_ID, WordEmbedding

_SETTINGS_BY_SIZE = {
    "small": ClassifierSettings(steps=600, width=128),
    "full": AnswerClassifier.SETTINGS_BY_SIZE["full"],
}


class HiCoAtten(AnswerClassifier):
    """Hierarchical co-attention between the question and the image, at the word, phrase and sentence levels."""

    VERSION = 1
    SETTINGS_BY_SIZE = _SETTINGS_BY_SIZE
    IMAGE_FEATURE_TYPE = "grid"

    def __init__(self, settings: ClassifierSettings, config: ClassifierConfig) -> None:
        super().__init__(settings, config)
        hidden_size = settings.width
        self.embedding = WordEmbedding(config.question_vocabulary, hidden_size)
        self.image_projection = nn.Linear(config.image_feature_size, hidden_size)
        self.phrase_convolutions = nn.ModuleList(
            nn.Conv1d(hidden_size, hidden_size, kernel_size) for kernel_size in (1, 2, 3)
        )
        self.sentence_lstm = nn.LSTM(hidden_size, hidden_size, batch_first=True)
        self.affinity_projection = nn.Linear(hidden_size, hidden_size, bias=False)
        self.region_projection = nn.Linear(hidden_size, hidden_size, bias=False)
        self.word_projection = nn.Linear(hidden_size, hidden_size, bias=False)
        self.region_scorer = nn.Linear(hidden_size, 1)
        self.word_scorer = nn.Linear(hidden_size, 1)
        # The layers of the phrase and sentence levels also receive the output of the previous level.
        self.level_layers = nn.ModuleList(
            nn.Linear(input_size, hidden_size) for input_size in (hidden_size, 2 * hidden_size, 2 * hidden_size)
        )
        self.head = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(hidden_size, len(config.answers)))

    def compute_logits(self, questions: Sequence[list[int]], regions: Tensor) -> Tensor:
        token_ids = self.embedding.pad_token_ids(questions)
        word_mask = token_ids[..., None] != PADDING_ID
        words = self.embedding(token_ids)
        regions = self.image_projection(regions).tanh()
        ngrams = [
            convolution(pad(words.mT, (0, padding))) for padding, convolution in enumerate(self.phrase_convolutions)
        ]
        phrases = torch.stack(ngrams).amax(0).mT.tanh()
        sentence, _ = self.sentence_lstm(phrases)
        level_outputs: list[Tensor] = []
        for layer, level in zip(self.level_layers, (words, phrases, sentence), strict=True):
            attended = self._apply_coattention(level, regions, word_mask)
            level_outputs.append(layer(torch.cat([attended, *level_outputs[-1:]], 1)).tanh())
        logits: Tensor = self.head(level_outputs[-1])
        return logits

    def _apply_coattention(self, words: Tensor, regions: Tensor, word_mask: Tensor) -> Tensor:
        """Return the sum of the attended regions and the attended words, [batch, hidden].

        `words` is [batch, token, hidden], `regions` is [batch, cell, hidden] and `word_mask` is [batch, token, 1].
        """
        affinity = (self.affinity_projection(words) @ regions.mT).tanh() * word_mask  # [batch, token, cell]
        projected_words = self.word_projection(words)
        projected_regions = self.region_projection(regions)
        region_logits = self.region_scorer((projected_regions + affinity.mT @ projected_words).tanh())
        word_logits = self.word_scorer((projected_words + affinity @ projected_regions).tanh())
        word_logits = word_logits.masked_fill(~word_mask, -torch.inf)
        attended: Tensor = (region_logits.softmax(1) * regions).sum(1) + (word_logits.softmax(1) * words).sum(1)
        return attended


class Ban(AnswerClassifier):
    """A bilinear attention network, which attends to all pairs of a question word and an image region."""

    VERSION = 1
    SETTINGS_BY_SIZE = _SETTINGS_BY_SIZE
    IMAGE_FEATURE_TYPE = "grid"

    def __init__(self, settings: ClassifierSettings, config: ClassifierConfig) -> None:
        super().__init__(settings, config)
        hidden_size, glimpse_count = settings.width, settings.glimpses
        self.embedding = WordEmbedding(config.question_vocabulary, settings.word_width)
        self.gru = nn.GRU(settings.word_width, hidden_size, batch_first=True)
        # The first projection of the words and of the regions gives the attention logits. Each glimpse has one more.
        self.word_projections = nn.ModuleList(nn.Linear(hidden_size, hidden_size) for _ in range(glimpse_count + 1))
        self.region_projections = nn.Linear(config.image_feature_size, hidden_size * (glimpse_count + 1))
        self.glimpse_weights = nn.Parameter(torch.randn(glimpse_count, hidden_size) / hidden_size**0.5)
        self.residual_projections = nn.ModuleList(nn.Linear(hidden_size, hidden_size) for _ in range(glimpse_count))
        self.head = nn.Sequential(
            nn.Linear(hidden_size, 2 * hidden_size),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(2 * hidden_size, len(config.answers)),
        )

    def compute_logits(self, questions: Sequence[list[int]], regions: Tensor) -> Tensor:
        token_ids = self.embedding.pad_token_ids(questions)
        word_mask = token_ids[..., None] != PADDING_ID
        words, _ = self.gru(self.embedding(token_ids))
        keys, *values_by_glimpse = self.region_projections(regions).relu().split(self.settings.width, -1)
        queries = self.word_projections[0](words).relu()
        for weights, word_projection, values, residual_projection in zip(
            self.glimpse_weights, self.word_projections[1:], values_by_glimpse, self.residual_projections, strict=True
        ):
            pair_logits = ((queries * weights) @ keys.mT).masked_fill(~word_mask, -torch.inf)  # [batch, token, cell]
            attention = pair_logits.flatten(1).softmax(1).view_as(pair_logits)
            joint_features = (word_projection(words).relu() * (attention @ values)).sum(1)
            words = words + residual_projection(joint_features)[:, None]
        logits: Tensor = self.head((words * word_mask).sum(1))
        return logits
