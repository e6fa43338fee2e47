"""Each op case that we write as StableHLO is read back, and matches TensorFlow on ONNX."""

import zlib

from harness import TARGETS, convert, families, load_family, run_command
from harness.reference import Reference
from harness.running import Runs
from outcomes.cell import Cell
from outcomes.observation import Observation
from outcomes.table import read_table

ONE_IN = 60
SECOND_OPINIONS = TARGETS["onnx"].second_opinions


def matches_on_both(row):
    """What XLA or ONNX Runtime gets wrong from the source, it may get wrong on this way too."""
    cells = [Cell.parse(row[target]) for target in ("stablehlo", "onnx")]
    places = [entry.place for cell in cells for entry in cell.entries]
    return all(cell.agreement for cell in cells) and all(
        place.startswith(SECOND_OPINIONS) for place in places
    )


def pytest_generate_tests(metafunc):
    """A share of the cases, unless --target or --family is given."""
    chosen, table = metafunc.config.getoption("family"), read_table()
    step = 1 if chosen or metafunc.config.getoption("target") else ONE_IN
    cases = {
        f"{family}/{case.name}": case
        for family in chosen or families()
        for case in load_family(family)
        if case.refused is None
    }
    names = [name for name in cases if zlib.crc32(name.encode()) % step == 0]
    names = [name for name in names if matches_on_both(table[name])]
    metafunc.parametrize("case", [cases[name] for name in names], ids=names)


def test_read_back(case, tmp_path):
    reference, module = Reference(case, tmp_path), tmp_path / "module.mlir"
    flags = [flag for flag in case.flags if flag not in TARGETS["stablehlo"].foreign_flags]
    flags += [*reference.endpoint_flags, *reference.shape_flags]
    run_command("convert", reference.model, "-o", module, *flags)
    converted = convert(module, tmp_path, *TARGETS["onnx"].flag_sets(case)[-1])
    seen = Observation()
    runs = Runs(reference, converted, range(len(reference.source.output_names)))
    assert runs.observe(seen, SECOND_OPINIONS) or seen.shortfalls
    assert not seen.shortfalls, "\n".join(map(str, seen.shortfalls))
