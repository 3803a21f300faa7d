"""The pyramidal histogram of characters (PHOC): the characters in each half, third, quarter and fifth of a word."""

import re
from functools import cache
from string import ascii_lowercase, digits

import numpy as np
from numpy.typing import NDArray

_CHARACTERS = ascii_lowercase + digits
_BIGRAMS = re.findall(  # the 50 most frequent in English
    "..", "thheineranreesonstntenatedndtooreatiartengalitasishaetseouoflesaverorarihinemedecotaecsillsonalilael"
)
_NGRAM_INDICES = {ngram: index for ngrams in (_CHARACTERS, _BIGRAMS) for index, ngram in enumerate(ngrams)}
# Each level of the pyramid has its n-grams, and the number of equal regions into which it divides the word.
_LEVELS = ((_CHARACTERS, 2), (_CHARACTERS, 3), (_CHARACTERS, 4), (_CHARACTERS, 5), (_BIGRAMS, 2))
PHOC_SIZE = sum(len(ngrams) * region_count for ngrams, region_count in _LEVELS)


def compute_phoc(word: str) -> NDArray[np.bool_]:
    """Return `PHOC_SIZE` bits, one for each pair of a region and an n-gram."""
    word = re.sub(f"[^{_CHARACTERS}]", "", word.lower())
    bits = np.zeros(PHOC_SIZE, np.bool_)
    for start, end, region_offset in _assign_spans_to_regions(len(word)):
        if (ngram_index := _NGRAM_INDICES.get(word[start:end])) is not None:
            bits[region_offset + ngram_index] = True
    return bits


@cache
def _assign_spans_to_regions(word_length: int) -> list[tuple[int, int, int]]:
    """Return (start, end, the region's first bit) for each n-gram span and each region that has at least half of it."""
    assignments = []
    region_offset = 0
    for ngrams, region_count in _LEVELS:
        ngram_length = len(ngrams[0])
        for region in range(region_count):
            # Positions are multiplied by `region_count` to make them integers, so that an overlap of half is exact.
            region_start, region_end = region * word_length, (region + 1) * word_length
            for start in range(word_length - ngram_length + 1):
                end = start + ngram_length
                overlap = min(end * region_count, region_end) - max(start * region_count, region_start)
                if 2 * overlap >= ngram_length * region_count:
                    assignments.append((start, end, region_offset))
            region_offset += len(ngrams)
    return assignments
