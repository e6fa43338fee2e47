"""Reads .npy and .npz files a few rows at a time."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tensorferry._errors import FileError, gist
from tensorferry._verify.protocols import Array

_SUFFIXES = (".npy", ".npz")


class StoredArray:
    """Mapped anew for each read, since the pages of a lasting map would pile up in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        mapped = self._mapped()
        self.shape: tuple[int, ...] = mapped.shape
        self.dtype = mapped.dtype

    def __getitem__(self, key: Any) -> Array:
        return np.array(self._mapped()[key])

    def _mapped(self) -> Array:
        return np.lib.format.open_memmap(self._path, mode="r")


def files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # macOS leaves a hidden "._a.npy" beside each file.
    visible = (each for each in path.iterdir() if not each.name.startswith("."))
    if files := sorted(each for each in visible if each.suffix.lower() in _SUFFIXES):
        return files
    raise FileError(f"the folder '{path}' holds no .npy or .npz file")


def arrays_in(path: Path, scratch: Path) -> dict[str, StoredArray]:
    """By name. They last until the next call with the same `scratch` folder."""
    try:
        with path.open("rb") as file:
            is_lone = file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX
        return {"": StoredArray(path)} if is_lone else dict(_unpacked(path, scratch))
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        if "Python objects" in str(error):
            cause = "it holds Python objects; save samples of different sizes as files of a folder"
        raise FileError(f"cannot read '{path}' as .npz or .npy: {gist(cause)}") from error


def _unpacked(path: Path, scratch: Path) -> Iterator[tuple[str, StoredArray]]:
    with zipfile.ZipFile(path) as archive:
        for place, name in enumerate(archive.namelist()):
            copy = scratch / f"array{place}.npy"
            with archive.open(name) as packed, copy.open("wb") as file:
                shutil.copyfileobj(packed, file)
            yield name.removesuffix(".npy"), StoredArray(copy)
