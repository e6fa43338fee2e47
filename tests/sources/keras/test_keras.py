"""Keras models in Python and on the command line: live, as files, and handed to Keras."""

import sys
import zipfile

import keras
import onnxruntime
import pytest
import tf_keras
from harness import assert_matches, run_command, tf, weights
from harness.command import executable, output_of
from harness.keras_check import both_versions

import tensorferry

both_formats = pytest.mark.parametrize("suffix", [".keras", ".h5"])
pytestmark = pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5")
CUSTOM_LAYER = """
import {package}

class Scaler({package}.layers.Layer):
    def build(self, shape):
        self.factor = self.add_weight(name="factor", shape=[3], initializer="uniform")

    def call(self, x):
        return x * self.factor

def halve(x):
    return x / 2

if __name__ == "__main__":
    raise SystemExit("the file was run as a program")
"""


def two_headed(api):
    """Its names are out of alphabetical order, and its activation differs between the versions."""
    right, left = api.Input([3], name="right"), api.Input([2], name="left-side")
    joined = api.layers.Dropout(0.5)(api.layers.Concatenate()([right, left]))
    heads = [api.layers.Dense(2, activation="hard_sigmoid", name=name) for name in ("Zed", "a")]
    return api.Model([right, left], [head(joined) for head in heads])


def chain(api, *layers):
    return api.Sequential([api.Input([3], name="x"), *layers])


def assert_computes(content, model, *arrays):
    session = onnxruntime.InferenceSession(content)
    inputs = dict(zip((item.name for item in session.get_inputs()), arrays, strict=True))
    expected = tf.nest.flatten(model(list(arrays) if arrays[1:] else arrays[0]))
    for got, wanted in zip(session.run(None, inputs), expected, strict=True):
        assert_matches(got, wanted)


def names(report):
    return [item.name for item in report.inputs], [item.name for item in report.outputs]


@both_versions
@both_formats
def test_a_file_keeps_its_names_and_order(api, suffix, tmp_path):
    model = two_headed(api)
    model.compile("adam", loss=lambda truth, guess: guess)
    model.save(tmp_path / f"model{suffix}")
    report = tensorferry.convert((tmp_path / f"model{suffix}").rename(tmp_path / "unnamed"))
    assert (report.format, *names(report)) == ("keras", ["right", "left-side"], ["Zed", "a"])
    assert_computes(report.content, model, weights(4, 3), weights(4, 2))


@both_versions
def test_dictionaries_give_the_names(api):
    inputs = {"b": api.Input([2], name="b"), "a": api.Input([3], name="a")}
    model = api.Model(inputs, {"score": api.layers.Concatenate()([inputs["b"], inputs["a"]])})
    report = tensorferry.convert(model)
    assert names(report) == (["a", "b"], ["score"])
    assert tensorferry.verify(model, report)


@both_versions
def test_a_subclassed_model_needs_a_signature(api):
    class Doubler(api.Model):
        def call(self, x):
            return x * 2

    with pytest.raises(tensorferry.UsageError, match="input_signature"):
        tensorferry.convert(Doubler())
    report = tensorferry.convert(Doubler(), input_signature=[tf.TensorSpec([None], name="x")])
    assert names(report) == (["x"], ["output_0"])
    assert_computes(report.content, Doubler(), weights(5))


def test_the_command_writes_what_the_function_does(tmp_path, monkeypatch):
    path, output, scratch = tmp_path / "model.keras", tmp_path / "out.onnx", tmp_path / "scratch"
    chain(keras, keras.layers.Dense(2, name="y")).save(path)
    (tmp_path / "keras.py").write_text("raise SystemExit('the working folder was searched')")
    scratch.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(scratch))
    result = run_command("convert", "--keras", path, "--output", output, "--verify")
    assert "ok: every output matches" in result.stdout
    assert not result.stderr
    assert not list(scratch.glob("tensorferry*"))
    assert output.read_bytes() == tensorferry.convert(path).content


def test_the_file_is_never_overwritten(tmp_path):
    chain(keras, keras.layers.ReLU()).save(path := tmp_path / "model.keras")
    result = run_command("convert", path, "-o", path, "--to=onnx", status=2)
    assert "the model itself" in result.stderr
    assert zipfile.is_zipfile(path)


def test_a_file_needs_no_other_package(tmp_path):
    chain(keras, keras.layers.Dense(2)).save(path := tmp_path / "model.keras")
    script = f"""if True:
        import sys, tensorferry
        tensorferry.convert({str(path)!r}, trust_code=True)
        assert not {{"h5py", "keras", "numpy", "tensorflow"}} & sys.modules.keys()"""
    output_of(executable().with_name("python3"), "-c", script)


def test_the_layers_are_listed(tmp_path):
    inner = keras.Sequential([keras.layers.Dense(2, name="hidden")], name="inner")
    chain(keras, inner).save(path := tmp_path / "model.keras")
    last = tensorferry.inspect(path).layers[-1]
    assert (last.name, last.type, last.outputs[0].shape[1:]) == ("inner/hidden", "Dense", (2,))
    lines = [line.split()[:3] for line in run_command("inspect", path).stdout.splitlines()]
    assert ["inner/hidden", "Dense", "float32"] in lines[lines.index(["layers:"]) :]


def test_trust_changes_nothing_for_a_file_that_is_read(tmp_path, monkeypatch):
    chain(keras, keras.layers.Dense(2)).save(path := tmp_path / "model.keras")
    monkeypatch.setenv("TENSORFERRY_PYTHON", "/bin/false")
    run_command("convert", path, "-o", output := tmp_path / "model.onnx", "--trust-code")
    assert output.read_bytes() == tensorferry.convert(path).content


@both_versions
@both_formats
def test_code_runs_only_if_trusted(api, suffix, tmp_path):
    model = chain(api, api.layers.Lambda(lambda x: x * 2, output_shape=(3,), name="twice"))
    model.save(path := tmp_path / f"model{suffix}")
    with pytest.raises(tensorferry.ConversionError, match=r"(?s)Lambda.*twice.*--trust-code"):
        tensorferry.convert(path)
    assert_computes(tensorferry.convert(path, trust_code=True).content, model, weights(2, 3))


def with_custom_code(api, path):
    """Saves a model, and beside it the code that it needs."""
    (code := path.with_name("own.py")).write_text(CUSTOM_LAYER.format(package=api.__name__))
    exec(code.read_text(), own := {"__name__": "training"})
    # tf-keras cannot load a function of the user's from its own .h5 files.
    activation = own["halve"] if path.suffix == ".keras" else None
    model = chain(api, own["Scaler"](name="scaler"), api.layers.Dense(2, activation))
    model.save(path)
    return model, code, own


@both_versions
@both_formats
def test_custom_objects(api, suffix, tmp_path):
    model, code, own = with_custom_code(api, path := tmp_path / f"model{suffix}")
    with pytest.raises(tensorferry.ConversionError, match=r"(?s)scaler.*--custom-objects"):
        tensorferry.convert(path)
    with pytest.raises(tensorferry.FileError, match=r"Scaler 'scaler'.*--custom-objects"):
        tensorferry.convert(path, trust_code=True)
    with pytest.raises(tensorferry.UsageError, match="needs trust_code"):
        tensorferry.convert(path, custom_objects=code)
    objects = code if suffix == ".keras" else own
    report = tensorferry.convert(path, trust_code=True, custom_objects=objects)
    assert_computes(report.content, model, weights(2, 3))


def test_custom_objects_on_the_command_line(tmp_path):
    _, code, _ = with_custom_code(keras, path := tmp_path / "model.keras")
    command = "convert", path, "-o", tmp_path / "model.onnx", "--custom-objects", code
    assert "requires --trust-code" in run_command(*command, status=2).stderr
    assert "ok: every output matches" in run_command(*command, "--trust-code", "--verify").stdout


def test_custom_objects_that_fail_to_run(tmp_path):
    chain(keras, keras.layers.ReLU()).save(path := tmp_path / "model.keras")
    (code := tmp_path / "own.py").write_text("import no_such_module")
    with pytest.raises(tensorferry.FileError, match=r"cannot run .*own\.py.*no_such_module"):
        tensorferry.convert(path, trust_code=True, custom_objects=code)


def test_classes_that_the_program_has_registered(tmp_path, monkeypatch):
    model, _, own = with_custom_code(keras, path := tmp_path / "model.keras")
    for name in ("Scaler", "halve"):
        monkeypatch.setitem(keras.utils.get_custom_objects(), name, own[name])
    assert_computes(tensorferry.convert(path, trust_code=True).content, model, weights(2, 3))


def test_xla_takes_a_trace(tmp_path):
    (model := chain(keras, keras.layers.Dense(2, name="y"))).save(path := tmp_path / "model.keras")
    with pytest.raises(tensorferry.UsageError, match="pass --trust-code"):
        tensorferry.convert(path, tmp_path / "patched", to="xla")
    tensorferry.convert(path, tmp_path / "patched", to="xla", trust_code=True)
    patched = tf.saved_model.load(tmp_path / "patched")
    (result,) = patched.signatures["serving_default"](tf.constant(x := weights(2, 3))).values()
    assert_matches(result.numpy(), model(x))


@both_versions
def test_a_cut_at_layers_is_verified(api, tmp_path):
    chain(api, *(api.layers.Dense(3, name=name) for name in "abcd")).save(
        path := tmp_path / "m.keras"
    )
    cut = {"inputs": "a", "outputs": ["c", "b"]}
    assert tensorferry.verify(path, tensorferry.convert(path, **cut), **cut)


@pytest.mark.parametrize("to", ["onnx", "tflite"])
def test_a_stateful_file_is_verified(to, tmp_path):
    layers = [keras.Input(batch_shape=[2, 3, 4]), keras.layers.SimpleRNN(2, stateful=True)]
    keras.Sequential(layers).save(path := tmp_path / "model.keras")
    result = tensorferry.verify(path, tensorferry.convert(path, to=to, state="inputs"))
    assert result
    assert result.comparisons[-1].trial.endswith("call 4")


def test_verify_tells_another_model_apart(tmp_path):
    for name in ("one", "other"):
        chain(keras, keras.layers.Dense(2, name="y")).save(tmp_path / f"{name}.keras")
    result = tensorferry.verify(
        tmp_path / "one.keras", tensorferry.convert(tmp_path / "other.keras")
    )
    assert not result
    assert result.diverges_at == "y"


def test_the_missing_keras_is_named(tmp_path, monkeypatch):
    chain(tf_keras, tf_keras.layers.ReLU()).save(path := tmp_path / "model.h5")
    monkeypatch.setitem(sys.modules, "tf_keras", None)
    with pytest.raises(tensorferry.UsageError, match=r"Keras 2.*pip install tf-keras"):
        tensorferry.verify(path, tensorferry.convert(path))
