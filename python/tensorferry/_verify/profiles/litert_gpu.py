"""Runs TFLite files wholly on LiteRT's GPU back end."""

import math
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, GpuOptions, HardwareAccelerator, Options

from tensorferry._errors import UsageError, gist
from tensorferry._verify.protocols import Array, Arrays, RunError

_NO_GPU = """LiteRT finds no GPU. SwiftShader runs its GPU back end on the processor. On Debian:
  apt install chromium-common libvulkan1
  export VK_ICD_FILENAMES=/usr/lib/chromium/vk_swiftshader_icd.json"""
_REJECTED_SHADER = re.compile(r"Validation error: .*")
_UNSUPPORTED = re.compile(r"not supported by GPU delegate:.*?will run on the CPU", re.DOTALL)


class Session:
    def __init__(self, file: str | bytes) -> None:
        # LiteRT does not copy it.
        self._content = file if isinstance(file, bytes) else Path(file).read_bytes()
        # By default it computes in float16.
        options = Options(HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32=True))
        with _errors_from_log():
            self._model = CompiledModel.from_buffer(self._content, options=options)
        if not self._model.is_fully_accelerated():
            raise RunError("a part of the model would run on the processor")
        self._signature = self._model.get_signature_by_index(0)["key"]

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        model, key = self._model, self._signature
        with _errors_from_log():
            feeds = {}
            for name, port in model.get_input_tensor_details(key).items():
                feeds[name] = model.create_input_buffer_by_name(key, name)
                feeds[name].write(_fitted(name, inputs[name], port["dtype"], list(port["shape"])))
            ports = model.get_output_tensor_details(key)
            results = {name: model.create_output_buffer_by_name(key, name) for name in ports}
            model.run_by_name(key, feeds, results)
            return {
                name: results[name]
                .read(math.prod(port["shape"]), port["dtype"])
                .reshape(port["shape"])
                for name, port in ports.items()
            }


def _fitted(name: str, array: Array, dtype: str, shape: list[int]) -> Array:
    """A buffer would take any bytes. Indices that are int64 in the source are int32 in the file."""
    if list(array.shape) != shape:
        raise RunError(f"'{name}' has the shape {list(array.shape)}, but the file takes {shape}")
    return np.asarray(array, dtype)


@contextmanager
def _errors_from_log() -> Iterator[None]:
    """LiteRT only logs why it fails. If the GPU rejects a shader, it goes on and gives zeros."""
    failure = None
    with tempfile.TemporaryFile() as file:
        standard_error = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield
        except (RuntimeError, ValueError) as error:
            failure = error
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
        file.seek(0)
        log = file.read().decode(errors="replace")
    if "No adapters found" in log:
        raise UsageError(_NO_GPU)
    if rejected := _REJECTED_SHADER.search(log):
        raise RunError(gist(rejected[0]))
    if failure:
        unsupported = _UNSUPPORTED.search(log)
        raise RunError(gist(unsupported[0] if unsupported else failure)) from failure
