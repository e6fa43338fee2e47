"""Loads .keras and HDF5 files with the Keras that wrote them."""

import importlib
import importlib.metadata
import io
import json
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from tensorferry._errors import FileError, UsageError, gist
from tensorferry._packages import is_installed

_WEIGHTS = "model.weights.h5"
_CODE_CLASSES = {"Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper"}
# Keras files a function that is known by its bare name, such as an activation, under "builtins".
_OWN_MODULES = {"builtins", "keras", "tf_keras"}
# RuntimeError covers JSON that nests too deeply, and a member that zipfile cannot unpack.
_DAMAGE = (OSError, KeyError, RuntimeError, TypeError, ValueError, zipfile.BadZipFile, zlib.error)


def load(path: Path, trust_code: bool) -> Any:
    with path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
    try:
        version, config = (_describe_archive if is_archive else _describe_hdf5)(path)
        code = None if trust_code else next(_code_in(config), None)
    except _DAMAGE as error:
        raise FileError(f"'{path}' is damaged: {gist(error)}") from error
    if code:
        raise UsageError(
            f"'{path}' would run Python code of its own ({code}); if you trust its author, pass "
            "--trust-code"
        )
    keras = _keras_for(path, version)
    with tempfile.TemporaryDirectory(prefix="tensorferry-") as folder:
        # Keras tells the format from the name.
        stand_in = Path(folder, "model.keras" if is_archive else "model.h5")
        # What Keras raises for a bad file has no narrower base class.
        try:
            if not (is_archive and _mend_windows_archive(path, stand_in)):
                stand_in.symlink_to(path.absolute())
            safety = {"safe_mode": not trust_code} if is_archive or trust_code else {}
            return keras.models.load_model(str(stand_in), compile=False, **safety)
        except Exception as error:
            raise FileError(
                f"Keras cannot load '{path}': {gist(error)}\nIf it has custom layers, load it in "
                "Python and pass the model to tensorferry.convert."
            ) from error


def _describe_archive(path: Path) -> tuple[str, Any]:
    with zipfile.ZipFile(path) as archive:
        metadata = json.loads(archive.read("metadata.json"))
        return str(metadata["keras_version"]), json.loads(archive.read("config.json"))


def _describe_hdf5(path: Path) -> tuple[str, Any]:
    with h5py.File(path, "r") as file:
        if "model_config" in file.attrs:
            version = file.attrs.get("keras_version", "2")
            text = version.decode() if isinstance(version, bytes) else str(version)
            return text, json.loads(file.attrs["model_config"])
        if "layer_names" in file.attrs or {"layers", "vars"} & file.keys():
            raise FileError(
                f"'{path}' holds weights only, no architecture; build the model in Python, call "
                "load_weights, and pass it to tensorferry.convert"
            )
    raise FileError(f"'{path}' is an HDF5 file, but holds no Keras model")


def _code_in(config: Any) -> Iterator[str]:
    """Describes each part of a configuration that loading or calling would run as code."""
    if isinstance(config, list):
        for item in config:
            yield from _code_in(item)
    if not isinstance(config, dict):
        return
    kind, module = str(config.get("class_name")), str(config.get("module") or "keras")
    settings = config["config"] if isinstance(config.get("config"), dict) else {}
    if kind.rpartition(">")[2] in _CODE_CLASSES:
        yield f"{kind} '{settings['name']}'" if "name" in settings else kind
    if module.partition(".")[0] not in _OWN_MODULES:
        yield f"{kind} from the module '{module}'"
    if kind == "TFOpLambda" and not _is_tensor_function(str(settings.get("function"))):
        yield f"a call of tf.{settings.get('function')}"
    # The model is not compiled, so its losses and optimizer are never made.
    yield from _code_in([item for key, item in config.items() if key != "compile_config"])


def _is_tensor_function(name: str) -> bool:
    """Keras makes a TFOpLambda only of a function that dispatches, but would load any."""
    symbol: Any = importlib.import_module("tensorflow")
    for part in name.split("."):
        symbol = getattr(symbol, part, None)
    return hasattr(symbol, "_tf_fallback_dispatchers")


def _keras_for(path: Path, version: str) -> Any:
    """Keras 3 reads many older files, but computes some layers differently."""
    is_old = version.startswith(("1.", "2."))
    if is_old and is_installed("tf_keras"):
        return importlib.import_module("tf_keras")
    if is_installed("keras") and importlib.metadata.version("keras").startswith("2.") == is_old:
        return importlib.import_module("keras")
    package = "tf-keras" if is_old else "'keras>=3'"
    raise UsageError(f"'{path}' was saved by Keras {version}: pip install {package}")


def _mend_windows_archive(path: Path, mended: Path) -> bool:
    """On Windows, Keras 2 joined the names of groups with backslashes. Whether that was so."""
    with zipfile.ZipFile(path) as archive:
        if _WEIGHTS not in archive.namelist():
            return False
        content = io.BytesIO()
        with h5py.File(io.BytesIO(archive.read(_WEIGHTS)), "r") as old:
            names: list[str] = []
            old.visit(names.append)
            if not any("\\" in name for name in names):
                return False
            with h5py.File(content, "w") as new:
                for name in names:
                    if isinstance(old[name], h5py.Group):
                        new.require_group(name.replace("\\", "/"))
                    else:
                        old.copy(name, new, name.replace("\\", "/"))
        with zipfile.ZipFile(mended, "w") as copy:
            for name in archive.namelist():
                copy.writestr(name, content.getvalue() if name == _WEIGHTS else archive.read(name))
    return True
