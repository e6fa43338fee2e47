"""Colour spaces, adjustments and local response normalization."""

from harness import case, f16, f32, f64, tf

raw = tf.raw_ops
IMAGES = {
    "unit": f32("N", "H", "W", 3, low=0, high=1),
    "out_of_range": f32("H", "W", 3),
    "greys_and_primaries": f32(4, 9, 3, choices=[0, 0.5, 1]),
}


def convert_both_ways(x):
    return tf.image.rgb_to_hsv(x), tf.image.hsv_to_rgb(x)


def adjust(x, amount):
    return [
        *(raw.AdjustHue(images=x, delta=delta) for delta in (-0.9, 0.3, amount)),
        *(raw.AdjustSaturation(images=x, scale=scale) for scale in (0.0, 4.0, amount)),
        raw.AdjustContrastv2(images=x, contrast_factor=amount),
    ]


CASES = [
    *(case(f"hsv_{name}", convert_both_ways, images) for name, images in IMAGES.items()),
    case("hsv_float64", convert_both_ways, f64("N", 3, low=0, high=1), empty=True),
    *(case(f"adjust_{name}", adjust, x, f32(low=-1, high=1)) for name, x in IMAGES.items()),
    case("lrn_defaults", tf.nn.lrn, f32("N", 2, 3, "C"), route="saved_model", empty=True),
    case("lrn", lambda x: tf.nn.lrn(x, 2, 2.0, 0.1, 0.75), f32("N", "H", "W", 16)),
    case(
        "lrn_extreme_radii", lambda x: [tf.nn.lrn(x, r, beta=1.0) for r in (0, 99)], f32(1, 2, 2, 3)
    ),
    case("lrn_float16", lambda x: tf.nn.lrn(x, 1), f16("N", 2, 2, 6)),
]
