"""Makes inputs that the source accepts, by asking it."""

import math
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorferry._errors import FileError, UsageError, gist
from tensorferry._options import suggestion
from tensorferry._staging import FilePath
from tensorferry._verify.comparing import holds_values
from tensorferry._verify.protocols import Array, Arrays, RunError
from tensorferry._verify.sizes import (
    Choice,
    DeclaredShapes,
    Shapes,
    further_choices,
    smallest_choices,
)

_WORDS = np.array(["", "a", "b", "the", "of", "word", "0", "42", "Of the Word, é!"], object)
_FIXED_TRIALS = 3
# A detector finds nothing in noise, however large.
_LARGEST_SIZE_TRIED_FOR_RESULTS = 64


@dataclass(frozen=True)
class Trial:
    name: str
    inputs: Arrays
    expected: Arrays
    # The source's results for other inputs of the same shapes, if it accepted any.
    contrast: Arrays | None


class TrialMaker:
    def __init__(self, run: Callable[[Arrays], Arrays], dtypes: Mapping[str, str], seed: int):
        self._run = run
        self._dtypes = {name: _numpy_dtype(name, dtype) for name, dtype in dtypes.items()}
        self._rng = np.random.default_rng(seed)
        self._rejection = ""

    def made_up(self, declared: DeclaredShapes, warnings: list[str]) -> Iterator[Trial]:
        first = self._first_accepted("smallest", declared, smallest_choices())
        if first is None:
            raise UsageError(
                "the source rejects every made-up input; pass --shape or --data. "
                f"It says: {self._rejection}"
            )
        trial, choice = first
        if declared.is_fixed:
            yield from (self._varied(f"random {n + 1}", trial) for n in range(_FIXED_TRIALS))
            return
        yield self._varied(trial.name, trial)
        for name, choices in further_choices(choice).items():
            if found := self._first_accepted(name, declared, choices):
                yield self._varied(name, found[0])
            else:
                warnings.append(f"the source rejects the {name} sizes: {self._rejection}")

    def given(self, data: FilePath | Mapping[str, Any], aliases: Mapping[str, str]) -> Trial:
        inputs = self._named(data if isinstance(data, Mapping) else _read_npz(data), aliases)
        if (expected := self._attempt(inputs)) is None:
            raise UsageError(f"the source rejects the data: {self._rejection}")
        shapes = {name: array.shape for name, array in inputs.items()}
        plain = self._plain(shapes)
        contrast = None if _all_equal(plain, inputs) else self._attempt(plain)
        return Trial("data", inputs, expected, contrast)

    def _named(self, data: Mapping[str, Any], aliases: Mapping[str, str]) -> Arrays:
        known = {**aliases, **{name: name for name in self._dtypes}}
        known = {alias.removesuffix(":0"): name for alias, name in known.items()} | known
        if len(data) == len(self._dtypes) == 1:
            known[next(iter(data))] = next(iter(self._dtypes))
        arrays = {known[key]: value for key, value in data.items() if key in known}
        if absent := next((name for name in self._dtypes if name not in arrays), None):
            raise UsageError(f"the data has no array '{absent}'{suggestion(absent, data)}")
        return {name: _cast(name, arrays[name], dtype) for name, dtype in self._dtypes.items()}

    def _attempt(self, inputs: Arrays) -> Arrays | None:
        try:
            return self._run(inputs)
        except RunError as error:
            self._rejection = str(error)
            return None

    def _first_accepted(
        self, name: str, declared: DeclaredShapes, choices: Iterable[Choice]
    ) -> tuple[Trial, Choice] | None:
        """Prefers sizes that give results, as a window that does not fit gives none, or NaN."""
        empty: list[tuple[Trial, Choice]] = []
        tried = []
        for choice in choices:
            if empty and choice.sizes[0] > _LARGEST_SIZE_TRIED_FOR_RESULTS:
                break
            if (shapes := declared.at(choice)) in tried:
                continue
            tried.append(shapes)
            for inputs in self._modest(shapes):
                if (expected := self._attempt(inputs)) is not None:
                    found = Trial(name, inputs, expected, None), choice
                    if all(map(holds_values, expected.values())):
                        return found
                    empty.append(found)
                    break
        return next(iter(empty), None)

    def _modest(self, shapes: Shapes) -> Iterator[Arrays]:
        """Values that nearly any model takes. One suits a count, and zero an index."""
        plain = self._plain(shapes)
        yield plain
        if integers := [name for name, array in plain.items() if array.dtype.kind in "iu"]:
            yield plain | {name: np.zeros_like(plain[name]) for name in integers}

    def _plain(self, shapes: Shapes) -> Arrays:
        def values(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
            if dtype.kind == "f":
                least, most = (0.05, 0.95) if shape else (0.5, 0.8)
                return self._rng.uniform(least, most, shape).astype(dtype)
            return np.full(shape, "a" if dtype.kind == "O" else 1, dtype)

        return {name: values(shape, self._dtypes[name]) for name, shape in shapes.items()}

    def _varied(self, name: str, plain: Trial) -> Trial:
        """Gives each input in turn the widest values that the source takes."""
        inputs, expected = plain.inputs, plain.expected
        for key in plain.inputs:
            for values in self._wider_values(key, inputs):
                results = self._attempt(inputs | {key: values})
                if results is not None and _finite_share(results) >= _finite_share(expected):
                    inputs, expected = inputs | {key: values}, results
                    break
        return Trial(name, inputs, expected, plain.expected)

    def _wider_values(self, name: str, inputs: Arrays) -> Iterator[Array]:
        shape, dtype = inputs[name].shape, inputs[name].dtype
        if dtype.kind in "bO":
            choices = _WORDS if dtype.kind == "O" else np.array([False, True])
            yield np.asarray(choices[self._rng.integers(len(choices), size=shape)], dtype)
            return
        if dtype.kind == "f" and not shape:
            # A lone number is a setting, such as a scale, and a wild one can exhaust the memory.
            yield self._plain({name: shape})[name]
            return
        if dtype.kind == "f":
            yield np.asarray(self._rng.normal(size=shape), dtype)
            # Keras passes the indices of an embedding as floats unless it is told otherwise.
            if self._attempt(inputs | {name: np.full(shape, -1, dtype)}) is not None:
                yield self._plain({name: shape})[name]
                return
        highest = self._highest_accepted(name, inputs)
        for lowest in range(min(highest, 1) + 1):
            yield np.asarray(self._rng.integers(lowest, highest + 1, shape), dtype)

    def _highest_accepted(self, name: str, inputs: Arrays) -> int:
        array = inputs[name]
        # A few integers may well be sizes, and large ones would exhaust the memory.
        ceiling = 1 if "mask" in name.lower() else 7 if array.size <= 8 else 255
        accepted, rejected = 0, min(ceiling, 127 if array.dtype == np.int8 else ceiling) + 1
        value = rejected - 1
        while value > accepted:
            if self._attempt(inputs | {name: np.full_like(array, value)}) is None:
                rejected = value
            else:
                accepted = value
            value = (accepted + rejected) // 2
        return accepted


def _numpy_dtype(name: str, dtype: str) -> np.dtype[Any]:
    if dtype == "string":
        return np.dtype(object)
    if dtype == "bool" or dtype.rstrip("0123456789") in ("float", "int", "uint"):
        return np.dtype(dtype)
    raise UsageError(f"verify cannot feed '{name}', whose dtype is {dtype}")


def _cast(name: str, values: Any, dtype: np.dtype[Any]) -> Array:
    array = np.asarray(values)
    if dtype.kind == "O":
        return array.astype(str).astype(object)
    if array.dtype.kind in "biuf":
        cast = array.astype(dtype)
        if dtype.kind == "f" or np.array_equal(cast, array):
            return cast
    raise UsageError(f"the data for '{name}' is {array.dtype}, and does not fit in {dtype}")


def _read_npz(path: FilePath) -> Arrays:
    try:
        zipfile.ZipFile(path).close()  # np.load would take other formats too.
        with np.load(path) as arrays:
            return dict(arrays)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise FileError(f"cannot read '{os.fspath(path)}' as .npz: {gist(error)}") from error


def _all_equal(first: Arrays, second: Arrays) -> bool:
    return all(np.array_equal(array, second[name]) for name, array in first.items())


def _finite_share(results: Arrays) -> float:
    floats = [array for array in results.values() if array.dtype.kind == "f" and array.size]
    return math.prod(float(np.isfinite(array).mean()) for array in floats)
