"""Whole training steps and explanations, as users write them, against TensorFlow step by step."""

from functools import partial

import keras
import numpy as np
import pytest
import tf_keras
from harness import assert_matches, convert, tf

RNG = np.random.default_rng(0)
IMAGES = tf.TensorSpec([None, 12, 12, 1], tf.float32, "x")
TOKENS = tf.TensorSpec([None, None], tf.int32, "x")
LABELS = tf.TensorSpec([None], tf.int32, "y")
# Partial batches, and one in which every broadcast is of size 1.
BATCHES = [8, 8, 5, 8, 1, 8, 3, 8, 8, 8]


def cnn(library):
    layers = library.layers
    return library.Sequential(
        [
            library.Input(IMAGES.shape[1:]),
            layers.Conv2D(4, 3, padding="same", use_bias=False),
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.MaxPooling2D(),
            layers.SeparableConv2D(6, 3, strides=2, padding="same", activation="relu"),
            layers.AveragePooling2D(2, 1),
            layers.Flatten(),
            layers.Dense(3),
        ]
    )


def text_model(library, reader):
    """Its embedding has a sparse gradient."""
    layers = library.layers
    inner = [layers.Embedding(7, 4), getattr(layers, reader[0])(*reader[1:]), layers.Dense(3)]
    return library.Sequential([library.Input([None], dtype="int32"), *inner])


def mean_of_words(library):
    return text_model(library, ["GlobalAveragePooling1D"])


def batches(spec, sizes):
    for size in sizes:
        if spec is IMAGES:
            x = RNG.standard_normal((size, *spec.shape[1:]), np.float32)
        else:
            x = RNG.integers(0, 7, (size, RNG.integers(1, 6)), np.int32)
        yield {"x": x, "y": RNG.integers(0, 3, size, np.int32)}


def save_training_step(path, model, optimizer, spec):
    """Gives the step, which goes on from the saved state."""

    def train(x, y):
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(y, model(x, training=True))
            loss = tf.reduce_mean(losses)
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return {"loss": loss}

    step = tf.function(train, autograph=False).get_concrete_function(spec, LABELS)
    root = tf.Module()
    root.state = list(step.variables)
    tf.saved_model.save(root, str(path), signatures=step)
    return step


def carrying_state(run):
    """Feeds each NAME_next to the next call, which an ONNX file leaves to its caller."""
    state = {}

    def step(inputs):
        results = run(inputs | state)
        state.update({name[:-5]: x for name, x in results.items() if name.endswith("_next")})
        return results

    return step


def assert_trains_alike(model, optimizer, spec, sizes, folder):
    step = save_training_step(folder / "model", model, optimizer, spec)
    onnx, tflite = (convert(folder / "model", folder, target=name) for name in ("onnx", "tflite"))
    runners = [carrying_state(onnx.run), *tflite.runners().values()]
    for batch in batches(spec, sizes):
        wanted = step(**{name: tf.constant(x) for name, x in batch.items()})["loss"]
        for run in runners:
            assert_matches(run(batch)["loss"], wanted)


@pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras3", "keras2"])
def test_a_cnn_trains_for_ten_adam_steps(library, tmp_path):
    assert_trains_alike(cnn(library), library.optimizers.Adam(0.01), IMAGES, BATCHES, tmp_path)


def test_an_lstm_trains_on_sequences_of_any_length(tmp_path):
    model = text_model(keras, ["LSTM", 3])
    assert_trains_alike(model, keras.optimizers.Adam(0.05), TOKENS, BATCHES[:5], tmp_path)


LEGACY = tf_keras.optimizers.legacy
OPTIMIZERS = {
    "SGD": (keras, partial(keras.optimizers.SGD, momentum=0.9, nesterov=True, global_clipnorm=0.1)),
    "AdamW": (keras, partial(keras.optimizers.AdamW, amsgrad=True, use_ema=True)),
    "accumulating": (keras, partial(keras.optimizers.RMSprop, gradient_accumulation_steps=2)),
    **{
        name: (keras, getattr(keras.optimizers, name))
        for name in ("Adadelta", "Adafactor", "Adagrad", "Adamax", "Ftrl", "Lamb", "Lion", "Nadam")
    },
    **{
        f"keras2 {name}": (tf_keras, getattr(tf_keras.optimizers, name))
        for name in ("SGD", "Nadam")
    },
    **{f"legacy {name}": (tf_keras, getattr(LEGACY, name)) for name in ("Adam", "Adagrad", "Ftrl")},
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers(name, tmp_path):
    library, optimizer = OPTIMIZERS[name]
    assert_trains_alike(mean_of_words(library), optimizer(0.1), TOKENS, BATCHES[:5], tmp_path)
