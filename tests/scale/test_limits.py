"""Small files that ask for endless work. Each ends quickly and in little memory."""

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import run_command, tf
from harness.handmade import refusal
from harness.raw_graph import AttrValue, RawGraph, function_named


def call(nodes, function, x, name=""):
    return nodes.add("PartitionedCall", x, f=function_named(function), name=name)


def nested(levels, add_level):
    """The graph calls the function f0, and `add_level` makes each function use the next."""
    graph = RawGraph()
    call(graph, "f0", graph.placeholder([]))
    for level in range(levels):
        add_level(graph.function(f"f{level}"), f"f{level + 1}")
    graph.function(f"f{levels}").add("Neg", "x", name="y")
    graph.function("same").add("Identity", "x", name="y")
    graph.function("is_small").add("IsFinite", "x", name="y")
    return graph


def branch_into(nodes, inner):
    branches = {"then_branch": function_named(inner), "else_branch": function_named("same")}
    moved = nodes.add("Sin", "x")
    nodes.add("If", nodes.add("Less", "x", moved), moved, name="y", **branches)


def loop_over(nodes, inner):
    nodes.add("While", "x", name="y", cond=function_named("is_small"), body=function_named(inner))


def converted(graph, folder, *flags):
    output = folder / "model.onnx"
    run_command("convert", graph.write(folder), "-o", output, *flags, capped=True)
    return output


def run(path, x):
    options = onnxruntime.SessionOptions()
    # Its optimizer takes quadratic time.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, {"x:0": x})[0]


def test_a_function_that_calls_itself(tmp_path):
    graph = nested(1, lambda nodes, _: call(nodes, "f0", "x", "y"))
    assert "more than 100 deep" in refusal(graph.write(tmp_path), status=1)


@pytest.mark.parametrize("name", ["first", "long" * 5000], ids=["short", "long"])
def test_calls_that_double_at_every_level(name, tmp_path):
    graph = nested(60, lambda nodes, inner: call(nodes, inner, call(nodes, inner, "x", name), "y"))
    model = graph.write(tmp_path)
    assert "inlined" in refusal(model, status=1)
    assert "inlined" in run_command("check", model, "--json", status=1, capped=True).stdout


def test_loops_inside_loops(tmp_path):
    converted(nested(6, loop_over), tmp_path)
    assert "inlined" in refusal(nested(28, loop_over).write(tmp_path), status=1)


def test_branches_nest_as_deep_as_protobuf_reads(tmp_path):
    model = onnx.load(converted(nested(30, branch_into), tmp_path))
    assert model.graph.node[-1].op_type == "If"
    assert "more than 30 deep" in refusal(nested(31, branch_into).write(tmp_path), status=1)


def test_many_branches_do_not_nest_deeply(tmp_path):
    graph = RawGraph()
    names = [f"f{index}" for index in range(70)]
    for index, name in enumerate(names):
        nodes = graph.function(name)
        nodes.add("Mul", "x", nodes.constant(index + 2), name="y")
    x = graph.placeholder([], tf.int32)
    graph.add("Case", x, x, branches=AttrValue(list={"func": [{"name": name} for name in names]}))
    model = converted(graph, tmp_path)
    for x, branch in [(0, 0), (1, 1), (35, 35), (68, 68), (69, 69), (70, 69), (-1, 69)]:
        assert run(model, np.array(x, np.int32)) == x * (branch + 2)


def test_a_high_rank(tmp_path):
    graph = RawGraph()
    graph.add("Neg", graph.placeholder([1] * 100_000))
    assert "rank is above 64" in refusal(graph.write(tmp_path), status=1)


def test_deeply_nested_text(tmp_path):
    model = tmp_path / "model.pbtxt"
    model.write_text("node { " + "attr { value { func { " * 100_000)
    assert "nest" in refusal(model, status=2)


@pytest.mark.parametrize("ops", [("Mul", "FloorDiv"), ("Maximum", "FloorDiv")], ids=str)
def test_sizes_with_endless_expressions(ops, tmp_path):
    graph = RawGraph()
    sizes = graph.add("Shape", graph.placeholder([None] * 3))
    graph.add("Unpack", sizes, name="size", num=3)
    shape = np.array([[2], [3], [5]], np.int32)
    functions = {"Mul": np.multiply, "FloorDiv": np.floor_divide, "Maximum": np.maximum}
    size, expected = "size:0", shape[0]
    for step in range(3000):
        op = ops[step % len(ops)]
        other = graph.add("AddV2", f"size:{step % 3}", graph.constant(step + 1))
        size = graph.add(op, graph.add("AddV2", size, "size:1"), other)
        expected = functions[op](expected + shape[1], shape[step % 3] + step + 1)
    assert run(converted(graph, tmp_path), np.ones(shape[:, 0], np.float32)) == expected


def test_a_size_that_is_squared_again_and_again(tmp_path):
    graph = RawGraph()
    size = graph.add("Size", graph.placeholder([None]))
    for _ in range(20):
        size = graph.add("Mul", size, size)
    result = run(converted(graph, tmp_path), np.ones(3, np.float32))
    assert result.view(np.uint32) == pow(3, 2**20, 2**32)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_constants_that_double(dtype, tmp_path):
    graph = RawGraph()
    value = graph.constant([1, 2], dtype)
    for _ in range(38):
        value = graph.add("ConcatV2", value, graph.add("Neg", value), graph.constant(0), N=2)
    graph.add("GatherV2", value, graph.placeholder([], tf.int32), graph.constant(0))
    assert "constants" in refusal(graph.write(tmp_path), status=1)


def test_endless_folding(tmp_path):
    graph = RawGraph()
    value = graph.constant(np.arange(60_000), np.int64)
    for _ in range(10_000):
        value = graph.add("Neg", graph.add("AddV2", value, graph.constant(1, np.int64)))
    graph.add("Mul", value, graph.placeholder([], tf.int64))
    assert "constants" in refusal(graph.write(tmp_path), status=1)


def test_a_cycle(tmp_path):
    graph = RawGraph()
    graph.add("AddV2", graph.placeholder([2]), "second", name="first")
    graph.add("Neg", "first", name="second")
    assert "cycle" in refusal(graph.write(tmp_path), "--outputs=second", status=1)
    assert "cycle" in refusal(graph.write(tmp_path), status=2)


def test_a_tf1_loop_inside_itself(tmp_path):
    graph = RawGraph()
    start = graph.add("Enter", graph.add("Enter", graph.placeholder([])))
    goes_on = graph.add("LoopCond", graph.add("Enter", graph.constant(False, bool)))
    end = graph.add("Exit", graph.add("Switch", graph.add("Merge", start, "next"), goes_on))
    graph.add("NextIteration", end, name="next")
    graph.add("Neg", end)
    assert "contains itself" in refusal(graph.write(tmp_path), status=1)


def test_tf1_conditions_that_are_constant_and_nest_deeply(tmp_path):
    graph = RawGraph()
    value = graph.placeholder([])
    switches = []
    for _ in range(250):
        switches.append(graph.add("Switch", value, graph.constant(True, bool)))
        value = f"{switches[-1]}:1"
    for switch in reversed(switches):
        value = graph.add("Merge", switch, value)
    graph.add("Neg", value)
    assert "more than 200 deep" in refusal(graph.write(tmp_path), status=1)


@pytest.mark.parametrize("index", [-1, 2**63 - 1])
def test_a_result_number_that_no_node_has(index, tmp_path):
    graph = RawGraph()
    found = graph.add("TopKV2", graph.placeholder([2]), graph.constant(1))
    graph.add("Neg", f"{found}:indices:{index}", name="y")
    assert "node that it lacks" in refusal(graph.write(tmp_path), "--outputs=y", status=1)


def test_a_named_result_of_a_function_that_is_used_as_an_op(tmp_path):
    graph = RawGraph()
    graph.function("pair").add("Neg", "x", name="y")
    graph.proto.library.function[0].signature.output_arg.add(name="y")
    graph.add("Neg", graph.add("pair", graph.placeholder([])) + ":y:0")
    run_command("check", graph.write(tmp_path))
    graph.add("Neg", graph.add("pair", graph.placeholder([], name="other")) + ":z:0", name="last")
    assert ":z:0' is not available" in refusal(graph.write(tmp_path), "--outputs=last", status=1)


def split_endlessly(graph, x):
    return graph.add("Split", graph.constant(0), x, num_split=2**40)


def endless_equation(graph, x):
    return graph.add("Einsum", x, equation="..." * 100_000 + "->")


def segments_of_a_scalar(graph, x):
    zero = graph.constant(0)
    return graph.add("SparseSegmentSumWithNumSegments", x, zero, zero, graph.constant(1))


def segment_ids_without_columns(graph, x):
    return graph.add("SegmentSum", x, graph.constant(np.zeros([2, 0])))


def dense_shape_without_columns(graph, x):
    places, shape = (graph.constant(np.zeros(size), np.int64) for size in ([2, 2], [2, 0]))
    dense = graph.constant(np.ones([2, 2]), np.float32)
    return graph.add("SparseTensorDenseMatMul", places, x, shape, dense)


def scalar_filter(graph, x):
    return graph.add("Conv", x, graph.constant(1, np.float32))


def filter_of_too_many_axes(graph, x):
    return graph.add("Conv", x, graph.constant(np.ones([1] * 5), np.float32))


def shape_of_a_handle(graph, x):
    handle = graph.add("VarHandleOp")
    assigned = graph.add("AssignVariableOp", handle, handle)
    return graph.add("VariableShape", handle, f"^{assigned}")


def spare_complex_operand(graph, x):
    return graph.add("Where", x, graph.add("Complex", x, x))


@pytest.mark.parametrize(
    "add",
    [
        split_endlessly,
        endless_equation,
        segments_of_a_scalar,
        segment_ids_without_columns,
        dense_shape_without_columns,
        scalar_filter,
        filter_of_too_many_axes,
        shape_of_a_handle,
        spare_complex_operand,
    ],
)
def test_operands_and_attributes_that_do_not_fit(add, tmp_path):
    graph = RawGraph()
    add(graph, graph.placeholder([2]))
    message = refusal(graph.write(tmp_path), status=1)
    assert graph.proto.node[-1].op in message
    assert "internal error" not in message


def test_a_table_that_only_one_branch_fills(tmp_path):
    graph = RawGraph()
    graph.function("same").add("Identity", "x", name="y")
    nodes = graph.function("fill")
    entries = nodes.constant([1, 2], np.int64)
    filled = nodes.add("LookupTableImportV2", "x", entries, entries)
    nodes.add("Identity", "x", f"^{filled}", name="y")
    table = graph.add("MutableHashTableV2", key_dtype=tf.int64, value_dtype=tf.int64)
    branches = {"then_branch": function_named("fill"), "else_branch": function_named("same")}
    key = graph.placeholder([], tf.int64)
    graph.add("LookupTableFindV2", graph.add("If", key, table, **branches), key, key)
    assert "depend on the run" in refusal(graph.write(tmp_path), status=1)
