"""TensorFlow's op and its gradient, which the native library turns into Patches and Fold."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import ops

from tensorferry.tf._function import PatchedFunction

Window = tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...], str]


@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def extract_patches(
    images: Any,
    sizes: Sequence[int],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    name: str | None = None,
) -> Any:
    """As tf.image.extract_patches, for every dtype and with bounded sizes under XLA too."""
    with tf.name_scope(name or "extract_patches"):
        images, window = tf.convert_to_tensor(images), _window(sizes, strides, rates, padding)
        if images.dtype.is_floating and images.shape[1:].is_fully_defined():
            return _extract_with_folding_gradient(images, window)
        return _extract(images, window)


@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def fold(
    patches: Any,
    output_size: Any,
    sizes: Sequence[int],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    name: str | None = None,
) -> Any:
    """The adjoint of `extract_patches`: puts each patch back, and adds up where they overlap.

    `output_size` is the height and width of the images, as numbers or tensors.
    """
    with tf.name_scope(name or "fold"):
        height, width = (_number_if_known(output_size[axis]) for axis in range(2))
        window = _window(sizes, strides, rates, padding)
        return _fold(tf.convert_to_tensor(patches), height, width, window)


def _window(
    sizes: Sequence[int], strides: Sequence[int], rates: Sequence[int], padding: str
) -> Window:
    return tuple(map(int, sizes)), tuple(map(int, strides)), tuple(map(int, rates)), padding


def _number_if_known(size: Any) -> Any:
    known = tf.get_static_value(size)
    return tf.cast(size, tf.int32) if known is None else int(known)


@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def _extract_with_folding_gradient(images: Any, window: Window) -> Any:
    """Faster than the gradient of a gather. It takes fixed sizes, which XLA need not work out."""

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def extract(images: Any) -> Any:
        patches = _extract(images, window)
        image_size, shape = images.shape[1:3], patches.shape
        return patches, lambda upstream: fold(tf.ensure_shape(upstream, shape), image_size, *window)

    return extract(images)


@PatchedFunction
@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def _extract(images: Any, window: Window) -> Any:
    return tf.image.extract_patches(images, *window)


@PatchedFunction
@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def _fold(patches: Any, height: Any, width: Any, window: Window) -> Any:
    patches = tf.ensure_shape(patches, [None] * 4)
    taps = window[0][1] * window[0][2]
    batch, *_, depth = (patches.shape[axis] or tf.shape(patches)[axis] for axis in range(4))
    # Only the shape of these images is used.
    images = tf.fill([batch, height, width, depth // taps], tf.zeros([], patches.dtype))
    expected = tf.image.extract_patches(images, *window)
    if not patches.shape.is_compatible_with(expected.shape):
        raise ValueError(
            f"images of size {height}x{width} have patches of shape {expected.shape}, "
            f"not {patches.shape}"
        )
    (folded,) = ops.get_gradient_function(expected.op)(
        expected.op, tf.ensure_shape(patches, expected.shape)
    )
    return tf.ensure_shape(folded, images.shape)
