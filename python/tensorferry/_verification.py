from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One output on one set of inputs."""

    trial: str
    input_shapes: Mapping[str, tuple[int, ...]]
    output: str
    shape: tuple[int, ...]
    max_error: float | None
    """The largest absolute difference between finite values, if there are numbers to compare."""
    problem: str | None
    """How the two differ; None if they match."""


@dataclass(frozen=True, kw_only=True)
class Verification:
    """The fields of `tensorferry verify --json`. It is true if `ok`, and prints as a table."""

    ok: bool
    comparisons: tuple[Comparison, ...]
    diverges_at: str | None
    """The first source node whose result is wrong, if that could be found."""
    warnings: tuple[str, ...]
    weights: str | None = None
    """The --weights with which tensorferry wrote the file, if any."""

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        verdict = f"{'ok' if self.ok else 'mismatch'}: {conclusion(self)}"
        return "\n".join([table(self), verdict, *(f"warning: {text}" for text in self.warnings)])


def shape_text(shape: Sequence[int | str]) -> str:
    return f"[{','.join(map(str, shape))}]"


def table(result: Verification) -> str:
    rows = [("trial", "inputs", "output", "shape", "max error", "result")]
    rows += [
        (
            item.trial,
            " ".join(map(shape_text, item.input_shapes.values())),
            item.output,
            shape_text(item.shape),
            "-" if item.max_error is None else f"{item.max_error:.1e}",
            item.problem or "ok",
        )
        for item in result.comparisons
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def conclusion(result: Verification) -> str:
    wrong = sum(item.problem is not None for item in result.comparisons)
    if not wrong:
        cost = f", but for the cost of --weights {result.weights}" if result.weights else ""
        return f"every output matches the source{cost}"
    where = f"; the first node that diverges is '{result.diverges_at}'"
    return f"{wrong} of {len(result.comparisons)} results differ{where * bool(result.diverges_at)}"
