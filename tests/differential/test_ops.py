"""Runs every case of tests/cases on every target, and holds each to tests/outcomes/table.md."""

import dataclasses
import zlib

import pytest
from harness import DESTINATIONS, TARGETS, families
from harness.checking import observe, ops_in
from harness.discovery import cases_of
from harness.target import runs_every_size
from outcomes.cell import Cell
from outcomes.reasons import is_erratic
from outcomes.rewriting import ALL_CASES, TABLE_NAME, hold_to
from outcomes.table import COLUMNS, OPS, PATH, read_table

TABLE = read_table()


def has_cell(case, column):
    """A model that must be refused is often no valid one. A patcher would leave it as it is."""
    return case.refused is None or (column in TARGETS and not TARGETS[column].patches_source)


def is_drawn(name, column):
    """A slow runtime gets a share of the cases, unless --target or --rewrite-outcomes is given."""
    return column == OPS or zlib.crc32(name.encode()) % DESTINATIONS[column].case_step == 0


def pytest_generate_tests(metafunc):
    if "column" not in metafunc.fixturenames:
        return
    takes_all = any(map(metafunc.config.getoption, ("target", "rewrite_outcomes")))
    cells = [
        pytest.param(name, case, column, id=f"{name}-{column}")
        for family in metafunc.config.getoption("family") or families()
        for name, case in cases_of(family).items()
        for column in metafunc.config.getoption("target") or COLUMNS
        if has_cell(case, column) and (takes_all or is_drawn(name, column))
    ]
    metafunc.parametrize(("name", "case", "column"), cells)


def test_case(name, case, column, shared_reference, tmp_path, request):
    reference, listed = shared_reference(name, case), TABLE[name][column]
    if column == OPS:
        found = " ".join(ops_in(reference)) or "-"
    else:
        before = Cell.parse(listed)
        seen = observe(reference, column, tmp_path, untried=before.places("untried"))
        seen.shortfalls = [each for each in seen.shortfalls if not is_erratic(each, column)]
        after = before.after(seen, column)
        if runs_every_size() and after.agreement:
            # The table tells what the usual run compares, which is less.
            after = dataclasses.replace(after, agreement=before.agreement)
        is_same = after.without_refused_ops() == before.without_refused_ops()
        found = listed if is_same and request.config.getoption("other_tensorflow") else str(after)
        print(*seen.shortfalls, sep="\n")
    hold_to(PATH, request, name, column, listed, found)


@pytest.mark.parametrize("opset", [24, 26, 28])
def test_some_cases_at_new_opsets(opset, shared_reference, tmp_path, monkeypatch, request):
    """Each draws others, from those that match everywhere and ask for no opset or nodes."""
    if request.config.getoption("family") or request.config.getoption("other_tensorflow"):
        pytest.skip("it needs all families, and the newest runtime")
    monkeypatch.setenv("TENSORFERRY_OPSET", str(opset))
    for family in families():
        for name, case in cases_of(family).items():
            is_plain = TABLE[name]["onnx"] == "matches" and not (case.opsets or case.nodes)
            if is_plain and zlib.crc32(name.encode()) % 100 == opset:
                seen = observe(shared_reference(name, case), "onnx", tmp_path)
                assert seen.agreement == "matches" and not seen.shortfalls, name


def test_every_row_has_a_case(request):
    if request.config.getoption("family"):
        pytest.skip("only some families are loaded")
    names = [name for family in families() for name in cases_of(family)]
    if request.config.getoption("rewrite_outcomes"):
        request.node.user_properties += [(TABLE_NAME, PATH.name), (ALL_CASES, names)]
    else:
        assert sorted(read_table().keys() - names) == [], "pass --rewrite-outcomes"
