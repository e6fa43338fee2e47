"""Takes the place of `import tf2onnx`: `from tensorferry.compat import tf2onnx`."""

from tensorferry.compat.tf2onnx import convert
from tensorferry.compat.tf2onnx.convert import (
    from_function,
    from_graph_def,
    from_keras,
    from_tflite,
)

__all__ = ["convert", "from_function", "from_graph_def", "from_keras", "from_tflite"]
