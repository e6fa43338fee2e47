#!/usr/bin/env python3
"""Times one Adam step in TensorFlow, ONNX Runtime and LiteRT, each on one thread."""

import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from measuring.turns import best_times
from runtimes.loading import LoadedModel

import tensorferry

ROUNDS = 5
BATCH = 32
CLASSES = 10


def models() -> dict[str, Any]:
    layers = keras.layers
    plain = [layers.Conv2D(32, 3, activation="relu"), layers.MaxPooling2D()]
    plain += [layers.Conv2D(64, 3, activation="relu"), layers.MaxPooling2D(), layers.Flatten()]
    mobile = [layers.Conv2D(32, 3, 2, "same"), layers.BatchNormalization(), layers.ReLU(6)]
    for stride in 1, 2:
        mobile += [layers.SeparableConv2D(64, 3, stride, "same"), layers.ReLU(6)]
    stacks = {
        "Two convolutions and pools, 28x28": ([28, 28, 1], plain),
        "Separable convolutions, 32x32": ([32, 32, 3], [*mobile, layers.GlobalAveragePooling2D()]),
        "LSTM of 64 units, 50 steps": ([50, 32], [layers.LSTM(64)]),
    }
    return {
        name: keras.Sequential([keras.Input(shape), *inner, layers.Dense(CLASSES)])
        for name, (shape, inner) in stacks.items()
    }


def training_step(model: Any, optimizer: Any) -> Any:
    def train(x: tf.Tensor, y: tf.Tensor) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(y, model(x, training=True))
            loss = tf.reduce_mean(losses)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return {"loss": loss}

    specs = tf.TensorSpec(model.input_shape, name="x"), tf.TensorSpec([None], tf.int32, "y")
    return tf.function(train).get_concrete_function(*specs)


def time_step(model: Any, folder: Path) -> list[float]:
    optimizer, root = keras.optimizers.Adam(), tf.Module()
    step = training_step(model, optimizer)
    root.state = list(step.variables)
    tf.saved_model.save(root, str(folder / "model"), signatures=step)
    for name in "step.onnx", "step.tflite":
        tensorferry.convert(folder / "model", folder / name)
    onnx, tflite = LoadedModel(folder / "step.onnx"), LoadedModel(folder / "step.tflite")

    rng = np.random.default_rng(0)
    x = rng.standard_normal((BATCH, *model.input_shape[1:]), np.float32)
    batch = {"x": x, "y": rng.integers(CLASSES, size=BATCH, dtype=np.int32)}
    state = {name.removesuffix("_next"): value for name, value in onnx.run(batch).items()}
    del state["loss"]
    tensors = {name: tf.constant(value) for name, value in batch.items()}
    return best_times(
        ROUNDS,
        [lambda: step(**tensors), lambda: onnx.run(batch | state), lambda: tflite.run(batch)],
    )


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    print("| Model | TensorFlow | ONNX Runtime | LiteRT |\n| --- | ---: | ---: | ---: |")
    for name, model in models().items():
        with tempfile.TemporaryDirectory() as folder:
            cells = (f"{each:.1f} ms" for each in time_step(model, Path(folder)))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
