"""--for tvm, beyond the op cases. Each model is compiled once, and run at all its sizes."""

import dataclasses

import numpy as np
import pytest
from harness import assert_matches, case, check, convert, f32, i32, run_command, tf, weights
from harness.command import CHECKOUT
from harness.reference import Reference
from harness.target import RunFailure
from targets.profiles.models import MODELS, conv, lstm


def for_tvm(subject, folder):
    reference = Reference(subject, folder)
    flags = [*reference.endpoint_flags, *reference.shape_flags]
    return convert(reference.model, folder, *flags, target="tvm")


def run_on_ones(converted, *shapes):
    arrays = (np.ones(shape, np.float32) for shape in shapes)
    return converted.run(dict(zip(converted.input_names, arrays, strict=True)))


@pytest.mark.parametrize("name", MODELS)
def test_one_compile_serves_every_size(name):
    check(MODELS[name], "tvm")


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [("N,H,W,3", [(1, 8, 12), (2, 13, 7), (1, 1, 10)]), ("N,4*h,4*w,3", [(1, 4, 12), (2, 8, 4)])],
)
def test_the_example(shape, sizes, tmp_path):
    path = CHECKOUT / "examples" / "patches.pb"
    converted = convert(path, tmp_path, "--shape", shape, target="tvm")
    (image,), (result,) = converted.input_names, converted.output_names
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        for size in sizes:
            feeds = {image: weights(*size, 3)}
            assert_matches(converted.run(feeds)[result], session.run(result, feeds))


@pytest.mark.parametrize(("kernel", "stride"), [(2, 3), (4, 2), (5, 3), (1, 4)])
def test_same_padding_at_every_remainder(kernel, stride):
    def windows(x):
        small = conv(x, kernel, 2, stride)
        sizes = [1, kernel, kernel, 1], [1, stride, stride, 1]
        return (
            tf.nn.conv2d_transpose(small, weights(kernel, kernel, 2, 2), tf.shape(x), stride),
            tf.nn.max_pool2d(x, *sizes, "SAME"),
            tf.nn.avg_pool2d(x, *sizes, "SAME"),
            tf.image.extract_patches(x, *sizes, [1, 2, 1, 1], "SAME"),
        )

    sizes = [{"H": size, "W": 9 - size} for size in range(1, 9)]
    check(case("windows", windows, f32(1, "H", "W", 2), sizes=sizes), "tvm")


@pytest.mark.parametrize(
    ("kernel", "stride", "copies"), [(3, 1, 0), (1, 2, 0), (2, 2, 0), (4, 2, 0), (3, 2, 1)]
)
def test_padding_is_made_real_only_if_its_start_varies(kernel, stride, copies, tmp_path):
    subject = case("conv", lambda x: conv(x, kernel, 2, stride), f32("N", "H", "W", 2))
    counts = for_tvm(subject, tmp_path).node_counts
    assert (counts["Conv"], counts["Pad"], counts["Slice"]) == (1, copies, copies)


@pytest.mark.parametrize("dims", [(2, "H", "W", 3), (1, 6, "W", 3)], ids=str)
def test_open_sizes_behind_fixed_ones(dims):
    def layers(x):
        x = tf.nn.max_pool2d(conv(conv(x, 3, 4, 2), 1, 4)[:, :, 1:], 3, 2, "SAME")
        return -tf.transpose(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), [0, 3, 1, 2])

    sizes = [{name: size for name in dims if isinstance(name, str)} for size in (5, 8, 11)]
    check(case("behind", layers, f32(*dims), sizes=sizes), "tvm")


def test_a_reshape_to_a_sum_behind_a_fixed_size():
    def merged(x):
        return -tf.reshape(tf.transpose(x[:, :, 3:], [0, 2, 1, 3]), [2, -1, 10])

    check(case("merged", merged, f32(2, 10, "W>=4", 10)), "tvm")


def test_a_broken_promise_fails_the_run(tmp_path):
    subject = case("conv", lambda x: conv(x, 3, 2, 2), f32("N<=3", "4*h", 4, 2))
    converted = for_tvm(subject, tmp_path)
    for batch, height in [(2, 5), (2, 7), (4, 8)]:
        run_on_ones(converted, (3, 8, 4, 2))
        with pytest.raises(RunFailure, match="alloc"):
            run_on_ones(converted, (batch, height, 4, 2))


@pytest.mark.parametrize(
    "join",
    [tf.add, lambda x, y: tf.concat([x, y], 1), lambda x, y: tf.reshape(x, tf.shape(y))],
    ids=["add", "concat", "reshape"],
)
def test_sizes_that_tensorflow_rejects_fail_the_run(join, tmp_path):
    converted = for_tvm(case("join", join, f32("N", 2), f32("M", 2)), tmp_path)
    run_on_ones(converted, (3, 2), (3, 2))
    with pytest.raises(RunFailure, match="alloc"):
        run_on_ones(converted, (3, 2), (5, 2))


def test_the_branch_that_is_not_taken_does_no_harm():
    def guarded(table, index):
        return tf.cond(
            index < tf.size(table),
            lambda: tf.gather(table, index) // (2**30 - index),
            lambda: index,
        )

    index = i32(values=lambda sizes: 2**30 if sizes["N"] % 2 == 0 else 0)
    check(case("guarded", guarded, i32("N"), index, empty=True), "tvm")


def test_a_sequence_of_open_length_needs_a_size_or_a_bound(tmp_path):
    subject = case("lstm", lstm, f32(2, "T", 4))
    reference = Reference(subject, tmp_path)
    refusal = run_command("check", reference.model, "--for", "tvm", status=1)
    assert "TVM has no loops" in refusal.stdout + refusal.stderr
    assert "--shape" in refusal.stdout + refusal.stderr
    check(dataclasses.replace(subject, inputs=(f32(2, "T<=4", 4),)), "tvm")


def test_tiny_values_keep_their_digits():
    def functions(x):
        return tf.tanh(x), tf.atanh(x), tf.math.expm1(x)

    def is_close(ours, theirs):
        return np.allclose(ours, theirs, rtol=5e-5, atol=0)

    values = np.outer([-1, 1], np.logspace(-20, -0.5, 80))
    check(case("tiny", functions, f32(values=values), compare=is_close), "tvm")
