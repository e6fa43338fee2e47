"""A tensor of a random graph, with what the generator must know to use it safely."""

from dataclasses import dataclass

from harness import tf

#: A fixed size, or a label. Equal labels are equal sizes, and every size is at least 1.
Size = int | str


@dataclass(frozen=True)
class Wire:
    tensor: tf.Tensor
    dims: tuple[Size, ...]
    #: No rounding has touched it, so ops with jumps give the same result in every runtime.
    exact: bool

    @property
    def rank(self) -> int:
        return len(self.dims)

    def to(self, tensor, dims=None, *, rounds=False) -> "Wire":
        dims = self.dims if dims is None else tuple(dims)
        tensor.set_shape([size if isinstance(size, int) else None for size in dims])
        return Wire(tensor, dims, self.exact and not rounds)

    def replacing(self, axis: int, *sizes: Size, count: int = 1) -> tuple[Size, ...]:
        return (*self.dims[:axis], *sizes, *self.dims[axis + count :])


def plus(a: Size, b: Size) -> Size:
    return a + b if isinstance(a, int) and isinstance(b, int) else f"({a}+{b})"


def times(a: Size, b: Size) -> Size:
    return a * b if isinstance(a, int) and isinstance(b, int) else f"({a}*{b})"


def ceil_div(size: Size, divisor: int) -> Size:
    if divisor == 1:
        return size
    return -(-size // divisor) if isinstance(size, int) else f"({size}/{divisor})"
