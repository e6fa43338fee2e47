"""The inputs of a case: their types, shapes and values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

from harness.dimensions import NamedDim
from harness.expressions import Sizes, evaluate
from harness.oracle import tf

Shape = tuple[int, ...]
Limit = float | str | Callable[[Sizes], float] | None

_WORDS = ("", "a", "b", "ferry", "Ferry", "two words", "naïve")


@dataclass(frozen=True)
class Input:
    dtype: tf.DType
    dims: tuple[int | NamedDim, ...]
    #: Values lie in [low, high). Each is a number, an expression over the named dimensions such
    #: as "H*W" or "-N", or a function of the sizes. The default is ±3 for floats, ±9 for integers.
    low: Limit = None
    high: Limit = None
    #: The values themselves, broadcast to the shape, or a function of the sizes that gives them.
    values: Any = None
    #: Each element is one of these.
    choices: Sequence[Any] | None = None
    #: Makes the array from a random generator, the shape and the sizes.
    generate: Callable[[np.random.Generator, Shape, Sizes], Any] | None = None
    #: Mixes in NaN, infinities, zeros and the type's extremes, or else the values listed.
    special: bool | Sequence[Any] = False
    #: The graph does not know the rank; only --shape tells it.
    unknown_rank: bool = False

    @property
    def named_dims(self) -> list[NamedDim]:
        return [dim for dim in self.dims if isinstance(dim, NamedDim)]

    @property
    def graph_shape(self) -> list[int | None] | None:
        if self.unknown_rank:
            return None
        return [None if isinstance(dim, NamedDim) else dim for dim in self.dims]

    def draw(self, rng: np.random.Generator, sizes: Sizes) -> np.ndarray:
        shape = tuple(
            dim.multiple * sizes[dim.name] if isinstance(dim, NamedDim) else dim
            for dim in self.dims
        )
        dtype = self.dtype.as_numpy_dtype
        if 0 in shape:
            return np.zeros(shape, dtype)
        array = np.broadcast_to(self._ordinary_values(rng, shape, sizes), shape)
        array = array.astype(dtype, order="C")
        if self.special:
            listed = _special_values(self.dtype) if self.special is True else self.special
            places = rng.permutation(array.size)[: (array.size + 1) // 2]
            array.flat[places] = np.resize(rng.permutation(np.array(listed, dtype)), places.size)
        return array

    def _ordinary_values(self, rng: np.random.Generator, shape: Shape, sizes: Sizes) -> Any:
        if self.generate:
            return self.generate(rng, shape, sizes)
        if self.values is not None:
            return self.values(sizes) if callable(self.values) else self.values
        if self.choices is not None or self.dtype == tf.string:
            choices = _WORDS if self.choices is None else self.choices
            return rng.choice(np.array(choices, self.dtype.as_numpy_dtype), shape)
        if self.dtype.is_bool:
            return rng.random(shape) < 0.5
        low, high = self._range(sizes)
        if self.dtype.is_integer:
            return rng.integers(low, high, shape, self.dtype.as_numpy_dtype)
        if self.dtype.is_complex:
            return rng.uniform(low, high, shape) + 1j * rng.uniform(low, high, shape)
        return rng.uniform(low, high, shape)

    def _range(self, sizes: Sizes) -> tuple[float, float]:
        low, high = (_resolve(limit, sizes) for limit in (self.low, self.high))
        reach = 9 if self.dtype.is_integer else 3
        if low is None:
            # So that high="N" alone gives valid indices.
            from_zero = self.dtype.is_unsigned or (self.dtype.is_integer and high is not None)
            low = 0 if from_zero else min(high or 0, 0) - reach
        return low, max(low, 0) + reach if high is None else high


def _resolve(limit: Limit, sizes: Sizes) -> float | None:
    if isinstance(limit, str):
        return evaluate(limit, sizes)
    return limit(sizes) if callable(limit) else limit


def _special_values(dtype: tf.DType) -> list[Any]:
    if dtype.is_bool or dtype == tf.string:
        raise ValueError(f"{dtype.name} has no special values")
    if dtype.is_integer:
        return [dtype.min, dtype.max, dtype.max - 1, 0, 1]
    # No subnormals, which TensorFlow flushes to zero.
    limits = ml_dtypes.finfo(dtype.real_dtype.as_numpy_dtype)
    return [np.nan, np.inf, -np.inf, 0.0, -0.0, limits.max, limits.min, limits.smallest_normal]


def tensor(dtype: Any, *dims: int | str, **options: Any) -> Input:
    """An input with the fields of `Input` as options. Plain `values` imply the dimensions."""
    values = options.get("values")
    if not dims and values is not None and not callable(values):
        dims = np.shape(values)
    parsed = tuple(NamedDim.parse(dim) if isinstance(dim, str) else int(dim) for dim in dims)
    return Input(tf.as_dtype(dtype), parsed, **options)


f16 = partial(tensor, tf.float16)
bf16 = partial(tensor, tf.bfloat16)
f32 = partial(tensor, tf.float32)
f64 = partial(tensor, tf.float64)
u8 = partial(tensor, tf.uint8)
i32 = partial(tensor, tf.int32)
i64 = partial(tensor, tf.int64)
c64 = partial(tensor, tf.complex64)
c128 = partial(tensor, tf.complex128)
boolean = partial(tensor, tf.bool)
string = partial(tensor, tf.string)
