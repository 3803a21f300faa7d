"""Word embeddings that are trained from scratch, for the models that do not use a pretrained question encoder."""

from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

from kvqa_build.models.types import ModelInput

PADDING_ID = 0
_UNKNOWN_ID = 1
_SPECIAL_TOKEN_COUNT = 2
_MAX_VOCABULARY_SIZE = 10_000
_MAX_QUESTION_WORDS = 40


def build_question_vocabulary(inputs: Iterable[ModelInput]) -> list[str]:
    """Return the most frequent word keys. Those that occur once are excluded, so that the unknown token is trained."""
    counts = Counter(key for model_input in inputs for key in model_input.word_keys if key)
    repeated_words = [word for word, count in counts.items() if count > 1]
    return sorted(repeated_words, key=lambda word: (-counts[word], word))[:_MAX_VOCABULARY_SIZE]


class WordEmbedding(nn.Embedding):
    def __init__(self, vocabulary: Sequence[str], embedding_size: int) -> None:
        super().__init__(len(vocabulary) + _SPECIAL_TOKEN_COUNT, embedding_size, padding_idx=PADDING_ID)
        self._token_ids = {word: token_id for token_id, word in enumerate(vocabulary, _SPECIAL_TOKEN_COUNT)}

    def tokenize_question(self, model_input: ModelInput) -> list[int]:
        """Return at least one token id."""
        token_ids = [self._token_ids.get(key, _UNKNOWN_ID) for key in model_input.word_keys if key]
        return token_ids[:_MAX_QUESTION_WORDS] or [_UNKNOWN_ID]

    def pad_token_ids(self, questions: Sequence[Sequence[int]]) -> Tensor:
        """Return token ids [batch, token] on the device of the embeddings."""
        sequences = [torch.tensor(token_ids) for token_ids in questions]
        return pad_sequence(sequences, batch_first=True, padding_value=PADDING_ID).to(self.weight.device)


class QuestionEncoder(nn.Module):
    """A bidirectional LSTM over word embeddings."""

    def __init__(self, vocabulary: Sequence[str], hidden_size: int) -> None:
        super().__init__()
        self.embedding = WordEmbedding(vocabulary, hidden_size)
        self.lstm = nn.LSTM(hidden_size, hidden_size, batch_first=True, bidirectional=True)

    def forward(self, questions: Sequence[Sequence[int]]) -> Tensor:
        """Map lists of token ids to [batch, 2 * hidden_size]: the final hidden states of both directions."""
        embeddings = self.embedding(self.embedding.pad_token_ids(questions))
        lengths = torch.tensor([len(token_ids) for token_ids in questions])
        packed = pack_padded_sequence(embeddings, lengths, batch_first=True, enforce_sorted=False)
        _, (final_states, _) = self.lstm(packed)
        return torch.cat(tuple(final_states), 1)
