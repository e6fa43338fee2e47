"""Runs the trials on both models, and explains a mismatch."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any

from tensorferry._errors import FileError, UsageError
from tensorferry._staging import FilePath, Staged
from tensorferry._verification import Comparison, Verification
from tensorferry._verify.comparing import Tolerance, holds_values
from tensorferry._verify.divergence import Investigation
from tensorferry._verify.pairing import Pairing, pair
from tensorferry._verify.profiles import OWN_RUNTIMES, RUNTIMES
from tensorferry._verify.protocols import Arrays, Converted, RunError, Source
from tensorferry._verify.reconverting import Reconverter
from tensorferry._verify.runtimes import RemoteConverted, RemoteSource
from tensorferry._verify.sizes import DeclaredShapes
from tensorferry._verify.ties import Ties
from tensorferry._verify.trials import Trial, TrialMaker
from tensorferry._verify.weight_cost import WeightCost

Data = FilePath | Mapping[str, Any] | None

_CALLS_OF_A_STATEFUL_MODEL = 4
_OVERFLOW = (
    "ONNX Runtime's int8 kernels overflow on this processor; every output matches if the session's "
    "config entry session.x64quantprecision is 1. tensorferry needs that only with --fast-int8"
)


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
    # --for says where to run. What the file was converted for, it says itself.
    runtime = staged.options.get("runtime", "")
    staged = replace(staged, options=staged.options | {"runtime": ""})
    with ExitStack() as stack:
        converted = RemoteConverted(file, staged.options, runtime=runtime)
        stack.enter_context(closing(converted))
        has_bound = rtol is not None or atol is not None
        if (converted.own_options or {}).pop("quantize", None) and not has_bound:
            raise UsageError(
                "the file was written with --quantize, so it cannot match exactly; bound the "
                "difference with --atol, or convert with --data, which measures it"
            )
        pairing = pair(staged, converted, warnings)
        source = stack.enter_context(closing(RemoteSource(pairing.source)))
        if source.rounding is not None and atol is None:
            warnings.append("the source is quantized, so the tolerance is wider; --atol sets it")
        narrows = converted.meant_for in RUNTIMES and RUNTIMES[converted.meant_for].narrows_integers
        tolerance = Tolerance(rtol, atol, source.rounding, narrows)
        reconverter = Reconverter(staged.path, pairing, converted, staged.original)
        weights = (converted.own_options or {}).get("weights")
        cost = WeightCost(weights, reconverter, tolerance) if weights and not has_bound else None
        ties = Ties(source, reconverter, tolerance)
        comparer = _Comparer(pairing, source, converted, tolerance, cost, ties, warnings)
        trials: dict[str, Trial] = {}
        comparisons: list[Comparison] = []
        for made in comparer.trials(data, seed):
            trial = replace(made, inputs=pairing.source.encoding.representable(made.inputs))
            trials[trial.name] = trial
            progress("running the models", 0.3 + 0.15 * len(trials))
            comparisons += comparer.compare(trial)
        wrong = next((item for item in comparisons if item.problem), None)
        if not wrong:
            comparer.require_values(list(trials.values()))
            comparisons += comparer.later_calls(next(iter(trials.values())))
        comparer.warn_of_constants(list(trials.values()))
        warnings += [*(cost.warnings() if cost else []), *ties.warnings()]
        warnings += [f"on some inputs of the source, {crash}" for crash in source.crashes[:1]]
        node = None
        in_onnx_runtime = converted.runtime == OWN_RUNTIMES["onnx"]
        if wrong and in_onnx_runtime and comparer.only_overflows(file, trials.values()):
            warnings.append(_OVERFLOW)
        elif wrong and converted.runtime != converted.meant_for:
            warnings.append(f"the file was not made for this runtime; convert with --for {runtime}")
        elif wrong:
            progress("looking for the first node that diverges", 0.9)
            output = pairing.outputs[wrong.output]
            node = comparer.explain(reconverter, trials[wrong.trial], output)
    return Verification(
        ok=not any(item.problem for item in comparisons),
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
    ties: Ties
    warnings: list[str]

    def run_source(self, inputs: Arrays, resume: bool = False) -> Arrays:
        names = list(self.pairing.outputs.values())
        ports = [self.pairing.source.outputs[name] for name in names]
        return dict(zip(names, self.source.run(inputs, ports, resume=resume), strict=True))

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

    def compare(self, trial: Trial) -> list[Comparison]:
        results, failure = self._run_converted(self.pairing.converted_inputs(trial.inputs))
        rows = self._rows(trial, results, failure)
        if not results or not any(row.problem for row in rows):
            return rows
        ours = {name: results[key] for key, name in self.pairing.outputs.items() if key in results}
        rows = self._rows(replace(trial, expected=self.ties.settled(trial, ours)), results, failure)
        if cost := self.weight_cost:
            for i, row in enumerate(rows):
                name = self.pairing.outputs[row.output]
                if row.problem and name in ours and cost.explains(ours[name], trial, name):
                    rows[i] = replace(row, problem=None)
        return rows

    def later_calls(self, trial: Trial) -> list[Comparison]:
        """Of a stateful model, on the same inputs. They end at the first that differs."""
        if not self.pairing.source.report.state:
            return []
        if self.weight_cost:
            self.warnings.append("the state is not compared; with --weights, --rtol must bound it")
            return []
        rows: list[Comparison] = []
        inputs = self.pairing.converted_inputs(trial.inputs)
        for call in range(_CALLS_OF_A_STATEFUL_MODEL):
            try:
                expected = self.run_source(trial.inputs, resume=call > 0)
            except RunError as error:
                self.warnings.append(f"the source rejects call {call + 1}: {error}")
                break
            results, failure = self._run_converted(inputs, resume=call > 0)
            if call > 0 or not results:
                later = replace(trial, name=f"{trial.name}, call {call + 1}", expected=expected)
                rows += self._rows(later, results, failure)
            if any(row.problem for row in rows):
                break
            inputs |= {name: results[output] for name, output in self.pairing.feedback.items()}
        return rows

    def _run_converted(self, inputs: Arrays, resume: bool = False) -> tuple[Arrays, str]:
        """The results, and what to say of an output that is not among them."""
        try:
            return self.converted.run(inputs, resume), "is not a tensor"
        except RunError as error:
            return {}, f"fails to run: {error}"

    def _rows(self, trial: Trial, results: Arrays, failure: str) -> list[Comparison]:
        inputs = self.pairing.converted_inputs(trial.inputs)
        rows = []
        for theirs, ours in self.pairing.outputs.items():
            expected = trial.expected[ours]
            max_error, problem = (
                self.tolerance.compare(results[theirs], expected)
                if theirs in results
                else (None, failure)
            )
            rows.append(
                Comparison(
                    trial=trial.name,
                    input_shapes={name: array.shape for name, array in inputs.items()},
                    output=theirs,
                    shape=expected.shape,
                    max_error=max_error,
                    problem=problem,
                )
            )
        return rows

    def require_values(self, trials: list[Trial]) -> None:
        void = [name for name in self.pairing.outputs if not self._has_values(name, trials)]
        if len(void) == len(self.pairing.outputs):
            raise UsageError(
                "nothing was compared: on these inputs, every output of the source is empty or "
                "has no finite value; pass other inputs with --data"
            )
        self.warnings.extend(
            f"'{name}' is always empty or has no finite value, so it was not compared; "
            "pass other inputs with --data"
            for name in void
        )

    def _has_values(self, output: str, trials: list[Trial]) -> bool:
        return any(holds_values(trial.expected[self.pairing.outputs[output]]) for trial in trials)

    def warn_of_constants(self, trials: list[Trial]) -> None:
        pairs = [(trial.expected, trial.contrast) for trial in trials if trial.contrast]
        for theirs, ours in self.pairing.outputs.items():
            if not pairs or not self._has_values(theirs, trials):
                continue
            if all(self.tolerance.agree(one[ours], other[ours]) for one, other in pairs):
                self.warnings.append(
                    f"'{theirs}' is constant, whatever the inputs tried, so a match proves little; "
                    "pass real inputs with --data"
                )

    def only_overflows(self, onnx_file: FilePath | bytes, trials: Iterable[Trial]) -> bool:
        """Whether ONNX Runtime's integer overflow is all that is wrong."""
        if self.source.rounding is None:
            return False
        try:
            exact = RemoteConverted(onnx_file, exact_integers=True, runtime=OWN_RUNTIMES["onnx"])
            cured = replace(self, converted=exact)
        except FileError:
            return False
        return not any(item.problem for trial in trials for item in cured.compare(trial))

    def explain(self, reconverter: Reconverter, trial: Trial, output: str) -> str | None:
        if not self.tolerance.agree(self.run_source(trial.inputs)[output], trial.expected[output]):
            self.warnings.append(f"the source gives another '{output}' on each run: it is random")
            return None
        if self.converted.own_options is None:
            return None
        parts = self.pairing, self.source, self.converted, self.tolerance, trial.inputs
        return Investigation(reconverter, *parts).first_diverging_node(output)
