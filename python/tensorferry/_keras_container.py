"""Makes a private copy of a Keras file, so that Keras loads just what was checked.

The copy has the plainest form of its kind, since Keras reads fewer than the library does.
"""

import io
import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any

import h5py

from tensorferry import _native
from tensorferry._errors import FileError
from tensorferry._tfjs_weights import read_weights

# RuntimeError covers JSON that nests too deeply, and a member that zipfile cannot unpack.
DAMAGE = (
    *(EOFError, OSError, KeyError, RuntimeError, TypeError, ValueError),
    *(zipfile.BadZipFile, zlib.error),
)
_CONFIG = "config.json"
_WEIGHTS = "model.weights.h5"
# Keras sets the same limits, but sees only the copy.
_ALWAYS_UNPACKED_BYTES = 2**26
_MOST_EXPANSION = 100


# Opens each member of a .keras archive or of its folder, by its path within.
Members = Mapping[str, Callable[[], IO[bytes]]]


@dataclass(frozen=True)
class Container:
    version: str
    config: Any
    # One of these three is set: a file for load_model, one for load_weights, or arrays by name.
    model_file: Path | None = None
    weights_file: Path | None = None
    named_weights: Mapping[str, Any] | None = None


def copy_container(path: Path, folder: Path) -> Container:
    """Raises FileError, or one of DAMAGE."""
    before = path.stat()
    if _is_archive(path):
        container = _copy_archive(path, folder)
    elif h5py.is_hdf5(path):
        container = _copy_hdf5(path, folder / "model.h5")
    else:
        container = _copy_files(path, folder)
    after = path.stat()
    if after.st_ino == before.st_ino and after.st_mtime_ns != before.st_mtime_ns:
        raise FileError(f"'{path}' changed while it was read; try again when nothing writes to it")
    return container


def _is_archive(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def _without_training(config: dict[str, Any]) -> dict[str, Any]:
    """Keras would make the losses and optimizer of an inner model, even with compile=False."""
    if "class_name" in config:
        config.pop("compile_config", None)
    return config


def _copy_hdf5(path: Path, copy: Path) -> Container:
    with h5py.File(shutil.copyfile(path, copy), "r") as file:
        _require_self_contained(path, file)
        if "model_config" not in file.attrs:
            if "layer_names" in file.attrs or {"layers", "vars"} & file.keys():
                raise _weights_only(path)
            raise FileError(f"'{path}' is an HDF5 file, but holds no Keras model")
        version, text = file.attrs.get("keras_version", "2"), file.attrs["model_config"]
    config = json.loads(text, object_hook=_without_training)
    if json.dumps(config) != json.dumps(json.loads(text)):
        with h5py.File(copy, "r+") as file:
            file.attrs["model_config"] = json.dumps(config)
    return Container(version.decode() if isinstance(version, bytes) else str(version), config, copy)


def _copy_archive(path: Path, folder: Path) -> Container:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > _ALWAYS_UNPACKED_BYTES + _MOST_EXPANSION * path.stat().st_size:
            raise ValueError(f"it would unpack to {size:,} bytes")
        names = {name: PureWindowsPath(name) for name in archive.namelist() if name[-1] != "/"}
        for name, parsed in names.items():
            if parsed.anchor or ".." in parsed.parts:
                raise ValueError(f"its member {name!r} leads out of it")
        configs = [parsed for parsed in names.values() if parsed.name == _CONFIG]
        if not configs:
            raise _weights_only(path)
        root = min(configs, key=lambda config: len(config.parts)).parent
        members = {
            parsed.relative_to(root).as_posix(): partial(archive.open, name)
            for name, parsed in names.items()
            if parsed.is_relative_to(root)
        }
        return _pack(path, members, folder)


def _copy_files(path: Path, folder: Path) -> Container:
    """An archive that is unpacked, or a JSON file with its weights beside it."""
    first, *others = (Path(os.fsdecode(file)) for file in _native.keras_files(os.fsencode(path)))
    members: Members = {
        Path(os.path.relpath(file, first.parent)).as_posix(): partial(io.FileIO, file)
        for file in (first, *others)
    }
    if first.name == _CONFIG and "metadata.json" in members:
        return _pack(path, members, folder)
    root = json.loads(first.read_bytes(), object_hook=_without_training)
    topology = root.get("modelTopology", root)
    config = topology.get("model_config", topology)
    version = str(topology.get("keras_version", "3." if "module" in config else "2."))
    if topology is not root:
        weights = dict(read_weights(first.parent, root["weightsManifest"]))
        return Container(version, config, named_weights=weights)
    return Container(version, config, weights_file=_join_weights(path, members, folder))


def _pack(path: Path, members: Members, folder: Path) -> Container:
    def read(name: str) -> bytes:
        with members[name]() as member:
            return member.read()

    version = str(json.loads(read("metadata.json"))["keras_version"])
    config = json.loads(read(_CONFIG), object_hook=_without_training)
    with zipfile.ZipFile(copy := folder / "model.keras", "w") as archive:
        archive.writestr(_CONFIG, json.dumps(config))
        archive.write(weights := _join_weights(path, members, folder), _WEIGHTS)
        weights.unlink()
        for name in members:
            if name == "metadata.json" or name.startswith("assets/"):
                archive.writestr(name, read(name))
    return Container(version, config, copy)


def _join_weights(path: Path, members: Members, folder: Path) -> Path:
    """Makes one file of shards, and mends the backslashes that Keras 2 wrote on Windows."""
    shards = [name for name in members if "/" not in name and name.endswith((".h5", ".hdf5"))]
    if not shards:
        raise ValueError(f"it lacks {_WEIGHTS}")
    joined, copy = folder / _WEIGHTS, folder / "weights.h5"
    with h5py.File(joined, "w") as new:
        for shard in [_WEIGHTS] if _WEIGHTS in shards else shards:
            with members[shard]() as member, copy.open("wb") as file:
                shutil.copyfileobj(member, file)
            with h5py.File(copy, "r") as old:
                _require_self_contained(path, old)
                if "model_weights" in old or any(
                    key.startswith("layer_names") for key in old.attrs
                ):
                    return copy  # Keras tells this older format by the name.
                old.visititems(partial(_copy_item, new))
    copy.unlink()
    return joined


def _copy_item(file: Any, name: str, item: Any) -> None:
    if isinstance(item, h5py.Group):
        file.require_group(name.replace("\\", "/"))
    else:
        file.copy(item, name.replace("\\", "/"))


def _weights_only(path: Path) -> FileError:
    return FileError(
        f"'{path}' holds weights only, no architecture; build the model in Python, "
        "call load_weights, and pass it to tensorferry.convert"
    )


def _require_self_contained(path: Path, file: Any) -> None:
    """HDF5 can take data from any other file: by a link, as storage, or as a virtual dataset."""
    links: list[tuple[bytes, int]] = []
    file.id.links.visit(lambda name, info: links.append((name, info.type)), info=True)
    for name, kind in links:
        is_inside = kind == h5py.h5l.TYPE_SOFT
        if kind == h5py.h5l.TYPE_HARD:
            item = h5py.h5o.open(file.id, name)
            layout = item.get_create_plist() if isinstance(item, h5py.h5d.DatasetID) else None
            is_inside = layout is None or (
                layout.get_layout() != h5py.h5d.VIRTUAL and layout.get_external_count() == 0
            )
        if not is_inside:
            raise FileError(
                f"'{path}' takes '{name.decode(errors='replace')}' from another file, which Keras "
                "never does; save the model again with model.save"
            )
