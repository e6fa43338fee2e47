"""Arrays on the disk, so that memory does not grow with their number."""

from pathlib import Path

import numpy as np

from tensorferry._verify.protocols import Arrays


class Spool:
    """A list of named arrays, which all have the same names."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._names: list[str] = []
        self._offsets: list[int] = []

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Arrays:
        with self._path.open("rb") as file:
            file.seek(self._offsets[index])
            arrays = {name: np.load(file) for name in self._names}
        return {
            name: array.astype(object) if array.dtype.kind == "U" else array
            for name, array in arrays.items()
        }

    def append(self, arrays: Arrays) -> None:
        self._names = self._names or list(arrays)
        with self._path.open("ab") as file:
            self._offsets.append(file.tell())
            for array in (arrays[name] for name in self._names):
                np.save(file, array.astype(str) if array.dtype.kind == "O" else array)
