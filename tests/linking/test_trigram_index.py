import random

from rapidfuzz.distance import Levenshtein

from kvqa_build.linking.trigram_index import TrigramIndex
from tests.support.catalogue import make_word


def test_search_finds_the_same_best_distance_as_an_exhaustive_comparison():
    rng = random.Random(0)
    keys = sorted({(make_word(rng.randrange(9999)) + make_word(rng.randrange(9999))).lower() for _ in range(3000)})
    index = TrigramIndex([*keys, "x", "東京物語"])
    for original_key in rng.sample(keys, 50):
        typo_index = rng.randrange(len(original_key))
        text = original_key[:typo_index] + "z" + original_key[typo_index + 1 :]
        found_keys = [keys[key_index] for key_index in index.find_similar_keys([text], limit=50)]
        expected_distance = min(Levenshtein.distance(text, key) for key in keys)
        assert min(Levenshtein.distance(text, key) for key in found_keys) == expected_distance
    assert index.find_similar_keys(["x"], limit=5) == [len(keys)]
    assert index.find_similar_keys(["東京物"], limit=5) == [len(keys) + 1]


def test_empty_index_finds_nothing():
    assert TrigramIndex([]).find_similar_keys(["any"], limit=5) == []
