"""Resizing images."""

from functools import partial

from harness import case, f16, f32, f64, i32, i64, tf, u8, weights

ALIGNMENTS = {
    "origin": {},
    "corners": {"align_corners": True},
    "edges": {"half_pixel_centers": True},
}
METHODS = {
    "nearest": tf.raw_ops.ResizeNearestNeighbor,
    "bilinear": tf.raw_ops.ResizeBilinear,
    "bicubic": tf.raw_ops.ResizeBicubic,
    "area": tf.raw_ops.ResizeArea,
}
FILTERS = [
    "lanczos1",
    "lanczos3",
    "lanczos5",
    "gaussian",
    "box",
    "triangle",
    "keyscubic",
    "mitchellcubic",
]
IMAGES = f32("N", "H", "W", 2)

# Ties, single pixels, equal sizes, and places large enough for their rounding to show.
SIZES = [
    {"H": h, "W": w, "P": p, "Q": q}
    for h, w, p, q in [
        (1, 1, 1, 3),
        (4, 7, 1, 7),
        (2, 14, 82, 46),
        (26, 6, 22, 74),
        (3, 5, 5, 9),
        (1013, 2, 1900, 3),
        (3, 1777, 2, 300),
    ]
]


def like(op, x, other):
    return op(images=x, size=tf.shape(other))


def scaled(op, factor, x):
    return op(images=x, size=tf.shape(x)[1:3] * factor)


def to_sizes(op, sizes, x):
    return [op(images=x, size=size) for size in sizes]


def between_convolutions(resize):
    first, second = weights(3, 3, 2, 4), weights(3, 3, 4, 2)
    return lambda x: tf.nn.conv2d(resize(tf.nn.conv2d(x, first, 1, "SAME")), second, 1, "SAME")


def method_cases(method, alignment):
    op = partial(METHODS[method], **ALIGNMENTS[alignment])
    name, exact = f"{method}_{alignment}", method == "nearest"
    yield case(name, partial(like, op), IMAGES, f32("P", "Q"), sizes=SIZES, exact=exact)
    fixed = partial(to_sizes, op, [(1, 1), (5, 9), (10, 18), (9, 17), (3, 4), (205, 27), (5, 100)])
    yield case(f"{name}_fixed", fixed, f32("N", 5, 9, 3), exact=exact, empty=True)
    if method in ("nearest", "bilinear"):
        yield case(
            f"{name}_multiples",
            lambda x: [scaled(op, factor, x) for factor in (2, 3, (1, 4), (41, 7))],
            IMAGES,
            sizes=[{"H": 1, "W": 1}, {"H": 6, "W": 5}, {"H": 2, "W": 700}],
            exact=exact,
        )


def translated(kernel_type, antialias, x, scale, translation):
    return tf.raw_ops.ScaleAndTranslate(
        images=x,
        size=[7, 9],
        scale=scale,
        translation=translation,
        kernel_type=kernel_type,
        antialias=antialias,
    )


CASES = [
    *(
        each
        for method in METHODS
        for alignment in ALIGNMENTS
        if (method, alignment) != ("area", "edges")
        for each in method_cases(method, alignment)
    ),
    *(
        case(
            f"every_method_{images.dtype.name}",
            lambda x: [
                op(images=x, size=size) for op in METHODS.values() for size in [(6, 8), (2, 7)]
            ],
            images,
        )
        for images in (make("N", 3, 4, 2) for make in (u8, i32, i64, f16, f64))
    ),
    case(
        "size_from_input",
        lambda x, size: [tf.image.resize(x, size, method) for method in METHODS],
        IMAGES,
        i32(2, low=1, high=20),
    ),
    case(
        "halved",
        lambda x: tf.image.resize(x, tf.shape(x)[1:3] // 2),
        f32("N", "2*h", "2*w", 3),
        nodes={"Resize": 1},
    ),
    case(
        "corners_by_a_power_of_two",
        partial(to_sizes, partial(METHODS["bilinear"], align_corners=True), [(513, 17)]),
        f32(1, 129, 65, 2),
        nodes={"Resize": 1},
    ),
    case(
        "single_pixel_spread",
        lambda x: tf.image.resize(tf.reduce_mean(x, [1, 2], keepdims=True), tf.shape(x)[1:3]),
        IMAGES,
    ),
    case(
        "constant_image",
        lambda x: x + tf.image.resize(weights(1, 3, 3, 2), (5, 4)),
        f32(5, 4, 2),
        nodes={"*": 1},
    ),
    *(
        case(
            f"{method}_{factor}x_in_a_network",
            between_convolutions(
                partial(scaled, partial(METHODS[method], half_pixel_centers=True), factor)
            ),
            IMAGES,
            nodes={"Transpose": 2, "Resize": resizes},
        )
        for method, factor, resizes in [
            ("nearest", 3, 1),
            ("bilinear", 2, 1),
            ("bilinear", 3, 0),
            ("bicubic", 2, 0),
        ]
    ),
    case(
        "both_alignments",
        lambda x: METHODS["bilinear"](
            images=x, size=(2, 2), align_corners=True, half_pixel_centers=True
        ),
        IMAGES,
        refused="are both set",
    ),
    *(
        case(
            f"scale_and_translate_{name}",
            lambda *inputs, name=name: [translated(name, on, *inputs) for on in (False, True)],
            IMAGES,
            f32(2, low=0.2, high=3),
            f32(2),
        )
        for name in FILTERS
    ),
    case(
        "antialiased",
        lambda x, other: [
            tf.image.resize(x, tf.shape(other), method, antialias=True)
            for method in ("bilinear", "bicubic", "lanczos3", "gaussian")
        ],
        u8("N", "H", "W", 2, high=255),
        f32("P", "Q"),
        sizes=SIZES,
    ),
    case(
        "box_filter_ties",
        lambda x: [translated("box", True, x, [s, 1 / s], [0.0, 0.5]) for s in (0.5, 1.0, 1 / 3)],
        f32("N", 12, 9, 1),
        empty=True,
    ),
]
