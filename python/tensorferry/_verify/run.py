"""Runs the trials on both models, and explains a mismatch."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from tensorferry._errors import FileError, UsageError
from tensorferry._staging import FilePath, Staged
from tensorferry._verification import Comparison, Verification
from tensorferry._verify.comparing import Tolerance
from tensorferry._verify.divergence import Investigation
from tensorferry._verify.pairing import Pairing, pair
from tensorferry._verify.protocols import Arrays, Converted, MayOverflow, RunError, Source
from tensorferry._verify.reconverting import Reconverter
from tensorferry._verify.runtimes import open_converted, open_source
from tensorferry._verify.sizes import DeclaredShapes
from tensorferry._verify.trials import Trial, TrialMaker
from tensorferry._verify.weight_cost import WeightCost

Data = FilePath | Mapping[str, Any] | None


def verify_source(
    staged: Staged,
    file: FilePath | bytes,
    *,
    data: Data,
    seed: int,
    rtol: float | None,
    atol: float | None,
    progress: Callable[[str, float], None] = lambda step, done: None,
) -> Verification:
    if not all(number >= 0 for number in (seed, rtol or 0, atol or 0)):
        raise UsageError("the seed and the tolerances must not be negative")
    progress("loading the models", 0.1)
    warnings: list[str] = []
    converted = open_converted(file, staged.options)
    pairing = pair(staged, converted, warnings)
    reconverter = Reconverter(staged.path, pairing, converted)
    weights = (converted.own_options or {}).get("weights")
    has_bound = rtol is not None or atol is not None
    with closing(open_source(pairing.source)) as source:
        if source.rounding is not None and atol is None:
            warnings.append("the source is quantized, so the tolerance is wider; --atol sets it")
        tolerance = Tolerance(rtol, atol, source.rounding)
        cost = WeightCost(weights, reconverter, tolerance) if weights and not has_bound else None
        comparer = _Comparer(pairing, source, converted, tolerance, cost, warnings)
        trials: dict[str, Trial] = {}
        comparisons: list[Comparison] = []
        for trial in comparer.trials(data, seed):
            trials[trial.name] = trial
            progress("running the models", 0.3 + 0.15 * len(trials))
            comparisons += comparer.compare(trial)
        comparer.warn_of_constants(list(trials.values()))
        warnings += cost.warnings() if cost else []
        node = None
        wrong = next((item for item in comparisons if item.problem), None)
        if wrong and (warning := comparer.overflow_behind(trials.values())):
            warnings.append(warning)
        elif wrong:
            progress("looking for the first node that diverges", 0.9)
            output = pairing.outputs[wrong.output]
            node = comparer.explain(reconverter, trials[wrong.trial], output)
    return Verification(
        ok=not wrong,
        comparisons=tuple(comparisons),
        diverges_at=node,
        warnings=tuple(warnings),
        weights=weights,
    )


@dataclass(frozen=True)
class _Comparer:
    pairing: Pairing
    source: Source
    converted: Converted
    tolerance: Tolerance
    weight_cost: WeightCost | None
    warnings: list[str]

    def run_source(self, inputs: Arrays) -> Arrays:
        names = list(self.pairing.outputs.values())
        ports = [self.pairing.source.outputs[name] for name in names]
        return dict(zip(names, self.source.run(inputs, ports), strict=True))

    def trials(self, data: Data, seed: int) -> Iterator[Trial]:
        source = self.pairing.source
        inputs = [item for item in source.report.inputs if item.name in source.inputs]
        maker = TrialMaker(self.run_source, {item.name: str(item.dtype) for item in inputs}, seed)
        if data is not None:
            return iter([maker.given(data, self.pairing.inputs)])
        names = self.pairing.inputs
        theirs = {names[item.name]: item for item in self.converted.inputs if item.name in names}
        declared = DeclaredShapes(inputs, theirs, self.pairing.options.get("shapes", []))
        return maker.made_up(declared, self.warnings)

    def compare(self, trial: Trial) -> Iterator[Comparison]:
        inputs = self.pairing.converted_inputs(trial.inputs)
        try:
            results, failure = self.converted.run(inputs), "is not a tensor"
        except RunError as error:
            results, failure = {}, f"fails to run: {error}"
        for theirs, ours in self.pairing.outputs.items():
            expected = trial.expected[ours]
            max_error, problem = (
                self.tolerance.compare(results[theirs], expected)
                if theirs in results
                else (None, failure)
            )
            cost = self.weight_cost
            if (
                problem
                and cost
                and theirs in results
                and cost.explains(results[theirs], trial, ours)
            ):
                problem = None
            yield Comparison(
                trial=trial.name,
                input_shapes={name: array.shape for name, array in inputs.items()},
                output=theirs,
                shape=expected.shape,
                max_error=max_error,
                problem=problem,
            )

    def warn_of_constants(self, trials: list[Trial]) -> None:
        pairs = [(trial.expected, trial.contrast) for trial in trials if trial.contrast]
        for theirs, ours in self.pairing.outputs.items():
            if pairs and all(self.tolerance.agree(one[ours], other[ours]) for one, other in pairs):
                self.warnings.append(
                    f"'{theirs}' is constant, whatever the inputs tried, so a match proves little; "
                    "pass real inputs with --data"
                )

    def overflow_behind(self, trials: Iterable[Trial]) -> str | None:
        """A warning, if the runtime's integer overflow is all that is wrong."""
        if self.source.rounding is None or not isinstance(self.converted, MayOverflow):
            return None
        try:
            cured = replace(self, converted=self.converted.without_overflow())
        except FileError:
            return None
        still_wrong = any(item.problem for trial in trials for item in cured.compare(trial))
        return None if still_wrong else self.converted.overflow_warning

    def explain(self, reconverter: Reconverter, trial: Trial, output: str) -> str | None:
        if not self.tolerance.agree(self.run_source(trial.inputs)[output], trial.expected[output]):
            self.warnings.append(f"the source gives another '{output}' on each run: it is random")
            return None
        if self.converted.own_options is None:
            return None
        parts = self.pairing, self.source, self.converted, self.tolerance, trial.inputs
        return Investigation(reconverter, *parts).first_diverging_node(output)
