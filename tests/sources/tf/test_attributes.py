"""No attribute is ignored: it is read, or declared harmless, or refused unless at its default."""

import subprocess

import numpy as np
import onnxruntime
import pytest
from harness import assert_matches, convert, run_command, tf
from harness.command import BUILD_DIR, CHECKOUT
from harness.handmade import graph_written_to, placeholder, refusal, run_graph
from harness.oracle import open_session, v1_graph
from harness.raw_graph import AttrValue, RawGraph
from tensorflow.python.framework import op_def_registry

import tensorferry

v1, raw = tf.compat.v1, tf.raw_ops
IMPORTER = CHECKOUT / "src" / "import" / "tf"
# They convert only at their defaults.
REFUSED = {
    ("_FusedConv2D", "filter_format"),
    ("TridiagonalSolve", "perturb_singular"),
    ("XlaCallModule", "dim_args_spec"),
    *(("AsString", attr) for attr in ("precision", "scientific", "shortest")),
    *((f"CudnnRNN{kind}", "input_mode") for kind in ("", "V2", "V3", "ParamsSize")),
    *((f"CudnnRNNCanonicalToParams{version}", "input_mode") for version in ("", "V2")),
    *((f"CudnnRNNParamsToCanonical{version}", "input_mode") for version in ("", "V2")),
}


def list_ops(*arguments, text=""):
    command = [BUILD_DIR / "list_ops", *arguments]
    return subprocess.check_output(command, input=text, text=True).splitlines()


def test_every_attribute_of_every_op_is_accounted_for():
    ops = [line.split("\t")[0] for line in list_ops()]
    defs = [found for op in ops if (found := op_def_registry.get(op))]
    pairs = {(each.name, attr.name) for each in defs for attr in each.attr}
    harmless = list_ops("harmless", text="".join(f"{op} {attr}\n" for op, attr in pairs))
    families = {path.stem: path.read_text() for path in IMPORTER.glob("ops/*.cc")}

    def code_of(op):
        """The files that register it, and the helpers that they include."""
        own = "".join(text for text in families.values() if f'"{op}"' in text)
        if "Fused" in op:
            own += families["convolution"] + families["matmul"]
        helpers = [path for path in IMPORTER.glob("*.cc") if f'tf/{path.stem}.h"' in own]
        return own + "".join(path.read_text() for path in helpers)

    code = {each.name: code_of(each.name) for each in defs}
    left = pairs - {tuple(line.split()) for line in harmless}
    assert {(op, attr) for op, attr in left if f'"{attr}"' not in code[op]} == REFUSED


def negation(folder, **attrs):
    graph = RawGraph()
    graph.add("Neg", graph.placeholder([2]), name="y", **attrs)
    return graph.write(folder)


@pytest.mark.parametrize("value", [1, 0, "fast", tf.float64, [1, 2]], ids=str)
def test_an_attribute_of_a_newer_tensorflow_is_refused_by_name(value, tmp_path):
    message = refusal(negation(tmp_path, rounding=value), status=1)
    assert "Neg: its attribute 'rounding' is unknown" in message


def test_what_tools_leave_behind_is_harmless(tmp_path):
    leftovers = {"_class": "loc:@x", "T": tf.float32, "use_locking": 1, "value": AttrValue()}
    converted = convert(negation(tmp_path, **leftovers), tmp_path)
    assert converted.run({"x:0": np.float32([1, -2])})["y:0"].tolist() == [-1, 2]


def test_an_unread_attribute_converts_only_at_its_default(tmp_path):
    def model(layout):
        graph = RawGraph()
        operands = graph.placeholder([1, 3, 3, 2]), graph.constant(np.ones([2] * 4), np.float32)
        graph.add("_FusedConv2D", *operands, strides=[1] * 4, padding="SAME", filter_format=layout)
        return graph.write(tmp_path)

    run_command("check", model("HWIO"))
    assert "'filter_format' is supported only as 'HWIO'" in refusal(model("OIHW"), status=1)


def test_attributes_that_do_not_apply_are_no_obstacle(tmp_path):
    path = tmp_path / "model.pb"
    with graph_written_to(path):
        x = placeholder("x", [1, 2, 2, 1])
        x = raw.StridedSlice(input=x, begin=[0], end=[0], strides=[1], ellipsis_mask=1, end_mask=1)
        statistics = dict.fromkeys(["scale", "offset", "mean", "variance"], (2.0,))
        x = raw.FusedBatchNormV3(x=x, **statistics, is_training=False, exponential_avg_factor=0.1).y
        raw.Cast(x=x, DstT=tf.float64, Truncate=True, name="y")
    inputs = {"x:0": np.float32([1, 2, 3, 4]).reshape(1, 2, 2, 1)}
    got = convert(path, tmp_path, "--outputs=y").run(inputs)["y:0"]
    np.testing.assert_allclose(got, run_graph(path, "y:0", inputs), atol=1e-5)


@pytest.mark.parametrize("op", ["ScatterNdUpdate", "ScatterNdAdd", "ScatterNdSub"])
@pytest.mark.parametrize("is_resource", [False, True])
def test_a_variable_ignores_bad_indices(op, is_resource, tmp_path):
    path = tmp_path / "model.pb"
    with graph_written_to(path):
        v = v1.Variable(placeholder("x", [3, 2]), use_resource=is_resource)
        with tf.control_dependencies([v.initializer]):
            update = getattr(raw, "Resource" * is_resource + op)(
                ref=v.handle if is_resource else v,
                indices=placeholder("at", [None, 1], tf.int32),
                updates=tf.reshape(tf.range(8.0), [4, 2]),
                bad_indices_policy="IGNORE",
            )
        with tf.control_dependencies([update]):
            tf.add(v.read_value() if is_resource else update, 0, "y")
    inputs = {"x:0": np.full([3, 2], 10, np.float32), "at:0": np.int32([[-1], [1], [3], [0]])}
    got = convert(path, tmp_path, "--outputs=y").run(inputs)["y:0"]
    assert_matches(got, run_graph(path, "y:0", inputs))


def test_containers_keep_resources_of_one_name_apart(tmp_path):
    with v1_graph() as graph:
        x = placeholder("x", [2], tf.int64)
        results, fills = [], []
        for number, container in enumerate(["", "a", "b"]):
            names = {"shared_name": "same", "container": container}
            variable = raw.VarHandleOp(dtype=tf.int64, shape=[], **names)
            table = raw.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64, **names)
            value = np.int64([number + 2])
            fills.append(raw.AssignVariableOp(resource=variable, value=value[0]))
            fills.append(
                raw.InitializeTableV2(table_handle=table, keys=np.int64([1]), values=value)
            )
            found = raw.LookupTableFindV2(table_handle=table, keys=x, default_value=np.int64(9))
            results += [found, x * raw.ReadVariableOp(resource=variable, dtype=tf.int64)]
        y, fill, session = tf.stack(results), tf.group(fills), open_session(graph)
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"y": y}, fill)
    session.run(fill)
    got = convert(tmp_path / "model", tmp_path).run({"x": np.int64([1, 5])})["y"]
    assert_matches(got, session.run(y, {x: [1, 5]}))


def test_an_input_of_a_signature_keeps_its_default(tmp_path):
    @tf.function(autograph=False)
    def scaled(x, gains=tf.constant([2.0, 3.0])):  # noqa: B008
        return {"y": x[:, None] * gains}

    signature = tf.function(scaled.python_function, [tf.TensorSpec([None]), tf.TensorSpec([None])])
    tf.saved_model.save(tf.Module(), str(tmp_path / "model"), signature)
    converted = convert(tmp_path / "model", tmp_path)
    x, gains = np.float32([1, 2, 3]), np.float32([4, 5, 6, 7])
    (usual,) = onnxruntime.InferenceSession(converted.path).run(None, {"x": x})
    assert_matches(usual, scaled(x)["y"].numpy())
    assert_matches(converted.run({"x": x, "gains": gains})["y"], scaled(x, gains)["y"].numpy())
    assert tensorferry.verify(tmp_path / "model", converted.path).ok
    fixed = run_command("check", tmp_path / "model", "--shape", "gains=4").stdout
    assert "the default of 'gains' does not fit" in fixed
