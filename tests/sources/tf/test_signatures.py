"""Several signatures of one model: their files, their flags, and what they share."""

import json

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from harness import assert_matches, run_command, tf, weights
from harness.handmade import inspect, refusal, traced

import tensorferry

X, KERNEL = np.float32(weights(3, 64)), weights(64, 256)
TARGET = np.float32([1, -2, 0.5, 3])
ALL = "--signature", "all"


class Learner(tf.Module):
    """A frozen layer, and an offset that `train` moves in a loop."""

    def __init__(self):
        self.kernel = tf.Variable(KERNEL)
        self.offset = tf.Variable(tf.zeros([4]), name="offset")
        self.steps = tf.Variable(0.0, name="steps")

    def infer(self, x):
        y = tf.reduce_mean(tf.reshape(tf.tanh(x @ self.kernel), [-1, 64, 4]), 1) + self.offset
        return {"y": tf.cond(tf.reduce_max(y) > 1e3, lambda: -y, lambda: y)}

    def train(self, x, target):
        error = tf.reduce_mean(self.infer(x)["y"] - target, 0)
        step = tf.while_loop(lambda s: tf.reduce_max(abs(s)) > 0.5, lambda s: [s / 2], [error])[0]
        self.offset.assign_sub(step)
        return {"loss": tf.reduce_sum(error**2), "step": self.steps.assign_add(1.0)}

    def reset(self):
        self.offset.assign(tf.ones([4]))
        return {}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path, learner = tmp_path_factory.mktemp("signatures") / "learner", Learner()
    signatures = {
        "serving_default": traced(learner.infer, x=[None, 64]),
        "train": traced(learner.train, x=[None, 64], target=[4]),
        "ops/reset": traced(learner.reset),
    }
    tf.saved_model.save(learner, str(path), signatures)
    return path


def assert_runs_alike(call):
    """In an order in which each signature's first call comes after another has changed state."""
    learner, train = Learner(), {"x": X, "target": TARGET}
    methods = {"train": learner.train, "serving_default": learner.infer, "ops/reset": learner.reset}
    infer = "serving_default", {"x": X[:2]}
    for key, inputs in [("train", train), infer, ("ops/reset", {}), infer, ("train", train), infer]:
        results = call(key, inputs)
        for name, expected in methods[key](**inputs).items():
            assert_matches(results[name], expected.numpy())


def test_one_tflite_file_shares_its_weights_and_state(model, tmp_path):
    first, second = tmp_path / "first.tflite", tmp_path / "second.tflite"
    run_command("convert", model, "-o", first, *ALL)
    run_command("convert", first, "-o", second, *ALL)
    for path in first, second:
        assert path.stat().st_size < 1.5 * KERNEL.nbytes
        interpreter = Interpreter(str(path))
        runners = {
            key: interpreter.get_signature_runner(key) for key in inspect(model)["signatures"]
        }
        assert_runs_alike(lambda key, inputs, runners=runners: runners[key](**inputs))


def test_each_onnx_file_has_the_state_that_it_touches(model, tmp_path):
    report = tensorferry.convert(model, tmp_path / "m.onnx", signature="all")
    reports = {each.signature: each for each in (report, *report.others)}
    files = {"m.ops_reset.onnx", "m.serving_default.onnx", "m.train.onnx"}
    assert {path.name for path in tmp_path.iterdir()} == files
    assert [(v.input, v.output) for v in reports["serving_default"].state] == [("offset", None)]
    state = {}

    def call(key, inputs):
        variables, session = reports[key].state, onnxruntime.InferenceSession(reports[key].file)
        fed = {v.input: state[v.name] for v in variables if v.name in state}
        names = [output.name for output in session.get_outputs()]
        results = dict(zip(names, session.run(None, inputs | fed), strict=True))
        state.update({v.name: results[v.output] for v in variables if v.output})
        return results

    assert_runs_alike(call)
    in_memory = tensorferry.convert(model, signature="all")
    for each in in_memory, *in_memory.others:
        assert each.content == (tmp_path / reports[each.signature].file).read_bytes()


def test_those_left_out_are_named(model, tmp_path):
    summary = run_command("convert", model, "-o", tmp_path / "m.onnx").stdout
    assert "left out: ops/reset, train" in summary
    assert "left out" not in run_command("check", model, *ALL).stdout


def test_an_alias_is_not_left_out(tmp_path):
    negated, doubled = traced(lambda x: {"y": -x}, x=[3]), traced(lambda x: {"y": x + x}, x=[3])
    signatures = {"serving_default": negated, "serve": negated, "twice": doubled}
    tf.saved_model.save(tf.Module(), str(tmp_path / "m"), signatures)
    assert "left out: twice;" in run_command("check", tmp_path / "m").stdout


def test_a_flag_goes_to_those_that_have_its_endpoint_or_to_the_one_that_it_names(model):
    keys = "--signature", "train", "--signature", "serving_default"
    flags = "--shape", "train::x=8,64", "--rename-inputs", "x=rows,target=t", "--outputs", "loss"
    train = inspect(model, *keys, *flags)
    (infer,) = train["others"]
    assert [(x["name"], x["shape"]) for x in train["inputs"][:2]] == [("rows", [8, 64]), ("t", [4])]
    assert (infer["inputs"][0]["name"], infer["inputs"][0]["shape"]) == ("rows", ["N", 64])
    assert [train["outputs"][0]["name"], infer["outputs"][0]["name"]] == ["loss", "y"]
    assert "step" not in [output["name"] for output in train["outputs"]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*ALL, "--shape", "z=1"], "no input 'z'"),
        (["--signature", "train", "--shape", "serving_default::x=1,64"], "--signature leaves out"),
        (["--signature", "train", "--signature", "trains"], "no signature 'trains'"),
        ([*ALL, "--to", "xla", "--shape", "x=1,64"], "name just that one"),
    ],
)
def test_flags_that_do_not_fit_are_explained(model, flags, message):
    assert message in refusal(model, *flags, status=2)


def test_a_destination_that_takes_one_says_so(model):
    assert "-o a path" in run_command("convert", model, "-o", "-", *ALL, status=2).stderr
    assert (
        "one signature at a time"
        in run_command("check", model, "--for", "micro", *ALL, status=2).stderr
    )


def test_an_obstacle_in_one_leaves_no_file_and_its_advice_works(tmp_path):
    def outside(x):
        return {"z": tf.numpy_function(np.sort, [tf.exp(x)], tf.float32)}

    signatures = {"a": traced(lambda x: {"y": -x}, x=[3]), "b": traced(outside, x=[3])}
    tf.saved_model.save(tf.Module(), str(tmp_path / "m"), signatures)
    message = refusal(tmp_path / "m", *ALL, status=1)
    assert "in the signature 'b'" in message
    report = json.loads(run_command("check", tmp_path / "m", "--json", *ALL, status=1).stdout)
    assert not report["obstacles"]
    cut = report["others"][0]["obstacles"][0]["advice"].rpartition("--outputs ")[2]
    run_command("check", tmp_path / "m", *ALL, "--outputs", cut)


@pytest.mark.parametrize(
    ("name", "options"), [("m.tflite", {}), ("m.onnx", {}), ("m.tflite", {"state": "inputs"})]
)
def test_verify_compares_each(model, tmp_path, name, options):
    keys = ["train", "serving_default"]
    tensorferry.convert(model, tmp_path / name, signature=keys, **options)
    data = {"x": X, "target": TARGET}
    result = tensorferry.verify(model, tmp_path / name, signature=keys, data=data, **options)
    assert result.ok, result
    assert {row.trial.partition(":")[0] for row in result.comparisons} == set(keys)


def test_verify_finds_the_one_signature_that_is_wrong(tmp_path):
    for name, factor in ("right", 2), ("wrong", 3):
        scaled = traced(lambda x, factor=factor: {"y": x * factor}, x=[3])
        signatures = {"a": traced(lambda x: {"y": -x}, x=[3]), "b": scaled}
        tf.saved_model.save(tf.Module(), str(tmp_path / name), signatures)
    content = tensorferry.convert(tmp_path / "wrong", to="tflite", signature="all").content
    result = tensorferry.verify(tmp_path / "right", content)
    assert {row.trial[0] for row in result.comparisons if row.problem} == {"b"}
