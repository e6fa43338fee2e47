"""The runtimes that --for names, besides each format's own. Each module here has a `Session`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Runtime:
    title: str
    module: str
    format: str
    #: What it imports, and the extra of our package that installs that.
    imports: str
    extra: str


RUNTIMES = {
    "tvm": Runtime("TVM", "tvm", "onnx", "tvm", "tvm"),
    "openvino": Runtime("OpenVINO", "openvino", "onnx", "openvino", "openvino"),
    "opencv": Runtime("OpenCV", "opencv", "onnx", "cv2", "opencv"),
    "litert-gpu": Runtime(
        "LiteRT's GPU back end", "litert_gpu", "tflite", "ai_edge_litert", "litert"
    ),
    "micro": Runtime("TFLite Micro", "micro", "tflite", "tflite_micro", "micro"),
}
