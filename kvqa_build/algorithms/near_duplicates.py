"""Cluster re-encoded and resized copies of an image, whose perceptual hashes differ in few bits.

Comparing all pairs of a million hashes would take days. Instead, the hashes are sorted many times, each time by another
sample of their bits, and each hash is compared with its next few neighbours (Charikar, 2002). Close hashes agree on
most samples, so they become neighbours in some order. The run time does not depend on the distribution of the hashes,
and every joined pair is verified to be within the distance.
"""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Indices = NDArray[np.intp]

MAX_HAMMING_DISTANCE = 32  # of 256 bits; docs/images.md has the measurements behind this value
_SORT_COUNT = 64
_NEIGHBOUR_COUNT = 3
_WORDS_PER_HASH = 4  # of 64 bits each
# The first word holds the lowest frequencies, in which copies differ least. It alone rejects nearly all pairs.
_MAX_FIRST_WORD_DISTANCE = 20


def cluster_near_duplicates(
    db: Database, *, images_table: TableName, output_table: TableName, max_distance: int = MAX_HAMMING_DISTANCE
) -> None:
    """Create `output_table(phash, cluster_id)` from the column `phash` of `images_table`.

    Hashes share a cluster if a chain of hashes, each within `max_distance` bits of the next, connects them.
    """
    query = f"SELECT DISTINCT phash FROM {images_table} WHERE regexp_full_match(phash, '[0-9a-f]{{64}}') ORDER BY 1"
    hashes = [phash for (phash,) in db.iterate_rows(query)]
    roots = cluster_hashes(bytes.fromhex("".join(hashes)), max_distance).tolist() if hashes else []
    cluster_ids = (hashes[root] for root in roots)
    db.load_records(output_table, zip(hashes, cluster_ids, strict=True), phash="VARCHAR", cluster_id="VARCHAR")


def cluster_hashes(hashes: bytes, max_distance: int) -> "Indices":
    """Return, for each 32-byte hash in `hashes`, the lowest index in its cluster."""
    import numpy as np

    words = np.frombuffer(hashes, "<u8").reshape(-1, _WORDS_PER_HASH).T.copy()
    roots = np.arange(words.shape[1])
    for order in _generate_sort_orders(words):
        first_words = words[0].take(order)
        for offset in range(1, _NEIGHBOUR_COUNT + 1):
            first_word_distances = np.bitwise_count(first_words[offset:] ^ first_words[:-offset])
            positions = np.flatnonzero(first_word_distances <= _MAX_FIRST_WORD_DISTANCE)
            left, right = order[positions], order[positions + offset]
            distances = sum(np.bitwise_count(word.take(left) ^ word.take(right)).astype(np.int16) for word in words)
            is_close = distances <= max_distance
            roots = _union_pairs(roots, left[is_close], right[is_close])
    return roots


def _generate_sort_orders(words: "NDArray[np.uint64]") -> Iterator["Indices"]:
    """Each index is packed into the low bits of its sort key, because `sort` is several times faster than `argsort`."""
    import numpy as np

    indices = np.arange(words.shape[1], dtype=np.uint64)
    index_mask = np.uint64((1 << len(indices).bit_length()) - 1)
    for sort_index in range(_SORT_COUNT):
        # Two random masks select, for each bit of the key, one of the four words.
        high_mask, low_mask = np.frombuffer(hashlib.sha256(bytes([sort_index])).digest(), "<u8")[:2]
        keys = (
            (words[0] & (high_mask & low_mask))
            | (words[1] & (high_mask & ~low_mask))
            | (words[2] & (~high_mask & low_mask))
            | (words[3] & (~high_mask & ~low_mask))
        )
        rotated_keys = keys << np.uint64(sort_index % 64) | keys >> np.uint64(-sort_index % 64)
        yield (np.sort(rotated_keys & ~index_mask | indices) & index_mask).astype(np.intp)


def _union_pairs(roots: "Indices", left: "Indices", right: "Indices") -> "Indices":
    """A vectorized union-find. A large cluster produces millions of pairs, which is too many for a Python loop."""
    import numpy as np

    while (is_disjoint := roots[left] != roots[right]).any():
        left, right = roots[left[is_disjoint]], roots[right[is_disjoint]]
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while ((compressed_roots := roots[roots]) != roots).any():
            roots = compressed_roots
    return roots
