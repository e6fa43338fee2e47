"""The layers that hash, split and cross, in both versions."""

import keras
import numpy as np
import tf_keras
from harness import run_command, tf
from harness.keras_check import both_versions, check_model, save
from harness.keras_functions import check_functions, model_of

TEXTS = ["The Ferry, the FERRY!", "  two\twords ", "", "it's 42 (or 7)...", "Naïve ÉCOLE", "..."]
EXTENSIONS = {"targets": ["onnx"], "flags": ["--allow-extensions"], "suffixes": [".keras"]}


def check_vectorizations(api, settings, folder, **options):
    text = api.Input((1,), dtype="string", name="text")
    layers = [api.layers.TextVectorization(**each) for each in settings]
    for layer in layers:
        layer.adapt(TEXTS[:4])
    model = api.Model(text, [layer(text) for layer in layers])
    makers = {"text": lambda rng, shape: rng.choice(np.array(TEXTS, object), shape)}
    check_model(model, folder, sizes=[(1,), (12,)], makers=makers, randomized=False, **options)


@both_versions
def test_text_vectorization(api, tmp_path):
    settings = [
        {},
        {"output_sequence_length": 3, "ngrams": (2, 3)},
        {"output_mode": "tf_idf", "ngrams": 2},
        {"output_mode": "count", "max_tokens": 20, "pad_to_max_tokens": True},
        {"output_mode": "multi_hot", "standardize": "lower"},
        {"split": None},
    ]
    check_vectorizations(api, settings, tmp_path, targets=["onnx"], suffixes=[".keras"])


def test_characters(tmp_path):
    check_vectorizations(keras, [{"split": "character", "ngrams": 2}], tmp_path, **EXTENSIONS)


@both_versions
def test_hashed_integers(api, tmp_path):
    layers = api.layers
    functions = {
        "plain": lambda i: layers.Hashing(7, mask_value=-3)(i),
        "one_hot": lambda label: layers.Hashing(4, output_mode="one_hot")(label),
        "crossed": lambda label: [
            layers.HashedCrossing(9, output_mode=mode)([label, label * 3])
            for mode in ("int", "one_hot")
        ],
    }
    if api is keras:
        lookup = layers.IntegerLookup(vocabulary=[1], num_oov_indices=3, oov_method="farmhash")
        functions["unknown"] = lambda long: lookup(long)
    check_functions(api, functions, tmp_path, suffixes=[".keras"])


@both_versions
def test_hashed_strings(api, tmp_path):
    layers = api.layers
    functions = {
        "salted": lambda text: layers.Hashing(50, "", salt=5, output_mode="count")(text),
        "unknown": lambda text: layers.StringLookup(vocabulary=["a"], num_oov_indices=9)(text),
    }
    check_functions(api, functions, tmp_path, **EXTENSIONS)


def test_a_feature_space(tmp_path):
    numbers = {"age": "float_discretized", "size": "float"}
    categories = {"shop": "integer_hashed", "kind": "integer_categorical"}
    space = keras.utils.FeatureSpace(numbers | categories, crosses=[("age", "shop")])
    data = {name: np.arange(9, dtype=np.float32) for name in numbers}
    space.adapt(tf.data.Dataset.from_tensors(data | {name: np.arange(9) for name in categories}))
    model = keras.Model(space.get_inputs(), keras.layers.Dense(2)(space.get_encoded_features()))
    check_model(model, tmp_path, suffixes=[".keras"])


def test_a_function_that_standardizes_is_refused(tmp_path):
    layer = tf_keras.layers.TextVectorization(standardize=tf.strings.upper, vocabulary=["A"])
    path = save(model_of(tf_keras, {"y": lambda text: layer(text[:, :1])}), tmp_path / "m.keras")
    assert "its standardize is a function" in run_command("check", path, status=1).stdout
