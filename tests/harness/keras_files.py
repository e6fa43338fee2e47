"""Writes Keras models in the containers that model.save does not, and edits those that it does."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np


def members_of(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path: Path, members: dict[str, Any], method: int = zipfile.ZIP_STORED) -> Path:
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def rewrite(path: Path, member: str, change: Callable[[bytes], Any]) -> Path:
    members = members_of(path)
    return write_zip(path, members | {member: change(members[member])})


def edit_config(path: Path, change: Callable[[Any], object]) -> Path:
    def changed(text: Any) -> str:
        change(config := json.loads(text))
        return json.dumps(config)

    if path.suffix == ".keras":
        return rewrite(path, "config.json", changed)
    with h5py.File(path, "r+") as file:
        file.attrs["model_config"] = changed(file.attrs["model_config"])
    return path


def weight_name(variable: Any) -> str:
    return str(getattr(variable, "path", variable.name)).removesuffix(":0")


def manifest_entry(variable: Any) -> dict[str, Any]:
    value = np.asarray(variable.numpy())
    return {"name": weight_name(variable), "shape": list(value.shape), "dtype": value.dtype.name}


def write_tfjs_layers(folder: Path, model: Any, version: str) -> Path:
    """Its weights are in the order of their names, which is none that Keras knows."""
    variables = sorted(model.weights, key=weight_name)
    (folder / "weights.bin").write_bytes(b"".join(each.numpy().tobytes() for each in variables))
    topology = {"keras_version": version, "model_config": json.loads(model.to_json())}
    manifest = [{"paths": ["weights.bin"], "weights": list(map(manifest_entry, variables))}]
    document = {"format": "layers-model", "modelTopology": topology, "weightsManifest": manifest}
    (path := folder / "model.json").write_text(json.dumps(document))
    return path
