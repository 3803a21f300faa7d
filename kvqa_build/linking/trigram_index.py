"""An inverted index that finds the few keys, among very many, that a text may contain.

Trigram matching tolerates joined words, a few wrong characters, and any word order. To sort pairs of integers quickly,
this module packs each pair into the high and low 32 bits of one int64.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

IntegerArray = NDArray[np.int64]

_BOUNDARY = " "  # No key contains a space, so it can mark the start and end of a key.
_MAX_TRIGRAMS_PER_KEY = 16  # The rarest trigrams of a key suffice to find it, and their posting lists are short.
_TRIGRAM_COUNT_SMOOTHING = 2  # favours long keys, because short keys match by accident
_FIXED_POINT_BITS = 16
_HASH_MULTIPLIER = 1291
_HASH_MASK = (1 << 31) - 1
_LOW_BITS_MASK = (1 << 32) - 1


class TrigramIndex:
    def __init__(self, keys: Sequence[str]) -> None:
        self._indices_by_key = {key: index for index, key in enumerate(keys)}
        key_lengths = np.fromiter(map(len, keys), np.int64, len(keys))
        key_indices = np.repeat(np.arange(len(keys)), key_lengths + 1)[:-1]  # for each position in the joined keys
        trigrams, is_within_key = _hash_trigrams(keys)
        postings, _ = _count_distinct(_pack_pairs(trigrams[is_within_key], key_indices[is_within_key]))
        _, trigram_frequencies = _count_distinct(_unpack_high(postings))

        # Order the postings by key and then by the frequency of their trigram, and keep the first ones of each key.
        posting_frequencies = np.repeat(trigram_frequencies, trigram_frequencies)
        order = np.argsort(_pack_pairs(_unpack_low(postings), posting_frequencies), kind="stable")
        key_indices = _unpack_low(postings[order])
        trigram_counts = np.bincount(key_indices, minlength=len(keys))
        key_offsets = np.cumsum(trigram_counts) - trigram_counts
        rank_within_key = np.arange(len(key_indices)) - key_offsets[key_indices]
        postings = np.sort(postings[order[rank_within_key < _MAX_TRIGRAMS_PER_KEY]])

        self._posting_trigrams = _unpack_high(postings)
        self._posting_key_indices = _unpack_low(postings).astype(np.int32)
        self._trigram_counts = np.minimum(trigram_counts, _MAX_TRIGRAMS_PER_KEY)

    def find_similar_keys(self, texts: Iterable[str], limit: int) -> list[int]:
        """Return the indices of the `limit` keys that have the largest fraction of their trigrams in `texts`."""
        trigrams, is_within_text = _hash_trigrams(texts)
        trigrams, _ = _count_distinct(trigrams[is_within_text])
        starts, ends = self._posting_trigrams.searchsorted([trigrams, trigrams + 1]).tolist()
        posting_lists = [self._posting_key_indices[start:end] for start, end in zip(starts, ends, strict=True)]
        empty_list = self._posting_key_indices[:0]  # `concatenate` requires at least one array
        key_indices, match_counts = _count_distinct(np.concatenate([empty_list, *posting_lists]))
        if len(key_indices) > limit:
            smoothed_counts = self._trigram_counts[key_indices] + _TRIGRAM_COUNT_SMOOTHING
            scores = (match_counts << _FIXED_POINT_BITS) // smoothed_counts
            best_pairs = np.partition(_pack_pairs(scores, key_indices), -limit)[-limit:]
            key_indices = np.sort(_unpack_low(best_pairs))
        result: list[int] = key_indices.tolist()
        return result

    def find_exact_keys(self, texts: Iterable[str]) -> list[int]:
        """Return the indices of the keys that equal one of `texts`."""
        return [self._indices_by_key[text] for text in texts if text in self._indices_by_key]


def _hash_trigrams(texts: Iterable[str]) -> tuple[IntegerArray, NDArray[np.bool_]]:
    """Return the 31-bit hash of each trigram in the joined `texts`, and whether the trigram is within one text."""
    joined_texts = f"{_BOUNDARY}{_BOUNDARY.join(texts)}{_BOUNDARY}"
    code_points = np.frombuffer(joined_texts.encode("utf-32-le"), np.uint32).astype(np.int64)
    first, middle, last = code_points[:-2], code_points[1:-1], code_points[2:]
    hashes = ((first * _HASH_MULTIPLIER + middle) * _HASH_MULTIPLIER + last) & _HASH_MASK
    return hashes, middle != ord(_BOUNDARY)


def _count_distinct(values: NDArray[np.signedinteger]) -> tuple[IntegerArray, IntegerArray]:
    """Return the distinct values in ascending order, and the number of occurrences of each."""
    return np.unique(values, return_counts=True)


def _pack_pairs(high: IntegerArray, low: IntegerArray) -> IntegerArray:
    return high << 32 | low


def _unpack_high(pairs: IntegerArray) -> IntegerArray:
    return pairs >> 32


def _unpack_low(pairs: IntegerArray) -> IntegerArray:
    return pairs & _LOW_BITS_MASK
