"""Reads and writes table.md."""

from collections import defaultdict
from pathlib import Path

PATH = Path(__file__).with_name("table.md")
OPS = "ops"
PROFILES = ("tvm", "openvino", "opencv", "litert-gpu", "micro")
COLUMNS = ("onnx", "tflite", "stablehlo", "xla", *PROFILES, OPS)

#: The text of each cell, by case and column.
Table = dict[str, dict[str, str]]

_HEADING = f"| case | {' | '.join(COLUMNS)} |\n|{' --- |' * (len(COLUMNS) + 1)}\n"


def read_table(path: Path = PATH) -> Table:
    """A case that has no row reads as one of empty cells."""
    table: Table = defaultdict(lambda: dict.fromkeys(COLUMNS, "-"))
    for line in path.read_text().partition(_HEADING)[2].splitlines():
        case, *cells = line[2:-2].split(" | ")
        table[case] = dict(zip(COLUMNS, cells, strict=True))
    return table


def write_table(table: Table, path: Path = PATH) -> None:
    """Keeps the text above the rows."""
    introduction = path.read_text().partition(_HEADING)[0]
    rows = (f"| {' | '.join([case, *table[case].values()])} |\n" for case in sorted(table))
    path.write_text(introduction + _HEADING + "".join(rows))
