"""cuDNN's recurrent layers. They have no CPU kernels, so the reference is the same Keras layer."""

from functools import cache
from unittest import mock

import keras
import numpy as np
from harness import at_most, case, f32, i32, tf, weights
from keras.src.backend.tensorflow import rnn

raw = tf.raw_ops
UNITS = 4
FEATURES = 3
GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def keras_weights(mode, features=FEATURES, number=0):
    width = GATES[mode] * UNITS
    drawn = weights(features + UNITS + 2, width, seed=number) / 2
    kernel, recurrent, biases = np.split(drawn, [features, features + UNITS])
    return kernel, recurrent, biases if mode == "gru" else biases[0]


@cache
def keras_layer(mode, features, number, backwards):
    kind = {"lstm": keras.layers.LSTM, "gru": keras.layers.GRU}.get(mode, keras.layers.SimpleRNN)
    activation = "relu" if mode == "rnn_relu" else "tanh"
    with tf.init_scope():
        layer = kind(
            UNITS, activation, return_sequences=True, return_state=True, go_backwards=backwards
        )
        layer.build([None, None, features])
        layer.set_weights(keras_weights(mode, features, number))
    return layer


def by_keras(mode, x, states, mask, number, backwards):
    """The outputs in the order of the steps, with zeros where masked, and then the states."""
    layer = keras_layer(mode, x.shape[-1], number, backwards)
    outputs, *last = layer(x, initial_state=list(states), mask=mask)
    outputs = outputs[:, ::-1] if backwards else outputs
    return [outputs if mask is None else tf.where(mask[..., None], outputs, 0.0), *last]


def as_exported(mode, backwards=False):
    """What Keras 3 traces on a machine with a GPU, and the layer itself."""
    given = keras_weights(mode)
    count = 2 if mode == "lstm" else 1

    def split(x, others):
        mask = tf.sequence_mask(others[count], tf.shape(x)[1]) if others[count:] else None
        return others[:count], mask

    def traced(x, *others):
        states, mask = split(x, others)
        build = {"is_cuda_build": True, "is_rocm_build": False}
        with mock.patch.object(tf.sysconfig, "get_build_info", return_value=build):
            run = rnn._cudnn_lstm if mode == "lstm" else rnn._cudnn_gru
            _, outputs, last = run(x, *states, *given, mask, False, backwards, True)
        return [outputs[:, ::-1] if backwards else outputs, *last]

    return traced, lambda x, *others: by_keras(mode, x, *split(x, others), 0, backwards)


def exported(name, mode, *more_inputs, backwards=False, steps="T", **options):
    traced, reference = as_exported(mode, backwards)
    states = [f32("N", UNITS)] * (2 if mode == "lstm" else 1)
    inputs = (f32("N", steps, FEATURES), *states, *more_inputs)
    return case(name, traced, *inputs, reference=reference, **options)


def stack_weights(mode):
    """Of two layers in both directions."""
    return [keras_weights(mode, FEATURES if i < 2 else 2 * UNITS, i) for i in range(4)]


def parameters(mode):
    gates = GATES[mode]
    matrices, biases = [], []
    for kernel, recurrent, bias in stack_weights(mode):
        matrices += [*np.split(kernel.T, gates), *np.split(recurrent.T, gates)]
        biases += np.split(np.concatenate([bias / 4, bias * 3 / 4]), 2 * gates)
    settings = {"num_layers": 2, "num_units": UNITS, "input_size": FEATURES, "rnn_mode": mode}
    settings["direction"] = "bidirectional"
    joined = raw.CudnnRNNCanonicalToParams(weights=matrices, biases=biases, **settings)
    count = raw.CudnnRNNParamsSize(T=tf.float32, S=tf.int32, **settings)
    joined = tf.reshape(joined, count)
    parts = raw.CudnnRNNParamsToCanonical(params=joined, num_params=len(biases), **settings)
    return raw.CudnnRNNCanonicalToParamsV2(weights=parts[0], biases=parts[1], **settings)


def stacked(name, op, mode, *more_inputs):
    count = 2 if mode == "lstm" else 1

    def traced(x, h, c, *lengths):
        given = dict(zip(["sequence_lengths"], lengths, strict=False))
        given |= {"rnn_mode": mode, "direction": "bidirectional", "dropout": 0.5}
        return op(
            input=x, input_h=h, input_c=c, params=parameters(mode), is_training=False, **given
        )[: count + 1]

    def reference(x, h, c, *lengths):
        mask = tf.sequence_mask(lengths[0], tf.shape(x)[0]) if lengths else None
        x, cells = tf.transpose(x, [1, 0, 2]), []
        for i in range(4):
            cells.append(by_keras(mode, x, [h[i], c[i]][:count], mask, i, i % 2 == 1))
            if i % 2 == 1:
                x = tf.concat([cells[-2][0], cells[-1][0]], 2)
        return tf.transpose(x, [1, 0, 2]), *map(tf.stack, list(zip(*cells, strict=True))[1:])

    states = [f32(4, "N", UNITS)] * 2
    return case(name, traced, f32("T", "N", FEATURES), *states, *more_inputs, reference=reference)


PROJECTED = [weights(*shape, seed=9) for shape in ((16, FEATURES), (16, 2), (2, UNITS), (32,))]


def projected(x, h, c):
    joined = np.concatenate([part.ravel() for part in PROJECTED])
    sizes = {"num_layers": 1, "num_units": UNITS, "input_size": FEATURES, "num_proj": 2}
    parts = raw.CudnnRNNParamsToCanonicalV2(
        params=joined, num_params_weights=9, num_params_biases=8, **sizes
    )
    joined = raw.CudnnRNNCanonicalToParamsV2(weights=parts[0], biases=parts[1], **sizes)
    lengths = tf.fill(tf.shape(x)[1:2], 3)
    return raw.CudnnRNNV3(
        input=x, input_h=h, input_c=c, params=joined, sequence_lengths=lengths, num_proj=2
    )[:3]


def projected_by_steps(x, h, c):
    """Keras has no layer with a projection."""
    kernel, recurrent, projection, biases = PROJECTED
    outputs = []
    for step in tf.unstack(x[:, None]):
        sums = step @ kernel.T + h @ recurrent.T + biases[:16] + biases[16:]
        enter, forget, candidate, leave = tf.split(sums, 4, -1)
        c = tf.sigmoid(forget) * c + tf.sigmoid(enter) * tf.tanh(candidate)
        outputs.append(h := (tf.sigmoid(leave) * tf.tanh(c)) @ projection.T)
    return tf.concat(outputs, 0), h, c


def for_each_device(x):
    """As Keras 2 picks between cuDNN and a loop."""
    branches = {"GPU": lambda: x + 1, "CPU": lambda: x * 2}
    return tf.__internal__.execute_fn_for_device(branches, lambda: x - 1)


LENGTHS = i32("N", low=1, high="T+1")

CASES = [
    exported("lstm", "lstm", nodes={"LSTM": 1, "Loop": 0, "*": at_most(60)}),
    exported("masked_lstm", "lstm", LENGTHS, backwards=True),
    exported("masked_gru", "gru", LENGTHS, nodes={"GRU": 1}),
    exported("unrolled_gru", "gru", steps=3, flags=["--unroll"], nodes={"Loop": 0, "GRU": 0}),
    stacked("first_version", raw.CudnnRNN, "rnn_relu"),
    stacked("second_version", raw.CudnnRNNV2, "lstm"),
    stacked("with_lengths", raw.CudnnRNNV3, "rnn_tanh", LENGTHS),
    case(
        "projection",
        projected,
        f32(3, "N", FEATURES),
        f32(1, "N", 2),
        f32(1, "N", UNITS),
        reference=projected_by_steps,
    ),
    case("device_index", for_each_device, f32("N")),
]
