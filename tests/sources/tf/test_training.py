"""Whole training steps, as users write them, against TensorFlow step by step."""

from functools import partial

import keras
import numpy as np
import pytest
import tf_keras
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from harness import assert_matches, convert, run_command, tf

LEGACY = tf_keras.optimizers.legacy
KERNELS = OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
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
    layers = [library.layers.Embedding(7, 4), reader, library.layers.Dense(3)]
    return library.Sequential([library.Input([None], dtype="int32"), *layers])


def batches(spec, sizes):
    rng = np.random.default_rng(0)
    for size in sizes:
        if spec is IMAGES:
            x = rng.standard_normal((size, *spec.shape[1:]), np.float32)
        else:
            x = rng.integers(0, 7, (size, rng.integers(1, 6)), np.int32)
        yield {"x": x, "y": rng.integers(0, 3, size, np.int32)}


def save_signatures(path, model, optimizer, spec):
    """Gives `train` and `infer`, which go on from the saved state."""

    def train(x, y):
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(y, model(x, training=True))
            loss = tf.reduce_mean(losses)
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return {"loss": loss}

    trace = partial(tf.function, autograph=False)
    signatures = {
        "train": trace(train).get_concrete_function(spec, LABELS),
        "infer": trace(lambda x: {"logits": model(x)}).get_concrete_function(spec),
    }
    root = tf.Module()
    # A legacy optimizer's slots can be saved only through it.
    is_legacy = isinstance(optimizer, LEGACY.Optimizer)
    root.state = [*model.variables, optimizer] if is_legacy else list(signatures["train"].variables)
    tf.saved_model.save(root, str(path), signatures=signatures)
    return signatures["train"], signatures["infer"]


def carrying_state(run):
    """Feeds each NAME_next to the next call, which an ONNX file leaves to its caller."""
    state = {}

    def step(inputs):
        results = run(inputs | state)
        state.update({name[:-5]: x for name, x in results.items() if name.endswith("_next")})
        return results

    return step


def assert_trains_alike(model, optimizer, spec, sizes, folder):
    """Each loss is TensorFlow's, and in LiteRT so is what the trained weights then predict."""
    saved, tflite = folder / "model", folder / "model.tflite"
    train, infer = save_signatures(saved, model, optimizer, spec)
    run_command("convert", saved, "--signature", "all", "-o", tflite)
    interpreters = [
        Interpreter(str(tflite), experimental_op_resolver_type=each) for each in KERNELS
    ]
    onnx_step = carrying_state(convert(saved, folder, "--signature", "train").run)
    for batch in batches(spec, sizes):
        wanted = train(**{name: tf.constant(x) for name, x in batch.items()})["loss"]
        assert_matches(onnx_step(batch)["loss"], wanted)
        for interpreter in interpreters:
            assert_matches(interpreter.get_signature_runner("train")(**batch)["loss"], wanted)
    for interpreter in interpreters:
        logits = interpreter.get_signature_runner("infer")(x=batch["x"])["logits"]
        assert_matches(logits, infer(tf.constant(batch["x"]))["logits"])


@pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras3", "keras2"])
def test_a_cnn_trains_for_ten_adam_steps(library, tmp_path):
    assert_trains_alike(cnn(library), library.optimizers.Adam(0.01), IMAGES, BATCHES, tmp_path)


def test_an_lstm_trains_on_sequences_of_any_length(tmp_path):
    model = text_model(keras, keras.layers.LSTM(3))
    assert_trains_alike(model, keras.optimizers.Adam(0.05), TOKENS, BATCHES[:5], tmp_path)


OPTIMIZERS = {
    "SGD": (keras, partial(keras.optimizers.SGD, momentum=0.9, nesterov=True, global_clipnorm=0.1)),
    "AdamW": (keras, partial(keras.optimizers.AdamW, amsgrad=True, use_ema=True)),
    "accumulating": (keras, partial(keras.optimizers.RMSprop, gradient_accumulation_steps=2)),
    "Adafactor": (keras, keras.optimizers.Adafactor),
    "keras2_Nadam": (tf_keras, tf_keras.optimizers.Nadam),
    "legacy_Adam": (tf_keras, LEGACY.Adam),
    "legacy_Ftrl": (tf_keras, LEGACY.Ftrl),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers(name, tmp_path):
    library, optimizer = OPTIMIZERS[name]
    model = text_model(library, library.layers.GlobalAveragePooling1D())
    assert_trains_alike(model, optimizer(0.1), TOKENS, BATCHES[:5], tmp_path)
