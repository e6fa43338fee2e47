"""The model that the README converts."""

import subprocess
import sys

import pytest
from harness import assert_matches, convert, weights
from harness.handmade import EXAMPLE, run_graph


def test_the_script_makes_the_committed_file(tmp_path):
    made = tmp_path / "made.pb"
    subprocess.run([sys.executable, EXAMPLE.with_name("make_example.py"), made], check=True)
    assert made.read_bytes() == EXAMPLE.read_bytes()


@pytest.mark.parametrize("opset", range(13, 29))
def test_it_matches_tensorflow_at_every_opset(opset, tmp_path):
    model = convert(EXAMPLE, tmp_path, "--opset", opset)
    assert [(item.domain, item.version) for item in model.proto.opset_import] == [("", opset)]
    for size in [(1, 1, 1), (2, 13, 8), (3, 6, 19)]:
        inputs = {"image:0": weights(*size, 3, seed=0)}
        assert_matches(model.run(inputs)["patches:0"], run_graph(EXAMPLE, "patches:0", inputs))
