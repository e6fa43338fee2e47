"""Sessions of ONNX Runtime on the CPU. Its errors have no common base class below Exception."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from tensorferry._errors import gist
from tensorferry._packages import require
from tensorferry._verify.protocols import Arrays, RunError

_ONLY_FATAL_MESSAGES = 4
_EXACT_INTEGERS = "session.x64quantprecision"
_FOLDER_OF_DATA = "session.model_external_initializers_file_folder_path"


def open_session(file: str | bytes, extensions: bool, exact_integers: bool = False) -> Any:
    """With the settings that a user gets. Raises RunError."""
    options = _options(exact_integers)
    if extensions:
        require("a file with extensions", "extensions", "onnxruntime_extensions")
        library = import_module("onnxruntime_extensions").get_library_path()
        options.register_custom_ops_library(library)
    return _open(file, options)


def open_as_written(content: bytes, folder: Path) -> Any:
    """Without the rewrites and the integer overflow that change results. Raises RunError."""
    options = _options(exact_integers=True)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry(_FOLDER_OF_DATA, str(folder))
    return _open(content, options)


def run(session: Any, inputs: Arrays) -> Arrays:
    """The outputs that are tensors. Raises RunError."""
    try:
        results = session.run(None, inputs)
    except Exception as error:
        node = re.search(r"Name:'([^']+)'", str(error))
        raise RunError(gist(error), node[1] if node else None) from error
    named = zip(session.get_outputs(), results, strict=True)
    return {item.name: result for item, result in named if isinstance(result, np.ndarray)}


def _options(exact_integers: bool) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL_MESSAGES
    # Idle threads would take the cores from NumPy.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if exact_integers:
        options.add_session_config_entry(_EXACT_INTEGERS, "1")
    return options


def _open(file: str | bytes, options: Any) -> Any:
    try:
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise RunError(gist(error)) from error
