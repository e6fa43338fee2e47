"""Files that are converted with --for, run by that runtime in a process of its own."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np

from harness.command import CHECKOUT
from harness.comparison import as_reals, as_text
from harness.definition import Case
from harness.onnx_target import OnnxModel
from harness.target import ConvertedModel, RunFailure
from harness.tflite_target import TfliteModel
from tensorferry._verify.profiles import RUNTIMES
from tensorferry._verify.protocols import RunError
from tensorferry._verify.remote_session import RemoteSession

# SwiftShader, so that results are the same with a GPU and without.
os.environ["VK_ICD_FILENAMES"] = "/usr/lib/chromium/vk_swiftshader_icd.json"


class ProfileModel(ConvertedModel):
    name: ClassVar[str]
    #: The file must be a valid one of this format too.
    format: ClassVar[type[OnnxModel | TfliteModel]]
    seed_step = 10

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.plain = self.format(path)
        self.input_names, self.output_names = self.plain.input_names, self.plain.output_names
        self.node_counts = self.plain.node_counts
        self._content = path.read_bytes()
        self._session = RemoteSession(self.name, self._content)

    @classmethod
    def flag_sets(cls, case: Case | None) -> list[list[str]]:
        return cls.format.flag_sets(case)[-1:]

    def identity(self) -> bytes:
        module = f"python/tensorferry/_verify/profiles/{RUNTIMES[self.name].module}.py"
        return self._content + (CHECKOUT / module).read_bytes()

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        arrays = {name: as_text(as_reals(np.asarray(array))) for name, array in inputs.items()}
        try:
            return self._session.run(arrays)
        except RunError as error:
            raise RunFailure(str(error)) from None


class TvmModel(ProfileModel):
    name, format, suffix, runtimes = "tvm", OnnxModel, ".onnx", ("TVM",)
    case_step = 24


class OpenVinoModel(ProfileModel):
    name, format, suffix, runtimes = "openvino", OnnxModel, ".onnx", ("OpenVINO",)
    case_step = 6


class OpenCvModel(ProfileModel):
    name, format, suffix, runtimes = "opencv", OnnxModel, ".onnx", ("OpenCV",)
    case_step = 4


class GpuModel(ProfileModel):
    name, format, suffix, runtimes = "litert-gpu", TfliteModel, ".tflite", ("GPU",)
    case_step = 6
    needs_fixed_sizes = assumes_finite = narrows_integers = True


class MicroModel(ProfileModel):
    name, format, suffix, runtimes = "micro", TfliteModel, ".tflite", ("Micro",)
    case_step = 4
    needs_fixed_sizes = narrows_integers = True


PROFILES: dict[str, type[ConvertedModel]] = {
    kind.name: kind for kind in (TvmModel, OpenVinoModel, OpenCvModel, GpuModel, MicroModel)
}
