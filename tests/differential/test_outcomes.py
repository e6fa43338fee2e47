"""The table of outcomes, and that the harness sees what departs from it."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from harness import DESTINATIONS, TARGETS, case, check, f32, run_cache, tf
from harness.checking import observe
from harness.random_cases import check_random_case
from harness.reference import Reference
from harness.target import RunFailure
from outcomes.cell import Cell
from outcomes.observation import Observation, Shortfall
from outcomes.reasons import reasons_of
from outcomes.rewriting import ALL_CASES, NEW_CELL, TABLE_NAME, Rewriter
from outcomes.table import PATH, read_table

DOUBLED = case("doubled", lambda x: x * 2, f32("N"), sizes=[{"N": 3}], empty=True)
EMPTY_PRODUCT = "XNNPack delegate failed to reshape runtime"


@pytest.fixture
def spoil(monkeypatch):
    """Passes each result of a TFLite file through a function."""
    run = TARGETS["tflite"].run

    def with_function(change):
        def spoilt(self, inputs, runtime):
            return {name: change(y, runtime) for name, y in run(self, inputs, runtime).items()}

        monkeypatch.setattr(TARGETS["tflite"], "run", spoilt)

    return with_function


def failing_at(size):
    def change(y, runtime):
        if (runtime, y.size) == ("XNNPACK", size):
            raise RunFailure(EMPTY_PRODUCT)
        return y

    return change


def cell_of(subject, folder):
    return str(Cell().after(observe(Reference(subject, folder), "tflite", folder), "tflite"))


@pytest.mark.parametrize("name", DESTINATIONS)
def test_the_table_is_well_formed(name):
    for row in read_table().values():
        cell = Cell.parse(row[name])
        assert str(cell) == row[name]
        for kind, reason, _ in cell.entries:
            assert getattr(reasons_of(name)[reason], "why" if kind == "untried" else kind)


def test_a_failure_on_an_empty_tensor_is_not_a_match(spoil, tmp_path):
    assert cell_of(DOUBLED, tmp_path) == "matches"
    spoil(failing_at(0))
    assert cell_of(DOUBLED, tmp_path) == "matches; fails: empty-in-xnnpack (XNNPACK at N=0)"
    with pytest.raises(AssertionError, match=EMPTY_PRODUCT):
        check(DOUBLED, "tflite")


def test_a_match_needs_a_value_in_each_runtime(spoil, tmp_path):
    assert cell_of(case("nothing", tf.sin, f32(0)), tmp_path) == "has the same empty results"
    spoil(failing_at(3))
    assert cell_of(DOUBLED, tmp_path).startswith("matches without XNNPACK;")


def test_only_a_difference_in_what_is_not_finite_has_a_reason(spoil, tmp_path):
    extreme = case("extreme", tf.negative, f32(values=[1, np.inf]))
    spoil(lambda y, _: np.nan_to_num(y))
    assert cell_of(extreme, tmp_path) == "differs: infinity-clamped (XNNPACK, builtin kernels)"
    spoil(lambda y, _: np.nan_to_num(y) + 1)
    with pytest.raises(AssertionError, match="No entry"):
        cell_of(extreme, tmp_path)


def test_a_random_case_may_fall_short_only_with_its_cause(spoil, tmp_path):
    reference = Reference(DOUBLED, tmp_path)
    spoil(failing_at(0))
    check_random_case(reference, "tflite", tmp_path)
    spoil(failing_at(3))
    with pytest.raises(AssertionError, match="N=3"):
        check_random_case(reference, "tflite", tmp_path)


def test_a_shortfall_is_dropped_unless_its_run_was_left_out():
    listed = Cell.parse("fails: empty-in-xnnpack (XNNPACK at N=0, XNNPACK at N=1)")
    seen = Observation("matches", left_out={"XNNPACK at N=1"})
    assert str(listed.after(seen, "tflite")) == "matches; fails: empty-in-xnnpack (XNNPACK at N=1)"
    listed = Cell.parse("refused: float64 (Abs, Cos)")
    seen = Observation("", [Shortfall("refused", "Cos", "it needs arithmetic in float64")])
    assert str(listed.after(seen, "tflite")) == "refused: float64 (Cos)"


def test_rewriting_touches_only_what_changed(tmp_path):
    path = shutil.copy(PATH, tmp_path / PATH.name)
    gone, changed, *others = expected = read_table()
    rewriter, lines = Rewriter(path), []
    recorded = [(NEW_CELL, (changed, "onnx", "-")), (ALL_CASES, [changed, *others])]
    recorded.append((TABLE_NAME, PATH.name))
    report = SimpleNamespace(when="call", passed=True, user_properties=recorded)
    rewriter.pytest_runtest_logreport(report)
    rewriter.pytest_terminal_summary(SimpleNamespace(section=len, line=lines.append))
    assert lines == [f"{gone} is gone", f"{changed}, onnx\n  - {expected[changed]['onnx']}\n  + -"]
    del expected[gone]
    expected[changed]["onnx"] = "-"
    assert read_table(path) == expected


def test_a_run_is_cached_only_for_the_same_file_and_inputs(tmp_path, monkeypatch):
    monkeypatch.setattr(run_cache, "FOLDER", tmp_path)
    runs = []

    def count(identity, x):
        return run_cache.cached_run(lambda _: runs.append(x) or len(runs), identity, {"x": x})

    zeros = np.zeros(2, np.float32)
    inputs = [zeros, -zeros, zeros[None], zeros.view(np.int32), np.array(["a", "b"], object)]
    assert [count(b"file", x) for x in inputs * 2] == [1, 2, 3, 4, 5] * 2
    assert count(b"other file", zeros) == 6
