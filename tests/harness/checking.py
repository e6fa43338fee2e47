"""Converts a case and compares the result with TensorFlow."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from harness.command import run_command
from harness.comparison import as_reals, as_text, assert_matches, assert_same_type, peak_of
from harness.definition import Case, assert_accepts
from harness.routes import Source, build_source
from harness.target import ConvertedModel
from harness.targets import TARGETS


def convert(model: Path, folder: Path, *flags: object, target: str = "onnx") -> ConvertedModel:
    """Converts any model into `folder`, and loads the result."""
    __tracebackhide__ = True
    kind = TARGETS[target]
    output = folder / f"converted{kind.suffix}"
    defaults = [word for flag in kind.flag_sets(None) if flag[0] not in flags for word in flag]
    run_command("convert", model, "-o", output, "--to", target, *defaults, *flags)
    return kind(output)


def check(case: Case, target: str = "onnx", folder: Path | None = None) -> None:
    """Asserts all that the case promises. The files are kept if `folder` is given."""
    __tracebackhide__ = True
    if folder is None:
        with tempfile.TemporaryDirectory() as scratch:
            check(case, target, Path(scratch))
        return

    source = build_source(case)
    model, endpoint_flags = source.write(folder)
    for target_flags in TARGETS[target].flag_sets(case):
        flags = [*endpoint_flags, *_shape_flags(case, source), *target_flags, *case.flags]
        with _noting(f"{case.name}: tensorferry convert {model} {' '.join(flags)}"):
            if case.refused is not None:
                _assert_refused(case, [model, "-o", folder / "refused", "--to", target, *flags])
            else:
                converted = convert(model, folder, *flags, target=target)
                _assert_same_endpoints(converted, source)
                _assert_same_results(case, converted, source)
                converted.check_structure(case)


@contextmanager
def _noting(note: str) -> Iterator[None]:
    __tracebackhide__ = True
    try:
        yield
    except Exception as error:
        error.add_note(note)
        raise


def _shape_flags(case: Case, source: Source) -> list[str]:
    return [
        f"--shape={name}={','.join(map(str, spec.dims))}"
        for name, spec in zip(source.input_names, case.inputs, strict=True)
        if case.pass_shapes and (spec.named_dims or spec.unknown_rank)
    ]


def _assert_refused(case: Case, arguments: list[object]) -> None:
    __tracebackhide__ = True
    message = run_command("convert", *arguments, status=1).stderr
    for text in [case.refused] if isinstance(case.refused, str) else case.refused:
        assert text in message, f"the refusal lacks '{text}':\n{message}"


def _assert_same_endpoints(converted: ConvertedModel, source: Source) -> None:
    __tracebackhide__ = True
    got, wanted = ((model.input_names, model.output_names) for model in (converted, source))
    assert got == wanted, f"the inputs and outputs are {got}, not {wanted}"


def _assert_same_results(case: Case, converted: ConvertedModel, source: Source) -> None:
    __tracebackhide__ = True
    samples = case.samples()
    references = []
    for sizes, inputs in samples:
        with _noting(f"in TensorFlow, at sizes {sizes}"):
            references.append([as_text(np.asarray(result)) for result in source.run(inputs)])

    # The peak is taken over all runs, since a run of one element may cancel to nearly nothing.
    peaks = [max(map(peak_of, results)) for results in zip(*references, strict=True)]
    if any(spec.special for spec in case.inputs):
        # An extreme value would excuse any error in the ordinary ones.
        peaks = [min(peak, 1) for peak in peaks]

    for (sizes, inputs), expected in zip(samples, references, strict=True):
        for runtime, run in converted.runners().items():
            with _noting(f"on {runtime}, at sizes {sizes}"):
                results = run(dict(zip(source.input_names, inputs, strict=True)))
                _assert_run_matches(case, list(results.values()), expected, peaks)


def _assert_run_matches(
    case: Case, actual: list[np.ndarray], expected: list[np.ndarray], peaks: list[float]
) -> None:
    __tracebackhide__ = True
    for index, (got, wanted, peak) in enumerate(zip(actual, expected, peaks, strict=True)):
        with _noting(f"in output {index}"):
            if case.compare:
                assert_same_type(as_reals(got), as_reals(wanted))
            else:
                assert_matches(got, wanted, exact=case.exact, tolerance=case.tolerance, peak=peak)
    if case.compare:
        assert_accepts(case.compare, list(map(as_reals, actual)), list(map(as_reals, expected)))
