"""All that is expected of XLA differently from what a case says. See docs/xla.md."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness.comparison import Tolerance, assert_matches
from harness.definition import Case
from harness.inputs import f32, i32
from harness.limits import Limits


def _same_where_not_nan(actual: list[np.ndarray], expected: list[np.ndarray]) -> None:
    for ours, theirs in zip(actual, expected, strict=True):
        assert_matches(np.where(theirs != theirs, theirs, ours), theirs)


def _within_a_step(actual: list[np.ndarray], expected: list[np.ndarray]) -> None:
    """The step is the least gap in a column, each of which has a grid of its own."""
    for ours, theirs in zip(actual, expected, strict=True):
        for got, wanted in zip(ours.T, theirs.T, strict=True):
            if (gaps := np.diff(np.unique(wanted))).size:
                assert_matches(got, wanted, tolerance=Tolerance(1e-4, absolute=gaps.min()))


def _uniform_up_to_one(actual: list[np.ndarray], _: list[np.ndarray]) -> bool:
    x = actual[0].astype(np.float64)
    return x.min() >= 0 and x.max() <= 1 and np.allclose([x.mean(), x.var()], [1 / 2, 1 / 12], 0.03)


def _loosely_shuffled(actual: list[np.ndarray], _: list[np.ndarray]) -> bool:
    x, y = actual
    return np.array_equal(x[np.argsort(x[:, 0])], y) and np.corrcoef(x[:, 0], y[:, 0])[0, 1] < 0.1


_LOGITS_WITHOUT_NAN = (
    f32(values=[[0, np.log(3), -np.inf, -np.inf], [-np.inf, 900, 900, 900]]),
    i32(values=40_000),
)
_SLICE_WITH_ROWS = (f32("N", 2), i32(low=-3, high=3), i32(choices=[-2, -1, 1, 3]))

#: For each deviation that `check` tells of: its words, the cases that show it, and what holds then.
_DEVIATIONS: list[tuple[str, str, dict[str, Any]]] = [
    (
        "follows from a NaN",
        "(binary|unary)_corners_.*|reduce_nan_and_infinity_.*|cross_entropy_extremes|clip_.*_float32",
        {"compare": _same_where_not_nan},
    ),
    ("follows from a NaN", "places_skip_nan", {"inputs": (f32(9, 4, choices=[1, 2, 3]),)}),
    ("follows from a NaN", "multinomial", {"inputs": _LOGITS_WITHOUT_NAN}),
    ("it can give 1", "uniform_b?float16", {"compare": _uniform_up_to_one}),
    ("slightly correlated", "shuffle", {"compare": _loosely_shuffled}),
    ("next step of the grid", "fake_quant_(args|vars|per_channel)", {"compare": _within_a_step}),
    ("next step of the grid", "quantize_and_dequantize_float.*", {"compare": None}),
    ("divides by zero", "run_time_axes", {"empty": False}),
    (
        "its shape can be wrong",
        "strided_slice_grad_run_time",
        {"inputs": _SLICE_WITH_ROWS, "sizes": [{"N": n} for n in range(4, 12)]},
    ),
    ("near its zeros", "lgamma_near_its_zeros", {"tolerance": Tolerance(5e-5, absolute=1e-6)}),
    ("near its zeros", "tails_float32", {"tolerance": Tolerance(5e-5, absolute=1e-6)}),
]
_CHANGES: dict[str, dict[str, Any]] = {
    # XLA drops the addition of 0, so -0.0 stays.
    "neutral_operands_that_do_something": {"exact": False, "tolerance": Tolerance()},
    # TensorFlow does not trace these for an image that it knows to be too short.
    **{
        f"{pool}_pool2d_of_too_short_an_image": {
            "sizes": [{"H": 4, "W": 1}, {"H": 7, "W": 3}, {"H": 2, "W": 5}]
        }
        for pool in ("avg", "max")
    },
}

_NOT_WITH_BOUNDS = [
    # Slices and ranges whose sizes come from an input are left to XLA, which needs a fixed shape.
    *("ragged_range", "run_time_bounds"),
    # Hundreds of slices, which take too long to compile.
    "step_-?[0-9]",
    # The number of segments must be a constant, and a scatter takes no bounded rows.
    *("sorted_.*", "sparse_segments"),
    # XLA rounds the places of pixels differently, which shows in a row of thousands.
    "bilinear_.*_multiples",
    # XLA does not get through compiling them.
    "area_(origin|corners)",
    # A reshape or a branch needs bounds that agree.
    *("sizes_are_computed_once", "image_gradients", "rotate"),
    # XLA finds no bound for a size, or a wrong one.
    *("scattered_shapes_fold", "antialiased", "unroll_scan_v1"),
]
# XLA fails on a loop over the rows of an empty tensor, and TensorFlow does not trace an empty pool.
_NOT_WHEN_EMPTY = re.compile("map_nothing_.*|inverse_of_nothing|.*_pool2d_of_too_short_an_image")
_NOT_BOUNDED = re.compile("|".join(_NOT_WITH_BOUNDS))

# The obstacles that tell a fact about XLA, or that the rows of a bounded batch cannot be padded.
_UNPADDED = "mix(es)? rows|ignores a bounded size"
_FORESEEN = re.compile(
    "XLA has no kernel|cannot grow|must be a constant|returned twice|are not bounded"
    f"|fails on a bounded size|two sizes are bounded|{_UNPADDED}"
)


def _deviation(case: Case) -> tuple[str, dict[str, Any]]:
    found = (row[::2] for row in _DEVIATIONS if re.fullmatch(row[1], case.name))
    return next(found, ("", {}))


class XlaLimits(Limits):
    refuses_some = True
    seed_step = 2

    def __init__(self, notes: Sequence[str] = ()) -> None:
        """`notes` are those of `check`: XLA may fail or differ only where they say so."""
        self._notes = "\n".join(notes)
        #: Whether the program that last failed has a bounded size whose bound is 1.
        self.met_bound_of_one = False

    def covers(self, case: Case) -> bool:
        # What the other targets cannot translate is left as it is, and is often no valid model.
        return case.refused is None

    def adapt(self, case: Case) -> Case:
        changes = _CHANGES.get(case.name, _deviation(case)[1])
        flags = [flag for flag in case.flags if flag != "--unroll"]
        return dataclasses.replace(case, flags=flags, **changes)

    def assert_foretold(self, case: Case) -> None:
        words = _deviation(case)[0]
        assert words in self._notes, f"check does not say '{words}':\n{self._notes}"

    def doubts_bounds(self) -> bool:
        return "a bounded size may break" in self._notes

    def may_refuse(self, case: Case, obstacle: Mapping[str, Any]) -> bool:
        return bool(_FORESEEN.search(obstacle["reason"]))

    def writes_despite(self, obstacles: Sequence[Mapping[str, Any]]) -> bool:
        return not any(re.search(_UNPADDED, each["reason"]) for each in obstacles)

    def may_fail(self, case: Case, arrays: Sequence[np.ndarray]) -> bool:
        if _NOT_WHEN_EMPTY.fullmatch(case.name) and not all(array.size for array in arrays):
            return True
        doubts = [note for note in self._notes.splitlines() if "XLA may refuse" in note]
        return any(self.met_bound_of_one or "the bound 1" not in note for note in doubts)

    def leaves_out(self, case: Case, runtime: str) -> bool:
        if runtime == "TensorFlow":
            return case.reference is not None
        is_warned = "a bounded size would break" in self._notes
        return "bounded" in runtime and (is_warned or bool(_NOT_BOUNDED.fullmatch(case.name)))
