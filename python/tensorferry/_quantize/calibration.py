"""The file that --ranges names. src/api/quantization.cc reads it."""

import base64
import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tensorferry._errors import FileError, UsageError
from tensorferry._quantize.layout import Layout
from tensorferry._verify.protocols import Array

_MARK = "tensorferry_ranges"
_VERSION = 1

Range = tuple[float, float]
# By group. One that is left out is not equalized.
ChannelScales = dict[int, Array]


@dataclass(frozen=True)
class Rounding:
    """Of one layer's weights."""

    scales: Array
    integers: Array
    bias_shift: Array
    noise: float
    """The mean square of what it adds to the layer's outputs."""


@dataclass(frozen=True)
class Calibration:
    """The lists follow those of the layout."""

    int8: list[Range]
    int16: list[Range]
    channel_scales: ChannelScales
    roundings: list[Rounding | None]
    precisions: dict[str, str] = field(default_factory=dict)


def text_of(calibration: Calibration, layout: Layout) -> str:
    activations = {}
    for index, each in enumerate(layout.activations):
        entry: dict[str, object] = {
            "int8": calibration.int8[index],
            "int16": calibration.int16[index],
        }
        if each.group in calibration.channel_scales:
            entry["channel_scales"] = calibration.channel_scales[each.group].tolist()
        activations[each.name] = entry
    layers = {}
    for layer, rounding in zip(layout.layers, calibration.roundings, strict=True):
        layers[layer.name] = entry = {"checksum": layer.checksum}
        if rounding is not None:
            entry["scales"] = rounding.scales.tolist()
            entry["bias_shift"] = rounding.bias_shift.tolist()
            entry["integers"] = base64.b64encode(rounding.integers.tobytes()).decode()
    parts: dict[str, Mapping[str, object]] = {
        "precisions": calibration.precisions,
        "activations": activations,
        "layers": layers,
    }
    # A line for each tensor, so that people can read and edit it.
    sections = (
        f'"{key}": {{\n'
        + ",\n".join(f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in part.items())
        + "\n}"
        for key, part in parts.items()
    )
    return f'{{"{_MARK}": {_VERSION},\n' + ",\n".join(sections) + "}\n"


def require_replaceable(path: Path) -> None:
    """Before the work is done, and so that a slip cannot cost the user a model or the samples."""
    try:
        if path.exists():
            with path.open("rb") as file:
                start = file.read(4096)
            if start and _MARK.encode() not in start:
                raise UsageError(f"--ranges would replace '{path}', which does not hold ranges")
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise FileError(f"cannot write '{path}': {error.strerror}") from error


def save(text: str, path: Path) -> None:
    """Whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".tensorferry-") as folder:
            draft = Path(folder, "ranges")
            draft.write_bytes(text.encode())
            os.replace(draft, path)
    except OSError as error:
        raise FileError(f"cannot write '{path}': {error.strerror}") from error
