"""Runs ONNX files in OpenCV's dnn module."""

import cv2
import numpy as np

from tensorferry._errors import gist
from tensorferry._verify.protocols import Arrays, RunError


class Session:
    def __init__(self, file: str | bytes) -> None:
        try:
            self._net = cv2.dnn.readNetFromONNX(
                np.frombuffer(file, np.uint8) if isinstance(file, bytes) else file
            )
            self._outputs = self._net.getUnconnectedOutLayersNames()
        except cv2.error as error:
            raise RunError(gist(error)) from error

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        try:
            for name, array in inputs.items():
                self._net.setInput(array, name)
            results = self._net.forward(self._outputs)
        except cv2.error as error:
            raise RunError(gist(error)) from error
        return {name: np.array(each) for name, each in zip(self._outputs, results, strict=True)}
