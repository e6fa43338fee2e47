"""Files of Keras 1 and of Theano. Neither runs on this Python, so they are written by hand."""

import numpy as np
import onnxruntime
import pytest
import tf_keras
from harness import assert_matches, run_command, tf, weights
from harness.hdf5_files import write_h5

import tensorferry

IMAGES, STEPS = weights(2, 6, 5, 3), weights(2, 4, 3)


def layer(kind, name, **config):
    return {"class_name": kind, "config": {"name": name, "trainable": True, **config}}


def sequential(x, first, *others):
    first["config"] |= {"batch_input_shape": [None, *x.shape[1:]], "input_dtype": "float32"}
    return {"class_name": "Sequential", "config": [first, *others]}


def write_keras1(folder, config, named, ending=":0"):
    """On Theano, the name of a weight has no ending."""
    named = {
        name: {f"{name}_{number}{ending}": value for number, value in enumerate(values)}
        for name, values in named.items()
    }
    return write_h5(folder / "model.h5", config, named, version="1.2.2", backend=None)


def result(path, x):
    session = onnxruntime.InferenceSession(tensorferry.convert(path).content)
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def convolution(ordering, border_mode="same", subsample=(1, 1)):
    sizes = {"nb_filter": 4, "nb_row": 3, "nb_col": 5, "subsample": subsample}
    training = {"init": "glorot_uniform", "W_regularizer": {"name": "L1L2Regularizer", "l2": 0.1}}
    layout = {"dim_ordering": ordering, "border_mode": border_mode}
    return layer("Convolution2D", "conv", activation="relu", bias=True, **sizes | training | layout)


@pytest.mark.parametrize("ordering", ["tf", "th"])
@pytest.mark.parametrize("backend", ["tensorflow", "theano"])
def test_a_convolutional_net(ordering, backend, tmp_path):
    kernel, bias, matrix = weights(3, 5, 3, 4), weights(4), weights(36, 2)
    statistics = [weights(4) + 1, weights(4) - 1, weights(4) / 2, np.abs(weights(4)) + 0.5]
    y = tf.nn.relu(tf.nn.conv2d(IMAGES, kernel, 1, "SAME") + bias)
    y = tf.nn.batch_normalization(y, *statistics[2:], statistics[1], statistics[0], 1e-3)
    y = tf.nn.max_pool2d(tf.pad(y, [[0, 0], [1, 0], [0, 2], [0, 0]]), 2, 2, "VALID").numpy()
    x = IMAGES
    if backend == "theano":
        kernel = kernel[::-1, ::-1]
    if ordering == "th":
        x, y, kernel = np.moveaxis(x, 3, 1), np.moveaxis(y, 3, 1), kernel.transpose(3, 2, 0, 1)
    pool = {"pool_size": [2, 2], "strides": [2, 2], "border_mode": "valid"}
    config = sequential(
        x,
        convolution(ordering),
        layer("BatchNormalization", "norm", mode=0, epsilon=1e-3, axis=x.shape.index(3)),
        layer("ZeroPadding2D", "pad", padding=[1, 0, 0, 2]),
        layer("MaxPooling2D", "pool", dim_ordering=ordering, **pool),
        layer("Dropout", "drop", p=0.5),
        layer("Flatten", "flat"),
        layer("Dense", "out", output_dim=2, input_dim=36, activation="linear", bias=False),
    )
    named = {"conv": [kernel, bias], "norm": statistics, "out": [matrix]}
    path = write_keras1(tmp_path, config, named, ":0" * (backend == "tensorflow"))
    assert_matches(result(path, x), y.reshape(2, -1) @ matrix)


def test_theano_under_keras_2(tmp_path):
    kernel = weights(3, 3, 3, 2)
    settings = {"filters": 2, "kernel_size": [3, 3], "use_bias": False, "padding": "same"}
    first = layer("Conv2D", "conv", batch_input_shape=[None, 6, 5, 3], **settings)
    config = {"class_name": "Sequential", "config": [first]}
    named = {"conv": {"conv/kernel": kernel[::-1, ::-1]}}
    path = write_h5(tmp_path / "model.h5", config, named, version="2.0.8", backend="theano")
    assert_matches(result(path, IMAGES), tf.nn.conv2d(IMAGES, kernel, 1, "SAME"))


def test_the_padding_of_theano_is_refused(tmp_path):
    config = sequential(IMAGES, convolution("tf", subsample=(2, 2)))
    path = write_keras1(tmp_path, config, {"conv": [weights(3, 5, 3, 4), weights(4)]}, "")
    assert "Theano, which pads 'conv' otherwise" in run_command("check", path, status=2).stderr


@pytest.mark.parametrize(("kind", "order"), [("LSTM", [0, 2, 1, 3]), ("GRU", [0, 1, 2])])
def test_a_kernel_for_each_gate(kind, order, tmp_path):
    extra = {"reset_after": False} if kind == "GRU" else {}
    one_way = getattr(tf_keras.layers, kind)(2, recurrent_activation="hard_sigmoid", **extra)
    new = tf_keras.Sequential(
        [tf_keras.layers.Conv1D(3, 2), tf_keras.layers.Bidirectional(one_way)]
    )
    expected = new(STEPS)
    kernel, bias, *joined = new.get_weights()
    gates = [np.split(each, len(order), axis=-1) for each in joined]
    apart = [role[gate] for way in (gates[:3], gates[3:]) for gate in order for role in way]
    settings = {"activation": "tanh", "inner_activation": "hard_sigmoid", "consume_less": "cpu"}
    wrapped = layer(kind, "cell", output_dim=2, inner_init="orthogonal", dropout_W=0.2, **settings)
    sizes = {"nb_filter": 3, "filter_length": 2, "subsample_length": 1, "input_length": None}
    config = sequential(
        STEPS,
        layer("Convolution1D", "conv", border_mode="valid", **sizes),
        layer("Bidirectional", "both", layer=wrapped, merge_mode="concat"),
    )
    path = write_keras1(tmp_path, config, {"conv": [kernel[:, None], bias], "both": apart})
    assert_matches(result(path, STEPS), expected)


@pytest.mark.parametrize(
    ("mode", "merge"),
    [("sum", np.add), ("mul", np.multiply), ("concat", lambda *both: np.concatenate(both, 1))],
)
def test_merge(mode, merge, tmp_path):
    source = layer("InputLayer", "x", batch_input_shape=[None, 4, 3], input_dtype="float32")
    settings = {"mode_type": "raw", "concat_axis": 1, "dot_axes": -1, "output_shape": None}
    calls = [
        (source, []),
        (layer("Activation", "tanh", activation="tanh"), [[["x", 0, 0]]]),
        (layer("Merge", "both", mode=mode, **settings), [[["x", 0, 0], ["tanh", 0, 0]]]),
    ]
    layers = [each | {"name": each["config"]["name"], "inbound_nodes": by} for each, by in calls]
    ends = {"input_layers": [["x", 0, 0]], "output_layers": [["both", 0, 0]]}
    path = write_keras1(tmp_path, layer("Model", "model", layers=layers, **ends), {"x": []})
    assert_matches(result(path, STEPS), merge(STEPS, np.tanh(STEPS)))
