"""SAME padding at any size, stride and dilation."""

import numpy as np
from harness import case, f32, tf, weights

from properties.draw import Window, channels_last


def image_case(draw, label, rank, channels, function, **options):
    dims = [draw.batch(), *draw.spatial_dims([1] * rank), channels]
    return case(f"{label} {dims}", function, f32(*dims), **options)


def with_holes(kernel, window):
    spread = np.zeros((*window.spans, *kernel.shape[-2:]), kernel.dtype)
    spread[tuple(slice(None, None, rate) for rate in window.rates)] = kernel
    return spread


def padded_as_documented(x, window, filler=0.0):
    """TensorFlow's 3D kernels disagree on SAME when a stride leaves cells over; VALID is safe."""
    sizes = tf.unstack(tf.shape(x))[1:-1]
    axes = zip(sizes, window.spans, window.strides, strict=True)
    totals = [tf.maximum(span - 1 - (size - 1) % stride, 0) for size, span, stride in axes]
    amounts = [[0, 0], *([total // 2, total - total // 2] for total in totals), [0, 0]]
    return tf.pad(x, amounts, constant_values=filler)


def leaves_cells_over(window):
    return any(stride > span + 1 for stride, span in zip(window.strides, window.spans, strict=True))


def convolution_case(draw, window, channels, kernel_channels, apply, *, pad_first=False):
    """Most CPU kernels refuse or ignore dilations, so the oracle has the holes in its weights."""
    rank = len(window.kernel)
    kernel = weights(*window.kernel, *kernel_channels, seed=0)
    strides, rates = channels_last(window.strides), channels_last(window.rates)

    def reference(x):
        x, padding = (padded_as_documented(x, window), "VALID") if pad_first else (x, "SAME")
        return apply(x, filter=with_holes(kernel, window), strides=strides, padding=padding)

    return image_case(
        draw,
        f"{window} {kernel_channels}",
        rank,
        channels,
        lambda x: apply(x, filter=kernel, dilations=rates, strides=strides, padding="SAME"),
        reference=reference,
    )


def conv2d(draw):
    groups, inputs, outputs = draw.choice([1, 1, 2, 3]), *draw.integers(2, 1, 3)
    return convolution_case(
        draw,
        draw.window(2),
        groups * inputs,
        (inputs, groups * outputs),
        lambda x, **attributes: tf.raw_ops.Conv2D(input=x, **attributes),
    )


def conv3d(draw):
    inputs, outputs = draw.integers(2, 1, 3)
    window = draw.window(3)
    return convolution_case(
        draw,
        window,
        inputs,
        (inputs, outputs),
        lambda x, **attributes: tf.raw_ops.Conv3D(input=x, **attributes),
        pad_first=leaves_cells_over(window),
    )


def depthwise_conv2d(draw):
    window = draw.window(2)
    inputs, multiplier = draw.integers(2, 1, 3)
    return convolution_case(
        draw,
        Window(window.kernel, window.strides[:1] * 2, window.rates),  # It takes only one stride.
        inputs,
        (inputs, multiplier),
        lambda x, **attributes: tf.raw_ops.DepthwiseConv2dNative(input=x, **attributes),
    )


def transposed_convolution(draw, rank, op):
    window = draw.window(rank)
    inputs, outputs = draw.integers(2, 1, 3)
    # The result is a whole multiple of the input, as in Keras, or falls short of one.
    shortfalls = [draw.choice([0, draw.randrange(stride)]) for stride in window.strides]
    like_a_skip_connection = draw.chance(0.4)

    def apply(x, **attributes):
        size = tf.unstack(tf.shape(x))
        if like_a_skip_connection:
            spatial = size[1:-1]
            x = x[(slice(None), *(slice(None, None, stride) for stride in window.strides))]
        else:
            axes = zip(size[1:-1], window.strides, shortfalls, strict=True)
            spatial = [length * stride - shortfall for length, stride, shortfall in axes]
        return op(input_sizes=[size[0], *spatial, outputs], out_backprop=x, **attributes)

    return convolution_case(draw, window, inputs, (outputs, inputs), apply)


def conv2d_transpose(draw):
    return transposed_convolution(draw, 2, tf.raw_ops.Conv2DBackpropInput)


def conv3d_transpose(draw):
    return transposed_convolution(draw, 3, tf.raw_ops.Conv3DBackpropInputV2)


def pool_case(draw, rank, pool, **options):
    window = draw.window(rank, dilated=False)

    def over_padded(x, filler):
        return pool(padded_as_documented(x, window, filler), window.kernel, window.strides, "VALID")

    def as_documented(x):
        if pool is tf.nn.max_pool3d:
            return over_padded(x, -np.inf)
        return over_padded(x, 0.0) / over_padded(tf.ones_like(x), 0.0)

    if rank == 3 and leaves_cells_over(window):
        options["reference"] = as_documented
    return image_case(
        draw,
        window,
        rank,
        draw.choice([1, 3, "C"]),
        lambda x: pool(x, window.kernel, window.strides, "SAME"),
        **options,
    )


def avg_pool2d(draw):
    return pool_case(draw, 2, tf.nn.avg_pool2d)


def avg_pool3d(draw):
    return pool_case(draw, 3, tf.nn.avg_pool3d)


def max_pool2d(draw):
    return pool_case(draw, 2, tf.nn.max_pool2d, exact=True)


def max_pool3d(draw):
    return pool_case(draw, 3, tf.nn.max_pool3d, exact=True)


def dilation2d(draw):
    window, channels = draw.window(2), draw.randint(1, 3)
    kernel = weights(*window.kernel, channels, seed=0)
    strides, rates = channels_last(window.strides), channels_last(window.rates)
    return image_case(
        draw,
        window,
        2,
        channels,
        lambda x: tf.nn.dilation2d(x, kernel, strides, "SAME", "NHWC", rates),
        exact=True,
    )


def atrous(draw):
    """SpaceToBatchND and BatchToSpaceND around a convolution, with paddings worked out in-graph."""
    rank, channels = draw.choice([1, 2, 2, 3]), draw.randint(1, 3)
    sizes, rates = draw.integers(rank, 1, 4 if rank < 3 else 2), draw.integers(rank, 2, 4)
    kernel = weights(*sizes, channels, 2, seed=0)
    is_depthwise = rank == 2 and draw.chance(0.5)

    def convolve(x, _rank, padding):
        if is_depthwise:
            return tf.nn.depthwise_conv2d(x, kernel, [1, 1, 1, 1], padding)
        return tf.nn.convolution(x, kernel, padding=padding)

    return image_case(
        draw,
        f"kernel {sizes} rates {rates}",
        rank,
        channels,
        lambda x: tf.nn.with_space_to_batch(x, rates, "SAME", convolve, kernel.shape),
    )


PROPERTIES = [
    conv2d,
    conv3d,
    depthwise_conv2d,
    conv2d_transpose,
    conv3d_transpose,
    avg_pool2d,
    avg_pool3d,
    max_pool2d,
    max_pool3d,
    dilation2d,
    atrous,
]
