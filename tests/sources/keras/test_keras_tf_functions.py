"""The layers in which Keras 2 wraps TensorFlow's functions and ops, against tf-keras."""

import numpy as np
import pytest
import tf_keras
from harness.command import run_command
from harness.keras_check import convert_file, save
from harness.keras_functions import check_functions, each_of, model_of, weights
from harness.oracle import tf
from tf_keras.src.engine.base_layer import TensorFlowOpLayer

v1 = tf.compat.v1
K = tf_keras.backend


MATH = {
    **each_of(
        tf.math,
        "abs angle asinh atan ceil conj cos cosh erf erfc exp expm1 floor imag log_sigmoid "
        "negative real rint round sigmoid sign sin sinh softplus square tanh",
        lambda f: lambda x: f(x),
    ),
    **each_of(
        tf.math,
        "acos asin atanh bessel_i0 bessel_i0e bessel_i1 bessel_i1e digamma erfinv ndtri "
        "lgamma log log1p reciprocal rsqrt sqrt tan",
        lambda f: lambda unit: f(unit),
    ),
    **each_of(tf.math, "is_finite is_inf is_nan", lambda f: lambda odd: f(odd)),
    **each_of(
        tf.math,
        "add atan2 divide divide_no_nan equal floordiv floormod greater greater_equal less "
        "less_equal maximum minimum multiply multiply_no_nan not_equal pow squared_difference "
        "subtract truediv xdivy xlog1py xlogy",
        lambda f: lambda unit, x: (f(unit, unit * unit), f(unit, 2), f(1.5, unit)),
    ),
    **each_of(
        tf.math, "logical_and logical_or logical_xor", lambda f: lambda x, flag: f(flag, x > 0)
    ),
    **each_of(
        tf.bitwise,
        "bitwise_and bitwise_or bitwise_xor left_shift right_shift",
        lambda f: lambda i, j: (f(i, j), f(i, 3)),
    ),
    "operators": lambda x, y: (
        x + 1,
        1 - x,
        x * weights(6),
        2 / x,
        x // y,
        x % 2,
        -x,
        abs(x),
        x**2,
    ),
    "on_integers": lambda i, j: (i + np.arange(6), 7 // j, i % j, ~i, tf.truncatediv(i, j)),
    "old_division": lambda x, i, j: (v1.div(i, j), v1.div(x, 2), tf.realdiv(x, 3.0)),
    "others": lambda unit, i, j, flag: (tf.acosh(unit + 1), tf.truncatemod(i, j), ~flag),
    "add_n": lambda x, y: tf.add_n([x, y, x]),
    "scalar_mul": lambda x: tf.scalar_mul(3.0, x),
    "clip_by_value": lambda x, y: (tf.clip_by_value(x, -1, 0.5), tf.clip_by_value(x, -abs(y), 1.0)),
    "polyval": lambda x: tf.math.polyval([1.0, -2.0, 0.5], x),
    "reciprocal_no_nan": lambda x: tf.math.reciprocal_no_nan(tf.round(x)),
    "casts": lambda x, i: (tf.cast(x, tf.int32), v1.to_float(i), v1.to_int64(x), v1.to_int32(x)),
    "saturate_cast": lambda x: tf.saturate_cast(x * 200, tf.uint8),
    "fake_quant": lambda x: (
        tf.quantization.fake_quant_with_min_max_args(x, -2, 1, 4, True),
        tf.quantization.fake_quant_with_min_max_vars(x, -1.0, 3.0, 5),
        tf.quantization.fake_quant_with_min_max_vars_per_channel(x, [-1.0] * 6, [2.0] * 6),
    ),
    "backend": lambda x, fixed: (
        K.relu(x, 0.1, 2.0),
        K.hard_sigmoid(x),
        K.dot(fixed, tf.constant(weights(6, 2))),
        K.batch_dot(fixed, fixed, 2),
        K.repeat_elements(fixed, 2, 1),
        tf_keras.losses.mse(x, x * x),
    ),
}

WIDE = {
    "division": lambda i, j, byte, long: (i / j, byte / 255, long / 2),
    "double": lambda double, x: (double * 0.1, v1.to_double(x), tf.linspace(0, 5, tf.shape(x)[1])),
    "half": lambda half: (half * 0.1, 2 - half),
    "bitcast": lambda x: tf.bitcast(x, tf.int32),
    "central_crop": lambda image: tf.image.central_crop(image, 0.6),
}

REDUCTIONS = {
    **each_of(
        tf.math,
        "reduce_euclidean_norm reduce_logsumexp reduce_max reduce_mean reduce_min reduce_prod "
        "reduce_std reduce_sum reduce_variance",
        lambda f: lambda x: (f(x), f(x, 1), f(x, axis=[0, -1], keepdims=True)),
    ),
    **each_of(tf, "reduce_all reduce_any", lambda f: lambda flag: f(flag, -1)),
    **each_of(tf, "argmax argmin", lambda f: lambda x: (f(x), f(x, -1, tf.int32))),
    **each_of(
        tf.math,
        "cumprod cumsum cumulative_logsumexp",
        lambda f: lambda x: (f(x), f(x, 2, exclusive=True, reverse=True)),
    ),
    **each_of(tf, "argsort sort", lambda f: lambda x: (f(x), f(x, 1, "DESCENDING"))),
    **each_of(
        tf.math,
        "segment_max segment_mean segment_min segment_prod segment_sum",
        lambda f: lambda fixed: f(fixed[0], [0, 0, 2, 2]),
    ),
    **each_of(
        tf.math,
        "unsorted_segment_max unsorted_segment_min unsorted_segment_prod unsorted_segment_sum "
        "unsorted_segment_mean unsorted_segment_sqrt_n",
        lambda f: lambda row, ids: f(row, ids, 7),
    ),
    "old_names": lambda x: (
        v1.reduce_sum(x, reduction_indices=1, keep_dims=True),
        v1.argmax(x, dimension=1),
        v1.norm(x, axis=1, keep_dims=True),
        v1.nn.moments(x, [1], keep_dims=True),
    ),
    "moments": lambda x: tf.nn.moments(x, [0, 1]),
    "count_nonzero": lambda i: tf.math.count_nonzero(i, 1, dtype=tf.int32),
    "norm": lambda x: (tf.norm(x), tf.norm(x, 1, -1), tf.norm(x, np.inf, (1, 2)), tf.norm(x, 3, 1)),
    "normalize": lambda x: (tf.linalg.normalize(x, 1, -1), tf.math.l2_normalize(x, 1, 9.0)),
    "clip_by_norm": lambda x: tf.clip_by_norm(x, 3.5, [-1]),
    "top_k": lambda x: tuple(tf.math.top_k(x, 2)),
    "in_top_k": lambda ids, row: tf.math.in_top_k(ids[:, 0], row, 2),
    "invert_permutation": lambda row: tf.math.invert_permutation(tf.argsort(row[0])),
    "dynamic_partition": lambda row, ids: tf.dynamic_partition(row, ids % 2, 2),
    "searchsorted": lambda i, j: tf.searchsorted(tf.sort(i), j, "right"),
    "unique": lambda ids: (*tf.unique(ids[0]), *tf.unique_with_counts(ids[0])),
}

ARRAYS = {
    "subscripts": lambda x: (
        x[0],
        x[:, 1:-1:2, ::-1],
        x[..., None, 2],
        x[:, : tf.shape(x)[1] // 2],
    ),
    "masks": lambda x, flag: (x[flag], tf.boolean_mask(x, flag[0, 0], axis=2)),
    "gather": lambda x, j, ids: (
        tf.gather(x, [2, 0], axis=1),
        tf.gather(x, j, batch_dims=2),
        tf.gather_nd(x, j[:, :2, :2], batch_dims=1),
        tf.nn.embedding_lookup(weights(6, 3), ids),
    ),
    "slice": lambda x: (
        tf.slice(x, [0, 1, 2], [-1, 3, 2]),
        tf.strided_slice(x, [0, 1], [0, 6], [1, 2], end_mask=1),
    ),
    "where": lambda x, flag: (tf.where(flag, x, 0), tf.where(flag), v1.where(flag[:, 0, 0], x, -x)),
    "scatter_nd": lambda row: tf.scatter_nd([[2], [0]], row[0, :2], [4]),
    **each_of(
        tf,
        "tensor_scatter_nd_add tensor_scatter_nd_max tensor_scatter_nd_min tensor_scatter_nd_sub "
        "tensor_scatter_nd_update",
        lambda f: lambda row: f(row, [[0, 1], [0, 3]], [0.5, -1]),
    ),
    "filled": lambda x: (
        tf.zeros([tf.shape(x)[0], 2]),
        tf.ones(tf.shape(x), tf.int32),
        tf.fill(tf.shape(x)[:2], 2.5),
        tf.zeros_like(x),
        tf.ones_like(x, tf.bool),
        tf.eye(tf.shape(x)[1], 3, [2]),
    ),
    "range": lambda x: (tf.range(tf.shape(x)[1]), tf.range(1, tf.shape(x)[1], 1.5)),
    "linspace": lambda row: tf.linspace(row, 3.0, 4, axis=-1),
    "one_hot": lambda i: (tf.one_hot(i, 4), tf.one_hot(i, 3, 5, -1, axis=1)),
    "sequence_mask": lambda ids: (tf.sequence_mask(ids), tf.sequence_mask(ids, 4, tf.float32)),
    "identities": lambda x: (
        tf.identity(x),
        tf.stop_gradient(x),
        tf.debugging.check_numerics(x, "finite"),
        tf.ensure_shape(x, [None, None, 6]),
    ),
    "sizes": lambda x: (tf.shape(x, tf.int64), tf.size(x), tf.rank(x)),
    "reshape": lambda x: (tf.reshape(x, [tf.shape(x)[0], -1, 3]), tf.reshape(x, [-1])),
    "axes": lambda x: (
        tf.expand_dims(x, -2),
        tf.squeeze(x[..., :1], -1),
        tf.transpose(x, [1, 0, 2]),
    ),
    "transpose": lambda x: tf.transpose(x),
    "broadcast_to": lambda x: tf.broadcast_to(x[:, :1], tf.shape(x)),
    "reverse": lambda x, j: (tf.reverse(x, [1]), tf.reverse_sequence(x, j[:, 0, 0], 1, 0)),
    "roll": lambda x: tf.roll(x, [1, -2], [1, 2]),
    "repeat": lambda x: (tf.tile(x, [1, 2, 1]), tf.repeat(x, 2, 1), tf.repeat(x, [2, 0, 1] * 2, 2)),
    "pad": lambda x: (
        tf.pad(x, [[0, 0], [1, tf.shape(x)[1]], [2, 0]], constant_values=3),
        tf.pad(x, [[0, 0], [1, 2], [2, 0]], "reflect"),
    ),
    "join": lambda x, row: (
        tf.concat([x, -x], 1),
        tf.concat([row, weights(2, 6)], 0),
        tf.stack([x, -x], -1),
    ),
    "stack_sizes": lambda x: tf.stack([tf.shape(x)[1], 3]),
    "split": lambda x: (tf.split(x, 3, -1), tf.split(x, [2, -1], 1), tf.unstack(x, axis=2)),
    "blocks": lambda patch: tf.batch_to_space(
        tf.space_to_batch(patch, [2, 3], [[1, 1], [0, 0]]) * 2, [2, 3], [[0, 1], [1, 0]]
    ),
}

LINALG = {
    "matmul": lambda x, y: (
        x @ weights(6, 2),
        tf.matmul(x, y, transpose_b=True),
        tf.matmul(x, y, adjoint_a=True),
    ),
    "matvec": lambda x, row: tf.linalg.matvec(x, row),
    "tensordot": lambda x: (
        tf.tensordot(x, weights(6, 2), 1),
        tf.tensordot(x, x, [[0, 1], [0, 1]]),
    ),
    "cross": lambda x: tf.linalg.cross(x[..., :3], x[..., 3:]),
    **each_of(tf.linalg, "adjoint matrix_transpose trace", lambda f: lambda x: f(x)),
    **each_of(tf.linalg, "cholesky det eigvalsh inv qr svd", lambda f: lambda matrix: f(matrix)),
    "eigh": lambda matrix: [tf.abs(part) for part in tf.linalg.eigh(matrix)],
    "spectral_norm": lambda fixed: tf.norm(fixed, 2, (1, 2)),
    "diagonals": lambda x, row, fixed: (
        tf.linalg.band_part(x, 1, -1),
        tf.linalg.diag(row, k=1, padding_value=2),
        tf.linalg.diag_part(fixed, k=(-1, 1), align="LEFT_RIGHT"),
        tf.linalg.tensor_diag_part(tf.linalg.tensor_diag(fixed[0])),
        tf.linalg.set_diag(fixed, row[:, :4]),
    ),
    "solve": lambda matrix: (
        tf.linalg.solve(matrix, matrix + 1, adjoint=True),
        tf.linalg.triangular_solve(matrix, matrix + 1, lower=False),
    ),
}

NN = {
    **each_of(
        tf.nn, "crelu elu gelu l2_loss relu relu6 selu silu softsign", lambda f: lambda x: f(x * 3)
    ),
    **each_of(tf.nn, "log_softmax softmax", lambda f: lambda x: (f(x), f(x, 1))),
    "settings": lambda x: (tf.nn.leaky_relu(x, 0.3), tf.nn.gelu(x, True), tf.nn.silu(x, 0.5)),
    "bias_add": lambda patch: (
        tf.nn.bias_add(patch, weights(4)),
        tf.nn.bias_add(patch, weights(8), "NCHW"),
    ),
    "batch_normalization": lambda x: tf.nn.batch_normalization(
        x, weights(6), 2.0, None, weights(6), 0.1
    ),
    "lrn": lambda patch: tf.nn.local_response_normalization(patch, 1, 2.0, 0.3, 0.75),
    "losses": lambda unit, x: (
        tf.nn.sigmoid_cross_entropy_with_logits(unit, x),
        tf.nn.softmax_cross_entropy_with_logits(unit, x, 1),
    ),
    "conv1d": lambda x: tf.nn.conv1d(x, weights(3, 6, 2), 2, "SAME"),
    "conv2d": lambda image: (
        tf.nn.conv2d(image, weights(3, 2, 3, 4), [1, 2, 1, 1], [[0, 0], [1, 2], [0, 1], [0, 0]]),
        tf.nn.convolution(image, weights(2, 2, 3, 2), padding="SAME", dilations=[2, 3]),
        tf.nn.atrous_conv2d(image, weights(2, 2, 3, 2), 2, "VALID"),
        v1.nn.conv2d(image, filter=weights(1, 1, 3, 2), strides=2, padding="VALID"),
    ),
    "conv3d": lambda volume: tf.nn.conv3d(volume, weights(2, 2, 2, 2, 3), [1, 1, 2, 1, 1], "SAME"),
    "separable": lambda image: (
        tf.nn.depthwise_conv2d(image, weights(3, 3, 3, 2), [1] * 4, "SAME", dilations=[2, 2]),
        tf.nn.separable_conv2d(
            image, weights(3, 3, 3, 2), weights(1, 1, 6, 2), [1, 2, 2, 1], "VALID"
        ),
    ),
    "transposed": lambda patch, fixed: (
        tf.nn.conv2d_transpose(patch, weights(3, 3, 2, 4), [tf.shape(patch)[0], 15, 12, 2], 2),
        tf.nn.conv1d_transpose(fixed, weights(3, 2, 6), [tf.shape(fixed)[0], 9, 2], 2, "VALID"),
    ),
    **each_of(
        tf.nn,
        "avg_pool avg_pool2d max_pool max_pool2d",
        lambda f: lambda image: f(image, [3, 2], 2, "SAME"),
    ),
    **each_of(tf.nn, "avg_pool1d max_pool1d", lambda f: lambda x: f(x, 3, 2, "VALID")),
    **each_of(tf.nn, "avg_pool3d max_pool3d", lambda f: lambda volume: f(volume, 2, 2, "VALID")),
    **each_of(tf.nn, "depth_to_space space_to_depth", lambda f: lambda patch: f(patch, 2)),
    "pool": lambda x: [tf.nn.pool(x, [3], kind, [2], "SAME") for kind in ("MAX", "AVG")],
    "argmax": lambda patch: tuple(
        tf.nn.max_pool_with_argmax(patch, 2, 2, "VALID", "NHWC", tf.int64, True)
    ),
    "dilation2d": lambda patch: tf.nn.dilation2d(
        patch, weights(2, 3, 4), [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1]
    ),
    "patches": lambda image, volume: (
        tf.image.extract_patches(image, [1, 3, 2, 1], [1, 2, 2, 1], [1, 1, 2, 1], "SAME"),
        tf.extract_volume_patches(volume, [1, 2, 2, 2, 1], [1, 2, 1, 2, 1], "VALID"),
    ),
}

SIGNAL = {
    **each_of(
        tf.signal,
        "fft fft2d fft3d ifft ifft2d ifft3d",
        lambda f: lambda volume: f(tf.complex(volume, volume * volume))[0],
    ),
    **each_of(tf.signal, "fftshift ifftshift", lambda f: lambda x: (f(x), f(x, 1))),
    "frame": lambda x: (tf.signal.frame(x, 4, 2), tf.signal.frame(x, 3, 2, True, 7, axis=1)),
    "overlap_and_add": lambda x: tf.signal.overlap_and_add(x, 4),
    "stft": lambda sound: (
        tf.abs(tf.signal.stft(sound, 13, 5)),
        tf.signal.stft(sound, 16, 7, 32, window_fn=None, pad_end=True),
    ),
    **each_of(
        tf.signal, "dct idct", lambda f: lambda x: (f(x), f(x, 3, 8), f(x, n=4, norm="ortho"))
    ),
    "mfccs": lambda x: tf.signal.mfccs_from_log_mel_spectrograms(x),
    "inverse_stft": lambda fixed: tf.signal.inverse_stft(tf.complex(fixed, -fixed), 8, 3, 10),
}

BOXES = [[0.1, 0.2, 0.8, 0.9], [-0.1, 0.03, 0.5, 1.2]]


def boxes_in(fixed):
    return tf.concat([fixed[..., :2], fixed[..., :2] + 3], -1)


IMAGE = {
    "resize": lambda image, patch: (
        tf.image.resize(image, (5, 13)),
        tf.image.resize(image, tf.shape(image)[1:3] * 2, "nearest"),
        tf.image.resize(patch, (5, 9), "bicubic", preserve_aspect_ratio=True, antialias=True),
        tf.image.resize_with_pad(image, 11, 6),
        tf.image.resize_with_crop_or_pad(image, 8, 13),
    ),
    **each_of(
        v1.image,
        "resize_area resize_bicubic resize_bilinear resize_nearest_neighbor",
        lambda f: lambda patch: f(patch, (5, 9), align_corners=True),
    ),
    "old_resize": lambda patch: (
        v1.image.resize(patch, (5, 9)),
        v1.image.resize(patch, (3, 9), 1, True),
    ),
    "boxes": lambda image: (
        tf.image.crop_to_bounding_box(image, 1, 2, 4, 3),
        tf.image.pad_to_bounding_box(image[0], 1, 2, 14, 15),
        tf.image.crop_and_resize(image, BOXES, [0, 0], (3, 4), extrapolation_value=2.0),
    ),
    **each_of(
        tf.image,
        "flip_left_right flip_up_down hsv_to_rgb image_gradients per_image_standardization "
        "rgb_to_grayscale rgb_to_hsv rgb_to_yiq rgb_to_yuv rot90 sobel_edges total_variation "
        "transpose yiq_to_rgb yuv_to_rgb",
        lambda f: lambda image: f(image),
    ),
    **each_of(
        tf.image,
        "adjust_brightness adjust_contrast adjust_gamma adjust_hue adjust_saturation",
        lambda f: lambda image: f(image, 0.3),
    ),
    "grayscale_to_rgb": lambda image: tf.image.grayscale_to_rgb(image[..., :1]),
    "convert_image_dtype": lambda image, photo: (
        tf.image.convert_image_dtype(photo, tf.float32),
        tf.image.convert_image_dtype(image * 2, tf.uint8, saturate=True),
        tf.image.convert_image_dtype(photo, tf.int16),
        tf.image.adjust_brightness(photo, 0.25),
    ),
    "measures": lambda image: (
        tf.image.psnr(image, image * image, 2.0),
        tf.image.ssim(image, image * image, 1.0, 4, 1.0, 0.02, 0.05),
    ),
    "suppression": lambda fixed: (
        tf.image.non_max_suppression(boxes_in(fixed[0]), fixed[0, :, 4], 3, 0.2),
        *tf.image.non_max_suppression_with_scores(
            boxes_in(fixed[0]), tf.sigmoid(fixed[0, :, 4]), 3, 0.9, 0.0, 0.5
        ),
        *tf.image.combined_non_max_suppression(
            boxes_in(fixed)[:, :, None], tf.sigmoid(fixed[..., 4:]), 2, 3, 0.2, clip_boxes=False
        ),
    ),
}

OLD_NAMES = {
    **each_of(
        v1,
        "count_nonzero reduce_logsumexp reduce_max reduce_mean reduce_min reduce_prod",
        lambda f: lambda x: f(x, reduction_indices=[1]),
    ),
    **each_of(v1, "reduce_all reduce_any", lambda f: lambda flag: f(flag, 1, keep_dims=True)),
    **each_of(v1, "ones_like shape size transpose zeros_like", lambda f: lambda x: f(x)),
    **each_of(v1.nn, "log_softmax softmax", lambda f: lambda x: f(x, dim=1)),
    **each_of(v1.nn, "avg_pool max_pool", lambda f: lambda image: f(image, 2, 2, "SAME")),
    **each_of(v1.nn, "depth_to_space space_to_depth", lambda f: lambda patch: f(patch, 2)),
    "arrays": lambda x, flag: (
        v1.expand_dims(x, dim=1),
        v1.squeeze(x[:, :1], squeeze_dims=[1]),
        v1.boolean_mask(x, flag),
        v1.gather(x, [1], axis=1),
        v1.gather_nd(x, [[0, 1]]),
        v1.pad(x, [[0, 0], [1, 1], [0, 2]], "SYMMETRIC"),
        v1.convert_to_tensor(x, tf.float32),
    ),
    "others": lambda x: (v1.argmin(x, 1), v1.scalar_mul(2.0, x), v1.nn.crelu(x)),
    "convolutions": lambda x, patch, volume: (
        v1.nn.conv1d(x, weights(3, 6, 2), 2, "SAME"),
        v1.nn.conv3d(volume, weights(2, 2, 2, 2, 3), [1] * 5, "VALID"),
        v1.nn.convolution(patch, weights(2, 2, 4, 2), "SAME", dilation_rate=[2, 2]),
        v1.nn.depthwise_conv2d(patch, weights(3, 3, 4, 1), [1] * 4, "SAME", rate=[2, 2]),
        v1.nn.separable_conv2d(patch, weights(3, 3, 4, 1), weights(1, 1, 4, 2), [1] * 4, "SAME"),
        v1.nn.conv2d_transpose(patch[:1], weights(3, 3, 2, 4), [1, 16, 12, 2], [1, 2, 2, 1]),
        v1.nn.pool(patch, [2, 2], "AVG", "VALID"),
        v1.extract_image_patches(patch, [1, 2, 2, 1], [1, 2, 2, 1], [1] * 4, "VALID"),
    ),
    "crop_and_resize": lambda image: v1.image.crop_and_resize(image, BOXES, [0, 0], (3, 4)),
}

FAMILIES = {
    "old_names": OLD_NAMES,
    "math": MATH,
    "wide": WIDE,
    "reductions": REDUCTIONS,
    "arrays": ARRAYS,
    "linalg": LINALG,
    "nn": NN,
    "signal": SIGNAL,
    "image": IMAGE,
}


@pytest.mark.parametrize("family", FAMILIES)
def test_functions_match_tf_keras(family, tmp_path):
    # TFLite has no float64.
    targets = ["onnx"] if family == "wide" else ["onnx", "tflite"]
    # Keras 2 cannot write an ellipsis to a .keras file.
    suffixes = [".h5", ".keras"] if family in ("wide", "signal") else [".h5"]
    check_functions(tf_keras, FAMILIES[family], tmp_path, targets=targets, suffixes=suffixes)


def node_layer(function, x, name):
    """The layer that TensorFlow up to 2.3 made of the last op that `function` applies to `x`."""
    graph = tf.function(function, autograph=False).get_concrete_function(x.type_spec).graph
    op = graph.outputs[0].op.inputs[0].op
    values = {place: tf.get_static_value(tensor) for place, tensor in enumerate(op.inputs)}
    constants = {place: value for place, value in values.items() if value is not None}
    layer = TensorFlowOpLayer(op.node_def.SerializeToString(), name, constants)
    return layer([x] * (len(values) - len(constants)))


def test_layers_that_hold_a_node(tmp_path):
    applied = [
        lambda x: 2 / x,
        lambda x: x[:, 1::2, None, -1],
        lambda x: tf.concat([x, x], 1),
        lambda x: tf.split(x, 2, 2)[0],
        lambda x: tf.nn.leaky_relu(x, 0.3),
        lambda x: tf.pad(x, [[0, 0], [1, 2], [0, 1]], "REFLECT"),
        lambda x: tf.argmax(x, 1, tf.int32),
    ]
    functions = {
        "nodes": lambda x: [node_layer(each, x, f"op{i}") for i, each in enumerate(applied)]
    }
    check_functions(tf_keras, functions, tmp_path, suffixes=[".h5"])


def test_random_numbers_follow_their_distributions(tmp_path):
    functions = {
        "draws": lambda x: (
            tf.random.normal(tf.shape(x), 3.0, 0.5),
            tf.random.truncated_normal(tf.shape(x), 3.0, 0.5),
            tf.random.uniform(tf.shape(x), -2, 4),
            tf.random.uniform(tf.shape(x), 1, 4, tf.int32),
            tf.nn.dropout(tf.ones_like(x), 0.75),
            tf.random.categorical(tf.zeros_like(x[0]) + np.log(np.arange(1, 7) / 21), 300),
        )
    }
    converted = convert_file(save(model_of(tf_keras, functions), tmp_path / "model.h5"), "onnx")
    for run in converted.runners().values():
        results = run({"x": weights(50, 100, 6)})
        normal, truncated, uniform, whole, dropped, classes = (
            results[name] for name in converted.output_names
        )
        assert (normal.mean(), normal.std()) == pytest.approx((3, 0.5), abs=0.03)
        assert (uniform.min(), uniform.mean(), uniform.max()) == pytest.approx((-2, 1, 4), abs=0.1)
        assert (truncated.min(), truncated.max()) == pytest.approx((2, 4), abs=0.01)
        assert set(whole.flat) == {1, 2, 3}
        assert set(dropped.flat) == {0, 4}
        assert (dropped.mean(), classes.mean()) == pytest.approx((1, 70 / 21), abs=0.1)


@pytest.mark.parametrize(
    ("function", "reason", "advice"),
    [
        (
            lambda x: tf.math.special.spence(x),
            "tf.math.special.spence is not read natively",
            "--trust-code",
        ),
        (
            lambda x: tf.RaggedTensor.from_tensor(x).values,
            "a ragged or sparse tensor",
            "--trust-code",
        ),
        (lambda x: x == 1, "does not record all of its operands", "SavedModel"),
    ],
)
def test_a_function_that_cannot_be_read_is_named(function, reason, advice, tmp_path):
    model = model_of(tf_keras, {"refused": lambda x: function(x * 2)})
    path = save(model, tmp_path / "model.h5")
    message = run_command("convert", path, "-o", tmp_path / "model.onnx", status=1).stderr
    assert reason in message
    assert advice in message
