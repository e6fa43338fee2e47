"""The runtimes that --for names, besides each format's own. Each module here has a `Session`."""

from dataclasses import dataclass

from tensorferry._errors import UsageError
from tensorferry._options import suggestion


@dataclass(frozen=True)
class Runtime:
    title: str
    module: str
    format: str
    #: What it imports, and the extra of our package that installs that.
    imports: str
    extra: str
    #: Whether its files have int32 endpoints for those in int64 that fit.
    narrows_integers: bool = False


RUNTIMES = {
    "tvm": Runtime("TVM", "tvm", "onnx", "tvm", "tvm"),
    "openvino": Runtime("OpenVINO", "openvino", "onnx", "openvino", "openvino"),
    "opencv": Runtime("OpenCV", "opencv", "onnx", "cv2", "opencv"),
    "litert-gpu": Runtime(
        "LiteRT's GPU back end",
        "litert_gpu",
        "tflite",
        "ai_edge_litert",
        "litert",
        narrows_integers=True,
    ),
    "micro": Runtime(
        "TFLite Micro", "micro", "tflite", "tflite_micro", "micro", narrows_integers=True
    ),
}
OWN_RUNTIMES = {"onnx": "onnxruntime", "tflite": "litert"}


def require_reader(name: str, file_format: str) -> None:
    """Raises UsageError unless there is a runtime of this name, and it reads that format."""
    formats = {own: each for each, own in OWN_RUNTIMES.items()}
    formats |= {other: runtime.format for other, runtime in RUNTIMES.items()}
    if name not in formats:
        raise UsageError(f"there is no runtime '{name}'{suggestion(name, formats)}")
    if formats[name] != file_format:
        raise UsageError(f"--for {name} runs {formats[name]} files, but this one is {file_format}")
