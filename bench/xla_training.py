"""Trains VOLO and SwinV2 for three steps through `legalize`, and compares the losses with eager."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["TF_USE_LEGACY_KERAS"] = "1"
# The softmax of oneDNN takes at most five axes, and VOLO has six.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf
from keras_cv_attention_models import swin_transformer_v2, volo

from tensorferry.tf import legalize

MODELS = {
    "volo_d1": volo.VOLO_d1,
    "swin_v2_tiny": partial(
        swin_transformer_v2.SwinTransformerV2Tiny_window8, classifier_activation=None
    ),
}
SHAPE = (64, 96, 3)
CLASSES = 10
BOUND = 4
# How many rows of each step's batch are real.
BATCHES = (4, 3, 2)
LEARNING_RATE = 1e-4
TOLERANCE = 1e-3

Step = Callable[[Any, Any], Any]


def loss_and_gradients(model: Any, batch: Any, images: Any, labels: Any) -> tuple[Any, Any]:
    with tf.GradientTape() as tape:
        logits = model(images, training=True)
        loss = tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)) / batch
    zero = tf.UnconnectedGradients.ZERO
    return loss, tape.gradient(loss, model.trainable_variables, unconnected_gradients=zero)


def descend(model: Any, gradients: Any) -> None:
    for variable, gradient in zip(model.trainable_variables, gradients, strict=True):
        variable.assign_sub(LEARNING_RATE * tf.convert_to_tensor(gradient))


def whole_step(model: Any) -> Step:
    def step(images: Any, labels: Any) -> Any:
        loss, gradients = loss_and_gradients(
            model, tf.cast(tf.size(labels), "float32"), images, labels
        )
        descend(model, gradients)
        return loss

    return step


def bounded_step(model: Any) -> Step:
    """It compiles once. The rows beyond the batch are NaN, so any leak shows."""
    step = whole_step(model)

    def masked(images: Any, labels: Any) -> Any:
        return step(tf.boolean_mask(images, labels >= 0), tf.boolean_mask(labels, labels >= 0))

    compiled = tf.function(masked, jit_compile=True)

    def padded(images: Any, labels: Any) -> Any:
        spare = [(0, BOUND - len(labels))]
        images = np.pad(images, spare + [(0, 0)] * 3, constant_values=np.nan)
        return compiled(images, np.pad(labels, spare, constant_values=-1))

    return padded


def halves(images: Any, labels: Any) -> list[tuple[Any, Any]]:
    return list(zip(np.split(images, 2), np.split(labels, 2), strict=True))


def split_step(model: Any) -> Step:
    """What two replicas compute, each with batch statistics of its own."""

    def step(images: Any, labels: Any) -> Any:
        parts = [loss_and_gradients(model, BOUND, *half) for half in halves(images, labels)]
        loss, gradients = tf.nest.map_structure(tf.add, *parts)
        descend(model, gradients)
        return loss

    return step


def mirrored_step(model: Any, strategy: Any) -> Step:
    """Without XLA, which cannot reach the variables of a second logical CPU."""
    replica = tf.function(lambda half: loss_and_gradients(model, BOUND, *half))

    def summed(value: Any) -> Any:
        return strategy.reduce("SUM", value, axis=None)

    def step(images: Any, labels: Any) -> Any:
        shares = strategy.experimental_distribute_values_from_function(
            lambda context: tuple(
                map(tf.constant, halves(images, labels)[context.replica_id_in_sync_group])
            )
        )
        loss, gradients = tf.nest.map_structure(summed, strategy.run(replica, (shares,)))
        descend(model, gradients)
        return loss

    return step


def compare(name: str, mode: str, strategy: Any) -> bool:
    tf.keras.utils.set_random_seed(0)
    with (strategy if mode == "mirrored" else tf.distribute.get_strategy()).scope():
        model = MODELS[name](input_shape=SHAPE, num_classes=CLASSES, pretrained=None)
        legal = legalize(model)
    if mode == "mirrored":
        batches, eager, ours = (BOUND,) * 3, split_step(model), mirrored_step(legal, strategy)
    else:
        batches, eager, ours = BATCHES, whole_step(model), bounded_step(legal)
    # The same rows come back at each step, so the losses show that the updates take effect.
    rng = np.random.default_rng(0)
    images, labels = (
        rng.normal(size=(BOUND, *SHAPE)).astype("float32"),
        rng.integers(CLASSES, size=BOUND),
    )
    start = model.get_weights()
    losses = []
    for step in (eager, ours):
        model.set_weights(start)
        losses.append([float(step(images[:batch], labels[:batch])) for batch in batches])
    matches = bool(np.allclose(losses[0], losses[1], rtol=TOLERANCE))
    shown = (" ".join(f"{loss:.5f}" for loss in run) for run in losses)
    print(
        "{} {}: eager {}, legalized {}: {}".format(
            name, mode, *shown, "ok" if matches else "MISMATCH"
        ),
        flush=True,
    )
    return matches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--mode", action="append", choices=["bounded", "mirrored"])
    arguments = parser.parse_args()
    (processor,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(
        processor, [tf.config.LogicalDeviceConfiguration()] * 2
    )
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    results = [
        compare(name, mode, strategy)
        for name in arguments.model or MODELS
        for mode in arguments.mode or ["bounded", "mirrored"]
    ]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
