"""Loads a file with the Keras that wrote it: for --trust-code, and as the oracle of verify."""

import importlib
import importlib.metadata
import json
import re
import tempfile
from pathlib import Path
from typing import Any

from tensorferry._custom_objects import objects_in
from tensorferry._errors import FileError, UsageError, gist
from tensorferry._keras_audit import Audit, Finding
from tensorferry._keras_container import DAMAGE, Container, copy_container
from tensorferry._options import CustomObjects
from tensorferry._packages import is_installed

# Keras does not always find the layers of its own applications again. Each application is known by
# the name of one of its layers, so that a user's class of the same name is not taken for one.
_APPLICATIONS = {
    "_stage_0_block_0_layer_scale": ("convnext", ("LayerScale", "StochasticDepth")),
    "block35_1_mixed": ("inception_resnet_v2", ("CustomScaleLayer",)),
}


def load(path: Path, folder: Path, trust_code: bool, custom_objects: CustomObjects) -> Any:
    """Checks and loads a copy, which it makes in the private `folder`."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        try:
            container = copy_container(path, Path(scratch))
            keras = _keras_for(path, container.version)
            findings = list(Audit(keras).findings(container.config))
        except DAMAGE as error:
            if getattr(error, "errno", None):
                raise FileError(f"cannot copy '{path}' to '{folder}': {gist(error)}") from error
            raise FileError(f"'{path}' is damaged: {gist(error)}") from error
        if findings and not trust_code:
            raise UsageError(
                f"to verify, Keras must load '{path}', which would run Python code of its own or "
                f"touch other files ({_listed(findings)}); if you trust its author, "
                "pass --trust-code"
            )
        objects = _application_layers(container, keras) | objects_in(custom_objects)
        # What Keras raises for a bad file has no narrower base class.
        try:
            return _load(container, keras, objects, trust_code)
        except Exception as error:
            lacking = [each for each in findings if each.custom and each.custom not in objects]
            if lacking:
                raise FileError(
                    f"'{path}' has custom layers or functions ({_listed(lacking)}), but not their "
                    "code; pass --custom-objects FILE.py, a file that defines them"
                ) from error
            raise FileError(f"Keras cannot load '{path}': {_cause(error)}") from error


def _load(container: Container, keras: Any, objects: dict[str, Any], trust_code: bool) -> Any:
    safety = {"safe_mode": False} if trust_code else {}
    if container.model_file:
        return keras.models.load_model(str(container.model_file), objects, compile=False, **safety)
    if container.version.startswith("3."):
        model = keras.saving.deserialize_keras_object(container.config, objects, **safety)
    else:
        model = keras.models.model_from_json(json.dumps(container.config), objects)
    if container.weights_file:
        model.load_weights(str(container.weights_file))
    else:
        _assign_by_name(model, dict(container.named_weights or {}))
    return model


def _assign_by_name(model: Any, weights: dict[str, Any]) -> None:
    """Between a layer's name and a weight's own, versions differ in what they put."""
    for layer in model.layers:
        if hasattr(layer, "layers"):
            _assign_by_name(layer, weights)
            continue
        own = [name for name in weights if f"/{layer.name}/" in f"/{name}"]
        own.sort(key=lambda name: "backward_" in name)
        for variable in layer.weights:
            role = variable.name.removesuffix(":0").rpartition("/")[2]
            name = next((name for name in own if name.endswith(f"/{role}")), None)
            if name is None:
                raise ValueError(f"it has no weight '{role}' for '{layer.name}'")
            own.remove(name)
            variable.assign(weights[name])


def _listed(findings: list[Finding]) -> str:
    others = len({finding.what for finding in findings}) - 1
    return gist(findings[0].what) + (f", and {others} more" if others else "")


def _cause(error: Exception) -> str:
    """Keras wraps it in the configuration of each object around it."""
    innermost = str(error).rpartition("Exception encountered: ")[2]
    return gist(re.split(r"Full (?:object )?config|config=\{", innermost)[0] or error)


def _application_layers(container: Container, keras: Any) -> dict[str, Any]:
    text = json.dumps(container.config)
    layers: dict[str, Any] = {}
    for mark, (application, names) in _APPLICATIONS.items():
        if f'{mark}"' in text:
            module = importlib.import_module(f"{keras.__name__}.src.applications.{application}")
            layers |= {name: getattr(module, name) for name in names}
    return layers


def _keras_for(path: Path, version: str) -> Any:
    """Keras 3 reads many older files, but computes some layers differently."""
    is_old = not version.startswith("3.")
    if is_old and is_installed("tf_keras"):
        return importlib.import_module("tf_keras")
    if is_installed("keras") and importlib.metadata.version("keras").startswith("2.") == is_old:
        return importlib.import_module("keras")
    package = "tf-keras" if is_old else "'keras>=3'"
    raise UsageError(f"'{path}' was saved by Keras {version}: pip install {package}")
