"""Writes the models of the page's tests into a folder. It needs the main test environment."""

import sys
from itertools import pairwise
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
from onnx import helper

MARKUP = "</script><img src=x onerror=\"document.title='run'\">'$(id)'<b>&amp;"
random = np.random.default_rng(0)


def save_onnx(path, nodes, inputs=("x",), outputs=("y",), dtype=onnx.TensorProto.FLOAT, **more):
    def typed(names):
        return [helper.make_tensor_value_info(name, dtype, ["N", 4]) for name in names]

    graph = helper.make_graph(nodes, "graph", typed(inputs), typed(outputs), **more)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)


def saved_model(path, decodes=False):
    module = tf.Module()
    module.kernels = [tf.Variable(random.normal(size=(3, 3, 3, 3)), dtype="float32") for _ in "abc"]

    def features(image):
        for place, kernel in enumerate(module.kernels):
            with tf.name_scope(f"block{place}"):
                image = tf.nn.relu(tf.nn.conv2d(image, kernel, 2, "SAME"))
        if decodes:
            image = tf.numpy_function(np.sort, [image], tf.float32, name="ranking")
        return {"features": image}

    spec = tf.TensorSpec([None, None, None, 3], name="image")
    functions = {"serving_default": features, "doubled": lambda image: {"twice": image * 2}}
    signatures = {
        key: tf.function(function, autograph=False).get_concrete_function(spec)
        for key, function in functions.items()
    }
    tf.saved_model.save(module, str(path), signatures)


def keras_model(path):
    image = keras.Input([None, None, 3], name="image")
    x = keras.layers.Conv2D(16, 3, 2, "same", activation="relu", name="stem")(image)
    wide = keras.layers.SeparableConv2D(16, 3, padding="same", name="block_conv")(x)
    x = keras.layers.Add(name="block_add")([x, wide])
    x = keras.layers.GlobalAveragePooling2D(name="pool")(x)
    keras.Model(image, keras.layers.Dense(10, "softmax", name="scores")(x)).save(path)


def huge_models(folder, count=10_000):
    names = ["x", *(f"t{place}" for place in range(count - 1)), "y"]
    steps = list(enumerate(pairwise(names)))
    chain = [helper.make_node("Sin", [a], [b], f"n{i}") for i, (a, b) in steps]
    save_onnx(folder / "chain.onnx", chain)
    scoped = [helper.make_node("Sin", [a], [b], f"l{i // 20}/n{i}") for i, (a, b) in steps]
    save_onnx(folder / "scoped.onnx", scoped)
    earlier = [names[random.integers(i + 1)] for i in range(count)]
    tangle = [helper.make_node("Add", [a, earlier[i]], [b], f"n{i}") for i, (a, b) in steps]
    save_onnx(folder / "tangle.onnx", tangle)
    fan = [helper.make_node("Sin", ["x"], [b], f"n{i}") for i, (_, b) in steps]
    save_onnx(folder / "fan.onnx", fan, outputs=names[1:])


def main(folder):
    saved_model(folder / "saved model")
    saved_model(folder / "refused", decodes=True)
    keras_model(folder / "classifier.keras")
    weight = onnx.numpy_helper.from_array(random.normal(size=(4, 4)).astype(np.float32), "w")
    dense = [helper.make_node("MatMul", ["x", "w"], ["p"]), helper.make_node("Tanh", ["p"], ["y"])]
    save_onnx(folder / "dense.onnx", dense, initializer=[weight])
    marked_up = [
        helper.make_node("Exp", [MARKUP], [MARKUP + "1"], MARKUP),
        helper.make_node(MARKUP, [MARKUP + "1"], [MARKUP + "2"], MARKUP + "2"),
    ]
    save_onnx(folder / "markup.onnx", marked_up, [MARKUP], [MARKUP + "2"])
    huge_models(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
