"""Locate the slot value in a paraphrased question, so that it can be replaced with a slot."""

import re
from collections.abc import Iterator

from kvqa_build.domain.english import AUXILIARIES
from kvqa_build.knowledge.normalization import fold_spelling
from kvqa_build.paraphrase.text import WORD_PATTERN

Span = tuple[int, int]
# A match may not start with one of these words: "Did Lynch" is not a misspelling of "David Lynch".
_FUNCTION_WORD_PATTERN = re.compile(rf"{AUXILIARIES}|a|an|by|in|of|to", re.IGNORECASE)
_MIN_FUZZY_SIMILARITY = 0.84
_MIN_FUZZY_NAME_LENGTH = 5  # A name with fewer characters must match exactly.
_MIN_PARTIAL_NAME_LENGTH = 4
_MAX_EXTRA_WORDS = 2  # A match may have this many words more than the name.


def find_value_span(text: str, value: str) -> Span | None:
    """Return the start and end of `value` in `text`.

    A proper name may also be misspelled, shortened or reduced to initials, but its digits must be unchanged.
    """
    for flags in (re.NOFLAG, re.IGNORECASE):
        if match := re.search(rf"(?<!\w){re.escape(value)}(?!\w|[.,]\d)", text, flags):
            return match.span()
    if not any(map(str.isalpha, value)):
        return None
    if value.islower():
        return _find_most_similar_span(text, WORD_PATTERN.findall(value), min_similarity=1)
    for name_words, is_partial in _iterate_name_variants(value):
        min_similarity = _MIN_FUZZY_SIMILARITY if len("".join(name_words)) >= _MIN_FUZZY_NAME_LENGTH else 1
        span = _find_most_similar_span(text, name_words, min_similarity)
        if span and not (is_partial and _is_part_of_longer_name(text, span)):
            return _include_closing_parenthesis(text, span)
    return _find_initials_span(text, value)


def _iterate_name_variants(value: str) -> Iterator[tuple[list[str], bool]]:
    """Yield (words, is_partial), longest first: "Ames, Iowa (town)", "Ames, Iowa", then each prefix and suffix."""
    yield WORD_PATTERN.findall(value), False
    words = WORD_PATTERN.findall(re.sub(r"\s*\(.*\)$", "", value))
    yield words, False
    for word_count in range(len(words) - 1, 0, -1):
        for part in (words[:word_count], words[-word_count:]):
            if len("".join(part)) >= _MIN_PARTIAL_NAME_LENGTH and part[0][0].isupper() and part[-1][0].isupper():
                yield part, True


def _is_part_of_longer_name(text: str, span: Span) -> bool:
    """Such a match is a different name: "John Ford" for "Harrison Ford", or "Rocky 2" for "Rocky 3"."""
    start, end = span
    return bool(re.search(r"\s[A-Z\d][\w.]*\s$", text[:start]) or re.match(r"\s[A-Z\d]", text[end:]))


def _include_closing_parenthesis(text: str, span: Span) -> Span:
    start, end = span
    has_unclosed_parenthesis = text.count("(", start, end) > text.count(")", start, end)
    return (start, end + 1) if has_unclosed_parenthesis and text.startswith(")", end) else span


def _find_initials_span(text: str, value: str) -> Span | None:
    initials = [word[0] for word in WORD_PATTERN.findall(value) if word[0].isupper()]
    match = re.search(rf"\b{'[.]?'.join(initials)}\b[.]?", text) if len(initials) > 1 else None
    return match.span() if match else None


def _find_most_similar_span(text: str, name_words: list[str], min_similarity: float) -> Span | None:
    """Among equally similar spans, prefer the one that starts first, and then the longest."""
    from rapidfuzz.distance import Indel

    if not (name_key := fold_spelling("".join(name_words))):
        return None
    similarities = {}
    for span, words in _iterate_candidate_spans(text, name_words):
        key = fold_spelling("".join(words))
        similarity = Indel.normalized_similarity(key, name_key)
        if similarity >= min_similarity and re.findall(r"\d", key) == re.findall(r"\d", name_key):
            similarities[span] = similarity
    return max(similarities, key=lambda span: (similarities[span], -span[0], span[1]), default=None)


def _iterate_candidate_spans(text: str, name_words: list[str]) -> Iterator[tuple[Span, list[str]]]:
    """Yield the span and the words of each sequence of consecutive words that could be the name."""
    matches = list(WORD_PATTERN.finditer(text))
    for index, first_match in enumerate(matches):
        first_word = first_match[0]
        if _FUNCTION_WORD_PATTERN.fullmatch(first_word) and first_word.casefold() != name_words[0].casefold():
            continue
        words: list[str] = []
        for last_match in matches[index : index + len(name_words) + _MAX_EXTRA_WORDS]:
            words = [*words, last_match[0]]
            yield (first_match.start(), last_match.end()), words
