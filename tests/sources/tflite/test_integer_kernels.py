"""Quantized products as ONNX, in a default session, on this processor and on one without VNNI."""

import platform
import subprocess
import sys

import numpy as np
import pytest
from harness import convert, run_command, tensor, weights
from tflite_models.model import invoke, litert
from tflite_models.writing import by_hand

WINDOW = {"strideW": 1, "strideH": 1}
# Neighbouring products of these with an input near 127 add up to more than 16 bits hold.
X = weights(2, 6, 6, 32, dtype="int8", low=90, high=128, seed=1)
RUN_EACH = """
import sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
for path in sys.argv[2:]:
    session = onnxruntime.InferenceSession(path, options)
    numpy.savez(path + ".npz", *session.run(None, {"x0": numpy.load(sys.argv[1])}))
"""


def large(g, *shape, axis=0):
    values = weights(*shape, dtype="int8", low=90, high=128)
    return g.constant(values, scale=np.linspace(0.009, 0.01, shape[axis]), axis=axis)


def bias(g, channels, dtype="int32", scale=0.01):
    values = weights(channels, dtype=dtype, high=99)
    return g.constant(values, scale=scale * np.linspace(0.009, 0.01, channels))


def result(g, terms, dtype="int8"):
    """Its range just holds a sum of so many products."""
    return [g.tensor((), dtype, 1.7 * terms / np.iinfo(dtype).max)]


def integer_products(g, x):
    def depthwise(image, channels):
        operands = [image, large(g, 1, 3, 3, channels, axis=3), bias(g, channels)]
        return g.op("DEPTHWISE_CONV_2D", operands, "DepthwiseConv2D", result(g, 9), **WINDOW)

    def conv(side, depth):
        operands = [x, large(g, 16, side, side, depth), bias(g, 16)]
        return g.op("CONV_2D", operands, "Conv2D", result(g, side * side * depth), **WINDOW)

    def channels(count):
        limits = [np.int32([0, 0, 0, 0]), np.int32([-1, -1, -1, count])]
        return g.op("SLICE", [x, *limits], results=[g.tensor((), "int8", 0.01)])

    dense = [x, large(g, 8, 32), bias(g, 8)]
    return [
        *(conv(side, depth) for side, depth in [(1, 32), (3, 32), (3, 8)]),
        depthwise(x, 32),
        depthwise(x, 64),
        depthwise(channels(5), 5),
        depthwise(channels(1), 1),
        g.op("FULLY_CONNECTED", dense, "FullyConnected", result(g, 32)),
        g.op("FULLY_CONNECTED", [*dense[:2], None], "FullyConnected", result(g, 32)),
        g.op("BATCH_MATMUL", [x, x], "BatchMatMul", result(g, 32), adjY=True),
    ]


def float_products(g, x):
    """ONNX Runtime would make integer kernels of these, and round their weights for that."""

    def rounded(y, terms):
        return g.op("QUANTIZE", [y], results=result(g, terms))

    def conv(image):
        filters = weights(40, 1, 1, 32, low=0.9, high=1.27)
        return rounded(g.op("CONV_2D", [image, filters, weights(40)], "Conv2D", **WINDOW), 32)

    reals = g.op("DEQUANTIZE", [x])
    others = g.op("DEQUANTIZE", [g.op("QUANTIZE", [x], results=[g.tensor((), "int8", 0.01, -9)])])
    pooled = g.op("MAX_POOL_2D", [reals], "Pool2D", filterWidth=2, filterHeight=2, **WINDOW)
    # One weight dwarfs the others, which 8 bits would all make 0.
    uneven = weights(40, 32, low=0.9, high=1.27)
    uneven[0, 0] = -1000
    return [
        conv(reals),
        conv(pooled),
        g.op("BATCH_MATMUL", [others, reals], "BatchMatMul", adjX=True),
        rounded(g.op("FULLY_CONNECTED", [reals, uneven, weights(40)], "FullyConnected"), 32),
    ]


def model_of(body, x=X, scale=0.01):
    return by_hand(body.__name__, body, tensor(x.dtype.name, *x.shape), quantized={"scale": scale})


def worst_steps(results, expected):
    """A float's step is a 10,000th of the peak."""
    return max(
        np.abs(got.astype(float) - wanted).max()
        / (np.abs(wanted).max() / 1e4 if wanted.dtype.kind == "f" else 1)
        for got, wanted in zip(results, expected, strict=True)
    )


@pytest.mark.parametrize("opset", [13, 18, 21, 23, 28])
@pytest.mark.parametrize("body", [integer_products, float_products])
def test_on_this_processor(body, opset, tmp_path):
    model = model_of(body)
    results = convert(model.write(tmp_path), tmp_path, "--opset", opset).run({"x0": X})
    assert worst_steps(results.values(), invoke(litert(model.content), [X])) <= 1


@pytest.mark.parametrize("opset", [18, 21, 23])
def test_int16_activations_are_not_rounded_to_8_bits(opset, tmp_path):
    def dense(g, x):
        return [
            g.op("FULLY_CONNECTED", operands, "FullyConnected", result(g, 32, "int16"))
            for added in (None, bias(g, 8, "int64", 4e-5))
            for operands in [[x, large(g, 8, 32), added]]
        ]

    x = weights(5, 32, dtype="int16", low=-32768, high=32768)
    model = model_of(dense, x, 4e-5)
    results = convert(model.write(tmp_path), tmp_path, "--opset", opset).run({"x0": x})
    assert worst_steps(results.values(), invoke(litert(model.content), [x])) <= 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has such processors")
def test_on_a_processor_without_vnni(tmp_path):
    """Valgrind's is one. That --fast-int8 is wrong there shows that the test could fail."""
    conversions = {
        "integer": (integer_products, []),
        "float": (float_products, []),
        "shrunk": (float_products, ["--weights=int8"]),
        "fast": (integer_products, ["--fast-int8"]),
    }
    expected = {}
    for name, (body, flags) in conversions.items():
        model = model_of(body)
        path = model.write(tmp_path)
        run_command("convert", path, "-o", tmp_path / name, "--to=onnx", *flags)
        expected[name] = invoke(litert(model.content), [X])
    # Weights of 8 bits have a cost of their own, which is the same on every processor.
    expected["shrunk"] = (
        convert(model_of(float_products).write(tmp_path), tmp_path, "--weights=int8")
        .run({"x0": X})
        .values()
    )
    np.save(tmp_path / "x.npy", X)
    valgrind = ["valgrind", "--tool=none", "--quiet", sys.executable, "-c", RUN_EACH]
    subprocess.run([*valgrind, "x.npy", *conversions], cwd=tmp_path, check=True)
    steps = {
        name: worst_steps(np.load(tmp_path / f"{name}.npz").values(), wanted)
        for name, wanted in expected.items()
    }
    assert steps.pop("fast") > 10
    assert max(steps.values()) <= 1, steps
