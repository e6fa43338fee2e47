"""Seeded constants for the functions under test."""

import itertools

import numpy as np

from harness.inputs import tensor

_seeds = itertools.count()


def restart_weights() -> None:
    """Makes the weights that follow independent of whatever ran before."""
    global _seeds
    _seeds = itertools.count()


def weights(*shape: int, dtype="float32", low=None, high=None, seed=None) -> np.ndarray:
    """Random values, by default in [-1, 1) for floats. Each call differs unless `seed` is given."""
    if low is None and high is None and tensor(dtype).dtype.is_floating:
        low, high = -1, 1
    rng = np.random.default_rng([0, next(_seeds)] if seed is None else [1, seed])
    return tensor(dtype, *shape, low=low, high=high).draw(rng, {})
