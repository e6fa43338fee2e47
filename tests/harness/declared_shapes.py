"""Checks the shapes that a converted model declares against the sizes of a real run."""

import re
from collections.abc import Mapping, Sequence

from harness.expressions import evaluate, names_in

#: A number, an expression, or None where nothing is declared.
DeclaredShape = Sequence[int | str | None]

_MULTIPLE = re.compile(r"(?:(\d+)\*)?([A-Za-z_]\w*)")
_DATA_DEPENDENT = re.compile(r"n\d*")


def assert_shapes_hold(
    declared: Mapping[str, DeclaredShape],
    inputs: Mapping[str, Sequence[int]],
    outputs: Mapping[str, Sequence[int]],
) -> None:
    __tracebackhide__ = True
    sizes: dict[str, int] = {}
    for name, shape in inputs.items():
        for dim, size in zip(declared[name], shape, strict=False):
            if isinstance(dim, str) and (match := _MULTIPLE.fullmatch(dim)):
                sizes.setdefault(match[2], size // int(match[1] or 1))

    # A runtime takes two dimensions of one name to be equal, even if it cannot foresee them.
    unforeseeable: dict[str, int] = {}

    def promised(dim: int | str | None, size: int) -> int:
        if not isinstance(dim, str):
            return size if dim is None else dim
        unknown = names_in(dim) - sizes.keys()
        if unknown and all(map(_DATA_DEPENDENT.fullmatch, unknown)):
            return unforeseeable.setdefault(dim, size)
        return evaluate(dim, sizes)

    for name, shape in {**inputs, **outputs}.items():
        dims = declared[name]
        if len(dims) != len(shape) or list(map(promised, dims, shape)) != list(shape):
            raise AssertionError(f"'{name}' is declared {dims}, but is {list(shape)} at {sizes}")
