"""The cases of tests/onnx_models against ONNX Runtime, at several sizes."""

import onnx
import pytest
from harness.onnx_files import build_model, check_onnx, save
from onnx_models import CASES


@pytest.mark.parametrize("to", ["onnx", "tflite"])
@pytest.mark.parametrize("name", CASES)
def test_case(name, to, tmp_path):
    check_onnx(save(CASES[name].model(), tmp_path), to, CASES[name].makers)


@pytest.mark.parametrize(
    ("shape", "ops"),
    [("1,4,1,1", ["Conv"]), ("4,1,1", ["Conv"]), ("4", ["Conv", "Mul", "Add"])],
)
def test_a_frozen_batch_norm_folds_into_the_convolution(shape, ops, tmp_path):
    """The last scale is one of the columns, which are as many as the channels."""
    model = build_model(
        f"float[N,3,4,4] x, float[4,3,1,1] w, float[{shape}] w_scale, float[{shape}] w_shift",
        "c = Conv(x, w) scaled = Mul(c, w_scale) y = Add(scaled, w_shift)",
    )
    path = save(model, tmp_path)
    check_onnx(path, "tflite")
    converted = check_onnx(path, "onnx")
    assert [node.op_type for node in onnx.load(converted.path).graph.node] == ops
