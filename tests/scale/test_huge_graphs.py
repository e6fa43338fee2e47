"""Nothing recurses over the depth of a graph. bench/scale.py shows how costs grow."""

import pytest
from harness.command import run_on_a_small_stack
from models.huge_graphs import KINDS, Graph, huge_graph

# The small stack has 32 bytes for each, less than any recursion takes.
NODES = 4000


@pytest.mark.parametrize("to", ["onnx", "tflite"])
@pytest.mark.parametrize("kind", KINDS)
def test_converts_on_a_small_stack(kind, to, tmp_path):
    model = tmp_path / "model.pb"
    model.write_bytes(huge_graph(kind, NODES))
    result = run_on_a_small_stack("check", model, "--to", to)
    assert result.returncode == 0, result.stdout + result.stderr


def test_many_refused_nodes_make_a_short_message(tmp_path):
    graph = Graph(NODES)
    total = x = graph.input(4)
    while graph.has_room:
        x = graph.add("Sin", x)
        total = graph.add("AddV2", total, graph.add("NoSuchOp", x))
    model = tmp_path / "model.pb"
    model.write_bytes(graph.serialized())
    result = run_on_a_small_stack("check", model)
    assert result.returncode == 1
    assert "NoSuchOp" in result.stdout
    assert len(result.stdout) < 1000
