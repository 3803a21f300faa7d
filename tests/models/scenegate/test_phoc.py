"""The pyramidal histogram of characters."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest

from kvqa_build.models.scenegate.phoc import compute_phoc

CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789"
BIGRAMS = """th he in er an re es on st nt en at ed nd to or ea ti ar te ng al it as is ha et se ou of le sa ve ro ra ri
             hi ne me de co ta ec si ll so na li la el"""


@pytest.mark.parametrize(
    ("word", "expected_bits"),
    [
        ("a", [0, 36]),
        ("1984", [27, 35, 66, 70, 99, 142, 143, 174, 207, 251, 286, 318, 351, 395, 466, 498]),
        ("The,", [7, 19, 40, 43, 91, 115, 148, 199, 223, 259, 292, 343, 403, 472, 504, 555]),
        ("?", []),
    ],
)
def test_phoc_of_known_words(word, expected_bits):
    assert np.flatnonzero(compute_phoc(word)).tolist() == expected_bits


def is_in_region(word, ngram, region, region_count):
    """Return whether at least half of an occurrence of `ngram` lies in the region."""
    spans = [
        (Fraction(index, len(word)), Fraction(index + len(ngram), len(word)))
        for index in range(len(word))
        if word.startswith(ngram, index)
    ]
    region_start, region_end = Fraction(region, region_count), Fraction(region + 1, region_count)
    return any(min(end, region_end) - max(start, region_start) >= (end - start) / 2 for start, end in spans)


def test_phoc_matches_reference_with_exact_fractions():
    rng, bigrams = Random(0), BIGRAMS.split()
    random_words = ["".join(rng.choices([*CHARACTERS, *bigrams], k=count)) for count in range(1, 20)]
    for word in [*bigrams, *random_words]:
        character_bits = [
            is_in_region(word, character, region, region_count)
            for region_count in (2, 3, 4, 5)
            for region in range(region_count)
            for character in CHARACTERS
        ]
        bigram_bits = [is_in_region(word, bigram, region, 2) for region in (0, 1) for bigram in bigrams]
        assert compute_phoc(word).tolist() == character_bits + bigram_bits
