"""Saves Keras models with their results, to be exported on each backend."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import tensorflow as tf

from models.applications import save_application
from models.builder import SEED
from models.catalog import VOCABULARY_SIZE
from models.keras_models import encoder_blocks
from models.keras_weights import randomize_weights
from models.store import Reference, save_reference

keras = tf.keras
layers = keras.layers

LENGTH = 128
BATCH_SIZE = 3


def _lstm(x: tf.Tensor) -> tf.Tensor:
    x = layers.Bidirectional(layers.LSTM(128, return_sequences=True))(x)
    return layers.LSTM(128)(x)


def _transformer(x: tf.Tensor) -> tf.Tensor:
    return layers.GlobalAveragePooling1D()(encoder_blocks(x, blocks=4, heads=8))


SEQUENCE_MODELS = {"LSTM": _lstm, "Transformer": _transformer}


def save_model(name: str, path: Path) -> None:
    """A sequence model, or one of keras.applications. The reference goes beside it."""
    if name not in SEQUENCE_MODELS:
        save_application(name, (224, 224), [path])
        return
    keras.utils.set_random_seed(SEED)
    rng = np.random.default_rng(SEED)
    tokens = keras.Input((LENGTH,), dtype="int32")
    features = SEQUENCE_MODELS[name](layers.Embedding(VOCABULARY_SIZE, 256)(tokens))
    model = keras.Model(tokens, layers.Dense(32)(features))
    randomize_weights(model, rng)
    batch = rng.integers(0, VOCABULARY_SIZE, (BATCH_SIZE, LENGTH), np.int32)
    path.parent.mkdir(parents=True, exist_ok=True)
    model.save(path)
    save_reference(path.parent, Reference({"tokens": batch}, {"logits": model(batch).numpy()}))
