"""Named dimensions, and the sizes at which a case runs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from harness.expressions import Sizes

_GRAMMAR = re.compile(r"(?:(\d+)\*)?([A-Za-z_]\w*)(?:>=(\d+))?(?:<=(\d+))?")


@dataclass(frozen=True)
class NamedDim:
    """`H`, `4*h`, `H>=5` or `N<=8`. Limits apply to the name; the converter learns only `<=`."""

    name: str
    multiple: int
    least: int
    most: int | None

    @staticmethod
    def parse(text: str) -> "NamedDim":
        match = _GRAMMAR.fullmatch(text.replace(" ", ""))
        if not match:
            raise ValueError(f"'{text}' is not a dimension such as H, 4*h, H>=5 or N<=8")
        multiple, name, least, most = match.groups()
        return NamedDim(name, int(multiple or 1), int(least or 1), int(most) if most else None)

    def __str__(self) -> str:
        factor = f"{self.multiple}*" if self.multiple != 1 else ""
        bound = f"<={self.most}" if self.most is not None else ""
        return factor + self.name + bound


def seeded_sizes(dims: Iterable[NamedDim], rng: np.random.Generator) -> list[Sizes]:
    """The least sizes, then odd, even and mixed ones, which differ from name to name."""
    least: dict[str, int] = {}
    most: dict[str, int] = {}
    for dim in dims:
        least[dim.name] = max(dim.least, least.get(dim.name, 0))
        if dim.most is not None:
            most[dim.name] = min(dim.most, most.get(dim.name, dim.most))

    def draw(pool: range) -> Sizes:
        sizes = {}
        for name, pick in zip(least, rng.permutation(pool).tolist(), strict=False):
            size = pick + least[name] // 2 * 2  # An even shift keeps odd sizes odd.
            sizes[name] = min(size, most.get(name, size))
        return sizes

    count = max(len(least), 3)
    pools = range(3, 3 + 2 * count, 2), range(2, 2 + 2 * count, 2), range(2, 11 + count)
    return [least, *map(draw, pools)]
