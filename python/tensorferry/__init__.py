"""Converts TensorFlow models to ONNX, TFLite and StableHLO, exactly, and checks the result."""

from tensorferry import _native
from tensorferry._accuracy import Accuracy, LayerLoss, OutputAccuracy
from tensorferry._api import check, convert, inspect, verify
from tensorferry._errors import ConversionError, Error, FileError, UsageError
from tensorferry._options import Options
from tensorferry._report import Endpoint, Layer, Obstacle, QuantizedEndpoint, Report, Variable
from tensorferry._verification import Comparison, Verification

__version__: str = _native.version

__all__ = [
    "Accuracy",
    "Comparison",
    "ConversionError",
    "Endpoint",
    "Error",
    "FileError",
    "Layer",
    "LayerLoss",
    "Obstacle",
    "Options",
    "OutputAccuracy",
    "QuantizedEndpoint",
    "Report",
    "UsageError",
    "Variable",
    "Verification",
    "check",
    "convert",
    "inspect",
    "verify",
]

# Tracebacks and pickles then name the errors by their public path.
for _error in (ConversionError, Error, FileError, UsageError):
    _error.__module__ = __name__
