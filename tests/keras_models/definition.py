"""A model is a function of a version of Keras. It gives its inputs, and its outputs by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest import mock

import keras
import numpy as np
import tf_keras
from harness import tf

VERSIONS = {"keras3": keras, "keras2": tf_keras}


@dataclass(frozen=True)
class Definition:
    define: Callable[..., tuple[Any, dict[str, Any]]]
    api: Any
    #: For `check_model`.
    options: dict[str, Any]

    def build(self):
        # tf-keras's SpectralNormalization takes tf.keras to be Keras 2.
        with mock.patch.object(tf.keras.layers, "InputSpec", self.api.layers.InputSpec):
            inputs, outputs = self.define(self.api, self.api.layers)
        flat = {}
        for name, results in outputs.items():
            several = isinstance(results, list | tuple)
            parts = keras.tree.flatten(results) if several else [results]
            flat |= {f"{name}_{i}" if several else name: each for i, each in enumerate(parts)}
        return self.api.Model(inputs, flat)


MODELS: dict[str, Definition] = {}


def model(*versions: str, **options: Any) -> Callable[[Any], None]:
    """Registers the function for these versions, or for both."""

    def register(define):
        for version in versions or VERSIONS:
            MODELS[f"{define.__name__}-{version}"] = Definition(define, VERSIONS[version], options)

    return register


def quick(kind):
    """An LSTM or a GRU that has recurrent dropout, so that Keras 2 traces no kernel for a GPU."""
    return partial(kind, recurrent_dropout=0.1)


def with_gaps(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Sequences with steps of zeros: at both ends of the first, and all through the third."""
    steps = rng.normal(0, 1, shape)
    steps[rng.random(shape[:2]) < 0.3] = 0
    steps[0, [0, -1]] = 0
    steps[0, 1] = 1
    steps[2:3] = 0
    return steps
