"""The default ONNX file asks nothing of a runtime that the standard leaves open."""

import numpy as np
import onnx
import pytest
from harness import case, check, f32, i32, load_family, tf
from harness.checking import convert
from harness.comparison import assert_matches
from harness.reference import Reference

from tensorferry._verify.remote_session import RemoteSession

MASKED_LAYERS = ("keras3_text_model", "keras3_masked_lstm", "keras3_masked_gru_backwards")


def nodes_of(subject, folder, op_type):
    check(subject, "onnx", folder)
    graph = onnx.load(folder / "converted.onnx").graph
    return [node for node in graph.node if node.op_type == op_type]


@pytest.mark.parametrize("name", MASKED_LAYERS)
def test_masked_layers_match_in_openvino(name, tmp_path):
    """Its TopK orders ties otherwise than ONNX Runtime's."""
    (subject,) = (each for each in load_family("recurrent") if each.name == name)
    reference = Reference(subject, tmp_path)
    converted = convert(reference.model, tmp_path, *reference.shape_flags)
    session = RemoteSession("openvino", converted.path.read_bytes())
    for sample in reference.samples:
        if sample.has_empty_tensor:
            continue
        results = session.run(dict(zip(converted.input_names, sample.inputs, strict=True)))
        for output, wanted in zip(converted.output_names, sample.expected, strict=True):
            assert_matches(results[output], wanted)


def doubled_while(condition, x, start=0, **options):
    return tf.while_loop(condition, lambda i, y: (i + 1, y * 2 + 1), (start, x), **options)


def number(value):
    return i32(values=np.int32(value))


COUNTED_LOOPS = [
    case("fixed", lambda x: doubled_while(lambda i, _: i < 5, x, start=2), f32(3)),
    case("rows", lambda x: tf.scan(tf.add, x, tf.ones(2)), f32("T", 2)),
    case(
        "two_limits",
        lambda x: doubled_while(lambda i, _: i < tf.size(x), x, maximum_iterations=4),
        f32("N"),
        empty=True,
    ),
    *(
        case(
            f"from_{start}_to_{limit}",
            lambda x, i, n: doubled_while(lambda i, _: i < n, x, i, maximum_iterations=6),
            *(f32(3), number(start), number(limit)),
        )
        for start, limit in [(-2, 3), (0, 9), (1, 1), (4, 3)]
    ),
]
OPEN_LOOPS = [
    case("on_data", lambda x: doubled_while(lambda _, y: y * y < 99, x), f32(low=0)),
    case(
        "may_stop_early",
        lambda x: doubled_while(lambda _, y: y * y < 99, x, maximum_iterations=50),
        f32(low=0),
    ),
    case(
        "by_twos",
        lambda x: tf.while_loop(lambda i, _: i < 7, lambda i, y: (i + 2, y * y), (0, x)),
        f32(3, low=-1, high=1),
    ),
]


@pytest.mark.parametrize("subject", COUNTED_LOOPS + OPEN_LOOPS, ids=lambda each: each.name)
def test_a_loop_has_its_trip_count_if_that_is_known(subject, tmp_path):
    (loop,) = nodes_of(subject, tmp_path, "Loop")
    is_counted = any(subject is each for each in COUNTED_LOOPS)
    assert bool(loop.input[0]) == is_counted
    assert any(node.op_type == "Less" for node in loop.attribute[0].g.node) != is_counted


def test_no_place_is_replaced_twice(tmp_path):
    inputs = f32("N", 3), i32(40, 1, high="N"), f32(40, 3)
    subject = case("repeats", tf.tensor_scatter_nd_update, *inputs, opsets=[18])
    (scatter,) = nodes_of(subject, tmp_path, "ScatterElements")
    assert onnx.helper.get_node_attr_value(scatter, "reduction") == b"max"


def test_integers_have_no_floating_point_remainder(tmp_path):
    subject = case("remainder", tf.truncatemod, i32(9, low=-50), i32(9, low=1))
    assert nodes_of(subject, tmp_path, "Mod") == []
