"""Inputs whose rank the model leaves open, and endpoints that change their layout."""

import numpy as np
import pytest
from harness import assert_matches, convert, tf, weights
from harness.handmade import graph_written_to, inspect, placeholder, refusal, run_graph
from harness.oracle import v1_graph

import tensorferry

FILTER = weights(1, 1, 3, 2)


def convolved(x):
    return tf.raw_ops.Conv2D(input=x, filter=FILTER, strides=[1] * 4, padding="SAME", name="y")


@pytest.mark.parametrize(
    ("prepare", "rank"),
    [
        (lambda x: x - np.ones([1, 1, 1, 3], "f4"), 4),
        (lambda x: tf.expand_dims(x * np.ones([1, 1, 3], "f4"), 0), 3),
    ],
)
def test_a_convolution_makes_a_rank_plain(tmp_path, prepare, rank):
    with graph_written_to(path := tmp_path / "graph.pb"):
        convolved(prepare(placeholder("x", None)))
    assert f"a convolution makes it {rank}" in inspect(path)["notes"][0]
    x = np.float32(weights(*[2, 4, 5, 3][-rank:]))
    assert_matches(
        convert(path, tmp_path).run({"x:0": x})["y:0"], run_graph(path, "y:0", {"x:0": x})
    )


def test_a_convolution_behind_a_reshape_tells_nothing(tmp_path):
    with graph_written_to(path := tmp_path / "graph.pb"):
        convolved(tf.reshape(placeholder("x", None), [-1, 4, 4, 3]))
    assert "--shape" in refusal(path, status=1)


def test_recorded_shapes_make_a_rank_plain(tmp_path):
    with v1_graph() as graph:
        tf.tanh(placeholder("x", None), "y").set_shape([None, None, 5])
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def(add_shapes=True).SerializeToString())
    report = inspect(tmp_path / "graph.pb")
    assert len(report["inputs"][0]["shape"]) == 3
    assert "the shapes that it records make it 3" in report["notes"][0]


def test_endpoints_with_channels_first_become_channels_last(tmp_path):
    with graph_written_to(path := tmp_path / "graph.pb"):
        tf.cumsum(placeholder("x", [None, 3, None, 5]), 1, name="y")
    x = np.float32(weights(2, 3, 4, 5))
    model = convert(path, tmp_path, "--inputs-as-nhwc", "x", "--outputs-as-nhwc", "y:0")
    assert_matches(model.run({"x:0": np.moveaxis(x, 1, 3)})["y:0"], np.moveaxis(x.cumsum(1), 1, 3))
    assert tensorferry.verify(path, model.path, inputs_as_nhwc="x", outputs_as_nhwc="y").ok
    assert "both" in refusal(path, "--inputs-as-nhwc", "x", "--inputs-as-nchw", "x", status=2)
    assert "not one of" in refusal(path, "--outputs-as-nhwc", "z", status=2)
