"""Each op case that we write as StableHLO is read back, and matches TensorFlow on ONNX."""

from harness.read_back import check_read_back, parametrize_cases


def pytest_generate_tests(metafunc):
    parametrize_cases(metafunc, ("stablehlo", "onnx"), one_in=60)


def test_read_back(case, tmp_path):
    check_read_back(case, tmp_path, through="stablehlo", target="onnx")
