"""Published ONNX models and PyTorch's exports, each with inputs of several sizes."""

import shutil
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measuring.processes import run_checked
from runtimes.environments import conda_environment

from models.store import Tensors

Size = tuple[int, ...]


@dataclass(frozen=True)
class OnnxModel:
    fetch: Callable[[Path], None]
    inputs: Callable[[np.random.Generator, Size], Tensors]
    # Latency is measured at the first.
    sizes: tuple[Size, ...]

    def path(self, folder: Path) -> Path:
        path = folder / "model.onnx"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            self.fetch(path)
        return path

    def samples(self) -> list[Tensors]:
        return [self.inputs(np.random.default_rng(0), size) for size in self.sizes]


def _published(repository: str, file: str) -> Callable[[Path], None]:
    def download(path: Path) -> None:
        url = f"https://huggingface.co/{repository}/resolve/main/{file}"
        shutil.move(urllib.request.urlretrieve(url)[0], path)

    return download


def _exported(name: str, exporter: str) -> Callable[[Path], None]:
    def export(path: Path) -> None:
        programs = conda_environment(
            "pytorch",
            conda=["pytorch-cpu=2.13", "torchvision"],
            pip=["timm==1.0.32", "transformers==5.27.1", "onnxscript==0.7.2"],
        )
        script = Path(__file__).with_name("pytorch_exports.py")
        run_checked(programs / "python", script, name, exporter, path)

    return export


def _image(random: np.random.Generator, size: Size) -> Tensors:
    batch, *sides = size
    return {"image": random.standard_normal((batch, 3, *sides), np.float32)}


def _sentences(random: np.random.Generator, size: Size) -> Tensors:
    mask = np.ones(size, np.int64)
    mask[1:, size[1] // 2 + 1 :] = 0
    tokens = random.integers(1000, 20000, size)
    return {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(mask)}


def _phonemes(random: np.random.Generator, size: Size) -> Tensors:
    """The first scale and the last are those of the noise."""
    return {
        "input": random.integers(1, 130, size),
        "input_lengths": size[1] - np.arange(size[0]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def _speech(random: np.random.Generator, size: Size) -> Tensors:
    features = random.standard_normal((size[0], 80, 3000), np.float32) / 2
    return {"features": features, "tokens": random.integers(0, 50000, size)}


_IMAGES = (1, 224, 224), (2, 97, 131), (3, 64, 33)
ONNX_MODELS = {
    "minilm": OnnxModel(
        _published("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
        _sentences,
        ((1, 128), (3, 17), (1, 1)),
    ),
    "piper": OnnxModel(
        _published("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        _phonemes,
        ((1, 31), (2, 12), (1, 3)),
    ),
    "resnet18-dynamo": OnnxModel(_exported("resnet18", "dynamo"), _image, _IMAGES),
    "resnet18-torchscript": OnnxModel(_exported("resnet18", "torchscript"), _image, _IMAGES),
    "vit-torchscript": OnnxModel(
        _exported("vit", "torchscript"), _image, ((1, 224, 224), (2, 224, 224), (3, 224, 224))
    ),
    "detr-dynamo": OnnxModel(_exported("detr", "dynamo"), _image, _IMAGES),
    "detr-torchscript": OnnxModel(_exported("detr", "torchscript"), _image, _IMAGES),
    "whisper-dynamo": OnnxModel(_exported("whisper", "dynamo"), _speech, ((1, 8), (2, 3), (3, 1))),
}
