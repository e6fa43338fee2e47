#!/usr/bin/env python3
"""Times what the guards for NaN cost: each target's default against --assume-finite."""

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
from tensorferry.tf import legalize

ROUNDS = 30
TARGETS = ("onnx", "tflite", "xla")
Function = Callable[..., Any]


def runner(f: Function, x: Any, target: str, assume_finite: bool) -> Callable[[], object]:
    if target == "xla":
        compiled = tf.function(legalize(f, assume_finite=assume_finite), jit_compile=True)
        return partial(compiled, tf.constant(x))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"model.{target}"
        traced = tf.function(lambda x: f(x)).get_concrete_function(tf.TensorSpec(x.shape))
        report = tensorferry.convert(traced, path, assume_finite=assume_finite)
        return partial(LoadedModel(path).run, {report.inputs[0].name: x})


def main() -> None:
    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    matrix = normal((1024, 1024))
    mobilenet = tf_keras.applications.MobileNetV2(weights=None)
    subjects: dict[str, tuple[Function, Any]] = {
        "MobileNetV2": (mobilenet, normal((1, 224, 224, 3))),
        "LSTM": (tf_keras.layers.LSTM(128, return_sequences=True), normal((1, 100, 128))),
        "`maximum`": (lambda x: tf.maximum(x, x[0]), matrix),
        "`reduce_max`": (lambda x: tf.reduce_max(x, 1), matrix),
        "`argmax`": (lambda x: tf.argmax(x, 1), matrix),
    }
    print(f"| Model | {' | '.join(TARGETS)} |\n| --- |{' ---: |' * len(TARGETS)}")
    for name, (f, x) in subjects.items():
        f(x)
        cells = []
        for target in TARGETS:
            finite, guarded = best_times(
                ROUNDS, [runner(f, x, target, flag) for flag in (True, False)]
            )
            cells.append(f"{finite:.2f} → {guarded:.2f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
