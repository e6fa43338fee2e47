"""Cutting tensors apart and putting them together."""

import itertools

import numpy as np
from harness import bf16, boolean, c64, case, f16, f32, i32, i64, string, tensor, tf

raw = tf.raw_ops
s_ = np.s_

MASKED = [
    s_[...],
    s_[-1],
    s_[..., 0],
    s_[None, ..., None],
    s_[0, ..., None, -1],
    s_[:, None, 1:, ::-1],
    s_[::-2, -1, None],
    s_[1:, ..., :-1],
    s_[..., 5:1, :],
    s_[: 2**31 - 1, -(2**31) :, :: 2**31 - 1],
]
BOUNDS = [None, -4, -1, 0, 2]


def all_ranges(step):
    return lambda x: [x[begin:end:step] for begin, end in itertools.product(BOUNDS, BOUNDS)]


def gradient_of(function):
    def gradient(x):
        y = function(x)
        return tf.gradients(y, x, y * 2 + 1)[0]

    return gradient


def assigned(x, value):
    def update(index):
        op = x[index].op
        _, begin, end, strides = op.inputs
        masks = {name: op.get_attr(name) for name in op.node_def.attr if name.endswith("_mask")}
        return raw.TensorStridedSliceUpdate(
            input=x, begin=begin, end=end, strides=strides, value=value, **masks
        )

    return [update(index) for index in (s_[1:], s_[::-2, 1], s_[None, ..., ::2])]


def rearranged(x):
    return (
        x[::-1, 1:],
        tf.slice(x, [0, 1], [-1, 2]),
        tf.concat([x, x[:, :1]], -1),
        tf.stack(tf.unstack(x, axis=1), 0),
        tf.split(x, 2, 1),
        tf.reverse(x, [0, -1]),
        tf.pad(x, [[1, 0], [2, 1]], constant_values=tf.zeros([], x.dtype)),
    )


# An axis of a matrix that takes every value in turn, and the sizes that make it do so.
AXIS = i32(values=lambda sizes: sizes["N"] - 3)
AXIS_SIZES = [{"N": n} for n in range(1, 5)]

CASES = [
    case("masks", lambda x: [x[index] for index in MASKED], f32("N", "H", "W"), exact=True),
    case(
        "constant_bounds_need_no_sizes",
        lambda x: [x[1:-1], x[2:5], x[-3:-1], x[-2:], x[1::2], x[::-1], x[:, -1]],
        f32("N", "T"),
        empty=True,
        nodes={"Shape": 0},
    ),
    case("masks_static", lambda x: [x[index] for index in MASKED], f32(3, 4, 5), exact=True),
    *(case(f"step_{step}", all_ranges(step), f32("N"), empty=True) for step in (1, 3, -1, -2)),
    case(
        "run_time_bounds",
        lambda x, i, j: [x[i:j], x[i:], x[:j], x[i:j:2], x[i:j:-1], x[:j:-3], x[i::-2]],
        f32("N", 2),
        i32(),
        i32(),
        sizes=[{"N": n % 9} for n in range(40)],
    ),
    case(
        "run_time_strides",
        lambda x, i, j, k: [tf.strided_slice(x, i, j, k, mask, mask >> 1) for mask in range(4)],
        f32("N", 5),
        i64(2, low=-7, high=7),
        i64(2, low=-7, high=7),
        i64(2, choices=[-3, -1, 1, 2]),
        sizes=[{"N": n % 8} for n in range(40)],
    ),
    case("run_time_index", lambda x, i: (x[i], x[:, i]), f32("N", "N"), i32(low="-N", high="N")),
    case("bounds_from_sizes", lambda x, y: x[: tf.size(y), -tf.size(y) :], f32("H", "W"), f32("N")),
    case("slice_run_time", tf.slice, f32("N>=4", 5), i32(2, high=3), i32(2, low=-1, high=3)),
    case(
        "strided_slice_grad",
        lambda x: [gradient_of(lambda t, index=index: t[index])(x) for index in MASKED[1:9]],
        f32("N", "H", "W"),
    ),
    case(
        "strided_slice_grad_run_time",
        lambda x, i, k: gradient_of(lambda t: t[i::k])(x),
        f32("N", 2),
        i32(),
        i32(choices=[-2, -1, 1, 3]),
        sizes=[{"N": n} for n in range(12)],
    ),
    case("strided_slice_update", assigned, f32("N", 3, special=[np.nan, np.inf]), f32()),
    case(
        "strided_slice_update_strings",
        lambda x, row: raw.TensorStridedSliceUpdate(
            input=x, begin=[-1], end=[0], strides=[-2], value=row
        ),
        string("N", 3),
        string(3),
    ),
    *(
        case(f"rearranged_{spec.dtype.name}", rearranged, spec, empty=True, exact=True)
        for spec in (
            f32("N", 4, special=True),
            f16("N", 4),
            boolean("N", 4),
            string("N", 4),
            c64("N", 4),
            tensor(tf.int16, "N", 4),
            tensor(tf.uint64, "N", 4, special=True),
        )
    ),
    case("rearranged_bfloat16", rearranged, bf16("N", 4), exact=True),
    case("split_dynamic", lambda x: tf.split(x, 3), f32("3*n", 2), empty=True),
    case("split_sizes", lambda x: tf.split(x, [1, -1, 0, 2]), f32("N>=3", 2)),
    case("split_run_time_sizes", tf.split, f32("N>=4"), i64(3, values=[2, -1, 1])),
    case(
        "split_run_time_axis", lambda x, a: tf.split(x, 2, a), f32("2*N", 4), AXIS, sizes=AXIS_SIZES
    ),
    case(
        "split_sizes_run_time_axis",
        lambda x, axis: tf.split(x, [1, -1], axis),
        f32("N", 4),
        AXIS,
        sizes=AXIS_SIZES,
    ),
    case(
        "concat_run_time_axis",
        lambda x, axis: tf.concat([x, -x], axis),
        f32("N", 3),
        AXIS,
        sizes=AXIS_SIZES,
    ),
    case(
        "concat_axis_first",
        lambda x, y: raw.Concat(concat_dim=1, values=[x, y, x]),
        f32("N", "A"),
        f32("N", 2),
        empty="A",
    ),
    case("pad_run_time", tf.pad, f32("N", 2), i32(2, 2, high=3), empty=True),
    case(
        "pad_with_value",
        lambda x, value: tf.pad(x, [[0, 1], [2, 0]], constant_values=value),
        i64("N", 2, special=True),
        i64(special=True),
    ),
    *(
        case(
            f"pad_{mode.lower()}",
            lambda x, amounts, mode=mode: (
                tf.pad(x, [[2, 1], [0, 2], [1, 0]], mode),
                tf.pad(x, amounts, mode),
                tf.pad(tf.cast(x, tf.int16), amounts, mode),
            ),
            f32("H>=3", "W>=3", 3),
            i32(3, 2, high=3),
            exact=True,
        )
        for mode in ("REFLECT", "SYMMETRIC")
    ),
    *(
        case(
            f"mirror_pad_grad_{mode.lower()}",
            lambda x, mode=mode: tf.raw_ops.MirrorPadGrad(
                input=x, paddings=[[0, 0], [2, 1], [0, 2]], mode=mode
            ),
            f32("N", "H>=6", 5),
        )
        for mode in ("REFLECT", "SYMMETRIC")
    ),
    case(
        "concat_offset",
        lambda x, y: tf.raw_ops.ConcatOffset(concat_dim=-1, shape=tf.shape_n([x, y, x])),
        f32(2, "H"),
        f32(2, "W"),
    ),
    case("no_strings", lambda x: x[:, 3:1], string("N", 4, 2)),
    case("pad_symmetric_whole", lambda x: tf.pad(x, [[0, 0], [3, 3]], "SYMMETRIC"), string("N", 3)),
    case("roll", lambda x: tf.roll(x, [2, -7, 1], [0, -1, 0]), f32("N", 3), empty=True),
    case("roll_by_one", lambda x: tf.roll(x, 1, 0), f32("N")),
    case("roll_run_time", tf.roll, f32("N", 3), i32(3), i32(3, low=-2, high=2), empty=True),
    case(
        "reverse_run_time_axes",
        lambda x, a: tf.reverse(x, [a]),
        f32("N", 3),
        AXIS,
        sizes=AXIS_SIZES,
    ),
    case("reverse_empty_rows", lambda x: tf.reverse(x, [0]), f32(3, "N"), empty=True),
    case(
        "reverse_by_flags",
        lambda x, flags: [raw.Reverse(tensor=x, dims=dims) for dims in (flags, [True, False])],
        f32("N", 3),
        boolean(2),
    ),
    *(
        case(
            f"reverse_sequence_{batch}_{time}",
            lambda x, lengths, batch=batch, time=time: tf.reverse_sequence(x, lengths, time, batch),
            f32(*dims),
            i64("N", high="T+1"),
            empty="N",
            exact=True,
        )
        for batch, time, dims in [(0, 1, ("N", "T", 2)), (2, 0, ("T", 2, "N"))]
    ),
]
