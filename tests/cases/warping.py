"""Crops and projective transforms."""

from functools import partial

import numpy as np
from harness import case, f16, f32, f64, i32, tf, u8

IMAGES = f32("N", "H", "W", 2)
# Some are flipped, and some reach outside.
BOXES = (f32("K", 4, low=-0.2, high=1.2), i32("K", high="N"))
ON_PIXELS = (f32("K", 4, choices=[0, 0.25, 0.5, 1]), i32("K", high="N"))
MODES = ("CONSTANT", "REFLECT", "WRAP", "NEAREST")


def crops(images, boxes, indices, sizes=((3, 5), (1, 4), (1, 1))):
    return [
        tf.image.crop_and_resize(images, boxes, indices, size, method, extrapolation_value=7.5)
        for method in ("bilinear", "nearest")
        for size in sizes
    ]


def warps(mode, images, transforms, size=(9, 11), fill=2.0):
    return [
        tf.raw_ops.ImageProjectiveTransformV3(
            images=images,
            transforms=transforms,
            output_shape=size,
            fill_value=fill,
            interpolation=interpolation,
            fill_mode=mode,
        )
        for interpolation in ("BILINEAR", "NEAREST")
    ]


def transforms(count):
    reach = np.array([2, 2, 9, 2, 2, 9, 0.03, 0.03])
    return f32(count, 8, generate=lambda rng, shape, _: rng.uniform(-1, 1, shape) * reach)


# Places halfway between pixels, and a column at infinity.
EDGE_CASES = f32(values=[[1, 0, -4.5, 0, 0.5, -0.5, 0, 0], [1, 0, 0, 0, 1, 0, -0.25, 0]])

CASES = [
    case("crop", crops, IMAGES, *BOXES, empty="K"),
    case("crop_ties_and_edges", crops, IMAGES, *ON_PIXELS),
    case("crop_uint8", crops, u8("N", 6, 7, 3, high=255), *BOXES),
    case("crop_float64", crops, f64("N", 6, 7, 1), *BOXES),
    case(
        "crop_size_from_input",
        lambda images, boxes, indices, size: crops(images, boxes, indices, [size]),
        IMAGES,
        *BOXES,
        i32(2, low=1, high=4),
    ),
    *(case(f"warp_{m}", partial(warps, m), IMAGES, transforms("N"), empty=True) for m in MODES),
    *(case(f"warp_ties_{m}", partial(warps, m), f32(2, "H", "W", 1), EDGE_CASES) for m in MODES),
    case("warp_uint8", partial(warps, "CONSTANT"), u8("N", 8, 9, 3, high=255), transforms(1)),
    case("warp_float16", partial(warps, "REFLECT"), f16("N", 8, 9, 3), transforms(1)),
    case(
        "warp_settings_from_inputs",
        partial(warps, "CONSTANT"),
        IMAGES,
        transforms("K"),
        i32(2, low=1, high=9),
        f32(),
        sizes=[{"N": 3, "K": 1}, {"N": 2, "K": 2}],
    ),
    case(
        "warp_v2",
        lambda x, t: tf.raw_ops.ImageProjectiveTransformV2(
            images=x, transforms=t, output_shape=tf.shape(x)[1:3], interpolation="BILINEAR"
        ),
        IMAGES,
        transforms(1),
        route="saved_model",
    ),
]
