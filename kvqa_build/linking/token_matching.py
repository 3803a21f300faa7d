"""Align a name with the tokens of a document: as one contiguous span, or word by word in any order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein
from rapidfuzz.fuzz import partial_ratio
from rapidfuzz.process import cdist

from kvqa_build.linking.document import OcrDocument
from kvqa_build.linking.lexicon import NameMatch

_DIGITS_BY_ROMAN_NUMERAL = {
    numeral: str(value) for value, numeral in enumerate(["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"], 1)
}
_MIN_SPAN_SIMILARITY = 0.4  # Unrelated texts reach this by accident.
_MIN_WORD_SIMILARITY = 0.5
_MAX_TOKENS_PER_WORD = 2
_MIN_SUBSTRING_PERCENTAGE = 75
_SUBSTRING_DISCOUNT = 0.9  # multiplies the similarity of a word that is found inside a longer token
_TEXT_SIZE_BONUS = 0.1  # Among occurrences of nearly equal similarity, this prefers the larger text.
_MIN_UNUSED_FRACTION = 0.7  # of the characters that a word needs from its tokens


class TokenAlignment(NamedTuple):
    word_similarities: Sequence[float]  # for each word of the name, from 0 to 1
    character_counts: Mapping[int, float]  # for each token index, how many of its characters the name matches


class _WordOccurrence(NamedTuple):
    similarity: float
    token_indices: range


def align_span(document: OcrDocument, match: NameMatch) -> TokenAlignment:
    """Align the whole name with its closest span. The alignment is empty if their similarity is too low."""
    name, similarity, span = match
    if similarity < _MIN_SPAN_SIMILARITY:
        return TokenAlignment((), {})
    matched_fraction = min(similarity * max(len(name.key) / len(span.text), 1), 1)
    return TokenAlignment(
        word_similarities=[similarity] * len(name.normalized_text.split()),
        character_counts={index: len(document.tokens[index]) * matched_fraction for index in span.token_indices},
    )


class WordAligner:
    """Aligns each word of a name separately, for titles that are stacked, scattered or only partly recognized."""

    def __init__(self, document: OcrDocument, name_words: Iterable[str]) -> None:
        """`name_words` must include every word that will be passed to `align_words`."""
        self._token_lengths = list(map(len, document.tokens))
        self._occurrences: dict[str, list[_WordOccurrence]] = defaultdict(list)
        distinct_words = sorted(set(name_words))
        self._add_span_occurrences(document, distinct_words)
        self._add_substring_occurrences(document, distinct_words)

        def get_sort_key(occurrence: _WordOccurrence) -> float:
            relative_size = document.words[occurrence.token_indices[0]].size / (document.max_text_size or 1)
            return -occurrence.similarity - _TEXT_SIZE_BONUS * min(relative_size, 1)

        for occurrences in self._occurrences.values():
            occurrences.sort(key=get_sort_key)

    def align_words(self, name_words: Sequence[str]) -> TokenAlignment:
        """Greedily give each word, longest first, its best occurrence whose characters are still mostly unused."""
        token_lengths = self._token_lengths
        word_similarities = [0.0] * len(name_words)
        used_counts: dict[int, float] = {}
        for word_index in sorted(range(len(name_words)), key=lambda index: -len(name_words[index])):
            word = name_words[word_index]
            for similarity, token_indices in self._occurrences.get(word, ()):
                span_length = sum(token_lengths[index] for index in token_indices)
                needed_count = min(similarity * len(word), span_length)
                unused_count = span_length - sum(used_counts.get(index, 0) for index in token_indices)
                if unused_count >= _MIN_UNUSED_FRACTION * needed_count:
                    word_similarities[word_index] = similarity
                    for index in token_indices:
                        added_count = needed_count * token_lengths[index] / span_length
                        used_counts[index] = min(used_counts.get(index, 0) + added_count, token_lengths[index])
                    break
        return TokenAlignment(word_similarities, used_counts)

    def _add_span_occurrences(self, document: OcrDocument, words: Sequence[str]) -> None:
        spans = [span for span in document.spans if len(span.token_indices) <= _MAX_TOKENS_PER_WORD]
        similarities = cdist(
            list(map(_normalize_numeral, words)),
            [_normalize_numeral(span.text) for span in spans],
            scorer=Levenshtein.normalized_similarity,
            score_cutoff=_MIN_WORD_SIMILARITY,
        )
        for word_index, span_index in zip(*similarities.nonzero(), strict=True):
            similarity = float(similarities[word_index, span_index])
            self._occurrences[words[word_index]].append(_WordOccurrence(similarity, spans[span_index].token_indices))

    def _add_substring_occurrences(self, document: OcrDocument, words: Sequence[str]) -> None:
        percentages = cdist(words, document.tokens, scorer=partial_ratio, score_cutoff=_MIN_SUBSTRING_PERCENTAGE)
        for word_index, token_index in zip(*percentages.nonzero(), strict=True):
            word = words[word_index]
            if 1 < len(word) < self._token_lengths[token_index]:
                similarity = float(percentages[word_index, token_index]) / 100 * _SUBSTRING_DISCOUNT
                self._occurrences[word].append(_WordOccurrence(similarity, range(token_index, token_index + 1)))


def _normalize_numeral(word: str) -> str:
    """Convert `ii` and `02` to `2`, and also `ll`, which OCR confuses with `II`. Other words are unchanged."""
    if digit := _DIGITS_BY_ROMAN_NUMERAL.get(word.replace("l", "i")):
        return digit
    return re.sub(r"^0+\B", "", word) if word.isdigit() else word
