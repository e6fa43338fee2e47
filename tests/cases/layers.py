"""Keras layers and TensorFlow's Python functions, each of which expands to many ops."""

import keras
import tf_keras
from harness import case, f32, i32, tf, weights

IMAGE = f32("N", "H>=4", "W>=4", 4)
SEQUENCE = f32("N", "L>=3", 4)

# Each entry makes a layer from the `layers` module of either Keras.
LAYERS = {
    "layer_norm": (lambda k: k.LayerNormalization(), SEQUENCE),
    "layer_norm_inner_axis": (lambda k: k.LayerNormalization(1), f32("N", 5, "L", 3)),
    "layer_norm_two_axes": (lambda k: k.LayerNormalization([1, 2], 1e-6), f32("N", 3, 4)),
    "group_norm": (lambda k: k.GroupNormalization(2), IMAGE),
    "unit_norm": (lambda k: k.UnitNormalization(), SEQUENCE),
    "batch_norm": (lambda k: k.BatchNormalization(), IMAGE),
    "separable_conv": (lambda k: k.SeparableConv2D(3, 3, 1, "same", dilation_rate=2), IMAGE),
    "grouped_conv": (lambda k: k.Conv2D(6, 3, 2, "same", groups=2, activation="selu"), IMAGE),
    "causal_conv": (lambda k: k.Conv1D(3, 3, padding="causal", dilation_rate=2), SEQUENCE),
    "depthwise_conv_1d": (lambda k: k.DepthwiseConv1D(3, 2, "same"), SEQUENCE),
    "transposed_conv_1d": (lambda k: k.Conv1DTranspose(3, 4, 3), SEQUENCE),
    "conv_lstm": (lambda k: k.ConvLSTM1D(2, 3, padding="same"), f32("N", "T", 5, 2)),
    "simple_rnn": (lambda k: k.SimpleRNN(3, return_sequences=True), SEQUENCE),
    "time_distributed": (lambda k: k.TimeDistributed(k.Conv1D(2, 2)), f32("N", 3, 5, 2)),
    "upsampling": (lambda k: k.UpSampling2D(2, interpolation="bilinear"), IMAGE),
    "upsampling_nearest": (lambda k: k.UpSampling2D([2, 3]), IMAGE),
    "upsampling_1d": (lambda k: k.UpSampling1D(3), f32("N", 4, 2)),
    "cropping": (lambda k: k.Cropping2D(((1, 0), (1, 2))), IMAGE),
    "resizing": (lambda k: k.Resizing(5, 7), IMAGE),
    "center_crop": (lambda k: k.CenterCrop(3, 4), f32("N", 6, 7, 3)),
    "pool_1d": (lambda k: k.AveragePooling1D(3, 2, "same"), SEQUENCE),
    "prelu": (lambda k: k.PReLU(shared_axes=[1, 2]), IMAGE),
    "capped_relu": (lambda k: k.ReLU(2.0, 0.1, 0.5), SEQUENCE),
    "einsum_dense": (lambda k: k.EinsumDense("abc,cde->abde", (None, 2, 3), "mish", "e"), SEQUENCE),
    "dropout": (lambda k: k.SpatialDropout2D(0.5), IMAGE),
    "multi_hot": (lambda k: k.CategoryEncoding(6), i32("N", "L", high=6)),
    "discretization": (lambda k: k.Discretization([-1.0, 0.5, 2.0]), SEQUENCE),
}
ATTENTION = {
    "multi_head_attention": lambda k: k.MultiHeadAttention(2, 3),
    "dot_attention": lambda k: k.Attention(use_scale=True),
    "additive_attention": lambda k: k.AdditiveAttention(),
}


def layer_case(name, make, spec, call=lambda layer, x: layer(x)):
    def setup():
        layer = make()
        call(
            layer, tf.zeros([6 if size is None else size for size in spec.graph_shape], spec.dtype)
        )
        for variable in layer.trainable_weights:
            variable.assign(weights(*variable.shape))
        return layer

    return case(name, call, spec, setup=setup, route="saved_model", pass_shapes=False)


def attend_causally(layer, x):
    arguments = (x, x) if "MultiHead" in type(layer).__name__ else ([x, x],)
    return layer(*arguments, use_causal_mask=True)


def layer_cases(version, layers):
    for name, (make, spec) in LAYERS.items():
        yield layer_case(f"{version}_{name}", lambda make=make: make(layers), spec)
    for name, make in ATTENTION.items():
        yield layer_case(
            f"{version}_{name}", lambda make=make: make(layers), SEQUENCE, attend_causally
        )


PHOTO = f32("N", "H>=4", "W>=4", 3, low=0, high=1)

CASES = [
    *layer_cases("keras3", keras.layers),
    *layer_cases("keras2", tf_keras.layers),
    case("standardize", tf.image.per_image_standardization, PHOTO),
    case("central_crop", lambda x: tf.image.central_crop(x, 0.6), PHOTO),
    case("crop_or_pad", lambda x: tf.image.resize_with_crop_or_pad(x, 5, 9), PHOTO),
    case("letterbox", lambda x: tf.image.resize_with_pad(x, 12, 16), PHOTO),
    case("keep_aspect", lambda x: tf.image.resize(x, [9, 9], preserve_aspect_ratio=True), PHOTO),
    case("rotate", lambda x: tf.image.rot90(tf.image.flip_left_right(x), 3), PHOTO),
    case("grey", tf.image.rgb_to_grayscale, PHOTO),
    case("sobel", tf.image.sobel_edges, PHOTO),
    case("image_gradients", tf.image.image_gradients, PHOTO),
    case("ssim", lambda x: tf.image.ssim(x, x * x, 1.0, filter_size=3), PHOTO),
    case("to_bytes", lambda x: tf.image.convert_image_dtype(x, tf.uint8, True), PHOTO),
    case("frames", lambda x: tf.signal.frame(x, 4, 3, pad_end=True, axis=1), SEQUENCE),
    case("overlap_and_add", lambda x: tf.signal.overlap_and_add(x, 3), SEQUENCE),
    case("sort", lambda x: (tf.sort(x, 1), tf.argsort(x, 1, "DESCENDING")), SEQUENCE),
    case("repeat", lambda x, n: tf.repeat(x, n, 0), f32("N", 2), i32("N", high=4)),
    case("sequence_mask", tf.sequence_mask, i32("N", high=7)),
    case("meshgrid", tf.meshgrid, f32("A"), f32("B")),
    case("moments", lambda x: tf.nn.moments(x, [0, 1]), SEQUENCE),
    case("norm", lambda x: tf.norm(x, axis=[1, 2]), SEQUENCE),
    case("logsumexp", lambda x: tf.reduce_logsumexp(x, 1), SEQUENCE),
    case("eye", lambda x: tf.eye(tf.shape(x)[1], batch_shape=tf.shape(x)[:1]), SEQUENCE),
    case("confusion", tf.math.confusion_matrix, i32("N", high=4), i32("N", high=4)),
    case("take_along_axis", lambda x: tf.gather(x, tf.argmax(x, 1), batch_dims=1), SEQUENCE),
    case(
        "ragged_mean", lambda x: tf.reduce_sum(tf.ragged.boolean_mask(x, x > 0), 1), f32("N", "L")
    ),
]
