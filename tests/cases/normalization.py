from harness import case, f16, f32, f64, tf, weights

raw = tf.raw_ops
IMAGE = f32("N", "H", "W", 3)


def batch_norm(op, x, **attributes):
    """The results that are not reserve space."""
    scale, offset, mean = (weights(3, seed=seed) for seed in range(3))
    variance = weights(3, low=0.1, high=2, seed=3)
    return op(x=x, scale=scale, offset=offset, mean=mean, variance=variance, **attributes)[:3]


CASES = [
    *(
        case(
            f"{op.__name__}_{'training' if training else 'inference'}",
            lambda x, op=op, training=training: batch_norm(op, x, is_training=training),
            IMAGE,
        )
        for op in (raw.FusedBatchNorm, raw.FusedBatchNormV2, raw.FusedBatchNormV3)
        for training in (False, True)
    ),
    case(
        "running_averages",
        lambda x: batch_norm(raw.FusedBatchNormV3, x, exponential_avg_factor=0.25, epsilon=0.1),
        IMAGE,
    ),
    case(
        "batch_norm_channels_first",
        lambda x: batch_norm(raw.FusedBatchNormV3, x, data_format="NCHW"),
        f32("N", 3, "H", "W"),
    ),
    case(
        "batch_norm_volume",
        lambda x: batch_norm(raw.FusedBatchNormV3, x, data_format="NDHWC", is_training=False),
        f32("N", 2, "H", "W", 3),
    ),
    case(
        "batch_norm_float16",
        lambda x: batch_norm(raw.FusedBatchNormV3, x, is_training=False),
        f16("N", "H", "W", 3),
    ),
    case("bias", tf.nn.bias_add, f32("N", "L", "C"), f32("C")),
    case("bias_v1", lambda x: raw.BiasAddV1(value=x, bias=weights(3)), IMAGE),
    case("softmax", tf.nn.softmax, f32("N", "C", low=-100, high=100), empty=True),
    case("softmax_inner_axis", lambda x: tf.nn.softmax(x, 1), IMAGE),
    case("softmax_float16", tf.nn.softmax, f16("N", "C")),
    case("log_softmax", tf.nn.log_softmax, f32("N", 2, "C", low=-100, high=100)),
    case("log_softmax_float64", tf.nn.log_softmax, f64("C")),
]
