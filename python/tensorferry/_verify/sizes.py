"""Chooses sizes for inputs, within what the source, the converted file and the user declare."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tensorferry._errors import UsageError
from tensorferry._report import Endpoint

Shapes = dict[str, tuple[int, ...]]

_RISING_SIZES = (1, 2, 3, 4, 5, 7, 8, 12, 16, 24, 32, 48, 64, 96, 128, 224, 256, 512, 1024)
# Files for TVM leave the star out.
_MULTIPLE = r"(?:(\d+)\*?)?([A-Za-z_]\w*)"


@dataclass(frozen=True)
class Choice:
    """A batch size, sizes for an input's further open axes in turn, and an image's channels."""

    batch: int
    sizes: Sequence[int]
    channels: int = 1


def smallest_choices() -> Iterator[Choice]:
    return (Choice(1, [size], channels) for size in _RISING_SIZES for channels in (1, 3, 4))


def further_choices(smallest: Choice) -> dict[str, list[Choice]]:
    """For each trial, its choices in order of preference. Many models need round sizes."""

    least = max(smallest.sizes[0], 8)

    def rounded(unit: int, batch: int) -> Choice:
        return Choice(batch, [unit * (-(-least // unit) + extra) for extra in (2, 1, 3)])

    odd = least | 1
    choices = {
        "odd": [Choice(batch, [odd + 2, odd + 8, odd + 4]) for batch in (3, 1)],
        "even": [rounded(unit, batch) for batch in (2, 1) for unit in (2, 8, 32)],
        "mixed": [Choice(batch, [odd + 1, odd + 4, odd + 7]) for batch in (2, 1)],
    }
    # The weights settle the channels, even where the model leaves them open.
    return {
        name: [replace(choice, channels=smallest.channels) for choice in alternatives]
        for name, alternatives in choices.items()
    }


class DeclaredShapes:
    def __init__(
        self, source: Sequence[Endpoint], converted: Mapping[str, Endpoint], flags: Sequence[str]
    ) -> None:
        self._bounds = _bounds_in(flags)
        self._shapes = {
            item.name: _narrower(item, converted.get(item.name), bool(flags)) for item in source
        }
        open_shapes = [s for s in self._shapes.values() if any(isinstance(x, str) for x in s)]
        # With nothing but vectors, the one axis is a length.
        self._has_batch = any(len(shape) > 1 for shape in open_shapes)
        self.is_fixed = not open_shapes

    def at(self, choice: Choice) -> Shapes:
        """Open axes in the same place get the same size, as inputs must often agree."""
        values: dict[str, int] = {}

        def size_of(shape: Sequence[int | str], axis: int) -> int:
            size = shape[axis]
            if isinstance(size, int):
                return size
            factor, name = _factor_and_name(size)
            if axis == 0 and self._has_batch:
                wanted = choice.batch
            elif 3 <= axis == len(shape) - 1 and isinstance(shape[1], str):
                wanted = choice.channels
            else:
                wanted = choice.sizes[(axis - self._has_batch) % len(choice.sizes)]
                # Small enough to run, but still of the chosen parity and unlike its neighbours.
                if factor > 1 and wanted > 8:
                    wanted = max(wanted - 8, -(-wanted // factor))
            return factor * values.setdefault(name, min(wanted, self._bounds.get(name, wanted)))

        return {
            name: tuple(size_of(shape, axis) for axis in range(len(shape)))
            for name, shape in self._shapes.items()
        }


def _factor_and_name(size: str) -> tuple[int, str]:
    match = re.fullmatch(_MULTIPLE, size)
    return (int(match[1] or 1), match[2]) if match else (1, size)


def _bounds_in(flags: Sequence[str]) -> dict[str, int]:
    """No report or file records the bound of a size such as N<=8."""
    bounds: dict[str, int] = {}
    for flag in flags:
        pattern = rf"{_MULTIPLE}(?:\*(\d+))?<=(\d+)"
        for before, name, after, bound in re.findall(pattern, flag.replace(" ", "")):
            most = int(bound) // int(before or after or 1)
            bounds[name] = min(most, bounds.get(name, most))
    return bounds


def _narrower(source: Endpoint, converted: Endpoint | None, by_user: bool) -> list[int | str]:
    ours, theirs = source.shape, converted.shape if converted else None
    if theirs is None:
        if ours is None:
            raise UsageError(f"the rank of '{source.name}' is unknown; pass --shape or --data")
        return list(ours)
    named = [f"{source.name}[{axis}]" if size == "" else size for axis, size in enumerate(theirs)]
    if ours is None or len(ours) != len(named):
        return named
    return [
        our if isinstance(our, int) or (by_user and isinstance(their, str)) else their
        for our, their in zip(ours, named, strict=True)
    ]
