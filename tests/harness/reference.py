"""A case's model and TensorFlow's answers, made once for all targets."""

import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from harness.comparison import as_text, peak_of
from harness.definition import Case
from harness.expressions import Sizes
from harness.routes import build_source


@dataclass(frozen=True)
class Sample:
    sizes: Sizes
    inputs: list[np.ndarray]
    expected: list[np.ndarray]

    @property
    def has_values(self) -> bool:
        return any(array.size for array in self.expected)

    @property
    def has_empty_tensor(self) -> bool:
        return not all(array.size for array in (*self.inputs, *self.expected))


class Reference:
    def __init__(self, case: Case, folder: Path) -> None:
        self.case = case
        self.source = build_source(case)
        self.model, self.endpoint_flags = self.source.write(folder)
        self._fixed_shapes: list[tuple[int, ...]] | None = None

    @property
    def shape_flags(self) -> list[str]:
        if self._fixed_shapes is not None:
            shapes = zip(self.source.input_names, self._fixed_shapes, strict=True)
            return [f"--shape={name}={','.join(map(str, shape))}" for name, shape in shapes]
        return [
            f"--shape={name}={','.join(map(str, spec.dims))}"
            for name, spec in zip(self.source.input_names, self.case.inputs, strict=True)
            if self.case.pass_shapes and (spec.named_dims or spec.unknown_rank)
        ]

    @cached_property
    def samples(self) -> list[Sample]:
        """Lazy, since TensorFlow cannot run some of the models that must be refused."""
        return [self.sample(sizes, inputs) for sizes, inputs in self.case.samples()]

    def sample(self, sizes: Sizes, inputs: list[np.ndarray]) -> Sample:
        return Sample(sizes, inputs, [as_text(np.asarray(y)) for y in self.source.run(inputs)])

    def at_one_size(self, finite: bool) -> "Reference":
        """With the samples of the odd sizes alone, or else of the first that give values.

        With `finite`, an input that is not finite, or so large that a result may not be, is 1.
        """
        candidates = [*self.samples[1:2], *self.samples]
        chosen = max(candidates, key=lambda each: (each.has_values, not each.has_empty_tensor))
        fixed = copy.copy(self)
        fixed._fixed_shapes = [array.shape for array in chosen.inputs]
        fixed.samples = [each for each in self.samples if each.sizes == chosen.sizes]
        if finite and any(spec.special for spec in self.case.inputs):
            fixed.samples = [self.sample(chosen.sizes, list(map(_tamed, chosen.inputs)))]
        return fixed

    def peaks(self, samples: list[Sample]) -> list[float]:
        """Of each output over all samples, since one of one element may cancel to nothing."""
        by_output = zip(*(sample.expected for sample in samples), strict=True)
        peaks = [max(map(peak_of, results)) for results in by_output]
        # An extreme value would excuse any error in the ordinary ones.
        is_extreme = any(spec.special for spec in self.case.inputs)
        return [min(peak, 1) for peak in peaks] if is_extreme else peaks


def _tamed(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind in "biuOSU":
        return array
    return np.where(np.abs(array) < 1e30, array, np.ones_like(array))
