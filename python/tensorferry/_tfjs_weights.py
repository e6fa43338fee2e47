"""Reads the weights of a TensorFlow.js model, apart from the library's reader, which verify checks.

That one has accepted the files by now, so their paths and sizes are sound.
"""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def read_weights(folder: Path, groups: list[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    for group in groups:
        stream = io.BytesIO(b"".join((folder / name).read_bytes() for name in group["paths"]))
        for entry in group["weights"]:
            yield entry["name"], _read_weight(stream, entry).reshape(entry["shape"])


def _read_weight(stream: io.BytesIO, entry: dict[str, Any]) -> NDArray[Any]:
    count = math.prod(entry["shape"])
    if entry["dtype"] == "string":
        texts = [stream.read(int.from_bytes(stream.read(4), "little")) for _ in range(count)]
        return np.array(texts, object)
    storage = entry.get("quantization") or entry
    dtype = np.dtype(storage["dtype"])
    stored = np.frombuffer(stream.read(count * dtype.itemsize), dtype)
    if storage is entry or dtype.kind == "f":
        return stored
    reals: NDArray[Any] = stored.astype(np.float64) * storage["scale"] + storage["min"]
    return np.floor(reals + 0.5) if entry["dtype"] == "int32" else reals
