"""ONNX's own node tests. Each matches, unless tests/outcomes/onnx_node_tests.toml refuses it."""

import zlib
from pathlib import Path

import pytest
import tomllib
from harness.onnx_node_tests import TARGETS, check_node_test, node_tests

import tensorferry

OUTCOMES = Path(__file__).parents[2] / "outcomes" / "onnx_node_tests.toml"
REFUSALS = {
    (name, target): entry["refused"]
    for entry in tomllib.loads(OUTCOMES.read_text()).values()
    for target in entry["targets"]
    for name in entry["tests"]
}
LEAST_SHARES = {"onnx": 0.95, "tflite": 0.9}


@pytest.mark.parametrize("to", TARGETS)
def test_node_tests(to, tmp_path, request):
    """One in 8, or all with --target. They are one test, since making them takes seconds."""
    step = 1 if request.config.getoption("target") else 8
    surprises = []
    for name, case in node_tests().items():
        if zlib.crc32(name.encode()) % step:
            continue
        try:
            check_node_test(case, to, tmp_path)
            if (name, to) in REFUSALS:
                surprises.append(f"{name} now matches")
        except tensorferry.ConversionError as error:
            if (name, to) not in REFUSALS or REFUSALS[name, to] not in str(error):
                surprises.append(f"{name}: {error}")
        except (AssertionError, RuntimeError) as error:
            surprises.append(f"{name}: {error}")
    assert not surprises, "\n".join(surprises)

    refused = {name for name, target in REFUSALS if target == to}
    assert refused <= set(node_tests())
    assert 1 - len(refused) / len(node_tests()) >= LEAST_SHARES[to]
