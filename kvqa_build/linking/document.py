"""The OCR text of an image, normalized so that names can be compared with it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from kvqa_build.engine.database import Database
from kvqa_build.ocr.words import Word

_MAX_SPAN_CHARACTERS = 160  # A span that exceeds this length is not extended further.


class TokenSpan(NamedTuple):
    """Consecutive tokens. `text` has no spaces, because OCR often joins and splits words."""

    text: str
    token_indices: range


@dataclass(frozen=True)
class OcrDocument:
    """Tokens in reading order, without case, accents or punctuation. `words[i]` is the source of `tokens[i]`."""

    tokens: Sequence[str]
    words: Sequence[Word]

    @cached_property
    def spans(self) -> list[TokenSpan]:
        """All spans. Those that start in the largest text come first, so they win ties."""
        spans = []
        for start in sorted(range(len(self.tokens)), key=lambda index: -self.words[index].size):
            text = ""
            for end in range(start, len(self.tokens)):
                text += self.tokens[end]
                spans.append(TokenSpan(text, range(start, end + 1)))
                if len(text) > _MAX_SPAN_CHARACTERS:
                    break
        return spans

    @cached_property
    def max_text_size(self) -> float:
        """Single characters count only if there is no other text, because they are often logos or false detections."""
        sizes = [word.size for token, word in zip(self.tokens, self.words, strict=True) if len(token) > 1]
        return max(sizes or [word.size for word in self.words])

    def find_closest_spans(self, keys: Sequence[str]) -> list[tuple[float, TokenSpan]]:
        """Return (similarity, span) for each key. The document must have at least one token."""
        similarities = cdist(keys, [span.text for span in self.spans], scorer=Levenshtein.normalized_similarity)
        best_similarities = similarities.max(axis=1).astype(np.float64).round(6).tolist()
        best_spans = (self.spans[index] for index in similarities.argmax(axis=1))
        return list(zip(best_similarities, best_spans, strict=True))

    def select_tokens(self, token_indices: Iterable[int]) -> "OcrDocument":
        indices = list(token_indices)
        return OcrDocument([self.tokens[index] for index in indices], [self.words[index] for index in indices])

    def get_original_text(self, span: TokenSpan) -> str:
        """Return the words of `span` before normalization."""
        distinct_words = dict.fromkeys(self.words[index] for index in span.token_indices)
        return " ".join(word.text for word in distinct_words)


def build_documents(db: Database, words_by_image: Sequence[Sequence[Word]]) -> list[OcrDocument]:
    """Return one document for each image. A single query normalizes the words of all images."""
    texts = list({word.text for words in words_by_image for word in words})
    normalized_texts = db.fetch_scalar(
        "SELECT [normalize_name(text) FOR text IN split($texts, chr(10))]",
        texts="\n".join(text.replace("\n", " ") for text in texts),
    )
    tokens_by_text = {
        text: [token for token in normalized_text.split() if re.search(r"\w", token)]
        for text, normalized_text in zip(texts, normalized_texts, strict=False)  # An empty `texts` gives one result.
    }
    return [
        OcrDocument(
            tokens=[token for word in words for token in tokens_by_text[word.text]],
            words=[word for word in words for _ in tokens_by_text[word.text]],
        )
        for words in words_by_image
    ]
