import os

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--family",
        action="append",
        metavar="NAME",
        help="collect only the cases of tests/cases/NAME.py; may be repeated",
    )
    parser.addoption(
        "--target",
        action="append",
        metavar="NAME",
        help="run the cases on this target only; may be repeated",
    )
    parser.addoption(
        "--opset", type=int, help="convert at this ONNX opset (also $TENSORFERRY_OPSET)"
    )
    parser.addoption(
        "--examples",
        type=int,
        default=int(os.environ.get("TENSORFERRY_EXAMPLES", "270")),
        help="how many random cases the property tests share (also $TENSORFERRY_EXAMPLES)",
    )
    parser.addoption("--update-docs", action="store_true", help="rewrite docs/ops.md")
    parser.addoption("--graphs", type=int, default=100, help="how many random graphs to run")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "target" in metafunc.fixturenames:
        from harness import TARGETS

        metafunc.parametrize("target", metafunc.config.getoption("target") or list(TARGETS))


def pytest_configure(config: pytest.Config) -> None:
    if opset := config.getoption("opset"):
        os.environ["TENSORFERRY_OPSET"] = str(opset)


# TensorFlow reads these as it loads, which a test module may make it do before the harness can.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
