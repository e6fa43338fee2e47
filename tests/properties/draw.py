"""The random choices that properties are made of."""

import random
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Window:
    kernel: list[int]
    strides: list[int]
    rates: list[int]

    @property
    def spans(self) -> list[int]:
        return [(size - 1) * rate + 1 for size, rate in zip(self.kernel, self.rates, strict=True)]


def channels_last(spatial: Sequence[int]) -> list[int]:
    return [1, *spatial, 1]


class Draw(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def integers(self, count: int, least: int, most: int) -> list[int]:
        return [self.randint(least, most) for _ in range(count)]

    def dim(self, name: str, least: int = 1, spread: int = 9) -> int | str:
        """A static size, a name, a bounded name or a multiple, which is never below `least`."""
        kind = self.choices(["static", "name", "bounded", "multiple"], [3, 5, 1, 1])[0]
        if kind == "static":
            return self.randint(least, least + spread)
        if kind == "multiple":
            factor = self.randint(2, 4)
            return f"{factor}*{name}>={-(-least // factor)}"
        return f"{name}>={least}" + (f"<={least + spread}" if kind == "bounded" else "")

    def batch(self) -> int | str:
        return self.choice([1, 2, "N", "N<=3"])

    def spatial_dims(self, least_sizes: Sequence[int]) -> list[int | str]:
        names = "DHW"[-len(least_sizes) :]
        return [self.dim(name, least) for name, least in zip(names, least_sizes, strict=True)]

    def window(self, rank: int, *, dilated: bool = True) -> Window:
        """Strides may exceed the kernel, and often equal it, which has lowerings of its own."""
        kernel = self.integers(rank, 1, self.choice([3, 5, 8]) if rank < 3 else 3)
        strides = kernel if self.chance(0.2) else self.integers(rank, 1, self.choice([2, 5]))
        rates = self.integers(rank, 1, 3 if dilated and self.chance(0.5) else 1)
        return Window(kernel, strides, rates)
