"""What the sources that are one StableHLO module share: they run only whole."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from tensorferry._errors import UsageError
from tensorferry._verify.protocols import Array, Arrays, Port, Ranking
from tensorferry._verify.source_map import SourceMap

# As src/import/stablehlo/endpoints.cc names them.
_ENDPOINT = re.compile(r"(?:\(input\)|return):(\d+)|\(unused\) .*")


class ModuleSource(ABC):
    rounding: float | None = None

    def __init__(self, source: SourceMap) -> None:
        self._source = source
        for name, port in (source.inputs | source.outputs).items():
            if not _ENDPOINT.fullmatch(port.tensor):
                raise UsageError(
                    f"XLA runs a module only whole, so a cut at '{name}' cannot be verified"
                )

    @abstractmethod
    def is_complex(self, position: int) -> bool:
        """Of the module's argument."""

    @abstractmethod
    def call(self, arguments: Mapping[int, Array]) -> Sequence[Array]:
        """All results, for the module's arguments by position. Raises RunError."""

    def run(
        self,
        inputs: Arrays,
        outputs: Sequence[Port],
        given: Arrays | None = None,
        resume: bool = False,
    ) -> list[Array]:
        arguments = {
            _position(port): port.to_source(inputs[name], self.is_complex(_position(port)))
            for name, port in self._source.inputs.items()
            if port.tensor.startswith("(input)")
        }
        results = self.call(arguments)
        return [port.from_source(results[_position(port)]) for port in outputs]

    def dataflow(self) -> Mapping[str, Sequence[str]]:
        """XLA keeps no tensors in between."""
        return {}

    def rankings(self) -> list[Ranking]:
        return []


def _position(port: Port) -> int:
    return int(port.tensor.rpartition(":")[2])
