"""Saves the models of keras.applications with their results.

TF_USE_LEGACY_KERAS decides which Keras `tf.keras` is.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from models.builder import SEED, require_dependence_on_input
from models.catalog import InputKind
from models.keras_weights import calibrate_batch_norm, randomize_weights
from models.sample_inputs import sample_batch
from models.store import Reference, save_reference

CALIBRATION_BATCH_SIZE = 6
BATCH_SIZE = 2


def application_names() -> list[str]:
    return sorted(name for name in dir(tf.keras.applications) if name[0].isupper())


def save_application(name: str, size: tuple[int, int], paths: Sequence[Path]) -> None:
    """The reference goes beside the first of the `paths`."""
    tf.keras.backend.clear_session()
    tf.keras.utils.set_random_seed(SEED)
    rng = np.random.default_rng(SEED)
    model = getattr(tf.keras.applications, name)(
        input_shape=(*size, 3), weights=None, classifier_activation=None
    )
    randomize_weights(model, rng)
    if name.startswith("VGG"):
        # It has no normalization to keep the signal from fading.
        for kernel in (weight for weight in model.weights if len(weight.shape) > 1):
            kernel.assign(kernel * math.sqrt(2))
    calibrate_batch_norm(
        model, sample_batch(InputKind.BYTE_IMAGE, CALIBRATION_BATCH_SIZE, size, rng)
    )

    images = sample_batch(InputKind.BYTE_IMAGE, BATCH_SIZE, size, rng)
    first, last = (tensor._keras_history[0].name for tensor in (model.inputs[0], model.outputs[0]))
    reference = Reference({first: images}, {last: model(images, training=False).numpy()})
    require_dependence_on_input(reference)
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        model.save(path)
    save_reference(paths[0].parent, reference)
