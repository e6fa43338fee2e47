"""Seeds for the targets `hdf5` and `keras`."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tf_keras
from harness.hdf5_files import STORES, write_slopes
from harness.keras_check import save
from harness.keras_files import manifest_entry
from harness.keras_functions import model_of
from keras_models import MODELS
from sources.keras import test_keras_operations, test_keras_tf_functions

Seed = tuple[str, str, bytes]


def hdf5_seeds(folder: Path) -> Iterator[Seed]:
    path, value = folder / "model.h5", np.arange(60, dtype=np.float32).reshape(3, 4, 5)
    for libver in ("earliest", "latest"):
        for name, store in STORES.items():
            write_slopes(path, {"a": value}, store=store, libver=libver)
            yield "hdf5", f"{libver}-{name}", path.read_bytes()
    # Links and attributes are then in heaps.
    many = {letter * 170: value[0, 0] for letter in "abcdefghi"}
    write_slopes(path, many, libver="latest", text=lambda text: np.array(text, "S"))
    yield "hdf5", "dense", path.read_bytes()
    for api in (keras, tf_keras):
        inner = api.Sequential([api.layers.Bidirectional(api.layers.GRU(1))])
        save(api.Sequential([api.Input([2, 1]), inner]), path)
        yield "hdf5", f"{api.__name__}.h5", path.read_bytes()
        model = api.Sequential([api.Input([2, 1]), api.layers.GRU(1)])
        archive = save(model, folder / "model.keras")
        yield "hdf5", f"{api.__name__}.keras", without_checksums(archive)


def without_checksums(path: Path) -> bytes:
    content = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            content = content.replace(member.CRC.to_bytes(4, "little"), bytes(4))
    return content


def config_seeds() -> Iterator[Seed]:
    """One for each output of the models that the tests of layers and of operations build."""
    for name, definition in MODELS.items():
        yield from output_seeds(name, definition.build(), definition.api.__version__)
    for api, tests in [(keras, test_keras_operations), (tf_keras, test_keras_tf_functions)]:
        for name, functions in tests.FAMILIES.items():
            yield from output_seeds(
                f"{name}-{api.__name__}", model_of(api, functions), api.__version__
            )


def output_seeds(name: str, model: Any, version: str) -> Iterator[Seed]:
    whole = json.loads(model.to_json())
    config = whole["config"]
    inputs = config["input_layers"]
    inputs = [inputs] if isinstance(inputs[0], str) else inputs
    for key, output in config["output_layers"].items():
        layers = layers_before(config["layers"], output[0])
        names = {layer["name"] for layer in layers}
        ends = {"input_layers": [end for end in inputs if end[0] in names], "output_layers": output}
        part = whole | {"config": config | ends | {"layers": layers}}
        weights = [
            manifest_entry(weight)
            for layer in model.layers
            if layer.name in names
            for weight in layer.weights
        ]
        document = {
            "modelTopology": {"keras_version": version, "model_config": part},
            "weightsManifest": [{"paths": ["weights.bin"], "weights": weights}],
        }
        yield "keras", f"{name}-{key}", json.dumps(document, separators=(",", ":")).encode()


def layers_before(layers: list[Any], last: str) -> list[Any]:
    """That layer, and those whose names occur in its calls or in theirs."""
    kept: list[Any] = []
    calls = json.dumps(last)
    for layer in reversed(layers):
        if json.dumps(layer["name"]) in calls:
            kept.insert(0, layer)
            calls += json.dumps(layer["inbound_nodes"])
    return kept
