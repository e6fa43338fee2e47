"""Differential tests, in which one line of TensorFlow is one case:

    case("conv", lambda x: tf.nn.conv2d(x, weights(3, 3, 4, 8), 2, "SAME"), f32("N", "H", "W", 4))

`Case` lists the options of a case, and `Input` those of its inputs.
"""

from harness.checking import check, convert
from harness.command import run_command
from harness.comparison import Tolerance, assert_matches
from harness.constants import weights
from harness.definition import Case, at_most, case
from harness.discovery import families, load_family
from harness.inputs import bf16, boolean, c64, c128, f16, f32, f64, i32, i64, string, tensor, u8
from harness.oracle import tf
from harness.targets import DESTINATIONS, PROFILES, TARGETS

__all__ = [
    "DESTINATIONS",
    "PROFILES",
    "TARGETS",
    "Case",
    "Tolerance",
    "assert_matches",
    "at_most",
    "bf16",
    "boolean",
    "c64",
    "c128",
    "case",
    "check",
    "convert",
    "f16",
    "f32",
    "f64",
    "families",
    "i32",
    "i64",
    "load_family",
    "run_command",
    "string",
    "tensor",
    "tf",
    "u8",
    "weights",
]
