"""The cases of tests/onnx_models against ONNX Runtime, at several sizes."""

import pytest
from harness.onnx_files import check_onnx, save
from onnx_models import CASES


@pytest.mark.parametrize("to", ["onnx", "tflite"])
@pytest.mark.parametrize("name", CASES)
def test_case(name, to, tmp_path):
    check_onnx(save(CASES[name].model(), tmp_path), to, CASES[name].makers)
