"""Samples as users keep them, saved ranges, and the command."""

import json

import numpy as np
import pytest
import tensorflow as tf
from harness.command import run_command
from quantize.networks import FIXED, NETWORKS, Network, conv, dense, runner

import tensorferry

NETWORK = NETWORKS["classifier"]
X = NETWORK.samples(10)


def saved(folder, save, name, *arrays, **named):
    folder.mkdir(exist_ok=True)
    save(folder / name, *arrays, **named)
    return folder / name


def a_folder_of(save_one):
    def make(folder):
        (folder / "samples").mkdir()
        for number, x in enumerate(X):
            save_one(folder / "samples" / f"{number:02}", x)
        (folder / "samples" / "._00.npy").write_bytes(b"\0\5\x16\7")
        (folder / "samples" / "labels.txt").write_text("cat")
        return folder / "samples"

    return make


FORMS = {
    "npz": lambda folder: saved(folder, np.savez, "a.npz", x=X, labels=np.arange(3)),
    "compressed": lambda folder: saved(folder, np.savez_compressed, "a.npz", x=X),
    "unnamed": lambda folder: saved(folder, np.savez, "a.npz", X),
    "npy": lambda folder: saved(folder, np.save, "a.npy", X),
    "float64": lambda folder: saved(folder, np.savez, "a.npz", x=X.astype(">f8")),
    "fortran": lambda folder: saved(folder, np.savez, "a.npz", x=np.asfortranarray(X)),
    "with_batches": lambda folder: saved(folder, np.savez, "a.npz", x=X[:, None]),
    "folder_of_npy": a_folder_of(np.save),
    "folder_of_npz": a_folder_of(lambda path, x: np.savez(path, x=x[None])),
    "mapping": lambda _: {"x": X},
    "generator": lambda _: ([x[None]] for x in X),
    "dictionaries": lambda _: [{"x": x} for x in X],
    "dataset": lambda _: tf.data.Dataset.from_tensor_slices(X).batch(4),
}


@pytest.fixture(scope="module")
def from_an_array(tmp_path_factory):
    return NETWORK.convert(tmp_path_factory.mktemp("plain"), data=X).content


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_samples_gives_the_same_file(form, from_an_array, tmp_path):
    report = NETWORK.convert(tmp_path, data=FORMS[form](tmp_path))
    assert (report.accuracy.samples, report.accuracy.held_out) == (8, 2)
    assert report.content == from_an_array


def test_samples_may_differ_in_size(tmp_path):
    data = (NETWORK.samples(1, size) for size in range(5, 35))
    assert NETWORK.snr(runner(NETWORK.convert(tmp_path, data=data).content, "tflite")) > 25


def test_a_fixed_batch_is_filled(tmp_path):
    report = Network(lambda x: dense(x, 2), (4, 6)).convert(tmp_path, data=np.ones((21, 6)))
    assert report.accuracy.samples + report.accuracy.held_out == 5


def spoilt(value):
    x = X.astype(np.float64)
    x[3, 1, 1, 1] = value
    return x


@pytest.mark.parametrize(
    "data, cause",
    [
        ({"xx": X}, "no array for the input 'x', only for 'xx'; did you mean 'xx'"),
        (X.transpose(0, 3, 1, 2), r"has the shape \[10,3,12,12\], but the input is \[.*,3\]"),
        (X[0, 0], r"has the shape \[12,3\]"),
        (X.astype(np.uint8), "is uint8, but the input is float32; convert and scale"),
        (spoilt(np.nan), "sample 3 of 'x' holds NaN"),
        (spoilt(-np.inf), "sample 3 of 'x' holds infinity"),
        (spoilt(1e300), "sample 3 of 'x' does not fit in float32"),
        (X[:0], "holds no samples"),
        ([], "holds no samples"),
        ([(X, np.arange(10))], "item 0 of the data: it has 2 arrays, but the model's inputs are x"),
    ],
)
def test_wrong_data_is_named(data, cause, tmp_path):
    with pytest.raises(tensorferry.UsageError, match=cause):
        NETWORK.convert(tmp_path, data=data)


def test_arrays_of_several_inputs(tmp_path):
    specs = tf.TensorSpec((None, 4), name="x"), tf.TensorSpec((), name="gain")
    function = tf.function(lambda x, gain: dense(x, 2) * gain).get_concrete_function(*specs)
    x = X.reshape(-1, 4)[:20]
    for gain in (2.0, np.linspace(1, 2, 20)):
        report = tensorferry.convert(function, quantize="int8", data={"x": x, "gain": gain})
        assert report.accuracy.samples == 16
    with pytest.raises(tensorferry.UsageError, match="20 for 'x', 3 for 'gain'"):
        tensorferry.convert(function, quantize="int8", data={"x": x, "gain": np.ones(3)})


def test_a_model_that_gives_nan_on_the_samples(tmp_path):
    with pytest.raises(tensorferry.UsageError, match=r"sample [0-9]+ makes '.*' NaN"):
        Network(lambda x: conv(tf.sqrt(x), 2), FIXED).convert(tmp_path, "onnx")


def test_unreadable_data_is_named(tmp_path):
    whole = saved(tmp_path, np.savez_compressed, "cut.npz", x=X)
    whole.write_bytes(whole.read_bytes()[:-100])
    ragged = saved(tmp_path, np.savez, "ragged.npz", x=np.array([X[0], X[0, :5]], object))
    (tmp_path / "empty").mkdir()
    for path, cause in [
        (whole, "cannot read .*cut.npz"),
        (ragged, "Python objects"),
        (tmp_path / "absent.npz", "No such file"),
        (tmp_path / "empty", "holds no .npy or .npz"),
    ]:
        with pytest.raises(tensorferry.FileError, match=cause):
            NETWORK.convert(tmp_path, data=path)


@pytest.fixture
def command(tmp_path):
    model = NETWORK.write(tmp_path)
    np.savez(tmp_path / "samples.npz", x=X)

    def run(output, *flags, status=0):
        arguments = [model, "--outputs=y:0", "-o", tmp_path / output, *flags]
        return run_command("convert", *arguments, status=status)

    return run


@pytest.mark.parametrize("suffix", ["onnx", "tflite"])
def test_saved_ranges_give_the_same_file_without_python(suffix, command, tmp_path, monkeypatch):
    flags = ["--quantize=int8", "--ranges", tmp_path / "ranges.json"]
    printed = command(
        f"a.{suffix}", *flags, "--data", tmp_path / "samples.npz", "--max-error=0.009"
    )
    for words in ("2 held-out samples", " dB, ", "top-1 agreement", "layers that lose most"):
        assert words in printed.stdout
    monkeypatch.setenv("TENSORFERRY_PYTHON", "/bin/false")
    command(f"b.{suffix}", *flags)
    assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


def test_ranges_serve_other_sizes_and_endpoints(tmp_path):
    ranges = tmp_path / "ranges.json"
    NETWORK.convert(tmp_path, ranges=ranges)
    report = NETWORK.convert(tmp_path, "micro", data=None, ranges=ranges)
    assert NETWORK.snr(runner(report.content, "micro")) > 25


def test_ranges_of_another_model_are_turned_down(tmp_path):
    ranges = tmp_path / "ranges.json"
    Network(lambda x: conv(x, 4)).convert(tmp_path, ranges=ranges)
    with pytest.raises(tensorferry.UsageError, match="has other weights for 'Conv2D'"):
        Network(lambda x: conv(x, 4, seed=1)).convert(tmp_path, data=None, ranges=ranges)
    with pytest.raises(tensorferry.UsageError, match="has no range for 'Elu'"):
        Network(lambda x: tf.nn.elu(conv(x, 4))).convert(tmp_path, data=None, ranges=ranges)


@pytest.mark.parametrize(
    "path, value, cause",
    [
        (["tensorferry_ranges"], 2, "later version"),
        (["activations", "x:0", "int8"], [1, -1], "a range is not"),
        (["activations", "x:0", "int8"], [0, 1e300], "beyond float32"),
        (["activations", "x:0", "channel_scales"], [1, 2, 3], "other channel scales"),
        (["layers", "Conv2D", "scales"], [0] * 4, "not positive"),
        (["layers", "Conv2D", "integers"], "AAAA", "other weights"),
        (["layers", "Conv2D", "integers"], "?", "not base64"),
        (["layers", "Conv2D", "bias_shift"], [1], "other weights"),
        (["precisions", "Conv2D"], "int4", "a precision is not"),
        (["layers"], 3, "is damaged: .*pass --data"),
    ],
)
def test_damaged_ranges_are_named(path, value, cause, tmp_path):
    network, ranges = Network(lambda x: conv(x, 4), FIXED), tmp_path / "ranges.json"
    network.convert(tmp_path, ranges=ranges, data=X[:2])
    entry = whole = json.loads(ranges.read_text())
    for key in path[:-1]:
        entry = entry[key]
    entry[path[-1]] = value
    ranges.write_text(json.dumps(whole))
    with pytest.raises((tensorferry.FileError, tensorferry.UsageError), match=cause):
        network.convert(tmp_path, data=None, ranges=ranges)


def test_ranges_of_version_1_open(tmp_path):
    (tmp_path / "ranges.json").write_text(
        '{"tensorferry_ranges": 1, "precisions": {}, "layers": {}, "activations": {'
        '"x:0": {"int8": [-1, 1.55], "int16": [-2, 2]}, '
        '"mul": {"int8": [0, 5.1], "int16": [0, 9]}}}'
    )
    network = Network(lambda x: x * x, FIXED)
    report = network.convert(tmp_path, data=None, ranges=tmp_path / "ranges.json", io="uint8")
    found = [(each.scale, each.zero_point) for each in (*report.inputs, *report.outputs)]
    assert found == [(pytest.approx(0.01), 100), (pytest.approx(0.02), 0)]


@pytest.mark.parametrize(
    "output, flags, cause",
    [
        ("a.onnx", "--quantize=int8", "pass samples with --data"),
        ("a.onnx", "--quantize=int4", "takes int8 or int16x8"),
        ("a.mlir", "--quantize=int8", "for onnx and tflite"),
        ("a", "--quantize=int8 --to=xla", "for onnx and tflite"),
        ("a.onnx", "--io=int8", "--io needs --quantize"),
        ("a.onnx", "--data=DATA", "requires --quantize"),
        ("a.onnx", "--quantize=int8 --io=int16", "is for --quantize int16x8"),
        ("a.onnx", "--quantize=int8 --weights=fp16", "leave --weights out"),
        ("a.onnx", "--quantize=int8 --max-error=0.1", "requires --data"),
        ("a.onnx", "--quantize=int8 --data=DATA --max-error=0", "a positive number"),
        ("a.onnx", "--quantize=int8 --data=DATA --verify", "--max-error bounds it"),
        ("a.tflite", "--quantize=int8 --for=litert-gpu", "--weights int8"),
        ("a.onnx", "--quantize=int8 --ranges=DATA", "samples go to --data"),
        ("a.onnx", "--quantize=int8 --data=DATA --ranges=DATA", "would replace"),
    ],
)
def test_flags_that_do_not_fit(output, flags, cause, command, tmp_path):
    words = [word.replace("DATA", str(tmp_path / "samples.npz")) for word in flags.split()]
    assert cause in command(output, *words, status=2).stderr
    assert not (tmp_path / output).exists()
    assert np.array_equal(np.load(tmp_path / "samples.npz")["x"], X)


def test_the_output_does_not_replace_the_samples(command, tmp_path):
    flags = ["--to=onnx", "--quantize=int8", "--data", tmp_path / "samples.npz"]
    assert "is the file of the samples" in command("samples.npz", *flags, status=2).stderr


def test_json_holds_the_accuracy_and_the_scales(command, tmp_path):
    flags = ["--quantize=int8", "--io=int8", "--data", tmp_path / "samples.npz", "--json"]
    report = json.loads(command("a.tflite", *flags).stdout)
    assert report["accuracy"]["outputs"][0]["snr_db"] > 20
    assert (report["outputs"][0]["scale"], report["outputs"][0]["zero_point"]) == (1 / 256, -128)


def test_a_missed_budget_writes_nothing(command, tmp_path):
    flags = ["--quantize=int8", "--data", tmp_path / "samples.npz", "--max-error=1e-9"]
    assert "the least error is" in command("a.onnx", *flags, status=1).stderr
    assert not (tmp_path / "a.onnx").exists()


def test_check_needs_no_data(tmp_path):
    report = tensorferry.check(NETWORK.write(tmp_path), to="tflite", quantize="int8", io="int8")
    assert not report.obstacles
    assert report.inputs[0].dtype == "int8"
    assert not isinstance(report.inputs[0], tensorferry.QuantizedEndpoint)


def test_verify_needs_a_bound(tmp_path):
    report = NETWORK.convert(tmp_path, "onnx")
    options = {"outputs": "y:0", "rename_inputs": "x", "rename_outputs": "y", "data": {"x": X}}
    with pytest.raises(tensorferry.UsageError, match="bound the difference with --atol"):
        tensorferry.verify(tmp_path / "model.pb", report, **options)
    assert tensorferry.verify(tmp_path / "model.pb", report, atol=0.03, **options)
