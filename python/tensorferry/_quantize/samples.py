"""Turns the user's data into inputs for one call each."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensorferry._errors import UsageError
from tensorferry._options import suggestion
from tensorferry._quantize.data_files import StoredArray, arrays_in, files_in
from tensorferry._quantize.spool import Spool
from tensorferry._report import Endpoint, Report
from tensorferry._verification import shape_text
from tensorferry._verify.protocols import Array, Arrays

Source = Array | StoredArray


def read_samples(data: Any, report: Report, folder: Path, tick: Callable[[], None]) -> Spool:
    """Raises UsageError or FileError, with the place in the data and the cause."""
    splitter = _Splitter(report)
    samples = Spool(folder / "samples")
    for place, item, is_all in _items(data, folder):
        try:
            for sample in splitter.samples_in(item, is_all):
                samples.append(sample)
                tick()
        except UsageError as error:
            raise UsageError(f"{place}: {error}") from None
    if not samples:
        raise UsageError("the data holds no samples")
    return samples


def _items(data: Any, folder: Path) -> Iterator[tuple[str, Any, bool]]:
    """Each with its place, and with whether it is all of the data."""
    if isinstance(data, str | os.PathLike):
        for file in files_in(Path(data)):
            yield f"'{file}'", arrays_in(file, folder), file == Path(data)
    elif isinstance(data, Mapping) or hasattr(data, "__array__"):
        yield "the data", data, True
    elif isinstance(data, Iterable):
        for number, item in enumerate(data):
            yield f"item {number} of the data", item, False
    else:
        raise TypeError(f"data must be a path, arrays or an iterable, not {type(data).__name__}")


class _Splitter:
    def __init__(self, report: Report) -> None:
        state = {variable.input for variable in report.state}
        self._inputs = [each for each in report.inputs if each.name not in state]
        self._batch_sizes = {each.shape[0] for each in report.outputs if each.shape}

    def samples_in(self, item: Any, is_all: bool) -> Iterator[Arrays]:
        sources = self._named(item)
        keys = {each.name: self._keys(each, sources[each.name], is_all) for each in self._inputs}
        counts = {name: len(found) for name, found in keys.items() if found != [...]}
        if len(set(counts.values())) > 1:
            listed = ", ".join(f"{count} for '{name}'" for name, count in counts.items())
            raise UsageError(f"the arrays hold different numbers of samples: {listed}")
        for number in range(max(counts.values(), default=1)):
            yield {
                each.name: _checked(
                    each,
                    sources[each.name][keys[each.name][number * (each.name in counts)]],
                    number,
                )
                for each in self._inputs
            }

    def _named(self, item: Any) -> dict[str, Source]:
        names = [each.name for each in self._inputs]
        if not isinstance(item, Mapping):
            is_list = isinstance(item, list | tuple) and any(hasattr(x, "shape") for x in item)
            arrays = item if is_list else [item]
            if len(arrays) != len(names):
                raise UsageError(
                    f"it has {len(arrays)} arrays, but the model's inputs are {', '.join(names)}"
                )
            item = dict(zip(names, arrays, strict=True))
        found = {}
        for name in names:
            spellings = name, name.removesuffix(":0"), f"{name}:0"
            key = next((key for key in spellings if key in item), None)
            # np.save and np.savez make names up.
            if key is None and len(names) == len(item) == 1:
                lone = next(iter(item))
                key = lone if lone in ("", "arr_0") else None
            if key is None:
                raise UsageError(
                    f"there is no array for the input '{name}', only for "
                    f"{', '.join(map(repr, item)) or 'none'}{suggestion(name, map(str, item))}"
                )
            found[name] = item[key] if isinstance(item[key], StoredArray) else np.asarray(item[key])
        return found

    def _keys(self, port: Endpoint, source: Source, is_all: bool) -> Sequence[Any]:
        """What to index the array by, for each sample. A lone `...` suits any number of them."""
        wanted, shape = port.shape or (), source.shape
        if _fits(shape[1:], wanted) and len(shape) > len(wanted):
            return range(shape[0])
        if not is_all and wanted and _fits((1, *shape), wanted):
            return [None]
        if not wanted and not shape:
            return [...]
        if wanted and shape and _fits(shape[1:], wanted[1:]):
            if isinstance(wanted[0], int):
                if wanted[0] <= shape[0] and (is_all or shape[0] % wanted[0] == 0):
                    return _Rows(shape[0], wanted[0])
            elif is_all or wanted[0] in self._batch_sizes:
                return _Rows(shape[0], 1)
            else:  # The first axis is no batch, but perhaps time.
                return [slice(None)]
        raise UsageError(
            f"the array for '{port.name}' has the shape {shape_text(shape)}, but the input is "
            f"{shape_text(wanted)}, and samples lie along the first axis"
        )


class _Rows(Sequence[Any]):
    """Whole batches."""

    def __init__(self, count: int, batch: int) -> None:
        self._count, self._batch = count // batch, batch

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return slice(index * self._batch, (index + 1) * self._batch)


def _fits(shape: Sequence[int], wanted: Sequence[int | str]) -> bool:
    return len(shape) == len(wanted) and all(
        size == each if isinstance(each, int) else size > 0
        for size, each in zip(shape, wanted, strict=True)
    )


def _checked(port: Endpoint, values: Any, number: int) -> Array:
    array = np.asarray(values)
    if port.dtype == "string" and array.dtype.kind in "OSU":
        return array.astype(str)
    dtype = np.dtype(object if port.dtype == "string" else port.dtype)
    kinds = {"f": "f", "i": "iub", "u": "iub", "b": "b"}.get(dtype.kind, "")
    if array.dtype.kind not in kinds:
        advice = "; convert and scale it as the model expects" if dtype.kind == "f" else ""
        raise UsageError(
            f"the array for '{port.name}' is {array.dtype.name}, but the input is "
            f"{port.dtype}{advice}"
        )
    if dtype.kind == "f" and not np.isfinite(array).all():
        what = "NaN" if np.isnan(array).any() else "infinity"
        raise UsageError(f"sample {number} of '{port.name}' holds {what}")
    with np.errstate(over="ignore"):
        cast = array.astype(dtype, order="C")
    if not (np.isfinite(cast).all() if dtype.kind == "f" else np.array_equal(cast, array)):
        raise UsageError(f"sample {number} of '{port.name}' does not fit in {port.dtype}")
    return cast
