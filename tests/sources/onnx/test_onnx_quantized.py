"""What ONNX Runtime's quantizer writes stays on integers in TFLite."""

import numpy as np
import onnx
import pytest
from harness import Tolerance
from harness.onnx_files import build_model, check_onnx, save
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

NETWORK = """
    c = Conv<pads=[1,1,1,1]>(x, w1, wb1) r = Relu(c)
    p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r)
    d = Conv<group=4, pads=[1,1,1,1]>(p, w2) a = Add(d, p)
    g = GlobalAveragePool(a) f = Flatten(g) y = Gemm<transB=1>(f, w3, wb3)"""
WEIGHTS = "float[4,3,3,3] w1, float[4] wb1, float[4,1,3,3] w2, float[5,4] w3, float[5] wb3"
LAYERS = {"CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "ADD", "MEAN", "FULLY_CONNECTED"}


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        images = np.random.default_rng(0).normal(size=(8, 2, 3, 8, 8)).astype(np.float32)
        self._feeds = ({"x": batch} for batch in images)

    def get_next(self):
        return next(self._feeds, None)


def float_network(folder):
    model = build_model(f"float[N,3,H,W] x, {WEIGHTS}", NETWORK)
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, ["N", 5]))
    return save(model, folder)


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator], ids=str)
@pytest.mark.parametrize(
    ("activations", "weights", "per_channel"),
    [("QInt8", "QInt8", True), ("QUInt8", "QInt8", True), ("QUInt8", "QUInt8", False)],
)
def test_static_quantization(form, activations, weights, per_channel, tmp_path):
    path = tmp_path / "quantized.onnx"
    quantization.quantize_static(
        float_network(tmp_path),
        path,
        Samples(),
        form,
        per_channel=per_channel,
        # With 8 bits, ONNX Runtime's kernels for AVX2 saturate.
        reduce_range=True,
        activation_type=QuantType[activations],
        weight_type=QuantType[weights],
    )
    (step,) = (each for each in onnx.load(path).graph.initializer if each.name == "y_scale")
    # Integer kernels round in fixed point, so each layer may be a step off.
    tolerance = Tolerance(absolute=3.01 * float(onnx.numpy_helper.to_array(step)))
    check_onnx(path, "onnx", tolerance=tolerance)
    model = check_onnx(path, "tflite", tolerance=tolerance)
    assert set(model.node_counts) >= LAYERS
    assert (model.node_counts["QUANTIZE"], model.node_counts["DEQUANTIZE"]) == (1, 1), (
        model.node_counts
    )


def test_dynamic_quantization_keeps_small_weights(tmp_path):
    model = build_model("float[N,L,700] x, float[700,64] w", "y = MatMul(x, w)")
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, ["N", "L", 64]))
    path = tmp_path / "quantized.onnx"
    quantization.quantize_dynamic(save(model, tmp_path), path, reduce_range=True)
    as_floats = 700 * 64 * 4
    assert check_onnx(path, "tflite").path.stat().st_size < as_floats / 3
