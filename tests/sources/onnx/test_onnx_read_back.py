"""Each op case that we write as ONNX is read back, and matches TensorFlow on TFLite."""

import pytest
from harness.read_back import check_read_back, parametrize_cases

# Their ONNX files compute in float64, for exact bits or for long transforms.
NEED_FLOAT64 = {
    *(f"casts/bitcast_float{width}" for width in (16, 32, 64)),
    *(
        f"casts/bitcast_{kind}"
        for kind in ("bfloat16", "dynamic", "int8", "int32", "uint16", "uint64")
    ),
    *(f"casts/{name}_float64" for name in ("cast", "chains_from", "truncate")),
    "casts/truncate_float32",
    *(
        f"fourier/{name}"
        for name in ("any_length", "composite", "length_from_input", "planes", "prime")
    ),
    *(f"fourier/real_{name}" for name in ("any_length", "long", "planes")),
    "xla_general/reduce_precision",
    "xla_general/sort",
}


def pytest_generate_tests(metafunc):
    parametrize_cases(metafunc, ("onnx", "tflite"), one_in=60)


def test_read_back(case, tmp_path, request):
    if request.node.callspec.id not in NEED_FLOAT64:
        check_read_back(case, tmp_path, through="onnx", target="tflite")
        return
    with pytest.raises(AssertionError, match="float64, which TFLite lacks"):
        check_read_back(case, tmp_path, through="onnx", target="tflite")
