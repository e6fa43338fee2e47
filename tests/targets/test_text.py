"""What text needs of each target: an opset, extensions or a cut. And tables on TFLite."""

import json
import re

import numpy as np
import onnx
import pytest
from harness import TARGETS, assert_matches, run_command, tf, weights
from harness.comparison import as_text

import tensorferry

TEXTS = np.array(["The Ferry", "", "naïve boats"], object)


def saved(function, folder, held=None, dtype=tf.string):
    module = tf.Module()
    module.held = held
    traced = tf.function(lambda x: {"y": function(x)}, autograph=False)
    spec = tf.TensorSpec([None], dtype, "x")
    tf.saved_model.save(module, str(folder / "model"), traced.get_concrete_function(spec))
    return folder / "model"


def converted(model, target, *flags):
    output = model.with_suffix(TARGETS[target].suffix)
    run_command("convert", model, "-o", output, *flags)
    return TARGETS[target](output)


def advice_for(model, *flags):
    report = json.loads(run_command("check", model, "--json", *flags, status=1).stdout)
    return report["obstacles"][0]["advice"]


def embedded(x):
    ids = tf.strings.to_hash_bucket_fast(tf.strings.lower(x), 5, name="ids")
    return tf.gather(weights(5, 3), ids)


def test_only_the_default_opset_rises(tmp_path):
    model = saved(tf.strings.strip, tmp_path)
    report = tensorferry.convert(model)
    assert onnx.load_from_string(report.content).opset_import[0].version == 20
    assert any("opset 20" in note for note in report.notes)
    assert advice_for(model, "--opset", "17") == "pass --opset 20"


def test_extensions_are_advised_and_verified(tmp_path):
    model = saved(embedded, tmp_path)
    assert advice_for(model).startswith("pass --allow-extensions")
    report = tensorferry.convert(model, allow_extensions=True)
    assert any("needs onnxruntime-extensions" in note for note in report.notes)
    assert tensorferry.verify(model, report.content).ok


def test_extensions_are_not_advised_where_they_are_not_enough(tmp_path):
    model = saved(lambda x: tf.strings.as_string(embedded(x)), tmp_path)
    assert "--allow-extensions" not in run_command("check", model, status=1).stdout


@pytest.mark.parametrize("flags", [["--to", "tflite"], ["--to", "stablehlo"], ["--for", "opencv"]])
def test_other_runtimes_get_a_cut(flags, tmp_path):
    model = saved(embedded, tmp_path)
    advice = advice_for(model, *flags, "--allow-extensions")
    (cut,) = re.findall(r"--inputs (\S+)", advice)
    assert cut.endswith("ids:0")
    assert "--allow-extensions" not in advice
    run_command("check", model, *flags, "--inputs", cut)


def test_a_zero_byte_fails_a_replacement_that_would_lose_it(tmp_path):
    model = saved(lambda x: tf.strings.regex_replace(x, "a|b", ""), tmp_path)
    with pytest.raises(Exception, match="text must hold no zero byte"):
        converted(model, "onnx", "--allow-extensions").run({"x": np.array(["a\0b"], object)})


#: The first ones take only standard ops.
SIMPLE = [r"[]a]", r"[a\-c]", r"[a-]", r"[--a]", r"[\s\d]+", r"[^\w]+", "[[:upper:]é]", r"\.\\"]
SIMPLE += ["aa", "a+", "([ab])", "[a,]+"]
OTHERS = ["[^a]", "a*", "^a", "ab+", "(?i)a", r"[\d-a]x", "[a-é]", "", "([ab])+"]


@pytest.mark.parametrize(("patterns", "flags"), [(SIMPLE, []), (OTHERS, ["--allow-extensions"])])
def test_patterns_mean_what_they_mean_in_re2(patterns, flags, tmp_path):
    def replaced(x):
        return tf.stack([tf.strings.regex_replace(x, each, r"a,\\") for each in patterns])

    rng = np.random.default_rng(0)
    letters = list("aaab]-.\\,A é0\t")
    x = np.array(["".join(rng.choice(letters, size % 13)) for size in range(100)], object)
    result = converted(saved(replaced, tmp_path), "onnx", *flags).run({"x": x})["y"]
    for pattern, got, wanted in zip(patterns, result, as_text(replaced(x).numpy()), strict=True):
        assert list(got) == list(wanted), pattern


def test_tflite_tables_live_beside_state_and_inside_loops(tmp_path):
    first, second = (
        tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(list(TEXTS), values), -1)
        for values in ([1, 2, 3], [10, 20, 30])
    )
    total = tf.Variable(0)

    def count(x):
        each = tf.map_fn(second.lookup, x, fn_output_signature=tf.int32)
        return each + total.assign_add(tf.reduce_sum(first.lookup(x)))

    path = saved(count, tmp_path, [first, second, total])
    model = converted(path, "tflite")
    assert model.node_counts["HASHTABLE_IMPORT"] == 2
    assert model.node_counts["EQUAL"] == 0
    again = converted(model.path, "onnx")
    inputs = {"x": np.append(TEXTS, "other")}
    assert_matches(again.run(inputs)["y"], np.int32([15, 25, 35, 4]))
    for _ in range(2):
        assert_matches(model.run(inputs)["y"], count(tf.constant(inputs["x"])).numpy())
