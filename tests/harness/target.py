"""What the harness needs from a target."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from harness.definition import Case
from harness.reference import Sample

Runner = Callable[[Mapping[str, np.ndarray]], dict[str, np.ndarray]]


class RunFailure(RuntimeError):
    """The runtime raised an error instead of giving results."""


def runs_every_size() -> bool:
    """Whether a runtime that compiles anew for each size gets them all."""
    return bool(os.environ.get("TENSORFERRY_EVERY_SIZE"))


def samples_to_compile(samples: list[Sample], index: int) -> list[Sample]:
    """That one, and another if it gives no values to compare."""
    if runs_every_size():
        return samples
    others = [] if samples[index].has_values else [each for each in samples if each.has_values]
    return [samples[index], *others[-1:]]


class ConvertedModel(ABC):
    """A file that tensorferry wrote, validated and loaded into the target's own runtime."""

    suffix: ClassVar[str]
    #: A case "matches" if it does so in each of these.
    runtimes: ClassVar[tuple[str, ...]]
    #: Those that only some cases are run in. The table of outcomes says which.
    further_runtimes: ClassVar[tuple[str, ...]] = ()
    #: Those with faults of their own that we do not write round, so only the op cases run in them.
    second_opinions: ClassVar[tuple[str, ...]] = ()
    #: Whether inputs and outputs are in the order of their names, and not in the source's.
    sorts_endpoints: ClassVar[bool] = False
    #: Such a target leaves what it cannot mend, so it may write a model that has obstacles.
    patches_source: ClassVar[bool] = False
    #: Flags of cases that mean nothing to this target.
    foreign_flags: ClassVar[tuple[str, ...]] = ()
    #: By default, random cases run for one seed in so many.
    seed_step: ClassVar[int] = 1
    #: By default, one case in so many runs.
    case_step: ClassVar[int] = 1
    #: Such a runtime gets each case at one size, or with finite inputs and results.
    needs_fixed_sizes: ClassVar[bool] = False
    assumes_finite: ClassVar[bool] = False
    #: Whether an int64 output may come as int32. Its numbers must still be the same.
    narrows_integers: ClassVar[bool] = False
    input_names: list[str]
    output_names: list[str]

    def __init__(self, path: Path) -> None:
        self.path = path

    @staticmethod
    def flag_sets(case: Case | None) -> list[list[str]]:
        """The target's own flags, for each conversion of a case or of a hand-made model."""
        return [[]] if case else []

    @staticmethod
    def padded_stand_in(case: Case, refusals: Sequence[str]) -> Case | None:
        """The case with outputs of fixed sizes, if that gets round these refusals."""
        return None

    def check_structure(self, case: Case) -> None:  # noqa: B027
        """Asserts what the case expects of the file itself."""

    def identity(self) -> bytes | None:
        """All in the file that a run depends on, if runs are so slow that they are cached."""
        return None

    def runners(self) -> dict[str, Runner]:
        """Each way in which the target's users can run the file, by name."""
        return {self.runtimes[0]: self.run}

    def runners_for_cases(self) -> dict[str, Runner]:
        """Those, and the second opinions."""
        return self.runners()

    def schedule(self, case: Case, samples: list[Sample]) -> list[tuple[str, Sample]]:
        """The runs to make."""
        runtimes = (*self.runtimes, *self.second_opinions)
        return [(runtime, sample) for sample in samples for runtime in runtimes]

    @abstractmethod
    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Takes arrays as TensorFlow would. Complex results may come as pairs of reals."""
