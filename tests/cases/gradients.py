"""The ops that gradients are made of. test_gradients.py differentiates these cases again."""

import numpy as np
from harness import c64, case, f32, i64, tf, weights

raw = tf.raw_ops
# Few values, so that windows have ties.
STEPS = np.arange(3.0)
KINKS = [-6, -1, -0.0, 0, 1, 6, 7]


def gradients(*functions):
    """Of the sum of sines of each function's result, for each float input."""

    def model(*inputs):
        floats = [x for x in inputs if not x.dtype.is_integer]
        found = []
        for function in functions:
            with tf.GradientTape() as tape:
                tape.watch(floats)
                y = tf.sin(function(*inputs))
            found += [each for each in tape.gradient(y, floats) if each is not None]
        return found

    return model


def activations(x, dy):
    of_input = raw.ReluGrad, raw.Relu6Grad, raw.SoftplusGrad, raw.SoftsignGrad
    return [
        *(op(gradients=dy, features=x) for op in of_input),
        raw.LeakyReluGrad(gradients=dy, features=x, alpha=-0.5),
        *(op(gradients=dy, outputs=x) for op in (raw.EluGrad, raw.SeluGrad)),
    ]


def slopes(y, dy):
    ops = raw.TanhGrad, raw.SigmoidGrad, raw.InvGrad, raw.ReciprocalGrad, raw.SqrtGrad
    return [op(y=y, dy=dy) for op in (*ops, raw.RsqrtGrad)]


def broadcast_axes(x, y):
    return raw.BroadcastGradientArgs(s0=tf.shape(x), s1=tf.shape(y))


def old_broadcast_gradient(x, y):
    """In older graphs, the sum drops its axes."""
    axes = broadcast_axes(x, y)
    return [tf.reshape(tf.reduce_sum(x * y, axes[i]), tf.shape(z)) for i, z in enumerate((x, y))]


STRETCHED = {
    "sizes": [
        {"A": 1, "B": 3, "C": 4, "D": 1},
        {"A": 3, "B": 3, "C": 3, "D": 3},
        {"A": 1, "B": 1, "C": 1, "D": 1},
        {"A": 1, "B": 2, "C": 1, "D": 2},
        {"A": 2, "B": 1, "C": 1, "D": 5},
        {"A": 0, "B": 1, "C": 1, "D": 2},
    ]
}


def unusual_filter_gradient(x, dy):
    """Grouped, dilated and channels-first, which TensorFlow's CPU kernel is not."""
    return raw.Conv2DBackpropFilter(
        input=x,
        filter_sizes=[3, 2, 2, 6],
        out_backprop=dy,
        strides=[1, 1, 1, 1],
        padding="EXPLICIT",
        explicit_paddings=[0, 0, 0, 0, 3, 1, 0, 3],
        data_format="NCHW",
        dilations=[1, 1, 2, 3],
    )


def filter_gradient_by_taps(x, dy):
    x, (_, _, height, width) = tf.pad(x, [[0, 0], [0, 0], [3, 1], [0, 3]]), tf.unstack(tf.shape(dy))
    halves = list(zip(tf.split(x, 2, 1), tf.split(dy, 2, 1), strict=True))

    def tap(top, left):
        window = np.s_[..., top : top + height, left : left + width]
        return tf.concat([tf.einsum("nchw,nohw->co", a[window], b) for a, b in halves], 1)

    return tf.stack([[tap(2 * i, 3 * j) for j in range(2)] for i in range(3)])


def pool_gradients(x):
    """TensorFlow's second-order kernel overwrites its operand if the pool keeps the size."""
    window = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": "SAME"}
    y = raw.MaxPool(input=x, **window)
    pool = {"orig_input": x, "orig_output": y, **window}
    places = tf.reshape(tf.range(tf.size(x), dtype=x.dtype), tf.shape(x))
    _, argmax = raw.MaxPoolWithArgmax(input=x, **window)
    return [
        *(op(grad=y + 1, **pool) for op in (raw.MaxPoolGrad, raw.MaxPoolGradV2)),
        *(op(grad=places, **pool) for op in (raw.MaxPoolGradGrad, raw.MaxPoolGradGradV2)),
        raw.MaxPoolGradWithArgmax(input=x, grad=y + 1, argmax=argmax, **window),
    ]


def volume_pool_gradients(x):
    window = {"ksize": [1, 2, 3, 2, 1], "strides": [1, 2, 1, 2, 1], "padding": "SAME"}
    y = raw.MaxPool3D(input=x, **window)
    places = tf.reshape(tf.range(tf.size(x), dtype=x.dtype), tf.shape(x))
    return [
        raw.MaxPool3DGrad(orig_input=x, orig_output=y, grad=y + 1, **window),
        raw.MaxPool3DGradGrad(orig_input=x, orig_output=y, grad=places, **window),
        raw.AvgPool3DGrad(orig_input_shape=tf.shape(x), grad=y, **window),
    ]


def batch_norm(op, **options):
    def model(x, scale, offset):
        mean, variance = weights(3), weights(3, low=0.5, high=2)
        return op(x=x, scale=scale, offset=offset, mean=mean, variance=variance, **options)[0]

    return model


def crop(method):
    return lambda x, boxes: tf.image.crop_and_resize(x, boxes, [1, 0, 1], [3, 4], method)


def fake_quantization_gradients(x, dy, low, high):
    given = {"gradients": dy, "inputs": x, "num_bits": 3}
    return [
        raw.FakeQuantWithMinMaxArgsGradient(min=-1.1, max=2, narrow_range=True, **given),
        raw.FakeQuantWithMinMaxVarsGradient(min=low[0], max=high[0], **given),
        raw.FakeQuantWithMinMaxVarsPerChannelGradient(min=low, max=high, **given),
        raw.QuantizeAndDequantizeV4Grad(
            gradients=dy, input=x, input_min=low, input_max=high, axis=1
        ),
    ]


def sparse_segment_gradients(dy, indices):
    ids = tf.range(tf.size(indices)) * 3 // tf.size(indices)
    given = {"grad": dy, "indices": indices, "segment_ids": ids}
    names = [f"SparseSegment{name}Grad" for name in ("Sum", "Mean", "SqrtN")]
    return [
        *(getattr(raw, name)(output_dim0=6, **given) for name in names),
        *(getattr(raw, f"{name}V2")(dense_output_dim0=6, **given) for name in names),
    ]


def sparse_gradients(x):
    places, shape = tf.where(x > 1), tf.shape(x, tf.int64)

    def sparse(values):
        return tf.SparseTensor(places, values, shape)

    return gradients(
        lambda values, _: tf.sparse.slice(sparse(values), [0, 1], [2, 2]).values,
        lambda values, filler: tf.sparse.fill_empty_rows(sparse(values), filler)[0].values,
    )(tf.gather_nd(x, places), x[0, 0])


def block_lstm_gradients(x, cell, output):
    given = {"x": x, "cs_prev": cell, "h_prev": output, "w": weights(5, 8), "b": weights(8)}
    given |= {name: weights(2) for name in ("wci", "wcf", "wco")}
    given |= {"seq_len_max": tf.shape(x, tf.int64)[0], "use_peephole": True}
    kept = raw.BlockLSTM(**given)._asdict()
    given |= {**kept, "cs_grad": x[..., :2], "h_grad": x[..., 1:]}
    return raw.BlockLSTMGrad(**given), raw.BlockLSTMGradV2(**given)


def branches(x, w):
    """They keep values of different types in the same optionals."""
    return tf.cond(
        x[0, 0] > 0,
        lambda: tf.tanh(x @ w) * x,
        lambda: tf.exp(tf.sin(tf.reduce_sum(x, 1)))[:, None] * tf.cos(x + w[0]),
    )


def nested(x, w):
    """A branch and a loop in a loop."""

    def turn(state, row):
        inner = tf.while_loop(
            lambda i, _: i < 2, lambda i, h: (i + 1, tf.tanh(h * w[1] + row)), (0, state)
        )
        return branches(inner[1], w) / 2

    return tf.scan(turn, x, tf.zeros_like(x[0]))


def tf1_loop_gradients(x, w):
    y = tf.scan(lambda h, row: tf.tanh(h @ w + row), x, tf.zeros_like(x[0]))
    return tf.gradients(y * y, [x, w])


def optionals(x):
    value = tf.cond(x[0] > 0, lambda: raw.OptionalFromValue(components=[x]), raw.OptionalNone)

    def get():
        return raw.OptionalGetValue(optional=value, output_types=[x.dtype], output_shapes=[None])[0]

    return tf.cond(raw.OptionalHasValue(optional=value), get, lambda: -x)


def compiled_branches(x, w):
    """Under jit_compile, a FakeParam takes the place of an empty optional."""
    return tf.function(gradients(branches), jit_compile=True, autograph=False)(x, w)


def laplacian(x):
    """As a physics-informed network has it."""
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            hidden = tf.tanh(tf.nn.bias_add(x @ weights(2, 5), weights(5)))
            u = tf.nn.softplus(hidden @ weights(5, 4)) @ weights(4, 1)
        slope = inner.gradient(u, x)[:, 0]
    return outer.gradient(slope, x)


CASES = [
    case("activations", activations, f32("N", 8, special=KINKS), f32("N", 8, special=[0])),
    case("slopes", slopes, f32("N", 3), f32("N", 3, special=[0])),
    case("complex_slopes", slopes, c64("N"), c64("N")),
    case("broadcast_axes", broadcast_axes, f32("A", "B"), f32("C", "D"), **STRETCHED),
    case("broadcast", gradients(tf.multiply), f32("A", 1, "B"), f32("C", 2, "D"), **STRETCHED),
    case("old_broadcast", old_broadcast_gradient, f32("A", "B"), f32(2, "C", "D"), **STRETCHED),
    case(
        "dense_layer",
        gradients(lambda x, w, bias: tf.reduce_mean(tf.nn.bias_add(x @ w, bias) * bias + x, 1)),
        f32("N", 3),
        f32(3, 3),
        f32(3),
        # No size has to be looked at.
        nodes={"NonZero": 0, "Equal": 0, "ScatterND": 0, "ScatterElements": 0},
    ),
    case(
        "filters",
        gradients(
            lambda x, w: tf.nn.conv2d(x, w, [2, 3], "SAME"),
            lambda x, w: tf.nn.conv2d(x, w, [1, 2], [[0, 0], [2, 1], [0, 3], [0, 0]]),
            lambda x, w: tf.nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME"),
            lambda x, w: tf.nn.conv3d(x[None], tf.stack([w, -w]), [1, 1, 2, 1, 1], "SAME"),
        ),
        f32("N", "H", "W", 4, low=-1, high=1),
        f32(3, 2, 4, 2, low=-1, high=1),
    ),
    case(
        "unusual_filter",
        unusual_filter_gradient,
        f32("N", 4, "H", "W"),
        f32("N", 6, "H", "W"),
        reference=filter_gradient_by_taps,
    ),
    case("max_pools", pool_gradients, f32("N", "H>=2", "W", 2)),
    case("volume_pools", volume_pool_gradients, f32("N", 3, "H", "W", 2, choices=STEPS)),
    case(
        "average_pools",
        gradients(
            lambda x: tf.nn.avg_pool2d(x, [3, 2], [2, 3], "SAME"),
            lambda x: tf.nn.avg_pool2d(x, 2, 2, "VALID"),
        ),
        f32("N", "H>=2", "W>=2", "C"),
    ),
    case(
        "dilation",
        gradients(lambda x, w: tf.nn.dilation2d(x, w, [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 3, 1])),
        f32("N", "H", "W>=3", 2, choices=STEPS),
        f32(3, 2, 2, choices=STEPS),
    ),
    case(
        "batch_norm",
        gradients(
            batch_norm(raw.FusedBatchNorm, epsilon=0.1),
            batch_norm(raw.FusedBatchNormV2, is_training=False),
            batch_norm(raw.FusedBatchNormV3, epsilon=0.01, data_format="NCHW"),
            lambda x, *_: tf.nn.lrn(x, 1, 2, 0.5, 0.75),
        ),
        f32("N", 3, "W", 3),
        f32(3),
        f32(3),
    ),
    case(
        "resizes",
        gradients(
            lambda x: tf.image.resize(x, [7, 3]),
            lambda x: tf.image.resize(x, tf.shape(x)[1:3] * 2, "nearest"),
            lambda x: tf.compat.v1.image.resize_bicubic(x, [4, 9], align_corners=True),
            lambda x: tf.image.resize(x, [3, 5], "lanczos3", antialias=True),
        ),
        f32("N", "H", "W", 2),
    ),
    case(
        "crops",
        gradients(crop("bilinear"), crop("nearest")),
        f32(2, "H", "W", 2),
        f32(3, 4, low=-0.2, high=1.2),
    ),
    case(
        "fake_quantization",
        fake_quantization_gradients,
        f32("N", 3),
        f32("N", 3),
        f32(values=[-1, 0, -2.5]),
        f32(values=[1.5, 0, 0.25]),
    ),
    case("sparse_segments", sparse_segment_gradients, f32(3, "C"), i64("K", high=6)),
    case("sparse", sparse_gradients, f32("N", 4)),
    case("block_lstm", block_lstm_gradients, f32("T", "N", 3), f32("N", 2), f32("N", 2)),
    case("branches", gradients(branches), f32("N", 2), f32(2, 2)),
    case(
        "compiled_branches", compiled_branches, f32(3, 2), f32(2, 2), reference=gradients(branches)
    ),
    case("nested", gradients(nested), f32("T", "N", 2), f32(2, 2, low=-1, high=1)),
    case("tf1_loop", tf1_loop_gradients, f32("T", "N", 2), f32(2, 2, low=-1, high=1), route="v1"),
    case("optionals", optionals, f32("N")),
    case("laplacian", laplacian, f32("N", 2)),
]
