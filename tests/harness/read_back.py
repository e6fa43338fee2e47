"""Op cases that are written for one target, read back from that, and run on another."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import pytest
from outcomes.cell import Cell
from outcomes.observation import Observation
from outcomes.reasons import is_erratic
from outcomes.table import read_table

from harness.checking import convert
from harness.command import run_command
from harness.definition import Case
from harness.discovery import families, load_family
from harness.reference import Reference
from harness.running import Runs
from harness.targets import TARGETS


def _matches(cell_text: str, target: str) -> bool:
    cell, lesser = Cell.parse(cell_text), TARGETS[target].second_opinions
    return bool(cell.agreement) and all(entry.place.startswith(lesser) for entry in cell.entries)


def parametrize_cases(metafunc: pytest.Metafunc, targets: Sequence[str], one_in: int) -> None:
    """A share of the cases that match on all `targets`, or all with --target or --family.

    What a runtime gets wrong or lacks on the way from the source, it may on this way too.
    """
    chosen, table = metafunc.config.getoption("family"), read_table()
    step = 1 if chosen or metafunc.config.getoption("target") else one_in
    cases = {
        f"{family}/{case.name}": case
        for family in chosen or families()
        for case in load_family(family)
        if case.refused is None
    }
    names = [name for name in cases if zlib.crc32(name.encode()) % step == 0]
    names = [name for name in names if all(_matches(table[name][t], t) for t in targets)]
    metafunc.parametrize("case", [cases[name] for name in names], ids=names)


def check_read_back(case: Case, folder: Path, through: str, target: str) -> None:
    __tracebackhide__ = True
    first, second = TARGETS[through], TARGETS[target]
    reference, written = Reference(case, folder), folder / f"written{first.suffix}"
    flags = [flag for flag in case.flags if flag not in first.foreign_flags]
    flags += [*reference.endpoint_flags, *reference.shape_flags, *first.flag_sets(case)[-1]]
    run_command("convert", reference.model, "-o", written, *flags)
    inputs = [f"--inputs={name}" for name in reference.source.input_names if through == "onnx"]
    converted = convert(written, folder, *inputs, *second.flag_sets(case)[-1], target=target)
    seen = Observation()
    runs = Runs(reference, converted, range(len(reference.source.output_names)))
    assert runs.observe(seen, second.second_opinions) or seen.shortfalls
    shortfalls = [each for each in seen.shortfalls if not is_erratic(each, target)]
    assert not shortfalls, "\n".join(map(str, shortfalls))
