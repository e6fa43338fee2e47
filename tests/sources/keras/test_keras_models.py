"""How layers make up a model: names, nesting, sharing, cuts, state, and what stands in the way."""

import json

import h5py
import keras
import numpy as np
import onnx
import pytest
import tf_keras
from harness import assert_matches, run_command, weights
from harness.command import run_on_a_small_stack
from harness.keras_check import (
    assert_same_results,
    both_versions,
    check_model,
    convert_file,
    randomize,
    results_of,
    save,
)
from tf_keras.src.layers.rnn import cudnn_gru, cudnn_lstm

both_formats = pytest.mark.parametrize("suffix", [".keras", ".h5"])


def edited(model, folder, change):
    """An .h5 file, whose list of layers has been through `change`."""
    with h5py.File(path := save(model, folder / "model.h5"), "r+") as file:
        config = json.loads(file.attrs["model_config"])
        change(config["config"]["layers"])
        file.attrs["model_config"] = json.dumps(config)
    return path


def report_of(*arguments, status=0):
    return json.loads(run_command(*arguments, "--json", status=status).stdout)


def obstacles_of(path):
    report = report_of("check", path, status=1)
    return {each["nodes"][0]: f"{each['reason']}; {each['advice']}" for each in report["obstacles"]}


def siamese(api):
    """One tower serves two inputs, and shares a layer with the model around it."""
    layers = api.layers
    shared = layers.Dense(3, "tanh", name="shared")
    norm = layers.BatchNormalization(name="norm")
    tower = api.Sequential([api.Input([3], name="in"), shared, norm], name="tower")
    right, left = api.Input([3], name="right"), api.Input([3], name="left-side")
    joined = layers.Subtract(name="joined")([tower(right), tower(shared(left))])
    head = layers.Dense(2, name="head")
    return api.Model([right, left], [head(joined), head(left), layers.ReLU(name="head_1")(joined)])


@both_versions
def test_shared_and_nested_layers(api, tmp_path):
    converted = check_model(siamese(api), tmp_path)
    assert converted.input_names == ["right", "left-side"]
    assert converted.output_names == ["head", "head_2", "head_1"]


@both_versions
def test_dictionaries_give_the_names(api, tmp_path):
    inputs = {"b": api.Input([2], name="b"), "a": api.Input([3], name="a")}
    inner = api.Model(
        inputs, {"z": api.layers.Dense(2)(inputs["a"]), "y": api.layers.ReLU()(inputs["b"])}
    )
    outer = {"b": api.Input([2], name="b"), "a": api.Input([3], name="a")}
    converted = check_model(api.Model(outer, inner(outer)), tmp_path)
    assert (converted.input_names, converted.output_names) == (["a", "b"], ["y", "z"])


@both_versions
def test_a_nested_model_casts_what_it_is_given(api, tmp_path):
    whole = api.Input([2], dtype="int32")
    inner = api.Model(whole, api.layers.Identity()(whole))
    x = api.Input([2])
    check_model(api.Model(x, inner(x)), tmp_path, targets=["onnx"])


@both_versions
def test_inspect_lists_the_layers(api, tmp_path):
    report = report_of("inspect", save(siamese(api), tmp_path / "model.keras"))
    layers = {each["name"]: each for each in report["layers"]}
    assert layers["tower"]["type"] == "Sequential"
    assert layers["tower/norm"]["type"] == "BatchNormalization"
    assert [each["shape"][1] for each in layers["head"]["outputs"]] in (["2"], [2])
    assert report["ops"]["Subtract"] == 1


@both_versions
def test_cuts_at_layers(api, tmp_path):
    layers = api.layers
    base = api.Sequential(
        [api.Input([4]), layers.Dense(3, name="first"), layers.Dense(2)], name="base"
    )
    model = api.Sequential([api.Input([4]), base, layers.Dense(5, name="top")])
    path, x = save(model, tmp_path / "model.h5"), weights(2, 4)
    front = convert_file(path, "onnx", "--outputs", "first")
    assert front.output_names == ["first"]
    assert_same_results(front, [x], [middle := base.layers[0](x).numpy()])
    back = convert_file(path, "onnx", "--inputs", "base/first")
    assert back.input_names == ["base/first"]
    assert_same_results(back, [middle], [model(x)])


@both_versions
def test_a_cut_keeps_the_input_that_its_mask_comes_from(api, tmp_path):
    layers = api.layers
    rows = layers.Embedding(5, 3, mask_zero=True, name="rows")
    model = api.Sequential(
        [api.Input([None], dtype="int32", name="ids"), rows, layers.Dense(3), layers.GRU(2)]
    )
    ids = np.array([[1, 0, 4, 0]], np.int32)
    converted = convert_file(save(model, tmp_path / "model.keras"), "onnx", "--inputs", "rows")
    assert converted.input_names == ["rows", "ids"]
    assert_same_results(converted, [rows(ids).numpy(), ids], [model(ids)])


@both_versions
def test_shape_and_unroll(api, tmp_path):
    model = api.Sequential([api.Input([None, 3], name="x"), api.layers.LSTM(2)])
    assert check_model(model, tmp_path, targets=["onnx"], sizes=[(2, 3)]).node_counts["LSTM"] == 1
    flags = ["--shape", "x=2,3,3", "--unroll"]
    converted = check_model(model, tmp_path, targets=["tflite"], sizes=[(2, 3)], flags=flags)
    assert "WHILE" not in converted.node_counts


@both_versions
def test_composites_are_single_nodes(api, tmp_path):
    layers = api.layers
    pair = layers.Bidirectional(
        layers.GRU(3, recurrent_activation="hard_sigmoid", return_sequences=True)
    )
    steps = [
        layers.Embedding(5, 4),
        pair,
        layers.LayerNormalization(),
        layers.LSTM(2),
    ]
    model = api.Sequential([api.Input([None], dtype="int32"), *steps])
    counts = convert_file(save(model, tmp_path / "model.h5"), "onnx").node_counts
    assert [counts[op] for op in ("GRU", "LayerNormalization", "LSTM", "Loop")] == [1, 1, 1, 0]


@both_versions
def test_stateful_layers(api, tmp_path):
    layers = api.layers
    x = api.Input(batch_shape=[2, None, 3], name="x")
    y = layers.LSTM(3, stateful=True, return_sequences=True, name="first")(x)
    model = api.Model(
        x, layers.Bidirectional(layers.GRU(2, stateful=True, name="gru"), name="pair")(y)
    )
    randomize(model)
    path = save(model, tmp_path / "model.keras")
    outer, inner = convert_file(path, "onnx"), convert_file(path, "tflite")
    own = "rnn_state" if api is keras else "Variable"
    names = [
        f"first/{own}",
        f"first/{own}_1",
        f"pair/backward_gru/{own}",
        f"pair/forward_gru/{own}",
    ]
    assert (outer.input_names, inner.input_names) == (["x", *names], ["x"])
    state = {}
    for steps in (weights(2, 4, 3), -weights(2, 4, 3)[:, ::-1], weights(2, 4, 3) / 2):
        results, expected = outer._session.run(None, {"x": steps, **state}), model(steps)
        state = dict(zip(names, results[1:], strict=True))
        assert_matches(results[0], expected)
        assert_matches(inner.run({"x": steps})["pair"], expected)


def test_a_file_computes_as_the_release_that_saved_it(tmp_path):
    """Until 3.16, a recurrent layer passed its mask on to the next."""
    first, second = keras.layers.GRU(3, return_sequences=True), keras.layers.GRU(2)
    model = keras.Sequential([keras.Input([None, 2]), keras.layers.Masking(), first, second])
    with h5py.File(path := save(model, tmp_path / "model.h5"), "r+") as file:
        file.attrs["keras_version"] = file["model_weights"].attrs["keras_version"] = "3.15.0"
    steps = weights(2, 3, 2)
    padded = np.pad(steps, [(0, 0), (0, 2), (0, 0)])
    assert_same_results(convert_file(path, "onnx"), [padded], [second(first(steps))])


def test_cudnn_layers_of_old_files(tmp_path):
    """They run only on a GPU, so the oracle is their weights as Keras loads them on a CPU."""

    def stack(lstm, gru):
        pair = tf_keras.layers.Bidirectional(gru(2, name="gru"), name="pair")
        first = lstm(3, return_sequences=True, go_backwards=True, name="lstm")
        return tf_keras.Sequential([tf_keras.Input([None, 4]), first, pair])

    old = stack(cudnn_lstm.CuDNNLSTM, cudnn_gru.CuDNNGRU)
    randomize(old)
    plain = stack(tf_keras.layers.LSTM, tf_keras.layers.GRU)
    plain.load_weights(path := save(old, tmp_path / "model.h5"))
    x = weights(2, 5, 4)
    assert_same_results(convert_file(path, "onnx"), [x], [plain(x)])


def adaptable():
    layers = keras.layers
    ids = keras.Input([None], dtype="int32")
    table = layers.ReversibleEmbedding(5, 4, tie_weights=False)
    rows = layers.Add()([layers.Embedding(5, 4)(ids), table(ids)])
    return keras.Model(
        ids,
        [
            layers.Dense(3, "tanh")(rows),
            layers.Dense(4, use_bias=False)(rows),
            layers.EinsumDense("abc,cde->adbe", (2, None, 3), bias_axes="e")(rows),
            layers.Conv1D(2, 3)(rows),
            table(rows, reverse=True),
        ],
    )


def with_lora(model):
    for layer in model.layers:
        if type(layer).__name__ in ("Dense", "EinsumDense", "Embedding", "Conv1D"):
            layer.enable_lora(2, lora_alpha=5)
    randomize(model)
    return model


@pytest.mark.parametrize("is_frozen", [False, True])
def test_lora(is_frozen, tmp_path):
    model = with_lora(adaptable())
    model.trainable = not is_frozen
    check_model(model, tmp_path, randomized=False)


def test_int8(tmp_path):
    randomize(model := adaptable())
    model.quantize("int8")
    converted = check_model(model, tmp_path, randomized=False)
    stored = [each.data_type for each in converted.proto.graph.initializer if len(each.dims) == 2]
    assert set(stored) == {onnx.TensorProto.INT8}
    # A .keras file would round the sum of the two anew.
    check_model(with_lora(model), tmp_path, randomized=False, suffixes=[".h5"])


def test_int8_attention_and_weights_only(tmp_path):
    x = keras.Input([None, 4])
    dense, attention = keras.layers.Dense(3), keras.layers.MultiHeadAttention(2, 3)
    randomize(model := keras.Model(x, [dense(x), attention(x, x)]))
    dense.quantize(config=keras.quantizers.Int8QuantizationConfig(activation_quantizer=None))
    for name in ("query", "key", "value", "output"):
        getattr(attention, f"{name}_dense").quantize("int8")
    check_model(model, tmp_path, randomized=False, suffixes=[".keras"])


@pytest.mark.parametrize("mode", ["int4", "float8"])
def test_other_quantized_modes_are_refused(mode, tmp_path):
    model = keras.Sequential([keras.Input([4]), keras.layers.Dense(2, name="small")])
    model.quantize(mode)
    assert f"quantized to {mode}" in obstacles_of(save(model, tmp_path / "model.keras"))["small"]


@both_versions
def test_noise_that_the_model_turns_on(api, tmp_path):
    layers, x = api.layers, api.Input([4, 50])
    noises = [
        layers.Dropout(0.3),
        layers.SpatialDropout1D(0.3),
        layers.AlphaDropout(0.3),
        layers.GaussianDropout(0.3),
        layers.GaussianNoise(0.7),
        api.Sequential([api.Input([4, 50]), layers.Dropout(0.6, noise_shape=(None, 1, 50))]),
    ]
    model = api.Model(x, [layer(x, training=True) for layer in noises])
    converted = convert_file(save(model, tmp_path / "model.keras"), "onnx")
    ones = np.ones((400, 4, 50), np.float32)
    results = converted.run({converted.input_names[0]: ones})
    for (name, got), wanted in zip(results.items(), results_of(model, [ones]), strict=True):
        for statistic in (np.mean, np.std, lambda y: np.std(y, axis=1).mean()):
            assert statistic(got) == pytest.approx(statistic(wanted), abs=0.05), name


@both_versions
@both_formats
def test_all_foreign_code_is_named_at_once(api, suffix, tmp_path):
    class Doubler(api.layers.Layer):
        def call(self, x):
            return x * 2

        def compute_output_shape(self, shape):
            return shape

    class Attention(Doubler):
        """It has only the name of a built-in layer."""

    class LayerScale(Doubler):
        """The same, for one of keras.applications."""

    def squash(x):
        return x / 2

    layers, x = api.layers, api.Input([3, 4])
    inner = api.Sequential([api.Input([3, 4]), Doubler(name="own")], name="inner")
    outputs = [
        layers.Lambda(lambda y: y * 2, output_shape=(3, 4), name="twice")(inner(x)),
        Attention(name="lookalike")(x),
        LayerScale(name="scale")(x),
        layers.Dense(2, squash, name="squashed")(x),
        layers.TimeDistributed(Doubler(), name="steps")(x),
    ]
    found = obstacles_of(save(api.Model(x, outputs), tmp_path / f"model{suffix}"))
    assert sorted(found) == ["inner/own", "lookalike", "scale", "squashed", "steps", "twice"]
    assert all("--trust-code" in text for text in found.values())
    assert ["--custom-objects" in found[name] for name in sorted(found)] == [True] * 5 + [False]
    assert "'Doubler'" in found["steps"]


def test_a_lambda_can_be_cut_away(tmp_path):
    first = keras.layers.Lambda(lambda x: x / 255, output_shape=(4,), name="scaled")
    model = keras.Sequential([keras.Input([4]), first, keras.layers.Dense(2)])
    flags = ["--inputs", "scaled", "--shape", "scaled=N,4"]
    converted = convert_file(save(model, tmp_path / "model.keras"), "onnx", *flags)
    assert_same_results(converted, [x := weights(2, 4)], [model.layers[-1](x)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sparsity": 0.5}, "its argument 'sparsity' is not known"),
        ({"use_bias": False}, "the file has 2 weights for it, but it takes 1"),
        ({"units": 3}, "a weight has the shape [4, 2]"),
        ({"units": "2"}, "'units' is not an integer"),
    ],
)
def test_nothing_is_ignored(changes, message, tmp_path):
    model = tf_keras.Sequential([tf_keras.Input([4]), tf_keras.layers.Dense(2, name="odd")])
    path = edited(model, tmp_path, lambda layers: layers[-1]["config"].update(changes))
    assert message in obstacles_of(path)["odd"]


def layer_config(name, *inputs, kind="ReLU"):
    calls = [[[each, 0, 0, {}] for each in inputs]]
    return {"class_name": kind, "name": name, "config": {"name": name}, "inbound_nodes": calls}


def ending_in(last, folder, added):
    """A model from 'x' to a layer that is replaced by `last`, with the `added` layers between."""
    x = tf_keras.Input([4], name="x")
    model = tf_keras.Model(x, tf_keras.layers.ReLU(name=last["name"])(x))
    return edited(model, folder, lambda layers: layers.__setitem__(slice(1, None), [*added, last]))


def test_a_cycle_is_refused(tmp_path):
    path = ending_in(layer_config("y", "back"), tmp_path, [layer_config("back", "y")])
    assert "depends on its own result" in run_command("check", path, status=1).stderr


@pytest.mark.parametrize("is_deep", [True, False], ids=["deep", "wide"])
def test_a_huge_model_converts_on_a_small_stack(is_deep, tmp_path):
    names = [f"layer_{i}" for i in range(4000)]
    sources = ["x", *names] if is_deep else ["x"] * len(names)
    added = [
        layer_config(name, source, kind="ELU") for name, source in zip(names, sources, strict=False)
    ]
    path = ending_in(layer_config("y", *names, kind="Concatenate"), tmp_path, added)
    result = run_on_a_small_stack("check", path)
    assert result.returncode == 0, result.stdout + result.stderr
