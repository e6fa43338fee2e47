"""What a Keras file may do without --trust-code, when it is read and when verify loads it."""

import io
import sys

import h5py
import keras
import numpy as np
import pytest
import tf_keras
from harness import assert_matches, tf, weights
from harness.keras_files import edit_config, rewrite
from test_keras import assert_computes, both_formats, both_versions, chain

import tensorferry
from tensorferry._staging import load_in_keras

pytestmark = pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5")


def loaded(path):
    """As for verify."""
    return load_in_keras(path, path.parent, trust_code=False, custom_objects=None)


def assert_loads_as(path, model):
    assert_matches(np.asarray(loaded(path)(x := weights(2, 3))), model(x))


def test_a_model_of_keras_hub_is_refused_with_its_package(tmp_path):
    chain(keras, keras.layers.Dense(3)).save(path := tmp_path / "model.keras")
    named = {"module": "keras_hub.src.models.gpt2.gpt2_causal_lm", "class_name": "GPT2CausalLM"}
    edit_config(path, lambda config: config.update(named))
    with pytest.raises(tensorferry.ConversionError, match=r"pip install keras-hub.*--trust-code"):
        tensorferry.convert(path)


def with_last_layer(path, kind, settings, arguments=None):
    def change(config):
        layer = config["config"]["layers"][-1]
        layer |= {"class_name": kind, "config": {"name": layer["name"], **settings}}
        if arguments:
            layer["inbound_nodes"] = [["_CONSTANT_VALUE", -1, *arguments]]

    x = tf_keras.Input([3])
    tf_keras.Model(x, tf.math.abs(x)).save(path)
    edit_config(path, change)
    return path


def test_no_command_lets_a_file_write(tmp_path):
    mark = tmp_path / "mark"
    settings = {"function": "io.write_file"}
    path = with_last_layer(tmp_path / "m.h5", "TFOpLambda", settings, [str(mark), {"contents": ""}])
    assert tensorferry.check(path).obstacles
    with pytest.raises(tensorferry.UsageError, match=r"tf\.io\.write_file.*--trust-code"):
        tensorferry.verify(path, b"")
    assert not mark.exists()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("TFOpLambda", {"function": "print"}),
        ("TFOpLambda", {"function": "raw_ops.ReadFile"}),
        ("TFOpLambda", {"function": "random.fixed_unigram_candidate_sampler"}),
        ("TFOpLambda", {"function": "keras.activations.deserialize"}),
        ("SlicingOpLambda", {"function": "io.matching_files"}),
        ("TensorFlowOpLayer", {"node_def": {"op": "WriteFile"}}),
        ("TensorFlowOpLayer", {"node_def": {"op": "ImmutableConst"}}),
        ("TensorFlowOpLayer", {"node_def": "\x12\x0dDebugIdentity"}),
        ("InstanceMethod", {"attr_name": "tofile"}),
        ("ClassMethod", {"cls_symbol": "data.Dataset", "method_name": "save"}),
        ("ModuleWrapper", {"method_name": "tofile"}),
        ("DropoutWrapper", {"dropout_fn_type": "lambda"}),
        ("VocabularyFileCategoricalColumn", {"vocabulary_file": "elsewhere"}),
        ("EmbeddingColumn", {"ckpt_to_load_from": "elsewhere"}),
        ("ReloadedLayer", {"filepath": "elsewhere"}),
    ],
    ids=str,
)
def test_what_is_not_known_to_be_harmless(kind, settings, tmp_path):
    path = with_last_layer(tmp_path / "model.h5", kind, settings)
    assert tensorferry.inspect(path).obstacles
    with pytest.raises(tensorferry.UsageError, match="pass --trust-code"):
        loaded(path)


@both_versions
@pytest.mark.parametrize(
    "names",
    [
        {"module": "builtins", "config": "exec"},
        {"module": "builtins", "config": "crelu", "registered_name": "exec"},
        {"module": "keras.utils", "config": "get_file"},
        {"module": "os", "config": "relu"},
    ],
    ids=str,
)
def test_no_other_function_passes_for_an_activation(api, names, tmp_path):
    function = {"class_name": "function", "registered_name": "function"} | names
    chain(api, api.layers.Dense(2)).save(path := tmp_path / "model.keras")
    edit_config(path, lambda all: all["config"]["layers"][-1]["config"].update(activation=function))
    with pytest.raises(tensorferry.Error, match=f"the function {names['config']}"):
        loaded(path)
    assert tensorferry.inspect(path).obstacles


def test_an_inner_model_is_not_compiled(tmp_path, monkeypatch):
    (tmp_path / "their_loss.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    inner = chain(tf_keras, tf_keras.layers.Dense(2))
    inner.compile("adam", "mse")
    (model := chain(tf_keras, inner)).save(path := tmp_path / "model.keras")
    loss = {"module": "their_loss", "class_name": "function", "config": "loss"}
    edit_config(path, lambda all: all["config"]["layers"][-1]["compile_config"].update(loss=loss))
    assert_loads_as(path, model)
    assert "their_loss" not in sys.modules


@both_versions
def test_a_vocabulary_file_is_read_only_if_trusted(api, tmp_path):
    (words := tmp_path / "words.txt").write_text("hunter2\n")
    lookup = api.layers.StringLookup(vocabulary=["ferry"])
    api.Sequential([api.Input([1], dtype="string"), lookup]).save(path := tmp_path / "model.h5")
    assert b"ferry" in tensorferry.convert(path).content
    changes = {"vocabulary": str(words)}
    edit_config(path, lambda config: config["config"]["layers"][-1]["config"].update(changes))
    with pytest.raises(tensorferry.ConversionError, match="does not hold its vocabulary"):
        tensorferry.convert(path)
    with pytest.raises(tensorferry.UsageError, match=r"words\.txt.*--trust-code"):
        loaded(path)
    assert b"hunter2" in tensorferry.convert(path, trust_code=True).content


@both_formats
@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_weights_from_another_file(suffix, way, tmp_path):
    other = tmp_path / "other.h5"
    with h5py.File(other, "w") as file:
        file["secret"] = np.ones(2, "f")

    def change(content):
        with h5py.File(buffer := io.BytesIO(content), "r+") as file:
            if way == "link":
                file["bias"] = h5py.ExternalLink(other, "secret")
            elif way == "storage":
                file.create_dataset("bias", [2], "f", external=[(other, 0, 8)])
            else:
                layout = h5py.VirtualLayout((2,), "f")
                layout[:] = h5py.VirtualSource(other, "secret", (2,))
                file.create_virtual_dataset("bias", layout)
        return buffer.getvalue()

    chain(tf_keras, tf_keras.layers.Dense(2)).save(path := tmp_path / f"model{suffix}")
    if suffix == ".h5":
        path.write_bytes(change(path.read_bytes()))
    else:
        rewrite(path, "model.weights.h5", change)
    for read in (tensorferry.convert, loaded):
        with pytest.raises(tensorferry.FileError, match="takes 'bias' from another file"):
            read(path)


def test_pickled_weights(tmp_path):
    model = chain(tf_keras, tf_keras.layers.ReLU())
    tf_keras.src.saving.saving_lib.save_model(model, path := tmp_path / "model.keras", "npz")
    with pytest.raises(tensorferry.FileError, match="pickled weights"):
        tensorferry.convert(path)
    with pytest.raises(tensorferry.FileError, match=r"lacks model\.weights\.h5"):
        loaded(path)


@both_formats
def test_the_op_layers_of_keras_2(suffix, tmp_path):
    x = tf_keras.Input([3])
    y = tf.concat([x[:, 1:] * 2, tf.nn.gelu(x), tf.raw_ops.Softsign(features=x)], axis=1)
    y = tf_keras.backend.clip(tf.reshape(y, [tf.shape(x)[0], 2, 4]), -1, 1)
    y = tf_keras.src.engine.base_layer.TensorFlowOpLayer(
        {"op": "Tanh", "name": "tanh", "attr": {"T": {"type": 1}}}, "tanh"
    )(y)
    (model := tf_keras.Model(x, y)).save(path := tmp_path / f"model{suffix}")
    assert_computes(tensorferry.convert(path).content, model, weights(2, 3))
    assert_loads_as(path, model)


def test_feature_columns(tmp_path):
    x = {"x": tf_keras.Input([3], name="x")}
    column = tf.feature_column.numeric_column("x", [3])
    tf_keras.Model(x, tf_keras.layers.DenseFeatures([column])(x)).save(path := tmp_path / "m.h5")
    assert_computes(tensorferry.convert(path, trust_code=True).content, lambda x: x, weights(2, 3))


def test_the_operations_of_keras_3(tmp_path):
    x = keras.Input([3])
    y = keras.ops.concatenate([x[..., 1:] * np.float32([2, 3]), keras.activations.relu(x)], axis=1)
    y = keras.layers.Dense(2, keras.ops.softsign, kernel_constraint="non_neg")(y)
    (model := keras.Model(x, y)).save(path := tmp_path / "model.keras")
    assert_computes(tensorferry.convert(path).content, model, weights(2, 3))
    assert_loads_as(path, model)


@both_versions
@both_formats
def test_the_layers_of_keras_applications(api, suffix, tmp_path):
    layer = api.src.applications.convnext.LayerScale(0.5, 3, name="a_stage_0_block_0_layer_scale")
    (model := chain(api, layer)).save(path := tmp_path / f"model{suffix}")
    assert_computes(tensorferry.convert(path).content, model, weights(2, 3))
    assert_loads_as(path, model)
