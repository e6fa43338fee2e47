"""Runs a function under XLA with sizes that are bounded, as a TPU sees a partial batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tensorflow.compiler.tf2xla.python import xla

from harness.oracle import tf


def _tripled(size: int) -> int:
    """It keeps parities, multiples and equalities."""
    return 3 * max(size, 1)


def _padded(array: np.ndarray, shape: list[int]) -> np.ndarray:
    """With padding that shows in any result that it leaks into."""
    room = np.full(shape, np.nan if array.dtype.kind in "fc" else 77).astype(array.dtype)
    room[tuple(map(slice, array.shape))] = array
    return room


def run_bounded(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    axes: Sequence[Sequence[int]],
    bound: Callable[[int], int] = _tripled,
) -> Any:
    """`axes` has the bounded axes of each input."""

    def bind(tensor: tf.Tensor, sizes: tf.Tensor, bounded: Sequence[int]) -> tf.Tensor:
        shape = [None if axis in bounded else size for axis, size in enumerate(tensor.shape)]
        for axis in bounded:
            tensor = xla.set_dynamic_dimension_size(tensor, axis, sizes[axis])
        tensor.set_shape(shape)
        return tensor

    @tf.function(jit_compile=True, autograph=False)
    def compiled(tensors: list[tf.Tensor], shapes: list[tf.Tensor]) -> Any:
        return function(*map(bind, tensors, shapes, axes))

    arrays = list(map(np.asarray, inputs))
    tensors = [
        tf.constant(
            _padded(
                array, [bound(n) if axis in bounded else n for axis, n in enumerate(array.shape)]
            )
        )
        for array, bounded in zip(arrays, axes, strict=True)
    ]
    return compiled(tensors, [tf.constant(array.shape, tf.int32) for array in arrays])
