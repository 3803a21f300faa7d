"""Synthetic 256-bit perceptual hashes, as arrays with one row of 32 bytes for each hash."""

import numpy as np


def make_random_hashes(hash_count, rng):
    return rng.integers(0, 256, (hash_count, 32), np.uint8)


def flip_random_bits(hashes, bit_count, rng):
    """Return a copy of `hashes` in which each hash differs in `bit_count` random bits."""
    masks = rng.permuted(np.tile(np.arange(256) < bit_count, (len(hashes), 1)), axis=1)
    return hashes ^ np.packbits(masks, axis=1)
