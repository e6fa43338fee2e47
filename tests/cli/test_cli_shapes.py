"""The grammar of --shape, and the shapes that follow from it."""

import re

import pytest
from harness import convert, run_command, tf, weights
from harness.handmade import EXAMPLE, graph_written_to, inspect, placeholder, refusal
from harness.raw_graph import RawGraph


@pytest.fixture
def one_input(tmp_path):
    path = tmp_path / "one.pb"
    with graph_written_to(path):
        tf.negative(placeholder("x", [None, None, 3]), "y")
    return path


@pytest.fixture
def two_inputs(tmp_path):
    path = tmp_path / "two.pb"
    with graph_written_to(path):
        tf.concat([placeholder("a", [None]), placeholder("b", [None])], 0, "y")
    return path


@pytest.fixture
def unknown_rank(tmp_path):
    path = tmp_path / "unknown.pb"
    with graph_written_to(path):
        tf.negative(placeholder("x", None), "y")
    return path


def output_shape(model, *shapes):
    return inspect(model, *(f"--shape={shape}" for shape in shapes))["outputs"][0]["shape"]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("image:0=2,9,16,3", [2, 3, 4, 72]),
        ("image=batch,rows,columns,3", ["batch", "ceil(rows/4)", "ceil(columns/4)", 72]),
        ("N,32*h,32*w,3", ["N", "8*h", "8*w", 72]),
        ("N<=128,S,S,3", ["N", "ceil(S/4)", "ceil(S/4)", 72]),
        ("image=N<=128,8,W,3", ["N", 2, "ceil(W/4)", 72]),
    ],
)
def test_shapes_reach_the_report_and_the_file(shape, expected, tmp_path):
    assert output_shape(EXAMPLE, shape) == expected
    assert convert(EXAMPLE, tmp_path, "--shape", shape).shapes["patches:0"] == expected


def test_the_model_may_follow_a_shape():
    assert "[1, 2, 2, 72]" in run_command("inspect", "--shape", "1,8,8,3", EXAMPLE).stdout


def test_a_name_may_hold_an_equals_sign(tmp_path):
    graph = RawGraph()
    graph.add("Neg", graph.placeholder([None, None], name="a=b"), T=tf.float32)
    report = inspect(graph.write(tmp_path), "--shape", "a=b=n<=4,2")
    assert report["inputs"][0]["shape"] == ["n", 2]


def test_one_name_in_two_inputs_means_equal(two_inputs):
    assert output_shape(two_inputs, "a=L", "b=L") == ["2*L"]


def test_unnamed_sizes_of_two_inputs_may_differ(two_inputs, tmp_path):
    model = convert(two_inputs, tmp_path)
    assert model.shapes["a:0"] != model.shapes["b:0"]
    assert model.run({"a:0": weights(2), "b:0": weights(5)})["y:0"].shape == (7,)


def test_a_bound_settles_comparisons(tmp_path):
    path = tmp_path / "head.pb"
    with graph_written_to(path):
        tf.identity(placeholder("x", [None])[:128], "y")
    assert output_shape(path, "N<=128") == ["N"]
    assert output_shape(path, "N") != ["N"]


def test_a_name_alone_is_a_scalar(unknown_rank):
    assert output_shape(unknown_rank, "x=") == []


def test_an_open_rank_is_refused_with_a_flag_that_works(unknown_rank, tmp_path):
    advised = re.search(r"--shape (x:0=\w+(,\w+)*)", refusal(unknown_rank, status=1))
    assert advised
    assert convert(unknown_rank, tmp_path, "--shape", advised[1]).output_names == ["y:0"]


def test_consumers_settle_a_rank(tmp_path):
    path = tmp_path / "pool.pb"
    with graph_written_to(path):
        window = [1, 2, 2, 1]
        tf.raw_ops.MaxPool(
            input=placeholder("x", None), ksize=window, strides=window, padding="SAME"
        )
    assert output_shape(path)[:3] == ["N", "ceil(H/2)", "ceil(W/2)"]


@pytest.mark.parametrize(
    "shape",
    [
        "x=N,,3",
        "x=N,2.5,3",
        "x=N,-7,3",
        "x=N,H+1,3",
        "x=N,0*h,3",
        "x=N,2*,3",
        "x=N<=,H,3",
        "x=N<=many,H,3",
        "x=N,99999999999999999999,3",
    ],
)
def test_malformed_shapes(shape, one_input):
    assert "--shape" in refusal(one_input, "--shape", shape, status=2)


@pytest.mark.parametrize("shape", ["x=N,3", "x=", "x=N,H,4", "x=N,H,2*c", "x=N,H,C<=2"])
def test_shapes_that_contradict_the_model(shape, one_input):
    assert "[?, ?, 3]" in refusal(one_input, "--shape", shape, status=2)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [(["N"], "a:0, b:0"), (["c=N"], "a:0, b:0"), (["a=N", "a:0=M"], "twice")],
)
def test_a_shape_must_name_one_input(shapes, message, two_inputs):
    assert message in refusal(two_inputs, *(f"--shape={shape}" for shape in shapes), status=2)
