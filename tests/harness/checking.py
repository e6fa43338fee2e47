"""Converts a case for a target, and sees what comes of it."""

import json
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from outcomes.observation import Observation, Shortfall

from harness.command import run_command
from harness.definition import Case
from harness.reference import Reference
from harness.running import Runs
from harness.target import ConvertedModel
from harness.targets import DESTINATIONS, flags_for

REFUSED_AS_ASKED = "is refused, as it must be"


def convert(model: Path, folder: Path, *flags: object, target: str = "onnx") -> ConvertedModel:
    """Converts any model into `folder`, and loads the result."""
    __tracebackhide__ = True
    kind = DESTINATIONS[target]
    output = folder / f"converted{kind.suffix}"
    defaults = [word for flag in kind.flag_sets(None) if flag[0] not in flags for word in flag]
    run_command("convert", model, "-o", output, *flags_for(target), *defaults, *flags)
    return kind(output)


def check(case: Case, target: str = "onnx", folder: Path | None = None) -> None:
    """Asserts that the case matches, with no shortfall. The files are kept if `folder` is given."""
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or Path(scratch)
        untried = DESTINATIONS[target].second_opinions
        seen = observe(Reference(case, folder), target, folder, untried=untried)
    assert not seen.shortfalls, "\n".join(map(str, seen.shortfalls))
    assert seen.agreement.partition(",")[0] in ("matches", REFUSED_AS_ASKED), seen.agreement


def observe(
    reference: Reference,
    target: str,
    folder: Path,
    flags: Sequence[str] = (),
    untried: Collection[str] = (),
) -> Observation:
    """Converts with the case's flags and `flags`, and makes each run that `untried` does not name.

    Refusals, failures and differences are returned for the caller to judge. All else that the case
    promises is asserted here.
    """
    __tracebackhide__ = True
    seen, agreements = Observation(), []
    kind = DESTINATIONS[target]
    if kind.needs_fixed_sizes:
        reference = reference.at_one_size(finite=kind.assumes_finite)
    for own_flags in kind.flag_sets(reference.case):
        conversion = _Conversion(reference, target, folder, [*own_flags, *flags], untried)
        # Shown if the test fails.
        print("tensorferry convert", *conversion.arguments(reference.endpoint_flags))
        agreements.append(conversion.observe(seen))
    if any(agreements):
        seen.agreement = " or ".join(dict.fromkeys(each or "nothing" for each in agreements))
    return seen


def ops_in(reference: Reference) -> list[str]:
    """Those on the way to the outputs, as the converter counts them."""
    flags = [*reference.endpoint_flags, *reference.shape_flags]
    return sorted(
        json.loads(run_command("inspect", reference.model, "--json", *flags).stdout)["ops"]
    )


class _Conversion:
    def __init__(
        self,
        reference: Reference,
        target: str,
        folder: Path,
        flags: Sequence[str],
        untried: Collection[str],
    ) -> None:
        self._reference, self._case = reference, reference.case
        self._target, self._kind = target, DESTINATIONS[target]
        self._folder, self._output = folder, folder / f"converted{self._kind.suffix}"
        self._flags, self._untried = flags, untried

    def arguments(self, endpoints: Sequence[str]) -> list[object]:
        own = [flag for flag in self._case.flags if flag not in self._kind.foreign_flags]
        flags = [*endpoints, *self._reference.shape_flags, *own, *self._flags]
        return [self._reference.model, *flags_for(self._target), *flags]

    def observe(self, seen: Observation) -> str:
        """Adds to `seen`, and says what agreed."""
        __tracebackhide__ = True
        endpoints = self._reference.endpoint_flags
        if self._case.refused is not None:
            self._assert_refused()
            return REFUSED_AS_ASKED
        is_written = self._write(endpoints)
        is_clear = is_written and not self._kind.patches_source
        obstacles = [] if is_clear else self._obstacles(endpoints)
        assert is_written or obstacles, "convert refuses the model, but check does not"
        seen.shortfalls += (Shortfall("refused", each["op"], each["reason"]) for each in obstacles)
        if not is_written:
            return self._observe_stand_in(obstacles, seen) or self._observe_other_outputs(seen)

        converted = self._kind(self._output)
        self._assert_same_endpoints(converted)
        converted.check_structure(self._case)
        every_output = range(len(self._reference.source.output_names))
        # What has obstacles is written all the same, but only for TensorFlow to run.
        compilers = [*converted.runtimes, *converted.further_runtimes] if obstacles else []
        runs = Runs(self._reference, converted, every_output)
        return runs.observe(seen, [*self._untried, *compilers])

    def _write(self, endpoints: Sequence[str]) -> bool:
        arguments = [*self.arguments(endpoints), "-o", self._output]
        return run_command("convert", *arguments, status=range(2)).returncode == 0

    def _obstacles(self, endpoints: Sequence[str]) -> list[dict[str, Any]]:
        result = run_command("check", *self.arguments(endpoints), "--json", status=range(2))
        return json.loads(result.stdout)["obstacles"]

    def _assert_refused(self) -> None:
        __tracebackhide__ = True
        arguments = [*self.arguments(self._reference.endpoint_flags), "-o", self._output]
        message, wanted = run_command("convert", *arguments, status=1).stderr, self._case.refused
        for text in [wanted] if isinstance(wanted, str) else wanted:
            assert text in message, f"the refusal lacks '{text}':\n{message}"

    def _assert_same_endpoints(self, converted: ConvertedModel) -> None:
        __tracebackhide__ = True
        models = converted, self._reference.source
        got, wanted = ((model.input_names, model.output_names) for model in models)
        if converted.sorts_endpoints:
            wanted = tuple(map(sorted, wanted))
        assert got == wanted, f"the inputs and outputs are {got}, not {wanted}"

    def _observe_stand_in(self, obstacles: list[dict[str, Any]], seen: Observation) -> str:
        case = self._kind.padded_stand_in(self._case, [each["reason"] for each in obstacles])
        if not case:
            return ""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        padded = _Conversion(
            Reference(case, folder), self._target, folder, self._flags, self._untried
        )
        agreement = padded.observe(seen)
        return agreement and f"{agreement} when padded"

    def _observe_other_outputs(self, seen: Observation) -> str:
        """Compares the outputs that convert, if they can be chosen and judged without the rest."""
        endpoints = self._reference.endpoint_flags
        choices = [flag for flag in endpoints if flag.startswith("--outputs=")]
        if len(choices) < 2 or self._case.compare:
            return ""
        inputs = [flag for flag in endpoints if flag not in choices]
        kept = [index for index, flag in enumerate(choices) if not self._obstacles([*inputs, flag])]
        if not kept:
            return ""
        assert self._write([*inputs, *(choices[index] for index in kept)])
        runs = Runs(self._reference, self._kind(self._output), kept)
        agreement = runs.observe(seen, self._untried)
        return agreement and f"{agreement} in {len(kept)} of {len(choices)} outputs"
