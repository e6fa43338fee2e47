"""Compares one result with TensorFlow's."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tolerance:
    """A value may be off by `relative` of itself, `of_peak` of the peak and `absolute`, summed."""

    relative: float = 0
    of_peak: float = 0
    absolute: float = 0


_DEFAULT_TOLERANCES = {
    "bfloat16": Tolerance(3e-2, 1e-2),
    "float16": Tolerance(4e-3, 2e-3),
    "float32": Tolerance(1e-4, 1e-5),
    "float64": Tolerance(1e-9, 1e-10),
}
_MISMATCHES_SHOWN = 5


def as_reals(array: np.ndarray) -> np.ndarray:
    """Complex values as a trailing axis of two reals; any other array as it is."""
    return np.stack([array.real, array.imag], axis=-1) if array.dtype.kind == "c" else array


def as_text(array: np.ndarray) -> np.ndarray:
    """Strings of any kind as `str` objects; any other array as it is."""
    if array.dtype.kind not in "OSU":
        return array
    texts = [item.decode() if isinstance(item, bytes) else str(item) for item in array.flat]
    return np.array(texts, object).reshape(array.shape)


def peak_of(array: np.ndarray) -> float:
    """The largest finite magnitude among floats, or 0."""
    reals = as_reals(array)
    if reals.dtype.name not in _DEFAULT_TOLERANCES:
        return 0
    magnitudes = np.abs(reals.astype(np.float64))
    return float(np.max(magnitudes, initial=0, where=np.isfinite(magnitudes)))


def assert_same_type(actual: np.ndarray, expected: np.ndarray) -> None:
    __tracebackhide__ = True
    got, wanted = (f"{array.dtype.name}{list(array.shape)}" for array in (actual, expected))
    if got != wanted:
        raise AssertionError(f"got {got}, but TensorFlow gives {wanted}")


def assert_matches(
    actual,
    expected,
    *,
    exact: bool = False,
    tolerance: Tolerance | float | None = None,
    peak: float | None = None,
) -> None:
    """Compares dtype, shape and values. NaN matches any NaN, and an infinity only itself.

    A number as `tolerance` is the relative part, with a tenth as much of the peak.
    """
    __tracebackhide__ = True
    actual, expected = (as_text(as_reals(np.asarray(array))) for array in (actual, expected))
    assert_same_type(actual, expected)
    if expected.dtype.name in _DEFAULT_TOLERANCES:
        if tolerance is None:
            tolerance = _DEFAULT_TOLERANCES[expected.dtype.name]
        elif not isinstance(tolerance, Tolerance):
            tolerance = Tolerance(tolerance, tolerance / 10)
        got, wanted = actual.astype(np.float64), expected.astype(np.float64)
        if exact:
            agree = (got == wanted) & (np.signbit(got) == np.signbit(wanted))
        else:
            slack = tolerance.of_peak * (peak_of(expected) if peak is None else peak)
            with np.errstate(over="ignore"):
                agree = np.isclose(got, wanted, tolerance.relative, slack + tolerance.absolute)
        agree |= np.isnan(got) & np.isnan(wanted)
    else:
        agree = actual == expected
    if not np.all(agree):
        raise AssertionError(_describe_mismatches(actual, expected, np.logical_not(agree)))


def _describe_mismatches(actual: np.ndarray, expected: np.ndarray, wrong: np.ndarray) -> str:
    places = [tuple(place) for place in np.argwhere(wrong)[:_MISMATCHES_SHOWN].tolist()]
    lines = [f"  {list(at)}: {actual[at]!s}, TensorFlow {expected[at]!s}" for at in places]
    heading = f"{np.sum(wrong)} of {expected.size} values differ in shape {list(expected.shape)}"
    return "\n".join([heading, *lines])
