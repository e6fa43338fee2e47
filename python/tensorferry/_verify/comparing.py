"""Decides whether two results match."""

from dataclasses import dataclass

import numpy as np

from tensorferry._verification import shape_text
from tensorferry._verify.protocols import Array

_DEFAULT_RTOL = {"bfloat16": 5e-2, "float16": 1e-2, "float32": 1e-3, "float64": 1e-3}
# Runtimes round a quantized model's sums differently, and each operator passes that on.
_STEPS = 3
_SHARE_OF_PEAK = 0.03


@dataclass(frozen=True)
class Tolerance:
    rtol: float | None
    atol: float | None
    #: As the source has it; see Source.rounding.
    rounding: float | None = None
    #: Whether the runtime gives int32 for the source's int64.
    narrows_integers: bool = False

    def compare(self, actual: Array, expected: Array) -> tuple[float | None, str | None]:
        """The largest difference, and what is wrong if anything is."""
        if self.narrows_integers:
            actual = widened_like(actual, expected)
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return None, f"gives {_type_text(actual)}, not {_type_text(expected)}"
        error, same = None, actual == expected
        if expected.dtype.kind != "O":
            got, wanted = actual.astype(np.float64), expected.astype(np.float64)
            finite = np.isfinite(got) & np.isfinite(wanted)
            error = float(np.abs(got[finite] - wanted[finite]).max(initial=0))
            if expected.dtype.name in _DEFAULT_RTOL:
                rtol = _DEFAULT_RTOL[expected.dtype.name] if self.rtol is None else self.rtol
                peak = np.abs(wanted[finite]).max(initial=0)
                atol = self._default_atol(rtol, peak) if self.atol is None else self.atol
                same = np.isclose(got, wanted, rtol, atol, equal_nan=True)
            elif self.rounding and expected.dtype.kind in "iu" and expected.itemsize <= 2:
                steps = _steps(expected) if self.atol is None else self.atol
                same = np.abs(got - wanted) <= steps
        wrong = expected.size - np.count_nonzero(same)
        return error, f"{wrong} of {expected.size} values differ" if wrong else None

    def agree(self, actual: Array, expected: Array) -> bool:
        return self.compare(actual, expected)[1] is None

    def are_tied(self, chosen: Array, wanted: Array, scores: Array) -> bool:
        """Whether rounding could have ranked each of the `chosen` scores in place of the wanted."""
        got, best = chosen.astype(np.float64), wanted.astype(np.float64)
        if wanted.dtype.name not in _DEFAULT_RTOL:
            is_rounded = self.rounding is not None and wanted.itemsize <= 2
            return bool(
                np.all(np.abs(got - best) <= _steps(wanted) if is_rounded else chosen == wanted)
            )
        # Masked scores are huge, so neither their peak nor their median alone tells the scale.
        sizes, peaks = (np.abs(x[np.isfinite(x)]) for x in (scores.astype(np.float64), best))
        peak = peaks.max(initial=0)
        share = _DEFAULT_RTOL[wanted.dtype.name] / 10
        slack = share * min(np.median(sizes), peak) if sizes.size else 0
        if self.rounding is not None:
            slack = self._default_atol(0, peak)
        return np.allclose(got, best, share, slack, equal_nan=True)

    def _default_atol(self, rtol: float, peak: float) -> float:
        if self.rounding is None:
            return rtol / 10 * peak
        return max(_STEPS * self.rounding, _SHARE_OF_PEAK * peak)


def widened_like(actual: Array, expected: Array) -> Array:
    is_narrowed = (actual.dtype.name, expected.dtype.name) == ("int32", "int64")
    return actual.astype(np.int64) if is_narrowed else actual


def holds_values(array: Array) -> bool:
    """Whether it has anything that is worth comparing."""
    is_real = array.dtype.name in _DEFAULT_RTOL
    return bool(np.isfinite(array).any() if is_real else array.size)


def _steps(integers: Array) -> int:
    return _STEPS << 8 * (integers.itemsize - 1)


def _type_text(array: Array) -> str:
    return f"{array.dtype}{shape_text(array.shape)}"
