"""Signatures that take serialized tf.Example records."""

import numpy as np
import pytest
from harness import assert_matches, convert, tf, weights
from harness.handmade import graph_written_to, inspect, placeholder, refusal, run_graph
from harness.oracle import open_session, v1_graph

import tensorferry

io, v1 = tf.io, tf.compat.v1
TARGETS = ["onnx", "tflite"]
FEATURES = {
    "pair": io.FixedLenFeature([2], tf.float32),
    "age": io.FixedLenFeature([], tf.int64, default_value=-7),
    "points": io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True, default_value=9.0),
    "ids": io.VarLenFeature(tf.int64),
    "scores": io.RaggedFeature(tf.float32, row_splits_dtype=tf.int32),
}
RECORDS = [
    {"pair": [1.0, 2.0], "age": [30], "points": [1.0, 2.0, 3.0, 4.0], "ids": [5, 6, 7]},
    {"pair": [3.0, 4.0], "scores": [0.5, 1.5]},
    {"pair": [5.0, 6.0], "age": [-1], "points": [5.0, 6.0], "ids": [8], "scores": [2.5]},
]


def feature(values):
    kinds = {float: "float_list", int: "int64_list", bytes: "bytes_list"}
    return {kinds[type(values[0])]: {"value": values}}


def serialized(record):
    features = {name: feature(values) for name, values in record.items()}
    return tf.train.Example(features={"feature": features}).SerializeToString()


def padded(rows, dtype, width, inner=()):
    """With nonsense, and wider than the longest."""
    rows = [np.reshape(row, [-1, *inner]) for row in rows]
    values = np.full([len(rows), width, *inner], 99, dtype)
    for into, row in zip(values, rows, strict=True):
        into[: len(row)] = row
    return values, np.int64([len(row) for row in rows])


def inputs_for(records):
    inputs = {
        "pair": np.float32([record["pair"] for record in records]),
        "age": np.int64([record.get("age", [-7])[0] for record in records]),
    }
    for name, dtype, inner in ("points", "f4", [2]), ("ids", "i8", []), ("scores", "f4", []):
        rows = [record.get(name, []) for record in records]
        inputs[name], inputs[f"{name}_lengths"] = padded(rows, dtype, 4, inner)
    return inputs


def components(parsed):
    flat = tf.nest.flatten(parsed, expand_composites=True)
    return {f"y{index}": tensor for index, tensor in enumerate(flat)}


def save(path, function, shape=(None,)):
    spec = tf.TensorSpec(shape, tf.string, "records")
    signature = tf.function(function, autograph=False).get_concrete_function(spec)
    tf.saved_model.save(tf.Module(), str(path / "model"), signature)
    return path / "model"


@pytest.mark.parametrize("kind", TARGETS)
def test_each_feature_is_an_input(tmp_path, kind):
    path = save(tmp_path, lambda records: components(io.parse_example(records, FEATURES)))
    model = convert(path, tmp_path, target=kind)
    for records in RECORDS, RECORDS[1:2], RECORDS[1:]:
        results = model.run(inputs_for(records))
        parsed = io.parse_example([*map(serialized, records)], FEATURES)
        for name, expected in components(parsed).items():
            assert_matches(results[name], expected.numpy(), exact=True)


def test_the_summary_says_what_to_feed_and_one_shape_sets_the_batch(tmp_path):
    path = save(tmp_path, lambda records: components(io.parse_example(records, FEATURES)))
    report = inspect(path, "--shape", "pair=5,2")
    shapes = {each["name"]: each["shape"] for each in report["inputs"]}
    assert (shapes["age"], shapes["ids"], shapes["ids_lengths"]) == ([5], [5, "ids_L"], [5])
    assert "takes tf.Example records as 'records'" in report["notes"][0]
    assert "'age': for a record that lacks it, feed -7" in report["notes"]


def oldest_parser(records):
    indices, values, shapes, dense = tf.raw_ops.ParseExample(
        serialized=records,
        names=[],
        sparse_keys=["ids"],
        dense_keys=["pair"],
        dense_defaults=[[0.0, 1.0]],
        sparse_types=[tf.int64],
        dense_shapes=[[2]],
    )
    return indices, values, shapes, dense


def one_at_a_time(records):
    def total(record):
        _, (ids,), _, (pair,) = tf.raw_ops.ParseSingleExample(
            serialized=record,
            dense_defaults=[tf.zeros([0])],
            num_sparse=1,
            sparse_keys=["ids"],
            dense_keys=["pair"],
            sparse_types=[tf.int64],
            dense_shapes=[[2]],
        )
        return pair + tf.cast(tf.reduce_sum(ids), tf.float32)

    return tf.map_fn(total, records[::-1], fn_output_signature=tf.float32)


CONTEXT = {"age": FEATURES["age"], "ids": FEATURES["ids"]}
LISTS = {"frames": io.FixedLenSequenceFeature([2], tf.float32), "marks": io.VarLenFeature(tf.int64)}


def sequences(records):
    return io.parse_sequence_example(records, CONTEXT, LISTS | {"runs": FEATURES["scores"]})


def older_sequences(records):
    settings = {
        "context_dense_defaults": [],
        "feature_list_dense_missing_assumed_empty": [],
        "context_sparse_keys": [],
        "context_dense_keys": [],
        "feature_list_sparse_keys": ["marks"],
        "feature_list_dense_keys": ["frames"],
        "feature_list_sparse_types": [tf.int64],
        "feature_list_dense_types": [tf.float32],
        "feature_list_dense_shapes": [[2]],
    }
    counts = {"Nfeature_list_sparse": 1, "Nfeature_list_dense": 1}
    batch = tf.raw_ops.ParseSequenceExample(serialized=records, debug_name=[], **settings, **counts)
    first = tf.raw_ops.ParseSingleSequenceExample(serialized=records[0], debug_name="", **settings)
    return list(batch), list(first)


@pytest.mark.parametrize("parse", [oldest_parser, one_at_a_time, sequences, older_sequences])
def test_verify_builds_the_records(tmp_path, parse):
    path = save(tmp_path, lambda records: components(parse(records)))
    result = tensorferry.verify(path, tensorferry.convert(path))
    assert result.ok and len({row.trial for row in result.comparisons}) == 4, result


@pytest.mark.parametrize("kind", TARGETS)
def test_feature_columns_as_an_estimator_exports_them(tmp_path, kind):
    column = tf.feature_column
    ids = column.categorical_column_with_identity("ids", 10)
    columns = [
        column.numeric_column("pair", [2]),
        column.numeric_column("age", [1], -7, tf.int64),
        column.embedding_column(ids, 3),
    ]
    with v1_graph() as graph, open_session(graph) as session:
        records = placeholder("input_example_tensor", [None], tf.string)
        parsed = io.parse_example(records, column.make_parse_example_spec(columns))
        scores = v1.feature_column.input_layer(parsed, columns) @ weights(6, 2)
        classes = tf.tile([[0, 1]], [tf.shape(records)[0], 1])
        session.run(v1.global_variables_initializer())
        outputs = {"scores": scores, "classes": classes}
        v1.saved_model.simple_save(session, str(tmp_path / "m"), {"inputs": records}, outputs)
        expected = session.run(outputs, {records: [*map(serialized, RECORDS)]})
    model = convert(tmp_path / "m", tmp_path, target=kind)
    inputs = inputs_for(RECORDS) | {"age": inputs_for(RECORDS)["age"][:, None]}
    results = model.run({name: inputs[name] for name in model.input_names})
    for name, array in expected.items():
        assert_matches(results[name], array)


def test_strings_in_a_graph_of_unknown_rank(tmp_path):
    with graph_written_to(path := tmp_path / "graph.pb"):
        words = io.parse_example(
            placeholder("x", None, tf.string), {"w": io.VarLenFeature(tf.string)}
        )
        tf.identity(words["w"].values, "y")
    expected = run_graph(path, "y:0", {"x:0": [serialized({"w": [b"a", b"b"]}), serialized({})]})
    inputs = {"w": np.array([["a", "b"], ["c", "d"]], object), "w_lengths": np.int64([2, 0])}
    results = convert(path, tmp_path, "--outputs", "y").run(inputs)
    assert results["y:0"].tolist() == [word.decode() for word in expected]


@pytest.mark.parametrize(
    "other_use",
    [
        tf.identity,
        lambda records: io.parse_example(records, {"age": FEATURES["ids"]})["age"].values,
    ],
)
def test_records_that_are_also_read_in_another_way_are_refused(tmp_path, other_use):
    def function(records):
        return {"age": io.parse_example(records, CONTEXT)["age"], "other": other_use(records)}

    assert "also reads in another way" in refusal(save(tmp_path, function), status=1)
