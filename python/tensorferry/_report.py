import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tensorferry._accuracy import Accuracy


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """An input or output. A size is a number or an expression; what is unknown is None."""

    name: str
    dtype: str | None
    shape: tuple[int | str, ...] | None


@dataclass(frozen=True, kw_only=True)
class QuantizedEndpoint(Endpoint):
    """One that `io` has made integers. Each stands for scale * (integer - zero_point)."""

    scale: float
    zero_point: int


@dataclass(frozen=True, kw_only=True)
class Variable:
    """State, which the model carries from one call to the next."""

    name: str
    dtype: str
    shape: tuple[int, ...] | None
    input: str | None
    """None, as is `output`, if the state stays inside the file."""
    output: str | None
    start: tuple[float | str, ...] | None = field(repr=False)
    """Flat, and one element stands for all: feed `np.resize(np.array(start, dtype), shape)`."""

    def __post_init__(self) -> None:
        # JSON holds NaN and infinity as text.
        if self.start and "float" in self.dtype:
            object.__setattr__(self, "start", tuple(map(float, self.start)))


@dataclass(frozen=True, kw_only=True)
class Layer:
    """A layer of a Keras file, named after the models that hold it, as in "base/conv1"."""

    name: str
    type: str
    outputs: tuple[Endpoint, ...]


@dataclass(frozen=True, kw_only=True)
class Obstacle:
    """One reason why a model cannot be converted, with every source node that it applies to."""

    op: str
    reason: str
    advice: str | None
    nodes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Report:
    """The fields of `tensorferry inspect --json`."""

    format: str
    signature: str | None
    signatures: tuple[str, ...]
    inputs: tuple[Endpoint, ...]
    outputs: tuple[Endpoint, ...]
    ops: Mapping[str, int]
    notes: tuple[str, ...]
    obstacles: tuple[Obstacle, ...]
    state: tuple[Variable, ...] = ()
    layers: tuple[Layer, ...] = field(default=(), repr=False)
    file: str | None = field(default=None, compare=False)
    """Where `convert` wrote this signature."""
    others: tuple["Report", ...] = ()
    """If several signatures were asked for, this report is of the first, and these of the rest."""
    content: bytes | None = field(default=None, repr=False)
    """The converted file, if `convert` was given no output."""
    accuracy: Accuracy | None = field(default=None, compare=False)
    """What quantizing has cost, if `convert` was given data."""


def parse_report(text: str) -> Report:
    return report_from(json.loads(text))


def report_from(fields: Mapping[str, Any]) -> Report:
    report: Report = _frozen(Report, fields)
    return report


_KINDS_OF_ITEMS = {
    "inputs": Endpoint,
    "outputs": Endpoint,
    "state": Variable,
    "layers": Layer,
    "obstacles": Obstacle,
    "others": Report,
}


def _frozen(kind: type, fields: Mapping[str, Any]) -> Any:
    def value(key: str, items: Any) -> Any:
        if key in _KINDS_OF_ITEMS:
            return tuple(_frozen(_KINDS_OF_ITEMS[key], item) for item in items)
        return tuple(items) if isinstance(items, list) else items

    if kind is Endpoint and "scale" in fields:
        kind = QuantizedEndpoint
    return kind(**{key: value(key, items) for key, items in fields.items()})
