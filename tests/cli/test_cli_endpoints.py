"""How inputs and outputs are found, named, ordered and chosen."""

import numpy as np
import pytest
from harness import assert_matches, convert, tf, weights
from harness.handmade import (
    EXAMPLE,
    graph_written_to,
    inspect,
    placeholder,
    refusal,
    run_graph,
    traced,
)
from harness.oracle import freeze_function, open_session, v1_graph

X = np.float32([1, -2, 3])


@pytest.fixture
def graph(tmp_path):
    """Its names are not in alphabetical order."""
    path = tmp_path / "graph.pb"
    with graph_written_to(path):
        total = tf.add(placeholder("zeta", [None]), placeholder("alpha", [None]), "total")
        tf.negative(total, "second")
        tf.abs(total, "first")
    return path


def save_signatures(path, **factors):
    def scaling(factor):
        return traced(lambda x: {"y": x * factor}, x=[None])

    signatures = {key: scaling(factor) for key, factor in factors.items()}
    tf.saved_model.save(tf.Module(), str(path), signatures)
    return path


def test_what_freezing_a_loop_leaves_behind_is_no_endpoint(tmp_path):
    frozen = freeze_function(traced(lambda x: tf.scan(tf.add, x), x=[None]))
    (tmp_path / "graph.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    model = convert(tmp_path / "graph.pb", tmp_path)
    assert (model.input_names, model.output_names) == (["x:0"], ["Identity:0"])
    assert_matches(model.run({"x:0": X})["Identity:0"], X.cumsum())


def test_a_graphs_endpoints_are_found_in_their_order(graph, tmp_path):
    model = convert(graph, tmp_path)
    assert model.input_names == ["zeta:0", "alpha:0"]
    assert model.output_names == ["second:0", "first:0"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--inputs", "alpha:0,zeta:0", "--outputs", "first:0,total:0"],
        ["--inputs=alpha:0", "--outputs=first:0", "--inputs=zeta:0", "--outputs=total:0"],
        ["--inputs", "alpha,zeta", "--outputs", "first,total"],
    ],
    ids=["commas", "repeated", "node_names"],
)
def test_flags_give_the_order(flags, graph, tmp_path):
    model = convert(graph, tmp_path, *flags)
    assert model.input_names == ["alpha:0", "zeta:0"]
    assert model.output_names == ["first:0", "total:0"]
    assert_matches(model.run({"alpha:0": X, "zeta:0": 2 * X})["total:0"], 3 * X)


def test_inputs_may_cut_at_any_tensor(tmp_path):
    model = convert(EXAMPLE, tmp_path, "--inputs", "features:0")
    assert model.input_names == ["features:0"]
    inputs = {"features:0": weights(2, 5, 4, 8, seed=0)}
    expected = run_graph(EXAMPLE, "patches:0", inputs)
    assert_matches(model.run(inputs)["patches:0"], expected, exact=True)


def test_the_advised_cut_removes_the_obstacle(tmp_path):
    path = tmp_path / "decoding.pb"
    with graph_written_to(path):
        pixels = tf.io.decode_and_crop_jpeg(
            placeholder("file", [], tf.string), [0, 0, 2, 4], 3, name="decode"
        )
        tf.cast(pixels, tf.float32, "y")
    assert "--inputs decode:0" in refusal(path, status=1)
    model = convert(path, tmp_path, "--inputs", "decode:0", "--shape", "H,W,3")
    pixels = weights(2, 4, 3, dtype="uint8", seed=0)
    assert_matches(model.run({"decode:0": pixels})["y:0"], pixels.astype(np.float32))


def test_only_what_the_outputs_reach_is_converted(tmp_path):
    path = tmp_path / "graph.pb"
    with graph_written_to(path):
        tf.raw_ops.PyFunc(input=[placeholder("label", [3])], token="f", Tout=[tf.float32])
        tf.negative(placeholder("x", [3]), "y")
    assert_matches(convert(path, tmp_path, "--outputs", "y:0").run({"x:0": X})["y:0"], -X)


def test_a_later_result_of_a_node_can_be_an_output(tmp_path):
    path = tmp_path / "graph.pb"
    with graph_written_to(path):
        tf.split(placeholder("x", [3]), 3, name="parts")
    assert convert(path, tmp_path).output_names == ["parts:0", "parts:1", "parts:2"]
    model = convert(path, tmp_path, "--outputs", "parts:2")
    assert_matches(model.run({"x:0": X})["parts:2"], X[2:])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--outputs", "totl:0"], "did you mean 'total:0'"),
        (["--inputs", "absent:0"], "absent:0"),
        (["--outputs", "total:5"], "total"),
        (["--outputs", "total:0,total:0"], "twice"),
        (["--signature", "absent"], "absent"),
        (["--inputs-as-nchw", "absent"], "absent"),
    ],
)
def test_wrong_names(flags, message, graph):
    assert message in refusal(graph, *flags, status=2)


def test_channels_first_endpoints(tmp_path):
    flags = ["--outputs=features:0", "--inputs-as-nchw=image:0", "--outputs-as-nchw=features:0"]
    model = convert(EXAMPLE, tmp_path, *flags)
    assert model.node_counts["Transpose"] == 0
    image = weights(2, 7, 10, 3, seed=0)
    expected = run_graph(EXAMPLE, "features:0", {"image:0": image})
    actual = model.run({"image:0": image.transpose(0, 3, 1, 2)})["features:0"]
    assert_matches(actual, expected.transpose(0, 3, 1, 2))


def test_a_saved_model_keeps_its_signatures_keys(tmp_path):
    def function(zeta, alpha, unused):
        return {"difference": zeta - alpha, "same": zeta, "twin": zeta}

    signature = traced(function, zeta=[3], alpha=[3], unused=[1])
    tf.saved_model.save(tf.Module(), str(tmp_path / "saved"), signature)
    model = convert(tmp_path / "saved", tmp_path)
    assert model.input_names == ["zeta", "alpha", "unused"]
    assert model.output_names == ["difference", "same", "twin"]
    results = model.run({"zeta": 3 * X, "alpha": X, "unused": X[:1]})
    assert_matches(list(results.values()), [2 * X, 3 * X, 3 * X])
    assert convert(tmp_path / "saved", tmp_path, "--outputs", "twin").output_names == ["twin"]


def test_a_tensor_inside_a_function_can_be_an_endpoint(tmp_path):
    signature = traced(lambda x: {"y": tf.abs(tf.negative(x, "inner")) + 1}, x=[3])
    tf.saved_model.save(tf.Module(), str(tmp_path / "saved"), signature)
    results = convert(tmp_path / "saved", tmp_path, "--outputs", "inner,y").run({"x": X})
    assert_matches(results["inner:0"], -X)
    assert_matches(results["y"], abs(X) + 1)
    cut = convert(tmp_path / "saved", tmp_path, "--inputs", "inner")
    assert_matches(cut.run({"inner:0": X})["y"], abs(X) + 1)


def test_serving_default_is_preferred(tmp_path):
    saved = save_signatures(tmp_path / "saved", double=2, serving_default=3)
    report = inspect(saved)
    assert report["signature"] == "serving_default"
    assert report["signatures"] == ["double", "serving_default"]
    assert_matches(convert(saved, tmp_path).run({"x": X})["y"], 3 * X)
    assert_matches(convert(saved, tmp_path, "--signature", "double").run({"x": X})["y"], 2 * X)


def test_a_sole_signature_needs_no_flag(tmp_path):
    assert inspect(save_signatures(tmp_path / "saved", double=2))["signature"] == "double"


@pytest.mark.parametrize("flags", [[], ["--signature", "absent"]])
def test_the_signatures_are_listed_when_none_fits(flags, tmp_path):
    saved = save_signatures(tmp_path / "saved", double=2, triple=3)
    assert "double, triple" in refusal(saved, *flags, status=2)


def test_tags_choose_the_graph(tmp_path):
    saved = tmp_path / "saved"
    v1 = tf.compat.v1.saved_model
    builder = v1.Builder(str(saved))
    for factor, tags in enumerate([["train"], ["serve"], ["serve", "gpu"]], start=2):
        with v1_graph() as graph, open_session(graph) as session:
            x = placeholder("x", [None])
            signatures = {"serving_default": v1.predict_signature_def({"x": x}, {"y": x * factor})}
            if tags == ["train"]:
                builder.add_meta_graph_and_variables(session, tags, signatures)
            else:
                builder.add_meta_graph(tags, signatures)
    builder.save()

    for flags, factor in [([], 3), (["--tag", "train"], 2), (["--tag", "gpu,serve"], 4)]:
        assert_matches(convert(saved, tmp_path, *flags).run({"x": X})["y"], factor * X)
    message = refusal(saved, "--tag", "absent", status=2)
    assert "absent" in message and "train" in message


def test_an_old_placeholder_v2_is_an_input(tmp_path):
    path = tmp_path / "graph.pb"
    with graph_written_to(path) as graph:
        tf.negative(placeholder("x", [None]), "y")
    old = graph.as_graph_def()
    old.versions.producer = 22
    old.node[0].op = "PlaceholderV2"
    path.write_bytes(old.SerializeToString())
    results = convert(path, tmp_path).run({"x:0": X})
    assert_matches(results["y:0"], run_graph(path, "y:0", {"x:0": X}))
