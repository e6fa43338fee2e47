"""Custom operators: TensorFlow's own ops, the post-processing of an SSD, and MediaPipe's."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import flexbuffers
from harness import assert_matches, f32, i32, tf, weights

from tflite_models.model import by_converter
from tflite_models.writing import by_hand

FLEX = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
SAME, VALID = 1, 2


def patches(x):
    return tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 1, 1], [1, 1, 2, 1], "SAME")


def beyond_builtins(x, count):
    def turn(i, rows):
        return i + 1, rows.write(i, x[0, 0, 0] * tf.cast(i, tf.float32))

    rows = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[2])
    return {
        "patches": tf.nn.relu(patches(x)),
        "erf": tf.math.erf(x),
        "rolled": tf.roll(x, 1, 2),
        "stacked": tf.while_loop(lambda i, _: i < count, turn, [0, rows])[1].stack(),
    }


def detections(**settings):
    settings |= {"max_detections": 8, "num_classes": 3, "nms_iou_threshold": 0.3}
    settings |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}

    def body(g, offsets, scores):
        operands = [offsets, scores, weights(20, 4, low=0.2, high=0.8)]
        custom = bytes(flexbuffers.Dumps(settings))
        return g.op("TFLite_Detection_PostProcess", operands, results=4, custom=custom)

    def agree_where_used(ours, theirs):
        assert_matches(ours[3], theirs[3])
        used = int(theirs[3][0]) * settings["max_classes_per_detection"]
        assert used > 0
        for got, wanted in zip(ours[:3], theirs[:3], strict=True):
            assert got.shape == wanted.shape
            assert_matches(got[:, :used], wanted[:, :used])
            assert not got[:, used:].any()

    name = "detections_{use_regular_nms}_{max_classes_per_detection}".format(**settings).lower()
    scores = f32(1, 20, 4, low=0, high=1)
    return by_hand(name, body, f32(1, 20, 4), scores, compare=agree_where_used)


def fields(*values):
    """The C struct that MediaPipe's operators have as options, with room for what they compute."""
    return np.array([*values, *[0] * (10 - len(values))], np.int32).tobytes()


def transposed_with_bias(g, x):
    return [
        g.op(
            "Convolution2DTransposeBias",
            [x, weights(5, *kernel, 3), weights(5)],
            results=[g.tensor(shape)],
            custom=fields(padding, 2, 2),
        )
        for padding, kernel, shape in [
            (SAME, (2, 2), (1, 8, 12, 5)),
            (SAME, (4, 3), (1, 8, 12, 5)),
            (VALID, (3, 2), (1, 9, 12, 5)),
        ]
    ]


def pooled_and_unpooled(g, x):
    window = fields(VALID, 3, 2, 3, 2)
    halves = [g.tensor([1, 2, 2, 3]), g.tensor([1, 2, 2, 3])]
    pooled, indices = g.op("MaxPoolingWithArgmax2D", [x], results=halves, custom=window)
    whole = [g.tensor([1, 4, 6, 3])]
    return [pooled, g.op("MaxUnpooling2D", [pooled, indices], results=whole, custom=window)]


def speech_features(g, x):
    framing = {"window_size": 100, "stride": 40, "magnitude_squared": True}
    powers = g.op("AudioSpectrogram", [x], custom=bytes(flexbuffers.Dumps(framing)))
    # LiteRT drops the fractions.
    cepstrum = {"lower_frequency_limit": 20.9, "upper_frequency_limit": 3500.9}
    cepstrum |= {"filterbank_channel_count": 12, "dct_coefficient_count": 5}
    return [
        powers,
        g.op("Mfcc", [powers, np.int32(8000)], custom=bytes(flexbuffers.Dumps(cepstrum))),
    ]


def with_xnnpack(content):
    """LiteRT has MediaPipe's operators only in this delegate."""
    return Interpreter(model_content=content)


MODELS = [
    by_converter(
        "flex",
        beyond_builtins,
        f32("N", "H", "W", 2),
        i32(low=1, high=5),
        settings={"target_spec.supported_ops": FLEX, "_experimental_lower_tensor_list_ops": False},
    ),
    detections(use_regular_nms=False, max_classes_per_detection=1, nms_score_threshold=0.8),
    detections(use_regular_nms=False, max_classes_per_detection=2, nms_score_threshold=0.3),
    detections(
        use_regular_nms=True,
        max_classes_per_detection=1,
        nms_score_threshold=0.7,
        detections_per_class=3,
    ),
    by_hand(
        "transposed_with_bias", transposed_with_bias, f32(1, 4, 6, 3), interpreter=with_xnnpack
    ),
    by_hand("speech_features", speech_features, f32(300, 1)),
    by_hand("pooled_and_unpooled", pooled_and_unpooled, f32(1, 4, 6, 3), interpreter=with_xnnpack),
]
