"""A cut that a refusal suggests converts as printed, and computes what TensorFlow does there."""

import json
import re

import numpy as np
import pytest
from harness import assert_matches, convert, run_command, tf, weights
from harness.constants import restart_weights
from harness.handmade import graph_written_to, inspect, placeholder

import tensorferry

RNG = np.random.default_rng(0)


def dense(x, units=3):
    return tf.tanh(tf.tensordot(x, weights(x.shape[-1], units), 1))


def recurrent(x):
    steps = tf.transpose(x, [1, 0, 2])
    kernel = weights(3, 3)
    return tf.scan(lambda h, row: tf.tanh(h @ kernel + row), steps, tf.zeros_like(steps[0]))


def unsupported(logits):
    return tf.argmax(tf.math.special.dawsn(logits), -1)


# Each gives the tensors that the cut must start at, those that it must end at, and the result.


def decode_csv(text):
    columns = tf.io.decode_csv(text, [0.0, 0.0])
    y = dense(tf.stack(columns, 1))
    return columns, [y], y


def as_string(x):
    ids = tf.strings.to_hash_bucket_fast(tf.strings.as_string(x), 5)
    y = tf.gather(weights(5, 3), ids)
    return [ids], [y], y


def as_string_at_the_end(x):
    scores = dense(x)
    return [x], [scores], tf.strings.as_string(scores)


def decode_in_map_fn(text):
    def decode(file):
        return tf.ensure_shape(tf.io.decode_and_crop_jpeg(file, [0, 0, 4, 4], 3), [4, 4, 3])

    images = tf.map_fn(decode, text, fn_output_signature=tf.uint8)
    y = tf.nn.conv2d(tf.cast(images, tf.float32) / 255, weights(2, 2, 3, 2), 1, "VALID")
    return [images], [y], y


def decode_before_rnn(text):
    numbers = tf.io.decode_raw(text, tf.float32, fixed_length=48)
    y = recurrent(tf.reshape(numbers, [-1, 4, 3]))
    return [numbers], [y], y


def unsupported_behind_rnn(x):
    logits = recurrent(x)
    return [x], [logits], unsupported(logits)


def both_ends(text):
    numbers = tf.io.decode_raw(text, tf.float32, fixed_length=48)
    logits = recurrent(tf.reshape(numbers, [-1, 4, 3]))
    return [numbers], [logits], tf.strings.as_string(unsupported(logits))


STEPS = RNG.standard_normal([2, 4, 3], np.float32)
RAW_STEPS = [rows.tobytes() for rows in STEPS]
MODELS = {
    decode_csv: lambda: [b"1,2", b"0.5,-3", b"0,1"],
    as_string: lambda: np.float32([3, 41, 592]),
    as_string_at_the_end: lambda: STEPS[0],
    decode_in_map_fn: lambda: [
        tf.io.encode_jpeg(RNG.integers(0, 255, [4, 4, 3], np.uint8)).numpy()
    ],
    decode_before_rnn: lambda: RAW_STEPS,
    unsupported_behind_rnn: lambda: STEPS,
    both_ends: lambda: RAW_STEPS,
}


def saved(model, x, path):
    spec = tf.TensorSpec([None, *x.shape[1:]], x.dtype, "x")
    function = tf.function(lambda x: {"y": model(x)[2]}, autograph=False)
    tf.saved_model.save(tf.Module(), str(path), function.get_concrete_function(spec))


def frozen(model, x, path):
    """With TF1's control flow, and no recorded shapes."""
    with graph_written_to(path):
        tf.identity(model(placeholder("x", [None, *x.shape[1:]], x.dtype))[2], "y")


def printed_flags(path, *flags):
    report = json.loads(run_command("check", path, "--json", *flags, status=1).stdout)
    (advice,) = {obstacle["advice"] for obstacle in report["obstacles"]}
    assert ", or " not in advice, "the cut that keeps no weights is of no use"
    return [word for flag in re.findall(r"(--\w+) (\S+)", advice) for word in flag]


@pytest.mark.parametrize("write", [saved, frozen])
@pytest.mark.parametrize("model", MODELS)
def test_the_printed_cut_works(model, write, tmp_path):
    x = tf.constant(MODELS[model]())
    restart_weights()
    write(model, x, tmp_path / "model")
    flags = printed_flags(tmp_path / "model")
    assert flags
    converted = convert(tmp_path / "model", tmp_path, *flags)

    restart_weights()
    starts, ends, _ = model(x)
    inputs = dict(zip(converted.input_names, (start.numpy() for start in starts), strict=True))
    for got, wanted in zip(converted.run(inputs).values(), ends, strict=False):
        assert_matches(got, wanted.numpy())


def test_a_cut_inside_a_function_verifies(tmp_path):
    saved(decode_csv, tf.constant([""]), tmp_path / "model")
    converted = convert(tmp_path / "model", tmp_path, *printed_flags(tmp_path / "model"))
    assert tensorferry.verify(tmp_path / "model", converted.path).ok


def test_a_cut_suits_the_target(tmp_path):
    with graph_written_to(tmp_path / "model.pb"):
        words = tf.strings.lower(placeholder("x", [None], tf.string), "utf-8", name="lower")
        entries = tf.lookup.KeyValueTensorInitializer(["no", "yes"], [0, 1])
        ids = tf.lookup.StaticHashTable(entries, 0).lookup(words)
        tf.one_hot(ids, 2, name="y")
    assert printed_flags(tmp_path / "model.pb", "--to=onnx") == ["--inputs", "lower:0"]
    assert printed_flags(tmp_path / "model.pb", "--to=stablehlo") == ["--inputs", ids.name]


def test_no_cut_is_printed_where_none_converts(tmp_path):
    with graph_written_to(tmp_path / "model.pb"):
        x = placeholder("x", [None, 3])
        tf.map_fn(lambda row: tf.strings.to_number(tf.strings.as_string(row)), x, tf.float32)
    for obstacle in inspect(tmp_path / "model.pb")["obstacles"]:
        assert obstacle["advice"] == "compute it outside the model"


def test_outputs_that_convert_are_kept(tmp_path):
    with graph_written_to(tmp_path / "model.pb"):
        scores = dense(placeholder("x", [None, 3]))
        tf.nn.softmax(scores, name="odds")
        tf.strings.as_string(tf.reduce_max(scores, 1, name="best"))
    assert printed_flags(tmp_path / "model.pb") == ["--outputs", "odds:0,best:0"]


def test_a_graph_with_obstacles_is_listed_as_far_as_it_goes(tmp_path):
    frozen(as_string_at_the_end, tf.constant(STEPS[0]), tmp_path / "model.pb")
    listing = run_command("inspect", tmp_path / "model.pb", "--graph").stdout
    assert re.search(r"input x:0.*# Tanh\n.*AsString: no runtime prints", listing, re.DOTALL)
