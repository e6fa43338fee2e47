"""Every target, under its name for --to, and every profile, under its name for --for."""

from harness.onnx_target import OnnxModel
from harness.profiles import PROFILES
from harness.stablehlo_target import StablehloModel
from harness.target import ConvertedModel
from harness.tflite_target import TfliteModel
from harness.xla_target import XlaModel

TARGETS: dict[str, type[ConvertedModel]] = {
    "onnx": OnnxModel,
    "tflite": TfliteModel,
    "stablehlo": StablehloModel,
    "xla": XlaModel,
}
DESTINATIONS = TARGETS | PROFILES


def flags_for(destination: str) -> list[str]:
    return ["--for" if destination in PROFILES else "--to", destination]
