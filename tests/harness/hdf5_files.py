"""Writes small Keras files by hand, in all the ways in which h5py can lay them out."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

LIBVERS = ("earliest", "v108", "v110", "v112", "v114", "latest")
# Makes a dataset of this name and value in a group.
Store = Callable[[Any, str, np.ndarray], object]


def store_with(**settings: Any) -> Store:
    return lambda group, name, value: group.create_dataset(name, data=value, **settings)


def _store_low_level(prepare: Callable[[Any], object]) -> Store:
    def store(group: Any, name: str, value: np.ndarray) -> None:
        prepare(settings := h5py.h5p.create(h5py.h5p.DATASET_CREATE))
        kind, space = h5py.h5t.py_create(value.dtype), h5py.h5s.create_simple(value.shape)
        h5py.Dataset(h5py.h5d.create(group.id, name.encode(), kind, space, settings))[:] = value

    return store


def _allocate_early(settings: Any) -> None:
    settings.set_chunk((2, 3, 4))
    settings.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)


def _store_in_part(**settings: Any) -> Store:
    """The fill value stands for all that is not written."""

    def store(group: Any, name: str, value: np.ndarray) -> None:
        dataset = group.create_dataset(name, value.shape, value.dtype, fillvalue=7, **settings)
        if settings:
            dataset[-1, 1:] = value[-1, 1:]

    return store


# For arrays of three axes. From libver v110 on, each way of growing has its own index of chunks.
STORES: dict[str, Store] = {
    "contiguous": store_with(),
    "compact": _store_low_level(lambda settings: settings.set_layout(h5py.h5d.COMPACT)),
    "big_endian": store_with(dtype=">f4"),
    "half": store_with(dtype="f2"),
    "double": store_with(dtype="f8", track_times=True, track_order=True),
    "never_written": _store_in_part(),
    "one_chunk": lambda group, name, value: group.create_dataset(
        name, data=value, chunks=value.shape
    ),
    "one_gzip_chunk": lambda group, name, value: group.create_dataset(
        name, data=value, chunks=value.shape, compression="gzip"
    ),
    "implicit": _store_low_level(_allocate_early),
    "chunks": store_with(chunks=(2, 3, 4)),
    "filters": store_with(chunks=(3, 2, 5), compression="gzip", shuffle=True, fletcher32=True),
    "room_to_grow": store_with(chunks=(2, 3, 4), maxshape=(8, 10, 13)),
    "growing": store_with(chunks=(2, 3, 4), maxshape=(30, None, 50)),
    "growing_gzip": store_with(chunks=(1, 1, 2), maxshape=(None, 40, 50), compression="gzip"),
    "growing_twice": store_with(chunks=(2, 3, 4), maxshape=(None, 40, None)),
    "growing_twice_gzip": store_with(chunks=(1, 2, 2), maxshape=(None,) * 3, compression="gzip"),
    "written_in_part": _store_in_part(chunks=(1, 1, 1)),
    "growing_in_part": _store_in_part(chunks=(1, 1, 1), maxshape=(None, 40, 50)),
}


def write_h5(
    path: Path,
    config: Any,
    weights: Mapping[str, Mapping[str, np.ndarray]],
    *,
    version: str = "2.2.4",
    backend: str | None = "tensorflow",
    store: Store = STORES["contiguous"],
    text: Callable[[Any], object] = lambda value: value,
    **settings: Any,
) -> Path:
    """As model.save does. `weights` go by layer and name, and `text` makes an attribute's value."""
    with h5py.File(path, "w", **settings) as file:
        file.attrs["model_config"] = text(json.dumps(config))
        file.attrs["keras_version"] = text(version)
        if backend:
            file.attrs["backend"] = text(backend)
        layers = file.create_group("model_weights", track_order=settings.get("track_order"))
        layers.attrs["layer_names"] = text(list(weights))
        for layer, named in weights.items():
            group = layers.create_group(layer)
            group.attrs["weight_names"] = text(list(named))
            for name, value in named.items():
                store(group, name, value)
    return path


def slopes_config(names: Sequence[str], shape: Sequence[int]) -> dict[str, Any]:
    """A PReLU of each name, side by side. For an input of -1, each gives minus its weight."""
    source = {"name": "x", "batch_input_shape": [None, *shape], "dtype": "float32"}
    layers = [{"class_name": "InputLayer", "name": "x", "config": source, "inbound_nodes": []}]
    layers += [
        {"class_name": "PReLU", "name": name, "config": {}, "inbound_nodes": [[["x", 0, 0, {}]]]}
        for name in names
    ]
    ends = {"input_layers": [["x", 0, 0]], "output_layers": [[name, 0, 0] for name in names]}
    return {"class_name": "Model", "config": {"name": "slopes", "layers": layers, **ends}}


def write_slopes(path: Path, values: Mapping[str, np.ndarray], **settings: Any) -> Path:
    shape = next(iter(values.values())).shape
    weights = {name: {"alpha:0": value} for name, value in values.items()}
    return write_h5(path, slopes_config(list(values), shape), weights, **settings)
