"""The benchmark models and the inputs each is checked on."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

BATCH_SIZES = (1, 3)
VOCABULARY_SIZE = 1000


class Framework(Enum):
    KERAS_3 = auto()
    TF_KERAS = auto()
    FROZEN_GRAPH = auto()


class InputKind(Enum):
    UNIT_IMAGE = auto()
    BYTE_IMAGE = auto()
    TOKENS = auto()
    PADDED_TOKENS = auto()


@dataclass(frozen=True)
class ModelSpec:
    framework: Framework
    input_kind: InputKind
    # Height and width, or length. A model with one size is exported with that size fixed.
    sizes: tuple[tuple[int, ...], ...]

    @property
    def exported_size(self) -> tuple[int | None, ...]:
        return self.sizes[0] if len(self.sizes) == 1 else (None,) * len(self.sizes[0])


ODD_IMAGE_SIZES = ((161, 227), (255, 193))
ODD_LENGTHS = ((13,), (57,))

MODELS = {
    "mobilenet_v2": ModelSpec(Framework.KERAS_3, InputKind.UNIT_IMAGE, ODD_IMAGE_SIZES),
    "resnet50": ModelSpec(Framework.KERAS_3, InputKind.UNIT_IMAGE, ODD_IMAGE_SIZES),
    "efficientnet_b0": ModelSpec(Framework.KERAS_3, InputKind.BYTE_IMAGE, ODD_IMAGE_SIZES),
    "convnext_tiny": ModelSpec(Framework.KERAS_3, InputKind.BYTE_IMAGE, ODD_IMAGE_SIZES),
    # keras-cv-attention-models computes its reshapes from a static height and width.
    "volo_d1": ModelSpec(Framework.TF_KERAS, InputKind.UNIT_IMAGE, ((192, 256),)),
    "halonet26t": ModelSpec(Framework.TF_KERAS, InputKind.UNIT_IMAGE, ((256, 256),)),
    "swin_v2_tiny": ModelSpec(Framework.TF_KERAS, InputKind.UNIT_IMAGE, ((211, 269),)),
    "vit_tiny": ModelSpec(Framework.KERAS_3, InputKind.UNIT_IMAGE, ((224, 224),)),
    # Reorg rounds down and the last pool rounds up, so ceil(size / 16) must be even.
    "yolov2": ModelSpec(Framework.FROZEN_GRAPH, InputKind.UNIT_IMAGE, ((223, 313), (409, 245))),
    "unet": ModelSpec(Framework.KERAS_3, InputKind.UNIT_IMAGE, ((97, 131), (155, 75))),
    "transformer_encoder": ModelSpec(Framework.KERAS_3, InputKind.TOKENS, ODD_LENGTHS),
    "masked_rnn_keras3": ModelSpec(Framework.KERAS_3, InputKind.PADDED_TOKENS, ODD_LENGTHS),
    "masked_rnn_tf_keras": ModelSpec(Framework.TF_KERAS, InputKind.PADDED_TOKENS, ODD_LENGTHS),
}


def add_names_argument(parser: argparse.ArgumentParser, default: Iterable[str] = MODELS) -> None:
    names = list(default)
    parser.add_argument(
        "names",
        metavar="NAME",
        nargs="*",
        type=_known_name,
        default=names,
        help=f"the models (default: {', '.join(names)})",
    )


def _known_name(name: str) -> str:
    if name not in MODELS:
        raise argparse.ArgumentTypeError(f"unknown model '{name}'; known: {', '.join(MODELS)}")
    return name
