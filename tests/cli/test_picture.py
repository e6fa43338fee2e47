"""The data in the page of `inspect --html`. tests/platforms has a browser look at it."""

import json
from html.parser import HTMLParser
from itertools import pairwise

import jax
import jax.numpy as jnp
import keras
import numpy as np
import onnx
import pytest
from harness import run_command, tf, weights
from harness.handmade import EXAMPLE, graph_written_to, inspect, placeholder, traced
from harness.onnx_files import build_model, save
from harness.raw_graph import RawGraph

MARKUP = "</script><!--<script><img src=x onerror=alert(1)>{{drawing}}&amp;"


class Page(HTMLParser):
    def __init__(self, model, *flags, command="inspect", status=0):
        super().__init__()
        self.tags, self._texts = [], {}
        self.feed(run_command(command, model, "--html", *flags, status=status).stdout)
        self.data = json.loads(self._texts["drawing"])
        self.nodes, self.tensors = self.data["nodes"], self.data["tensors"]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.tags:
            self._texts.setdefault(self.tags[-1][1].get("id"), data)

    def makers(self, node):
        places = [self.tensors[each]["producer"] for each in node["inputs"]]
        return [self.nodes[place] for place in places if place >= 0]

    def only(self, op):
        (node,) = (node for node in self.nodes if node["op"] == op)
        return node

    def result(self, op):
        return self.tensors[self.only(op)["outputs"][0]]

    def marked(self):
        obstacles = self.data["report"]["obstacles"]
        return {
            node["path"]: obstacles[place]["reason"]
            for node in self.nodes
            for place in node["obstacles"]
        }

    def ancestors(self, node):
        found, stack = [], [node]
        while stack:
            new = [each for each in self.makers(stack.pop()) if each not in found]
            found, stack = found + new, stack + new
        return found


def saved_model(folder, function=None):
    @tf.function(autograph=False)
    def inner(x):
        return tf.nn.relu(tf.matmul(x, module.kernel))

    module = tf.Module()
    module.kernel = tf.Variable(weights(3, 5))
    signature = traced(function or (lambda x: tf.tanh(inner(tf.exp(x)))), x=[None, 3])
    tf.saved_model.save(module, folder / "saved", signature)
    return folder / "saved"


def keras_file(folder):
    inner = keras.Sequential([keras.Input([3]), keras.layers.Dense(5), keras.layers.ReLU()])
    x = keras.Input([3], name="x")
    y = keras.layers.Softmax()(inner(keras.layers.Rescaling(2)(x)))
    keras.Model(x, y).save(folder / "model.keras")
    return folder / "model.keras"


def tflite_file(folder):
    converter = tf.lite.TFLiteConverter.from_saved_model(str(saved_model(folder)))
    (folder / "model.tflite").write_bytes(converter.convert())
    return folder / "model.tflite"


def onnx_file(folder):
    function = """<domain: "local", opset_import: ["": 18]>
        Dense (a, k) => (r) { p = MatMul(a, k) r = Relu(p) }"""
    body = "e = Exp(x) d = local.Dense(e, w) y = Tanh(d)"
    return save(build_model("float[N, 3] x, float[3, 5] w", body, functions=function), folder)


def jax_file(folder):
    inner = jax.jit(lambda x: jnp.maximum(x @ np.ones((3, 5), np.float32), 0))
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("N, 3"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: jnp.tanh(inner(jnp.exp(x)))))(spec)
    (folder / "model.jax").write_bytes(exported.serialize())
    return folder / "model.jax"


# Each has an op ahead of a call, one inside it, and one behind it.
FORMATS = {
    saved_model: ("Exp", "MatMul", "Tanh"),
    keras_file: ("Rescaling", "Dense", "Softmax"),
    tflite_file: ("EXP", "FULLY_CONNECTED", "TANH"),
    onnx_file: ("Exp", "MatMul", "Tanh"),
    jax_file: ("stablehlo.exponential", "stablehlo.dot_general", "stablehlo.tanh"),
}


@pytest.fixture(scope="module", params=FORMATS, ids=lambda make: make.__name__)
def drawn(request, tmp_path_factory):
    model = request.param(tmp_path_factory.mktemp("model"))
    return model, Page(model), FORMATS[request.param]


def test_edges_lead_through_calls_and_have_sizes(drawn):
    _, page, (first, inner, last) = drawn
    chain = ["Placeholder", first, inner, last, "(output)"]
    for before, after in pairwise(chain):
        assert page.only(before) in page.ancestors(page.only(after))
    assert [page.result(op)["shape"] for op in (first, inner)] == [["N", "3"], ["N", "5"]]
    assert page.result(last)["dtype"] == "float32"


def test_weights_are_operands_and_not_nodes(drawn):
    _, page, _ = drawn
    assert [node["kind"] for node in page.nodes if not page.makers(node)] == ["input"]


def test_the_flags_take_every_cut_that_is_offered(drawn):
    model, page, (first, _, last) = drawn
    assert all(page.result(op)[side] for op in (first, last) for side in ("start", "stop"))
    for tensor in page.tensors:
        for side, flag in [("start", "inputs"), ("stop", "outputs")]:
            if tensor[side]:
                report = inspect(model, f"--{flag}={tensor['name']}")
                endpoint = report[flag][0]
                assert (endpoint["name"], endpoint["dtype"]) == (tensor["name"], tensor["dtype"])
                assert len(endpoint["shape"]) == len(tensor["shape"])
                assert report["obstacles"] == []


def test_a_cut_inside_a_call_is_offered(tmp_path):
    page = Page(saved_model(tmp_path))
    tensor = page.result("Relu")
    assert "PartitionedCall/" in page.only("Relu")["path"]
    assert (tensor["name"], tensor["start"], tensor["stop"]) == ("Relu:0", True, True)


@pytest.mark.parametrize("flags", [[], ["--unroll"]])
def test_a_loop_is_drawn_once_and_cut_only_outside(tmp_path, flags):
    def function(x):
        return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.sin(y)), (0, tf.exp(x)))[1]

    page = Page(saved_model(tmp_path, function), *flags)
    loop = page.only("StatelessWhile")
    assert page.only("Sin")["path"].startswith(loop["path"] + "/")
    assert (page.result("Sin")["start"], page.result("Sin")["stop"]) == (False, False)
    assert all(each in page.ancestors(loop) for each in (page.only("Sin"), page.only("Exp")))
    assert loop in page.ancestors(page.only("(output)"))
    assert page.tensors[loop["outputs"][-1]]["stop"]


def test_the_flags_apply():
    page = Page(EXAMPLE, "--shape", "1,8,8,3", "--outputs", "features:0")
    assert [node["op"] for node in page.nodes] == ["Placeholder", "Conv2D", "Relu", "(output)"]
    assert page.result("Relu")["shape"] == ["1", "4", "4", "8"]


def test_an_obstacle_is_marked_and_can_be_cut_away(tmp_path):
    path = tmp_path / "model.pb"
    with graph_written_to(path):
        x = placeholder("x", [None, 2])
        both = tf.raw_ops.PyFunc(input=[x], token="f", Tout=[tf.int32, tf.float32], name="mine")
        tf.exp(both[1], name="y")
    page = Page(path)
    assert page.marked() == {"mine": "this op is not supported"}
    behind = page.tensors[page.only("Exp")["inputs"][0]]
    assert (behind["name"], behind["dtype"], behind["start"]) == ("mine:1", "float32", True)
    assert inspect(path, "--inputs", "mine:1", "--shape", "N,2")["obstacles"] == []


def test_check_marks_the_obstacles_of_its_target(tmp_path):
    path = tmp_path / "model.pb"
    with graph_written_to(path):
        tf.exp(placeholder("x", [2], tf.float64), name="wide")
    assert Page(path).marked() == Page(path, command="check").marked() == {}
    assert list(Page(path, "--to", "tflite", command="check", status=1).marked()) == ["wide"]


def test_markup_in_a_name_stays_in_the_data(tmp_path):
    model = build_model("float[2] x", "y = Exp(x)")
    model.graph.node[0].name = MARKUP
    onnx.save(model, path := tmp_path / "<b>.onnx")
    page = Page(path)
    assert (page.only("Exp")["path"], page.data["model"]) == (MARKUP, str(path))
    assert page.tags == Page(EXAMPLE).tags


@pytest.mark.parametrize("name", ["a,b", "a[0]", " a", "a\nb"])
def test_no_cut_is_offered_that_a_flag_cannot_spell(tmp_path, name):
    model = build_model("float[2] x", "e = Exp(x) y = Sin(e)")
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = name
    tensor = Page(save(model, tmp_path)).result("Exp")
    assert (tensor["name"], tensor["start"], tensor["stop"]) == (name, False, False)


def test_the_page_needs_no_other_file():
    assert [tag for tag, attrs in Page(EXAMPLE).tags if {"src", "href"} & set(attrs)] == []
    assert "Permission is hereby granted" in run_command("inspect", EXAMPLE, "--html").stdout


def test_several_signatures_are_refused(tmp_path):
    signatures = {"a": traced(tf.exp, x=[2]), "b": traced(tf.sin, x=[2])}
    tf.saved_model.save(tf.Module(), tmp_path, signatures)
    refused = run_command("inspect", tmp_path, "--html", "--signature", "all", status=2)
    assert "one signature" in refused.stderr
    assert Page(tmp_path, "--signature", "b").only("Sin")


@pytest.mark.parametrize("first", ["Exp", "Unheard"])
def test_a_huge_graph_takes_little_time(tmp_path, first):
    graph = RawGraph()
    last = graph.add(first, graph.placeholder([2]), T=tf.float32)
    for _ in range(20_000):
        last = graph.add("Sin", last, T=tf.float32)
    page = run_command("inspect", graph.write(tmp_path), "--html", capped=True).stdout
    assert page.count('"op":"Sin"') == 20_000
