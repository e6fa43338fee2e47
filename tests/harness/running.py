"""Runs a converted case in each of its runtimes, and compares the results with TensorFlow's."""

from collections.abc import Collection, Sequence

import numpy as np
from outcomes.observation import Observation, Shortfall

from harness.comparison import as_reals, assert_matches, assert_same_type
from harness.definition import assert_accepts
from harness.reference import Reference, Sample
from harness.run_cache import cached_run
from harness.target import ConvertedModel, RunFailure, runs_every_size
from tensorferry._verify.comparing import widened_like

ONLY_WHERE_NOT_FINITE = "it matches wherever the inputs and TensorFlow's results are finite"


class Runs:
    """Those of one converted file, which has the case's outputs with the indices `outputs`."""

    def __init__(self, reference: Reference, converted: ConvertedModel, outputs: Sequence[int]):
        self._reference, self._converted, self._outputs = reference, converted, outputs
        self._peaks = reference.peaks(reference.samples)
        # The long run is also there to catch what differs from one run to the next.
        self._identity = None if runs_every_size() else converted.identity()

    def observe(self, seen: Observation, untried: Collection[str]) -> str:
        """Adds the shortfalls to `seen`, and says what agreed."""
        has_values: dict[str, bool] = {}
        case, samples = self._reference.case, self._reference.samples
        runtimes = self._converted.runners_for_cases()
        left_out = {_place(runtime, sample) for runtime in runtimes for sample in samples}
        for runtime, sample in self._converted.schedule(case, samples):
            place = _place(runtime, sample)
            if runtime in untried or place in untried:
                continue
            left_out.discard(place)
            if shortfall := self._shortfall(runtime, sample, place):
                seen.shortfalls.append(shortfall)
            else:
                compared = any(sample.expected[index].size for index in self._outputs)
                has_values[runtime] = has_values.get(runtime, False) or compared
        seen.left_out |= left_out
        return self._agreement(has_values)

    def _agreement(self, has_values: dict[str, bool]) -> str:
        """`has_values` tells of each runtime that agreed whether it did so on any element."""
        if not any(has_values.values()):
            return "has the same empty results" if has_values else ""
        kind = self._converted
        lacking = [f" without {name}" for name in kind.runtimes if not has_values.get(name)]
        further = [f", also in {name}" for name in kind.further_runtimes if has_values.get(name)]
        return "".join(["matches", *lacking, *further])

    def _shortfall(self, runtime: str, sample: Sample, place: str) -> Shortfall | None:
        try:
            results = self._run(runtime, sample)
        except RunFailure as error:
            return Shortfall("fails", place, str(error), sample.has_empty_tensor)
        if not (message := self._difference(results, sample)):
            return None
        if self._matches_where_finite(runtime, sample):
            message += f"\n{ONLY_WHERE_NOT_FINITE}"
        return Shortfall("differs", place, message, sample.has_empty_tensor)

    def _run(self, runtime: str, sample: Sample) -> list[np.ndarray]:
        source = self._reference.source
        feeds = dict(zip(source.input_names, sample.inputs, strict=True))
        run = self._converted.runners_for_cases()[runtime]
        if self._identity:
            results = cached_run(run, self._identity + runtime.encode(), feeds)
        else:
            results = run(feeds)
        chosen = [results[source.output_names[index]] for index in self._outputs]
        if not self._converted.narrows_integers:
            return chosen
        wanted = (sample.expected[index] for index in self._outputs)
        return list(map(widened_like, chosen, wanted))

    def _difference(self, results: list[np.ndarray], sample: Sample) -> str:
        """Empty if they match."""
        try:
            self._assert_match(results, sample)
        except AssertionError as error:
            return "\n".join([str(error), *getattr(error, "__notes__", [])])
        return ""

    def _assert_match(self, results: list[np.ndarray], sample: Sample) -> None:
        case = self._reference.case
        limits = {"exact": case.exact, "tolerance": case.tolerance}
        for index, got in zip(self._outputs, results, strict=True):
            wanted = sample.expected[index]
            try:
                if case.compare:
                    assert_same_type(as_reals(got), as_reals(wanted))
                else:
                    assert_matches(got, wanted, peak=self._peaks[index], **limits)
            except AssertionError as error:
                error.add_note(f"in output {index}")
                raise
        if case.compare:
            ours, theirs = (list(map(as_reals, arrays)) for arrays in (results, sample.expected))
            assert_accepts(case.compare, ours, theirs)

    def _matches_where_finite(self, runtime: str, sample: Sample) -> bool:
        """Runs again with 1 for NaN and infinity, and compares the results that are finite."""
        inputs = [np.where(_is_finite(x), x, np.ones_like(x)) for x in sample.inputs]
        finite = self._reference.sample(sample.sizes, inputs)
        results = self._run(runtime, finite)
        for position, index in enumerate(self._outputs):
            got, wanted = as_reals(results[position]), as_reals(finite.expected[index])
            if (got.dtype, got.shape) == (wanted.dtype, wanted.shape):
                results[position] = np.where(_is_finite(wanted), got, wanted)
        return not self._difference(results, finite)


def _place(runtime: str, sample: Sample) -> str:
    sizes = " ".join(f"{name}={size}" for name, size in sample.sizes.items())
    return f"{runtime} at {sizes}" if sizes else runtime


def _is_finite(array: np.ndarray) -> np.ndarray:
    return np.full(array.shape, True) if array.dtype.kind in "OSU" else np.isfinite(array)
