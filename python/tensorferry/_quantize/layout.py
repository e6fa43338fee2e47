"""What the library says of the graph that it will quantize; see src/passes/quantize/placement.h."""

import json
from dataclasses import dataclass

# In front of the names of the probes' own inputs and outputs.
PREFIX = "tensorferry/"


@dataclass(frozen=True)
class Activation:
    name: str
    group: int | None
    """Those of one group share their channel scales. None if it cannot be equalized."""
    fixed: tuple[float, float] | None
    """The range, if training or a kernel has chosen it."""
    reader: str | None
    """The op that alone reads it, if that saturates."""
    is_masked: bool
    """Whether a mask may hide some of its scores, even if no sample makes it."""
    neighbours: list[str]
    """The source nodes that write or read it in integers."""


@dataclass(frozen=True)
class Layer:
    name: str
    source: str
    checksum: int
    input: int
    output: int
    is_free: bool
    """Whether it is up to us how its weights are rounded."""
    groups: int
    window: list[tuple[int, int, int, int, int]]
    """Kernel, stride, rate and the two paddings, for each spatial axis."""
    largest: int


@dataclass(frozen=True)
class Layout:
    activations: list[Activation]
    layers: list[Layer]


def parse_layout(text: str) -> Layout:
    fields = json.loads(text)
    return Layout(
        [Activation(**each) for each in fields["activations"]],
        [Layer(**each) for each in fields["layers"]],
    )
