"""Segment reductions, histograms, and the gradient of extract_patches, which is made of them."""

import numpy as np
from harness import c64, case, f16, f32, f64, i32, i64, tf

raw = tf.raw_ops

OPSETS = (13, 18)


def ascending(rng, shape, _):
    return np.sort(rng.integers(0, 6, shape))


def sorted_segments(data, ids):
    ops = raw.SegmentSum, raw.SegmentMean, raw.SegmentProd, raw.SegmentMin, raw.SegmentMax
    return [op(data=data, segment_ids=ids) for op in ops]


def unsorted_segments(data, ids, count):
    ops = (
        raw.UnsortedSegmentSum,
        raw.UnsortedSegmentProd,
        raw.UnsortedSegmentMin,
        raw.UnsortedSegmentMax,
    )
    return [op(data=data, segment_ids=ids, num_segments=count) for op in ops]


def sparse_segments(data, indices, ids):
    ops = tf.sparse.segment_sum, tf.sparse.segment_mean, tf.sparse.segment_sqrt_n
    return [op(data, indices, ids, num_segments=count) for op in ops for count in (None, 8)]


def dense_bincounts(values, size, weights):
    return [
        raw.DenseBincount(input=values, size=size, weights=given, binary_output=binary)
        for given, binary in [(weights, False), (weights[:0], False), (weights[:0], True)]
    ]


def folded(extract):
    def fold(x):
        patches = extract(x)
        return tf.gradients(patches, x, tf.sin(patches))[0]

    return fold


def image_patches(kernel, stride, rate, padding):
    return lambda x: tf.image.extract_patches(
        x, [1, *kernel, 1], [1, *stride, 1], [1, *rate, 1], padding
    )


def volume_patches(padding):
    return lambda x: tf.extract_volume_patches(x, [1, 2, 3, 2, 1], [1, 1, 2, 2, 1], padding)


WINDOWS = {
    "same": ((3, 3), (2, 1), (1, 1), "SAME"),
    "tiles": ((2, 2), (2, 2), (1, 1), "VALID"),
    "dilated": ((2, 3), (3, 1), (2, 2), "SAME"),
}

CASES = [
    *(
        case(
            f"sorted_{data.dtype.name}",
            sorted_segments,
            data,
            i32("N", generate=ascending),
            empty=True,
            opsets=OPSETS,
        )
        for data in (f32("N", 2, 3), i32("N"), f64("N", 2, special=[np.inf]))
    ),
    case("sorted_complex", tf.math.segment_mean, c64("N", 2), i64("N", generate=ascending)),
    case("sorted_half", tf.math.segment_max, f16("N", 2), i64("N", generate=ascending), exact=True),
    case("sorted_constant_ids", lambda x: sorted_segments(x, [0, 0, 3]), f32(3, "C"), empty=True),
    *(
        case(
            f"unsorted_{name}",
            unsorted_segments,
            data,
            i64(*ids, low=-2, high=4),
            i32(low=4, high=7),
            empty=True,
            opsets=OPSETS,
            tolerance=1e-5,
        )
        for name, data, ids in [
            ("rows", f32("N", 3), ["N"]),
            ("matrix_ids", i32("N", 2, 3), ["N", 2]),
            ("scalar_id", f64("N"), []),
        ]
    ),
    case(
        "sparse_segments",
        sparse_segments,
        f32("N", 3),
        i32("K", high="N"),
        i32("K", generate=ascending),
        empty="K",
    ),
    case(
        "bincount",
        lambda values, size, weights: [
            raw.Bincount(arr=values, size=size, weights=given)
            for given in (weights, tf.zeros([0], tf.int32), weights[: size % 2 * tf.size(values)])
        ],
        i32("N", high=7),
        i32(high=9),
        f32("N"),
        empty=True,
        opsets=OPSETS,
    ),
    case("bincount_of_any_length", tf.math.bincount, i32("N", high=7)),
    case("dense_bincount", dense_bincounts, i64("N", high=7), i64(low=1), f64("N"), empty=True),
    case("dense_bincount_rows", dense_bincounts, i32("N", 5, high=7), i32(low=1), i32("N", 5)),
    case(
        "ragged_bincount",
        lambda values, weights: raw.RaggedBincount(
            splits=np.int64([0, 2, 2, 6]), values=values, size=4, weights=weights
        ),
        i32(6, high=6),
        f32(6),
    ),
    *(
        case(f"fold_{name}_{kind}", folded(image_patches(*window)), x, opsets=OPSETS)
        for name, window in WINDOWS.items()
        for kind, x in [("static", f32(2, 7, 6, 3)), ("dynamic", f32("N", "H>=2", "W>=2", "C"))]
    ),
    *(
        case(
            f"fold_without_scatter_{name}",
            folded(image_patches(*WINDOWS["same"])),
            x,
            opsets=OPSETS,
            nodes={"ScatterElements": 0, "TopK": 0},
        )
        for name, x in [
            ("small", f32("N", 9, 8, 2)),
            ("large", f32(1, 140, 130, 1)),
            ("huge", f32(1, 260, 260, 1)),
            ("bounded", f32("N", "H<=4096", "W<=4096", "C")),
        ]
    ),
    *(
        case(f"fold_volume_{name}", folded(volume_patches(padding)), x, opsets=OPSETS)
        for name, padding, x in [
            ("static", "VALID", f32(2, 3, 5, 4, 2)),
            ("dynamic", "SAME", f32("N", 3, 5, 3, "C")),
        ]
    ),
]
