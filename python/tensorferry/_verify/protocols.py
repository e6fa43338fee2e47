"""What a source and a converted file must offer to be verified."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tensorferry._options import NativeOptions
from tensorferry._report import Endpoint

Array = NDArray[Any]
Arrays = dict[str, Array]


class RunError(Exception):
    """A runtime rejected these inputs."""

    def __init__(self, message: str, node: str | None = None) -> None:
        super().__init__(message)
        self.node = node


class CrashError(RunError):
    """The runtime's process died."""


@dataclass(frozen=True)
class Ranking:
    """The tensors of an ArgMax or ArgMin, which has an `axis`, or of a TopK, which has `values`."""

    scores: str
    indices: str
    axis: str | None = None
    values: str | None = None
    is_sorted: bool = True


@dataclass(frozen=True)
class Port:
    """Where an endpoint of the report lies in the source."""

    tensor: str
    # Where a layout flag has moved the channels from, and where to.
    channels: tuple[int, int] | None = None

    def to_source(self, array: Array, is_complex: bool) -> Array:
        """From the form in which a conversion takes it."""
        if is_complex:
            array = array[..., 0] + 1j * array[..., 1]
        return np.moveaxis(array, *self.channels[::-1]) if self.channels else array

    def from_source(self, array: Array) -> Array:
        """To the form in which a conversion gives it."""
        if self.channels:
            array = np.moveaxis(array, *self.channels)
        if array.dtype.kind == "c":
            return np.stack([array.real, array.imag], axis=-1)
        return array


class Source(Protocol):
    """Takes and gives arrays in the form that a conversion does."""

    rounding: float | None
    """For a quantized model, the largest step of its outputs, or 0; otherwise None."""

    def run(
        self,
        inputs: Arrays,
        outputs: Sequence[Port],
        given: Arrays | None = None,
        resume: bool = False,
    ) -> list[Array]:
        """`given` replaces tensors. State starts afresh, unless it resumes. Raises RunError."""

    def dataflow(self) -> Mapping[str, Sequence[str]]:
        """The tensors from which each tensor is computed, named as --outputs names them."""

    def rankings(self) -> list[Ranking]:
        """Each after those that it depends on."""


class Session(Protocol):
    """A file in a runtime that --for names. Making it of a path or of bytes may raise RunError."""

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        """By the endpoints' names. State starts afresh, unless it resumes. Raises RunError."""


class Converted(Protocol):
    inputs: list[Endpoint]
    """Those that must be fed. A size without a name is ""."""
    outputs: list[str]
    own_options: NativeOptions | None
    """The target's options with which tensorferry wrote it; None if another converter did."""

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        """Any state inside the file starts afresh, unless it resumes. Raises RunError."""

    def first_departure(
        self, sound: bytes, inputs: Arrays, agree: Callable[[Array, Array], bool]
    ) -> str | None:
        """The first source node at which it departs from a sound conversion of the same model."""


def node_of(tensor: str) -> str:
    """Its name without the number of the result. One of ONNX has none, and stands for its node."""
    return re.sub(r":#?\d+$", "", tensor)


def decoded(array: Array) -> Array:
    """Byte strings as `str` objects, which is how they are compared; any other array as it is."""
    if array.dtype.kind not in "OS":
        return array
    texts = [item.decode(errors="replace") for item in array.flat]
    return np.array(texts, object).reshape(array.shape)
