"""Chooses the runtime for a source and for a converted file. Each is imported only if needed."""

from pathlib import Path

from tensorferry._errors import FileError
from tensorferry._options import NativeOptions
from tensorferry._packages import require
from tensorferry._staging import FilePath
from tensorferry._verify.protocols import Converted, Source
from tensorferry._verify.source_map import SourceMap


def open_source(source: SourceMap) -> Source:
    """By `source.report.format`."""
    if source.report.format == "tflite":
        from tensorferry._verify.tflite_source import TfliteSource

        return TfliteSource(source)
    require("verify", "verify", "tensorflow")
    from tensorferry._verify.tensorflow_source import TensorFlowSource

    return TensorFlowSource(source)


def open_converted(converted: FilePath | bytes, options: NativeOptions | None = None) -> Converted:
    """By its content. `options` choose among the graphs and signatures of a SavedModel."""
    if not isinstance(converted, bytes) and Path(converted, "saved_model.pb").is_file():
        require("verify", "verify", "tensorflow")
        from tensorferry._verify.xla_target import XlaModel

        return XlaModel(Path(converted), options or {})
    try:
        content = converted if isinstance(converted, bytes) else Path(converted).read_bytes()
    except OSError as error:
        raise FileError(f"cannot read '{error.filename}': {error.strerror}") from error
    if content[4:8] == b"TFL3":
        from tensorferry._verify.tflite_target import TfliteModel

        return TfliteModel(content)
    if content.startswith((b"module ", b"#loc", b"func.func ")):
        require("verify", "verify", "tensorflow")
        from tensorferry._verify.stablehlo_target import StablehloModel

        return StablehloModel(content)
    require("verify", "verify", "onnx", "onnxruntime")
    from tensorferry._verify.onnx_target import OnnxModel

    return OnnxModel(converted)
