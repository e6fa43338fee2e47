"""What is inside a TFLite file. That it computes the right thing is for the cases to show."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from harness import Case, case, check, convert, f32, f64, i32, i64, run_command, tf, weights
from harness.routes import build_source
from harness.tflite_target import TfliteModel


def checked(the_case: Case, folder) -> TfliteModel:
    check(the_case, "tflite", folder)
    return TfliteModel(folder / "converted.tflite")


def classifier(x):
    x = tf.nn.relu6(tf.nn.conv2d(x, weights(3, 3, 3, 8), 2, "SAME") + weights(8))
    x = tf.nn.relu(tf.nn.depthwise_conv2d(x, weights(3, 3, 8, 2), [1] * 4, "SAME") + weights(16))
    x = tf.reshape(tf.nn.max_pool2d(x, 8, 8, "SAME"), [-1, 16])
    return tf.nn.softmax(tf.nn.relu(x @ weights(16, 5) + weights(5)))


def test_biases_activations_and_padding_are_fused(tmp_path):
    model = checked(case("classifier", classifier, f32("N", 15, 16, 3)), tmp_path)
    layers = "CONV_2D DEPTHWISE_CONV_2D MAX_POOL_2D FULLY_CONNECTED SOFTMAX"
    assert model.node_counts == dict.fromkeys(layers.split(), 1)


def test_xnnpack_takes_a_pinned_model_whole(tmp_path):
    model = checked(case("classifier", classifier, f32(2, 15, 16, 3)), tmp_path)
    assert model.left_by_xnnpack() == []


def test_a_model_runs_before_it_is_resized(tmp_path):
    def shrink(x):
        return tf.nn.conv2d(x, weights(5, 5, 1, 2), 1, "VALID")

    model = checked(
        case("shrink", shrink, f32("N", "H", "W", 1), sizes=[{"H": 9, "W": 6}]), tmp_path
    )
    interpreter = Interpreter(str(model.path))
    interpreter.allocate_tensors()
    interpreter.invoke()
    (details,) = interpreter.get_input_details()
    assert list(details["shape"]) == [1, 8, 8, 1]
    assert list(details["shape_signature"]) == [-1, -1, -1, 1]


def test_versions_follow_dtypes_and_settings(tmp_path):
    def function(x, n):
        return tf.nn.depthwise_conv2d(
            x, weights(2, 2, 2, 1), [1] * 4, "SAME", dilations=[2, 2]
        ), n * n

    model = checked(case("versions", function, f32(1, 6, 6, 2), i64(3)), tmp_path)
    depthwise, multiply = 4, 18
    versions = {code.builtinCode: code.version for code in model.flatbuffer.operatorCodes}
    assert versions == {depthwise: 2, multiply: 5}


def test_a_reshaped_tensor_is_not_overwritten(tmp_path):
    def function(x, y):
        total = x * y + y
        return tf.reshape(tf.reshape(total, [6]) * tf.range(6), [2, 3]) - total

    check(case("aliased", function, i32(2, 3), i32(2, 3)), "tflite", tmp_path)


def test_a_size_beyond_int32_fails_the_run(tmp_path):
    model = checked(case("range", lambda n: tf.ones([n]), i64(values=3)), tmp_path)
    with pytest.raises(RuntimeError, match="out of bounds"):
        model.run({model.input_names[0]: np.int64(2**32 + 3)})


def shrinking(x):
    x = tf.nn.max_pool2d(tf.nn.conv2d(x, weights(3, 3, 1, 2), 2, "VALID"), 2, 2, "VALID")
    return tf.reduce_sum(x, [1, 2])


@pytest.mark.parametrize("size", [(4, 9), (9, 4), (2, 2)])
def test_a_window_beyond_its_image_fails_the_run(size, tmp_path):
    fitting = case("shrinking", shrinking, f32(1, "H", "W", 1), sizes=[{"H": 5, "W": 5}])
    model = checked(fitting, tmp_path)
    with pytest.raises(RuntimeError):
        model.run({model.input_names[0]: np.ones((1, *size, 1), np.float32)})


def pooled_classifier(x):
    x = tf.nn.conv2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), weights(3, 3, 1, 4), 2, "VALID")
    x = tf.nn.relu(tf.nn.conv2d(x, weights(2, 3, 4, 4), 1, "VALID"))
    return tf.reduce_mean(x, [1, 2]) @ weights(4, 3)


def test_a_classifier_of_open_size_needs_no_size_arithmetic(tmp_path):
    sizes = [{"H": 3, "W": 5}, {"H": 10, "W": 13}]
    subject = case("pooled", pooled_classifier, f32("N", "H", "W", 1), sizes=sizes)
    model = checked(subject, tmp_path)
    layers = {"PAD": 1, "CONV_2D": 2, "MEAN": 2, "FULLY_CONNECTED": 1}
    assert model.node_counts == {**layers, "GATHER": 2}
    for size in [(2, 5), (3, 4), (0, 9), (9, 0)]:
        for run in model.runners().values():
            with pytest.raises(RuntimeError):
                run({model.input_names[0]: np.ones((2, *size, 1), np.float32)})


def test_a_window_beyond_its_image_has_no_position_in_a_branch(tmp_path):
    def function(x):
        def pooled():
            return tf.reduce_sum(tf.nn.max_pool2d(x, 2, 2, "VALID"))

        return tf.cond(tf.shape(x)[2] > 3, pooled, lambda: tf.reduce_sum(x))

    sizes = [{"H": 1, "W": 1}, {"H": 1, "W": 4}, {"H": 5, "W": 4}]
    check(case("branch", function, f32(1, "H", "W", 2), sizes=sizes), "tflite", tmp_path)


@pytest.mark.parametrize("shape", [(1_000_003,), (1000, 1001)])
def test_long_sums_keep_their_digits(shape, tmp_path):
    def function(x):
        terms = x + tf.fill(shape, 0.1)
        return tf.reduce_sum(terms), tf.reduce_mean(terms)

    check(case("long", function, f32(values=1.0), tolerance=5e-5), "tflite", tmp_path)


@pytest.mark.parametrize(
    ("dims", "sizes"),
    [
        (("T", 2), [{"T": 1_000_003}, {"T": 4097}, {"T": 1}, {"T": 0}]),
        ((1, "H", "W", 2), [{"H": 1000, "W": 1001}]),
    ],
)
def test_long_sums_of_open_length_keep_their_digits(dims, sizes, tmp_path):
    axes = [axis for axis, size in enumerate(dims) if isinstance(size, str)]
    source = build_source(case("long", lambda x: tf.reduce_sum(x, axes), f32(*dims)))
    path, flags = source.write(tmp_path)
    model = convert(path, tmp_path, *flags, target="tflite")
    for each in sizes:
        x = np.full([each.get(size, size) for size in dims], 0.1, np.float32)
        for run in model.runners().values():
            (total,) = run({model.input_names[0]: x}).values()
            np.testing.assert_allclose(total, x.sum(tuple(axes), np.float64), 5e-5)


@pytest.mark.parametrize("dims", [("N", 9, 7, 2), ("N", "H", "W", 2)])
def test_an_empty_batch_keeps_its_height_and_width(dims, tmp_path):
    def function(x):
        return tf.nn.conv2d(x, weights(3, 3, 2, 4), 2, "SAME")

    model = checked(case("images", function, f32(*dims)), tmp_path)
    empty = np.zeros((0, 9, 7, 2), np.float32)
    for run in model.runners().values():
        (result,) = run({model.input_names[0]: empty}).values()
        assert result.shape == (0, 5, 4, 4)


def test_loops_may_take_no_turns_over_empty_tensors(tmp_path):
    def function(boxes, scores):
        kept = tf.image.non_max_suppression(boxes, scores, 3)
        return tf.map_fn(lambda box: box * 2, tf.gather(boxes, kept))

    model = checked(case("detections", function, f32("N", 4), f32("N")), tmp_path)
    nothing = [np.zeros((0, 4), np.float32), np.zeros(0, np.float32)]
    for run in model.runners().values():
        (result,) = run(dict(zip(model.input_names, nothing, strict=True))).values()
        assert result.shape == (0, 4)


def test_float64_that_only_widens_is_narrowed(tmp_path):
    def function(x, n):
        wide, count = tf.cast(x, tf.float64), tf.cast(n, tf.float64)
        return [
            [wide < 0.1, wide <= 0.1, wide > 0.1, wide >= 0.1, wide < 1e300, wide > -1e300],
            [count < 2.5, count >= -2.5, count > 2.0**24, count == 3.0],
            tf.argmax(tf.reverse(count, [0])),
            tf.reduce_max(tf.abs(tf.pad(wide, [[1, 0]]))[:3]),
        ]

    floats = f32(values=[0.1, np.nextafter(np.float32(0.1), 0), -3e38, np.inf, -np.inf, np.nan])
    integers = i32(values=[2, 3, -3, -2, 2**24, 2**24 + 1])
    checked(case("widened", function, floats, integers), tmp_path)


def test_float64_is_refused_and_not_rounded(tmp_path):
    model, flags = build_source(case("exp", tf.exp, f64(3))).write(tmp_path)
    output = tmp_path / "model.tflite"
    message = run_command("convert", model, "-o", output, *flags, status=1).stderr
    assert "Exp: it needs arithmetic in float64" in message
    assert not output.exists()
