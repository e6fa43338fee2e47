"""All that is expected of TFLite differently from what a case says. See docs/tflite.md."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from harness.comparison import Tolerance
from harness.definition import Case
from harness.inputs import f32
from harness.limits import Limits

# Their translations are accurate only in float64, whatever the dtype of the operands.
_OPS_IN_FLOAT64 = {
    "Bitcast",
    "Cast",
    "Cumprod",
    "CumulativeLogsumexp",
    "EuclideanNorm",
    "Lgamma",
    "Multinomial",
    "QuantizeAndDequantizeV3",
    "RandomShuffle",
    "RandomUniformInt",
}
# No input is float64 or a string, but a tensor inside is.
_FLOAT64_INSIDE = {"central_crop", "keras3_float64_lstm", "normal_float64", "uniform_float64"}
_STRINGS_INSIDE = {"map_string"}
# A step of 2**31 - 1 along an axis of unknown size.
_BEYOND_INT32 = {"masks"}

# The builtin arithmetic kernels clamp infinity to the largest float, and XNNPACK's minimum, maximum
# and activations lose NaN.
_FINITE_ONLY = {
    "binary_corners_bfloat16",
    "binary_corners_float16",
    "binary_corners_float32",
    "clip_by_value_float32",
    "gelu_of_nan",
    "infinite_scale_stays",
    "multiply_by_dense",
    "places_skip_nan",
    "quantize_and_dequantize_float32",
    "reduce_nan_and_infinity_float16",
    "reduce_nan_and_infinity_float32",
    "tails_float32",
    "tensor_scatter_keeps_infinities_apart",
    "unary_corners_bfloat16",
    "unary_corners_float16",
    "unary_corners_float32",
}

_MAGNITUDES = np.logspace(-12, 1.9, 140)

_CHANGES: dict[str, dict[str, Any]] = {
    # XNNPACK's sine and cosine have an absolute error of one part in 2**24.
    "near_zero": {"tolerance": Tolerance(1e-4, absolute=1e-7)},
    # So has its logarithm near 1, and its sine of a huge angle is far off.
    "tails_float32": {
        "inputs": (f32(values=np.concatenate([_MAGNITUDES, -_MAGNITUDES])),),
        "tolerance": Tolerance(5e-5, absolute=2e-6),
    },
    # These are refused only for ONNX.
    "refuses_bfloat16_branches": {"refused": None},
    "new_opset": {"refused": None, "compare": lambda ours, _: ours[0].std() > 0},
}

# LiteRT prepares a branch that is not taken and a loop of no turns, here on an empty tensor.
_EMPTY_INSIDE = {"appending", "while_reads_what_grows"}


def is_undefined_in_xnnpack(operators: Iterable[str], inputs: Sequence[np.ndarray]) -> bool:
    """For an empty batch, XNNPACK leaves the height and width of a window's result unset."""
    slides = any("CONV" in name or "POOL" in name for name in operators)
    return slides and any(array.size == 0 for array in inputs)


class TfliteLimits(Limits):
    refuses_some = True

    def adapt(self, case: Case) -> Case:
        return dataclasses.replace(case, **_CHANGES.get(case.name, {}))

    def may_refuse(self, case: Case, obstacle: Mapping[str, Any]) -> bool:
        dtypes = {spec.dtype.name for spec in case.inputs}
        reason = obstacle["reason"]
        if "arithmetic in float64" in reason:
            return (
                bool(dtypes & {"float64", "complex128"})
                or obstacle["op"] in _OPS_IN_FLOAT64
                or case.name in _FLOAT64_INSIDE
            )
        if reason.endswith(" string"):
            return "string" in dtypes or case.name in _STRINGS_INSIDE
        return "int32 could overflow" in reason and case.name in _BEYOND_INT32

    def may_fail(self, case: Case, arrays: Sequence[np.ndarray]) -> bool:
        # Many kernels, and most of XNNPACK, turn empty tensors down.
        return case.name in _EMPTY_INSIDE or any(array.size == 0 for array in arrays)

    def is_finite_only(self, case: Case) -> bool:
        return case.name in _FINITE_ONLY
