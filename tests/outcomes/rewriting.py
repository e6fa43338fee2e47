"""`pytest --rewrite-outcomes`: gathers new cells from all workers, and writes them at the end."""

from pathlib import Path

import pytest

from outcomes.cell import Cell
from outcomes.table import PATH, read_table, write_table

#: A test records its table's file name under the first name. With it goes (case, column, text)
#: under the second, or the list of cases under the third.
TABLE_NAME, NEW_CELL, ALL_CASES = "table", "new cell", "all cases"


def hold_to(
    path: Path, request: pytest.FixtureRequest, case: str, column: str, listed: str, found: str
) -> None:
    """Fails if a run found other than its table lists, unless the table may be rewritten so."""
    __tracebackhide__ = True
    if found == listed:
        return
    change = f"the table has: {listed}\nbut this run:  {found}"
    if not request.config.getoption("rewrite_outcomes"):
        pytest.fail(f"{change}\nIf that is right, pass --rewrite-outcomes.", pytrace=False)
    new_reasons = {each.reason for each in Cell.parse(found).entries - Cell.parse(listed).entries}
    if unstated := sorted(new_reasons.difference(request.config.getoption("because"))):
        flags = " ".join(f"--because {reason}" for reason in unstated)
        pytest.fail(f"{change}\nIf reasons.toml says why rightly, pass {flags}.", pytrace=False)
    request.node.user_properties += [(TABLE_NAME, path.name), (NEW_CELL, (case, column, found))]


class Rewriter:
    def __init__(self, path: Path = PATH) -> None:
        self._path = path
        self._table = read_table(path)
        self._changes: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        recorded = dict(report.user_properties)
        if (
            report.when != "call"
            or not report.passed
            or recorded.get(TABLE_NAME) != self._path.name
        ):
            return
        if NEW_CELL in recorded:
            case, column, text = recorded[NEW_CELL]
            self._changes.append(f"{case}, {column}\n  - {self._table[case][column]}\n  + {text}")
            self._table[case][column] = text
        if ALL_CASES in recorded:
            for case in self._table.keys() - recorded[ALL_CASES]:
                self._changes.append(f"{case} is gone")
                del self._table[case]

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._changes:
            return
        write_table(self._table, self._path)
        terminalreporter.section(f"{len(self._changes)} changes to {self._path.name}")
        for change in sorted(self._changes):
            terminalreporter.line(change)
