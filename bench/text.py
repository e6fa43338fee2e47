#!/usr/bin/env python3
"""Times tables, TextVectorization and hashes beside TensorFlow, each on one thread."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras
from measuring.turns import best_times
from runtimes.loading import LoadedModel

import tensorferry

VOCABULARY = [f"word{number}" for number in range(20_000)]
TARGETS = ("onnx", "tflite")
ROUNDS = 30


def runners(f: Callable[..., Any], x: Any, folder: Path) -> dict[str, Callable[[], object]]:
    module = tf.Module()
    module.held = f
    spec = tf.TensorSpec([None, *x.shape[1:]], tf.constant(x).dtype, "x")
    traced = tf.function(lambda x: f(x), autograph=False).get_concrete_function(spec)
    tf.saved_model.save(module, folder / "model", traced)
    runs: dict[str, Callable[[], object]] = {"TensorFlow": partial(traced, tf.constant(x))}
    for target in TARGETS:
        path = folder / f"model.{target}"
        try:
            tensorferry.convert(folder / "model", path)
        except tensorferry.ConversionError:
            continue
        runs[target] = partial(LoadedModel(path).run, {"x": x})
    return runs


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    rng = np.random.default_rng(0)
    words = rng.choice(np.array(VOCABULARY, object), (32, 32))
    sentences = np.array([", ".join(row).title() + "!" for row in words], object)
    numbers = rng.integers(0, 40_000, (32, 32))
    layers = tf_keras.layers
    subjects = {
        "StringLookup": (layers.StringLookup(vocabulary=VOCABULARY), words),
        "IntegerLookup": (layers.IntegerLookup(vocabulary=np.arange(20_000) * 2), numbers),
        "Hashing of integers": (layers.Hashing(1000), numbers),
        "TextVectorization": (layers.TextVectorization(vocabulary=VOCABULARY), sentences),
    }
    columns = ("TensorFlow", *TARGETS)
    print(f"| Layer | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")
    for name, (layer, x) in subjects.items():
        with tempfile.TemporaryDirectory() as folder:
            runs = runners(layer, x, Path(folder))
            times = dict(zip(runs, best_times(ROUNDS, list(runs.values())), strict=True))
        cells = (f"{times[each]:.2f}" if each in times else "refused" for each in columns)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
