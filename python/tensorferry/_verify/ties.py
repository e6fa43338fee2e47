"""Tells a tie in an ArgMax, ArgMin or TopK from a wrong index.

Where the converted file chose other elements whose scores are the same up to rounding, the source
is run again with that choice. So whatever is computed from the indices is still compared.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from tensorferry._errors import Error
from tensorferry._verify.comparing import Tolerance
from tensorferry._verify.protocols import (
    Array,
    Arrays,
    Converted,
    Port,
    Ranking,
    RunError,
    Source,
    node_of,
)
from tensorferry._verify.reconverting import Reconverter
from tensorferry._verify.runtimes import RemoteConverted
from tensorferry._verify.trials import Trial


class Ties:
    def __init__(self, source: Source, reconverter: Reconverter, tolerance: Tolerance) -> None:
        self._source = source
        self._reconverter = reconverter
        self._tolerance = tolerance
        self._cut_at: dict[str, Converted] = {}
        self._tied: dict[str, None] = {}

    def settled(self, trial: Trial, results: Arrays) -> Arrays:
        """The source's outputs, had it broken its ties as the file that gave `results` did."""
        outputs = self._reconverter.pairing.source.outputs
        ports = [outputs[name] for name in trial.expected]
        expected = trial.expected
        given: Arrays = {}
        for ranking in self._rankings:
            # One inside a loop, or ahead of a cut, cannot be looked at.
            with suppress(Error, RunError):
                if choice := self._tied_choice(ranking, trial.inputs, given, expected, results):
                    arrays = self._source.run(trial.inputs, ports, given | choice)
                    expected = dict(zip(expected, arrays, strict=True))
                    given |= choice
                    self._tied[node_of(ranking.indices)] = None
        return expected

    def warnings(self) -> Iterator[str]:
        for node in self._tied:
            yield f"'{node}' meets ties, or near ties, which the converted file breaks otherwise"

    @cached_property
    def _rankings(self) -> list[Ranking]:
        with suppress(Error, RunError):
            return self._source.rankings()
        return []

    def _tied_choice(
        self, ranking: Ranking, inputs: Arrays, given: Arrays, expected: Arrays, results: Arrays
    ) -> Arrays | None:
        """The ranking's results as the converted file has them, if they differ only by ties."""
        tensors = [ranking.scores, ranking.indices, *filter(None, [ranking.axis])]
        scores, ours, *axes = self._source.run(inputs, list(map(Port, tensors)), given)
        # An output that holds the same numbers in the source is taken for a copy of the indices.
        copies = [
            results[name].reshape(ours.shape)
            for name, array in expected.items()
            if name in results
            and results[name].shape == array.shape
            and np.array_equal(array.ravel(), ours.ravel())
        ]
        for indices in copies or self._converted_up_to(ranking.indices, inputs):
            if indices.shape != ours.shape or np.array_equal(indices, ours):
                continue
            theirs = indices.astype(ours.dtype)
            if axes:
                scores_last = np.moveaxis(scores, axes[0].item(), -1)
                one_each = (*scores_last.shape[:-1], 1)
                chosen = self._scores_if_tied(
                    ranking, scores_last, theirs.reshape(one_each), ours.reshape(one_each)
                )
            else:
                chosen = self._scores_if_tied(ranking, scores, theirs, ours)
            if chosen is not None:
                return {ranking.indices: theirs} | (
                    {ranking.values: chosen} if ranking.values else {}
                )
        return None

    def _scores_if_tied(
        self, ranking: Ranking, scores: Array, theirs: Array, ours: Array
    ) -> Array | None:
        """All three have the ranked axis last."""
        is_inside = (theirs >= 0) & (theirs < scores.shape[-1])
        if not is_inside.all() or not np.diff(np.sort(theirs)).all():
            return None
        chosen, wanted = (np.take_along_axis(scores, each, -1) for each in (theirs, ours))
        pair = (chosen, wanted) if ranking.is_sorted else (np.sort(chosen), np.sort(wanted))
        return chosen if self._tolerance.are_tied(*pair, scores) else None

    def _converted_up_to(self, tensor: str, inputs: Arrays) -> list[Array]:
        """A file of our own can be made again, with the tensor as its output."""
        if self._reconverter.converted.own_options is None:
            return []
        if tensor not in self._cut_at:
            self._cut_at[tensor] = RemoteConverted(self._reconverter.convert_up_to(tensor, {}))
        model = self._cut_at[tensor]
        return [model.run(self._reconverter.pairing.inputs_of(model, inputs))[model.outputs[0]]]
