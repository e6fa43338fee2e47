"""All that is expected of XLA differently from what a case says. See docs/xla.md.

The cases named here meet limits of XLA's own kernels that the patch does not mend, and that `check`
does not foresee. Each is still converted, and compared without XLA.
"""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from harness.definition import Case
from harness.limits import Limits

# XLA rounds differently, or has other conventions for NaN and for operands out of range.
_OTHER_CORNERS = [
    "approximate_equal",
    "bad_indices_ignored",
    "(binary|unary)_corners_.*",
    "bits_u?int.*",
    "clip_by_value_(float32|int64)",
    "cross_entropy_extremes",
    "fake_quant_(args|vars|per_channel)",
    "in_top_k",
    "lgamma_near_its_zeros",
    "multinomial",
    "neutral_operands_that_do_something",
    "one_hot_uint8",
    "places_skip_nan",
    "pow_int(16|64)",
    "quantize_and_dequantize_float(32|64)",
    "reduce_extreme_u?int32",
    "reduce_nan_and_infinity_.*",
    "search_sorted_(5|64)",
    "shuffle",
    "tails_float32",
    "truncate_float64",
    "uniform_b?float16",
]
# Compiling fails: XLA needs shapes that stay the same in loops, branches and lists.
_CHANGING_SHAPES = [
    "appending(_to_unnamed_sizes)?",
    "differing_sizes_(graphdef|v1)",
    "element_shape",
    "map_sizes_from_data",
    "overwritten_with_smaller",
    "(popped|pushed)_in_loop",
    "pushed_and_popped",
    "split_(graphdef|v1)",
    "while_growing_graphdef",
    "while_reads_what_grows",
    "written_in_one_branch",
]
# Compiling fails on a setting that TensorFlow's own kernel takes.
_OTHER_SETTINGS = [
    "(avg|max)_pool2d_of_too_short_an_image",
    "bands_(dynamic|LEFT_LEFT|LEFT_RIGHT|RIGHT_RIGHT)",
    "earlier_versions",
    "equal_incompatible_shapes",
    "half_overlap_rounds_to_the_threshold",
    "identity_n",
    "if_on_(number|tensor)",
    "strided_slice_update",
    "truncate_float32",
    # They sort or cut the bounded tensors that tf.sparse.from_dense gives.
    *("reorder", "reshape", "slice"),
]
_NOT_UNDER_XLA = re.compile("|".join([*_OTHER_CORNERS, *_CHANGING_SHAPES, *_OTHER_SETTINGS]))

_NOT_WITH_BOUNDS = [
    # XLA garbles the sizes of a bounded tensor that is returned twice.
    *("algebraic", "same", "ties", "tiles"),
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
    # Its reshape needs bounds that divide.
    "sizes_are_computed_once",
]
_NOT_BOUNDED = re.compile("|".join(_NOT_WITH_BOUNDS))

# The obstacles that tell a fact about XLA, or that the rows of a bounded batch cannot be padded.
_FORESEEN = re.compile(
    "XLA has no kernel|lists cannot grow|must be a constant|mix(es)? rows|ignores a bounded size"
)


class XlaLimits(Limits):
    refuses_some = True
    seed_step = 2

    def covers(self, case: Case) -> bool:
        # What the other targets cannot translate is left as it is, and is often no valid model.
        return case.refused is None

    def adapt(self, case: Case) -> Case:
        return dataclasses.replace(case, flags=[flag for flag in case.flags if flag != "--unroll"])

    def may_refuse(self, case: Case, obstacle: Mapping[str, Any]) -> bool:
        return bool(_FORESEEN.search(obstacle["reason"]))

    def leaves_out(self, case: Case, runtime: str) -> bool:
        if runtime == "TensorFlow":
            return case.reference is not None
        if "bounded" in runtime and _NOT_BOUNDED.fullmatch(case.name):
            return True
        return bool(_NOT_UNDER_XLA.fullmatch(case.name))
