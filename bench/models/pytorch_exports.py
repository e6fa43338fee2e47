"""Exports one of PyTorch's published models to ONNX. It runs in an environment that has PyTorch.

python pytorch_exports.py NAME EXPORTER OUTPUT, where EXPORTER is dynamo or torchscript
"""

import sys
from collections.abc import Callable
from typing import Any

import timm
import torch
import transformers

# The network, and by name: an example of each input, and the names of its open axes.
Export = tuple[Any, dict[str, tuple[Any, dict[int, str]]]]
IMAGE_AXES = {0: "batch", 2: "height", 3: "width"}


class Logits(torch.nn.Module):  # type: ignore[misc]
    """A Hugging Face model as a function of tensors."""

    def __init__(self, model: Any, *inputs: str, **settings: object) -> None:
        super().__init__()
        self.model, self.inputs, self.settings = model, inputs, settings

    def forward(self, first: Any, second: Any = None) -> Any:
        tensors = dict(zip(self.inputs, (first, second), strict=False))
        results = self.model(**tensors, **self.settings)
        return tuple(results[key] for key in ("logits", "pred_boxes") if key in results)


def resnet18() -> Export:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    return model, {"image": (torch.rand(2, 3, 224, 192), IMAGE_AXES)}


def vit() -> Export:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return Logits(model, "pixel_values"), {"image": (torch.rand(2, 3, 224, 224), {0: "batch"})}


def detr() -> Export:
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return Logits(model, "pixel_values"), {"image": (torch.rand(2, 3, 160, 224), IMAGE_AXES)}


def whisper() -> Export:
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    inputs = {
        "features": (torch.rand(2, 80, 3000), {0: "batch"}),
        "tokens": (torch.ones(2, 5, dtype=torch.int64), {0: "batch", 1: "length"}),
    }
    return Logits(model, "input_features", "decoder_input_ids", use_cache=False), inputs


MODELS: dict[str, Callable[[], Export]] = {f.__name__: f for f in (resnet18, vit, detr, whisper)}


def main(name: str, exporter: str, output: str) -> None:
    model, inputs = MODELS[name]()
    examples, axes = zip(*inputs.values(), strict=True)
    settings: dict[str, Any] = (
        {"dynamo": True, "dynamic_shapes": axes}
        if exporter == "dynamo"
        else {"dynamo": False, "dynamic_axes": dict(zip(inputs, axes, strict=True))}
    )
    torch.onnx.export(model.eval(), examples, output, input_names=[*inputs], **settings)


if __name__ == "__main__":
    main(*sys.argv[1:])
