"""Each built-in layer, against the Keras that saved it."""

import inspect
import subprocess

import pytest
from harness.command import BUILD_DIR
from harness.keras_check import both_versions, check_model
from keras_models import MODELS
from keras_models.definition import with_gaps
from keras_models.random_models import Drawer

# --graphs counts graphs of ops, which are so many times quicker to check.
GRAPHS_FOR_ONE = 25
# Why a class of keras.layers has no translator.
NOT_TRANSLATED = {
    "is no layer, or only a base class": "AbstractRNNCell InputSpec Layer Wrapper",
    "is read by the walk, or by RNN": "InputLayer StackedRNNCells",
    "holds foreign code": "FlaxLayer JaxLayer Lambda TFSMLayer TorchModuleWrapper",
    "takes the feature columns of Estimators": "DenseFeatures",
}


@pytest.mark.parametrize("name", MODELS)
def test_layers(name, tmp_path):
    check_model(MODELS[name].build(), tmp_path, **MODELS[name].options)


def pytest_generate_tests(metafunc):
    if "graph" in metafunc.fixturenames:
        metafunc.parametrize("graph", range(metafunc.config.getoption("graphs") // GRAPHS_FOR_ONE))


@both_versions
def test_random_graph(api, graph, tmp_path):
    model = Drawer(api, graph).model(8)
    suffixes = [(".keras", ".h5")[graph % 2]]
    check_model(model, tmp_path, sizes=[(3, 5), (1, 2)], makers={"x": with_gaps}, suffixes=suffixes)


@both_versions
def test_every_layer_is_translated_or_has_a_reason(api):
    listing = subprocess.check_output([BUILD_DIR / "list_ops", "layers"], text=True)
    translated = {line.split("\t")[0] for line in listing.splitlines()}
    classes = {kind.__name__ for _, kind in inspect.getmembers(api.layers, inspect.isclass)}
    excused = {name for names in NOT_TRANSLATED.values() for name in names.split()}
    assert sorted(classes - translated - excused) == []
    assert sorted(translated & excused) == []
