"""Reads and writes table.md and gradients.md."""

from collections import defaultdict
from pathlib import Path

PATH = Path(__file__).with_name("table.md")
GRADIENTS = Path(__file__).with_name("gradients.md")
OPS = "ops"
PROFILES = ("tvm", "openvino", "opencv", "litert-gpu", "micro")
COLUMNS = ("onnx", "tflite", "stablehlo", "xla", *PROFILES, OPS)

#: The text of each cell, by case and column.
Table = dict[str, dict[str, str]]


def _usual_row(path: Path) -> dict[str, str]:
    """What a case that has no row reads as."""
    if path.name == GRADIENTS.name:
        return dict.fromkeys(("onnx", "tflite"), "matches")
    return dict.fromkeys(COLUMNS, "-")


def _heading(path: Path) -> str:
    columns = _usual_row(path)
    return f"| case | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}\n"


def read_table(path: Path = PATH) -> Table:
    table: Table = defaultdict(lambda: _usual_row(path))
    for line in path.read_text().partition(_heading(path))[2].splitlines():
        case, *cells = line[2:-2].split(" | ")
        table[case] = dict(zip(_usual_row(path), cells, strict=True))
    return table


def write_table(table: Table, path: Path = PATH) -> None:
    """Keeps the text above the rows."""
    introduction = path.read_text().partition(_heading(path))[0]
    cases = sorted(case for case, row in table.items() if row != _usual_row(path))
    rows = (f"| {' | '.join([case, *table[case].values()])} |\n" for case in cases)
    path.write_text(introduction + _heading(path) + "".join(rows))
