"""What the harness needs from a target."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from harness.definition import Case
from harness.limits import Limits

Runner = Callable[[Mapping[str, np.ndarray]], dict[str, np.ndarray]]


class ConvertedModel(ABC):
    """A file that tensorferry wrote, validated and loaded into the target's own runtime."""

    suffix: ClassVar[str]
    limits: ClassVar[Limits] = Limits()
    #: Whether inputs and outputs are in the order of their names, and not in the source's.
    sorts_endpoints: ClassVar[bool] = False
    input_names: list[str]
    output_names: list[str]

    def __init__(self, path: Path) -> None:
        self.path = path

    @staticmethod
    @abstractmethod
    def flag_sets(case: Case | None) -> list[list[str]]:
        """The target's own flags, for each conversion of a case or of a hand-made model."""

    @abstractmethod
    def check_structure(self, case: Case) -> None:
        """Asserts what the case expects of the file itself."""

    def heed(self, case: Case, report: Mapping[str, Any]) -> None:  # noqa: B027
        """Takes what `check` said of the conversion, before any run."""

    def runners(self, inputs: list[np.ndarray]) -> dict[str, Runner]:
        """Each way in which the target's users can run the file on these inputs, by name."""
        return {"its runtime": self.run}

    @abstractmethod
    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Takes arrays as TensorFlow would. Complex results may come as pairs of reals."""
