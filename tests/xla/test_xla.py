"""convert, check and verify with --to xla."""

import json

import numpy as np
import pytest
from harness import run_command, tf
from harness.bounded import run_bounded
from harness.oracle import open_session, v1_graph
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

v1 = tf.compat.v1
IMAGES = tf.TensorSpec([None, 6, 5, 2], name="x")


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def patches(x):
    return tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 1, 1], [1, 1, 1, 1], "SAME")


def graph_file(folder, function, *specs, add_shapes=False):
    graph = tf.function(function, autograph=False).get_concrete_function(*specs).graph
    path = folder / "graph.pb"
    path.write_bytes(graph.as_graph_def(add_shapes=add_shapes).SerializeToString())
    return path


def patch(source, output, *flags, status=0):
    return run_command("convert", source, "--to", "xla", "-o", output, *flags, status=status)


def check(source, *flags, status):
    return json.loads(
        run_command("check", source, "--to", "xla", "--json", *flags, status=status).stdout
    )


def meta_graph(folder):
    return SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]


def nodes_of(graph):
    return [*graph.node, *(node for each in graph.library.function for node in each.node_def)]


class Model(tf.Module):
    def __init__(self, vocabulary):
        self.weights = tf.Variable(normal(12, 3))
        self.scale = tf.Variable(2.0)
        self.vocabulary = tf.saved_model.Asset(str(vocabulary))

    @tf.function(input_signature=[IMAGES])
    def serve(self, x):
        # The importer has no NextAfter.
        return {"y": patches(tf.math.nextafter(x, 9.0) * self.scale) @ self.weights}

    @tf.function(input_signature=[IMAGES])
    def gradient(self, x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.sin(self.serve.python_function(x)["y"]))
        return {"slope": tape.gradient(loss, self.scale)}

    @tf.function(input_signature=[])
    def words(self):
        return {"words": tf.io.read_file(self.vocabulary)}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xla")
    (folder / "words.txt").write_text("ferry")
    model = Model(folder / "words.txt")
    signatures = {"serving_default": model.serve, "gradient": model.gradient, "words": model.words}
    tf.saved_model.save(model, str(folder / "source"), signatures)
    patch(folder / "source", folder / "patched")
    return model, folder / "source", folder / "patched"


def test_all_but_the_graph_is_kept(saved):
    _, source, patched = saved
    before, after = meta_graph(source), meta_graph(patched)
    ops = {node.op for node in nodes_of(after.graph_def)}
    assert "NextAfter" in ops
    assert not ops & {"ExtractImagePatches", "UnsortedSegmentSum"}
    before.ClearField("graph_def")
    after.ClearField("graph_def")
    assert before == after
    assert tf.saved_model.load(str(patched)).signatures["words"]()["words"] == b"ferry"


def test_patched_model_trains_with_a_bounded_batch(saved):
    model, _, patched = saved
    loaded, x = tf.saved_model.load(str(patched)), normal(3, 6, 5, 2)

    def slopes(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.sin(loaded.signatures["serving_default"](x=x)["y"]))
        return tape.gradient(loss, loaded.scale), loaded.gradient(x)["slope"]

    np.testing.assert_allclose(run_bounded(slopes, [x], [[0]]), model.gradient(x)["slope"], 1e-4)


def test_verify_runs_it_under_xla(saved, tmp_path):
    _, source, patched = saved
    run_command("verify", source, patched, "--signature", "gradient")


def test_the_wrong_rank_that_tensorflow_records_for_volume_patches(tmp_path):
    def doubled(x):
        return {"y": 2 * tf.extract_volume_patches(x, [1, 2, 2, 1, 1], [1] * 5, "SAME")}

    serve = tf.function(doubled, input_signature=[tf.TensorSpec([None, None, 3, 2, 1], name="x")])
    tf.saved_model.save(tf.Module(), str(tmp_path / "source"), serve)
    patch(tmp_path / "source", tmp_path / "out")
    patched = tf.saved_model.load(str(tmp_path / "out")).signatures["serving_default"]
    x = tf.constant(normal(2, 4, 3, 2, 1))
    compiled = tf.function(lambda x: patched(x=x), jit_compile=True)
    np.testing.assert_array_equal(compiled(x)["y"], doubled(x)["y"])


def test_check_judges_the_chosen_signature(saved):
    _, source, _ = saved
    notes = check(source, "--signature", "serving_default", status=0)["notes"]
    assert any(note.startswith("rewrote ExtractImagePatches") for note in notes)
    assert "ReadFile" in [each["op"] for each in check(source, status=1)["obstacles"]]


def test_the_output_replaces_nothing_else(saved, tmp_path):
    _, source, _ = saved
    (tmp_path / "thesis.txt").write_text("precious")
    (tmp_path / "link").symlink_to(source)
    for output in (source, source / "inner", source.parent, tmp_path / "link"):
        assert "overlaps the model" in patch(source, output, status=2).stderr
    for output in (tmp_path, tmp_path / "thesis.txt"):
        assert "not a SavedModel" in patch(source, output, status=2).stderr
    assert (tmp_path / "thesis.txt").read_text() == "precious"


def test_a_link_out_of_the_model_is_not_followed(tmp_path):
    patch(graph_file(tmp_path, patches, IMAGES), tmp_path / "source")
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "source" / "extra").symlink_to(tmp_path / "secret")
    assert (
        "not a file of the model's own"
        in patch(tmp_path / "source", tmp_path / "out", status=2).stderr
    )
    assert not list(tmp_path.glob("out*"))


def test_names_devices_annotations_and_unknown_ops_are_kept(tmp_path):
    path = graph_file(tmp_path, lambda x: patches(tf.identity(x, "custom")), IMAGES)
    graph = v1.GraphDef.FromString(path.read_bytes())
    by_name = {node.name: node for node in graph.node}
    by_name["custom"].op = "MyOwnOp"
    graph.node.add(name="first", op="NoOp")
    old = by_name["ExtractImagePatches"]
    old.device = "/device:TPU:0"
    old.input.append("^first")
    old.attr["_tpu_replicate"].s = b"cluster"
    unknown_field = b"\xf8\x07\x2a"
    path.write_bytes(graph.SerializeToString() + unknown_field)

    assert "unchecked: MyOwnOp" in patch(path, tmp_path / "out", "--outputs", "Identity").stdout
    patched = meta_graph(tmp_path / "out").graph_def
    new = [node for node in patched.node if node.name.startswith(old.name)]
    assert {(node.device, node.attr["_tpu_replicate"].s) for node in new} == {
        (old.device, b"cluster")
    }
    assert old.name in [node.name for node in new]
    assert any("^first" in node.input for node in new)
    assert by_name["custom"] in patched.node
    assert patched.SerializeToString().endswith(unknown_field)


def doubling(x):
    return tf.while_loop(
        lambda y: tf.size(y) < 999, lambda y: [tf.concat([y, y], 0)], [x], [IMAGES.shape]
    )


@pytest.mark.parametrize(
    ("function", "flags", "op", "reason"),
    [
        (lambda x: tf.strings.as_string(x), [], "AsString", "no kernel"),
        (lambda x: tf.tile(x, tf.argmax(x[0, :4], 1)[:, 0]), [], "Tile", "must be a constant"),
        (
            lambda x: tf.reshape(tf.boolean_mask(x, x[:, 0, 0, 0] > 0), [-1, 2, 60]),
            ["--shape=3,6,5,2"],
            "Reshape",
            "ambiguous",
        ),
        (doubling, [], "StatelessWhile", "cannot grow"),
    ],
)
def test_check_tells_what_xla_would_refuse(function, flags, op, reason, tmp_path):
    obstacles = check(graph_file(tmp_path, function, IMAGES), *flags, status=1)["obstacles"]
    assert any(each["op"] == op and reason in each["reason"] for each in obstacles)


def rowwise(x):
    x = tf.nn.atrous_conv2d(x, normal(3, 3, 2, 2), 2, "SAME")
    rows = tf.reshape(patches(x), [-1, 5, 12])
    mean, variance = tf.nn.moments(rows, [-1], keepdims=True)
    rows = (rows - mean) * tf.math.rsqrt(variance + 1e-3)
    return tf.nn.softmax(rows @ tf.transpose(rows, [0, 2, 1]))


def test_padding_compiles_once_for_every_batch(tmp_path):
    root = tf.Module()
    root.compiled = tf.function(rowwise, jit_compile=True, input_signature=[IMAGES])
    serve = tf.function(lambda x: {"y": root.compiled(x)}, input_signature=[IMAGES])
    tf.saved_model.save(root, str(tmp_path / "source"), serve)
    assert "pads it" in patch(tmp_path / "source", tmp_path / "out", "--shape=N<=4,6,5,2").stdout
    loaded = tf.saved_model.load(str(tmp_path / "out"))
    padded = loaded.signatures["serving_default"]
    for batch in (0, 1, 3, 4):
        x = tf.constant(normal(batch, 6, 5, 2))
        np.testing.assert_allclose(padded(x=x)["y"], rowwise(x), atol=1e-4)
    (call,) = [op for op in padded.graph.get_operations() if op.type.endswith("PartitionedCall")]
    assert call.inputs[0].shape == [4, 6, 5, 2]
    x = normal(3, 6, 5, 2)
    np.testing.assert_allclose(
        run_bounded(lambda x: padded(x=x)["y"], [x], [[0]], lambda _: 4), rowwise(x), atol=1e-4
    )
    with pytest.raises(tf.errors.InvalidArgumentError):
        padded(x=tf.zeros([5, 6, 5, 2]))


def test_padding_a_tf1_graph_leaves_its_other_readers_alone(tmp_path):
    with v1_graph() as graph:
        hidden = patches(v1.placeholder(tf.float32, [None, 6, 5, 2], "x"))
        tf.identity(hidden, "y")
        tf.reduce_sum(hidden, name="total")
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    patch(tmp_path / "graph.pb", tmp_path / "out", "--outputs=y", "--shape=N<=4,6,5,2")
    x = normal(3, 6, 5, 2)
    with open_session(tf.Graph()) as session:
        v1.saved_model.load(session, ["serve"], str(tmp_path / "out"))
        y, total = session.run(["y:0", "total:0"], {"x:0": x})
    np.testing.assert_array_equal(y, patches(x))
    np.testing.assert_allclose(total, y.sum(), 1e-4)


@pytest.mark.parametrize(
    ("function", "op"),
    [
        (lambda x: x - tf.reduce_mean(x, 0), "Mean"),
        (lambda x: tf.reverse(x, [0]), "ReverseV2"),
        (lambda x: tf.concat([x, x], 0), "ConcatV2"),
        (lambda x: tf.reshape(tf.transpose(x, [1, 0, 2, 3]), [-1, 10]), "Reshape"),
        (lambda x: x / tf.cast(tf.shape(x)[0], x.dtype), "StridedSlice"),
        (lambda x: x[-1], "StridedSlice"),
        (lambda x: tf.math.nextafter(x, 9.0), "NextAfter"),
    ],
)
def test_padding_is_refused_where_rows_may_mix(function, op, tmp_path):
    (obstacle,) = check(graph_file(tmp_path, function, IMAGES), "--shape=N<=4,6,5,2", status=1)[
        "obstacles"
    ]
    assert obstacle["op"] == op
    assert "mix" in obstacle["reason"]


def test_a_bounded_height_that_cannot_be_padded_is_masked(tmp_path):
    source = graph_file(tmp_path, patches, tf.TensorSpec([None, None, 5, 2], name="x"))
    assert "H is not padded" in patch(source, tmp_path / "out", "--shape=N<=4,H<=9,5,2").stdout
    loaded, x = tf.saved_model.load(str(tmp_path / "out")), normal(3, 7, 5, 2)
    result = run_bounded(loaded.signatures["serving_default"], [x], [[0, 1]], lambda size: size + 1)
    np.testing.assert_array_equal(result["Identity:0"], patches(x))
