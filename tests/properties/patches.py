"""Patches are moved, so they match bit for bit whatever the values."""

from harness import case, tensor, tf

from properties.draw import channels_last

REAL_TYPES = ["float32", "float32", "float64", "float16", "bfloat16", "int8", "int16", "int32"]
REAL_TYPES += ["int64", "uint8", "uint16", "uint32", "uint64"]


def patches_case(draw, window, dtype, extract):
    padding = draw.choice(["SAME", "VALID"])
    # TensorFlow gives an empty result for an image that falls short by less than two strides.
    least_sizes = [
        max(span - draw.choice([0, 0, 2 * stride - 1]), 1) if padding == "VALID" else 1
        for span, stride in zip(window.spans, window.strides, strict=True)
    ]
    batch = draw.batch()
    dims = [batch, *draw.spatial_dims(least_sizes), draw.choice([1, 2, 3, "C<=4"])]
    attributes = {
        "ksizes": channels_last(window.kernel),
        "strides": channels_last(window.strides),
        "padding": padding,
    }
    return case(
        f"{window} {padding} {dtype}{dims}",
        lambda x: extract(x, attributes),
        tensor(dtype, *dims, special=True),
        exact=True,
        empty=isinstance(batch, str),
    )


def image_patches(draw):
    window = draw.window(2)
    rates = channels_last(window.rates)
    return patches_case(
        draw,
        window,
        draw.choice([*REAL_TYPES, "complex64", "complex128"]),
        lambda x, attributes: tf.raw_ops.ExtractImagePatches(images=x, rates=rates, **attributes),
    )


def volume_patches(draw):
    return patches_case(
        draw,
        draw.window(3, dilated=False),
        draw.choice(REAL_TYPES),
        lambda x, attributes: tf.raw_ops.ExtractVolumePatches(input=x, **attributes),
    )


PROPERTIES = [image_patches, volume_patches]
