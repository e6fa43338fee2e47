"""Every target, under its name for --to."""

from harness.onnx_target import OnnxModel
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
