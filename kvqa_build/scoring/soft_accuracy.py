"""TextVQA's soft accuracy. It reproduces every irregularity of the normalization, to match the published scores."""

import re
from collections.abc import Sequence
from functools import lru_cache

from kvqa_build.metrics.soft_accuracy import compute_soft_accuracy

_PUNCTUATION = ';/[]"{}()=+\\_-><@`!'
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten"
_DIGITS_BY_WORD = {"none": "0"} | {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_ARTICLES = {"a", "an", "the"}
# A missing apostrophe is restored only in these contractions. The list omits "I'm", and also "we'll" and others that
# are ordinary words without their apostrophe.
_CONTRACTION_STEMS_BY_SUFFIX = {
    "n't": "ai are ca could did does do had has have is might must need ought sha should was were wo would",
    "'ve": "could might must not should they we what where who would you",
    "'d": "he how it someone something there they where who you",
    "'ll": "how it somebody someone something they what who why y'all you",
    "'s": "he how somebody someone that there what when where who why",
    "'re": "there they what why you",
    "n't've": "could had might should would",
    "'d've": "he it she somebody someone something there they we who y'all you",
    "": "ma'am o'clock 'twas y'all 'ow's'at",
}
_CONTRACTIONS = [stem + suffix for suffix, stems in _CONTRACTION_STEMS_BY_SUFFIX.items() for stem in stems.split()]
_CONTRACTION_FIXES = {
    contraction[:index] + contraction[index + 1 :]: contraction
    for contraction in _CONTRACTIONS
    for index, character in enumerate(contraction)
    if character == "'"
} | {"somebody'd": "somebodyd"}  # The official evaluator has this entry reversed.


def compute_textvqa_accuracy(prediction: str, answers: Sequence[str]) -> float:
    """Return the soft accuracy of `prediction` against the annotators' `answers`, after normalizing them all."""
    match_count = list(map(normalize_textvqa_answer, answers)).count(normalize_textvqa_answer(prediction))
    return compute_soft_accuracy(match_count, len(answers))


@lru_cache(maxsize=100_000)
def normalize_textvqa_answer(answer: str) -> str:
    text = re.sub("[,?]", "", answer.lower()).replace("'s", " 's")
    text = re.sub("[\n\t]", " ", text).strip()
    # A punctuation character is deleted everywhere if it is next to a space anywhere. Otherwise it becomes a space.
    replacements = {
        ord(character): "" if f"{character} " in text or f" {character}" in text else " " for character in _PUNCTUATION
    }
    words = re.sub(r"\.(?!\d)", "", text.translate(replacements)).split()
    return " ".join(
        _DIGITS_BY_WORD.get(word) or _CONTRACTION_FIXES.get(word, word) for word in words if word not in _ARTICLES
    )
