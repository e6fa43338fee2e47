"""The registry against TensorFlow's own, against the table of outcomes, and against docs/ops.md."""

import re
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import product

import pytest
from harness import DESTINATIONS, PROFILES, TARGETS
from harness.command import BUILD_DIR, CHECKOUT, output_of
from outcomes.cell import Cell
from outcomes.reasons import reasons_of
from outcomes.table import OPS, read_table
from tensorflow.core.framework.types_pb2 import DT_STRING
from tensorflow.python.framework import op_def_registry

PAGE = CHECKOUT / "docs" / "ops.md"
DEPLOYING_PAGE = CHECKOUT / "docs" / "targets" / "deploying.md"
INTRODUCTION = """\
# Ops

The {count} TensorFlow ops that convert. This page is made from the registry and the table of what
each test case does on each target, `tests/outcomes/table.md`, by
`./dev pytest tests/differential/test_registry.py --update-docs`.

"Limits" hold for every target. A target's column tells what else it refuses among the cases: "yes"
is nothing. [limits.md](reference/limits.md) has what cuts across ops.

"""
SHORTFALLS_INTRODUCTION = """
## Runs that fail or differ

Of the {count:,} cases, these convert, but then fail or differ in some runtime or at some size.

"""
TFLITE_INTRODUCTION = """
## TFLite operators

The {builtins} builtins and {custom} custom operators that are [read](sources/tflite.md).
Each is tested against LiteRT. A Flex operator, or a custom one with the name of a TensorFlow op,
converts as that op does.

"""
STABLEHLO_INTRODUCTION = """
## StableHLO ops

The {count} ops that are [read](sources/jax.md), besides those of tuples. A custom call goes by its
target, after an `@`. Any other composite converts as its decomposition does.

"""
KERAS_INTRODUCTION = """
## Keras layers

The {count} classes that are [read](sources/keras.md), and the versions of Keras that have each.
Functional and Sequential models nest in each other, and Keras 1's layers count as Keras 2's.

"""
KERAS_FUNCTIONS_INTRODUCTIONS = {
    "operations": """
## Keras 3's operations

The {count} classes of `keras.ops` that are read, as a file names them.

""",
    "functions": """
## TensorFlow's functions in Keras 2

The {count} names that a `TFOpLambda` layer may have, after `tf.`. A `TensorFlowOpLayer`
converts as its op does.

""",
}
# For this reason alone, the op converts inside a model, and the harness runs it so.
ONLY_AT_OUTPUTS = "output-sized-by-data"

# Placeholders are fed, and the others run as a model is loaded, so no report counts them. They are
# tested in cases/tables.py, cases/graph.py, test_vocabularies.py and test_formats.py.
LOADING_OPS = {
    *("InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2"),
    *("InitializeTableFromTextFile", "InitializeTableFromTextFileV2", "MutableHashTableV2"),
    *("Restore", "RestoreSlice", "RestoreV2", "Placeholder", "PlaceholderV2"),
    *("MutableHashTableOfTensorsV2", "MutableDenseHashTableV2"),
}
# The result starts behind these, so it has other inputs than a case would give it. They are tested
# in test_decoders.py and test_examples.py.
DECODING_OPS = {
    *("DecodeBase64", "DecodeBmp", "DecodeGif", "DecodeImage", "DecodeJpeg", "DecodePng"),
    *("DecodeRaw", "DecodeWav", "ParseExample", "ParseExampleV2", "ParseSingleExample"),
    *("ParseSequenceExample", "ParseSequenceExampleV2", "ParseSingleSequenceExample"),
}
# TensorFlow's Python API cannot make these, so test_tfjs.py writes them by hand.
FUSED_OPS = {
    *("_FusedConv2D", "_FusedMatMul", "_FusedDepthwiseConv2dNative"),
    *("FusedDepthwiseConv2dNative", "Prelu"),
}


@dataclass
class Outcomes:
    """How one op fares on one target, over all the cases that hold it."""

    converts: bool = False
    refusals: set[str] = field(default_factory=set)

    def __str__(self):
        if not self.refusals:
            return "yes"
        return "not " + ", ".join(sorted(self.refusals)) if self.converts else "no"


@pytest.fixture(scope="module")
def registry():
    """Each op's result names and limits."""
    listing = subprocess.run([BUILD_DIR / "list_ops"], capture_output=True, text=True, check=True)
    rows = (line.split("\t") for line in listing.stdout.splitlines())
    return {op: (results, limits) for op, results, limits in rows}


@pytest.fixture(scope="module")
def table():
    return read_table()


@pytest.fixture(scope="module")
def outcomes(table):
    """By op and target."""
    found = defaultdict(lambda: defaultdict(Outcomes))
    for row, target in product(table.values(), TARGETS):
        refusals = [each for each in Cell.parse(row[target]).entries if each.kind == "refused"]
        for op in row[OPS].split():
            names = {each.reason for each in refusals if each.place == op}
            found[op][target].converts |= names <= {ONLY_AT_OUTPUTS}
            found[op][target].refusals |= {reasons_of(target)[name].on_page for name in names}
    return dict(found)


def render_ops(registry, outcomes):
    rows = [["Op", *TARGETS, "Limits"], ["---"] * (len(TARGETS) + 2)]
    for op, (_, limits) in registry.items():
        cells = (str(outcomes[op][target]) if op in outcomes else "yes" for target in TARGETS)
        rows.append([op, *cells, limits])
    return INTRODUCTION.format(count=len(registry)) + as_table(rows)


def render_shortfalls(table):
    rows = [["Target", "A run", "Cases", "Why"], ["---", "---", "---:", "---"]]
    for target in DESTINATIONS:
        cells = [Cell.parse(row[target]) for row in table.values()]
        counts = Counter(
            pair
            for cell in cells
            for pair in {(each.kind, each.reason) for each in cell.entries}
            if pair[0] in ("fails", "differs")
        )
        for (kind, reason), count in sorted(counts.items()):
            rows.append(
                [target, kind, str(count), " ".join(reasons_of(target)[reason].why.split())]
            )
    return SHORTFALLS_INTRODUCTION.format(count=len(table)) + as_table(rows)


def verdict_on(cell):
    """The worst that it says."""
    kinds = {entry.kind for entry in cell.entries}
    return next((kind for kind in ("differs", "fails", "refused") if kind in kinds), "matches")


def render_shares(table):
    rows = [["`--for`", "Cases", "Match", "Refused", "A run fails", "A run differs"]]
    rows.append(["---", *["---:"] * 5])
    for profile in PROFILES:
        cells = [Cell.parse(row[profile]) for row in table.values() if row[profile] != "-"]
        counts = Counter(map(verdict_on, cells))
        matching = f"{counts['matches']:,} ({counts['matches'] / len(cells):.0%})"
        others = (str(counts[kind]) for kind in ("refused", "fails", "differs"))
        rows.append([f"`{profile}`", f"{len(cells):,}", matching, *others])
    return as_table(rows)


def render_tflite():
    listing = subprocess.check_output([BUILD_DIR / "list_ops", "tflite"], text=True)
    rows = [line.split("\t") for line in listing.splitlines()]
    builtins = sum(name.isupper() for name, _ in rows)
    introduction = TFLITE_INTRODUCTION.format(builtins=builtins, custom=len(rows) - builtins)
    return introduction + as_table([["Operator", "Limits"], ["---"] * 2, *rows])


def rows_of(kind):
    return [line.split("\t") for line in output_of(BUILD_DIR / "list_ops", kind).splitlines()]


def grouped_by_limits(rows):
    """Each row has a name first, and limits last."""
    names_by_limits = defaultdict(list)
    for name, *_, limits in rows:
        names_by_limits[limits].append(f"`{name}`")
    grouped = [[", ".join(names), limits] for limits, names in sorted(names_by_limits.items())]
    return as_table([["Names", "Limits"], ["---"] * 2, *grouped])


def render_stablehlo():
    rows = rows_of("stablehlo")
    return STABLEHLO_INTRODUCTION.format(count=len(rows)) + grouped_by_limits(rows)


def render_keras():
    layers = rows_of("layers")
    page = KERAS_INTRODUCTION.format(count=len(layers))
    page += as_table([["Layer", "Keras", "Limits"], ["---"] * 3, *layers])
    for kind, introduction in KERAS_FUNCTIONS_INTRODUCTIONS.items():
        rows = rows_of(kind)
        page += introduction.format(count=len(rows)) + grouped_by_limits(rows)
    return page


def as_table(rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def test_result_names_are_those_of_tensorflow(registry):
    for op in registry.keys() - FUSED_OPS:
        results, _ = registry[op]
        names = [
            result.name + ("*" if result.number_attr or result.type_list_attr else "")
            for result in op_def_registry.get(op).output_arg
        ]
        if results or len(names) > 1 or "*" in "".join(names):
            assert results == " ".join(names), op


def test_every_op_has_a_case(registry, outcomes):
    assert sorted(registry.keys() - outcomes.keys() - LOADING_OPS - DECODING_OPS - FUSED_OPS) == []


def works_on_text(op):
    definition = op_def_registry.get(op)
    return any(each.type == DT_STRING for each in [*definition.input_arg, *definition.output_arg])


@pytest.mark.parametrize("name", TARGETS)
def test_every_target_converts_most_ops(name, registry, outcomes):
    """Of those that have a case. StableHLO and XLA have no type for text."""
    judged = [op for op in registry if op in outcomes]
    if name in ("stablehlo", "xla"):
        judged = [op for op in judged if not works_on_text(op)]
    assert sum(outcomes[op][name].converts for op in judged) >= 0.9 * len(judged)


def test_the_page_is_current(registry, table, outcomes, pytestconfig):
    page = render_ops(registry, outcomes) + render_shortfalls(table) + render_tflite()
    page += render_keras() + render_stablehlo()
    if pytestconfig.getoption("update_docs"):
        PAGE.write_text(page)
    assert PAGE.read_text() == page, "docs/ops.md is stale; run this test with --update-docs"


def test_the_shares_of_the_profiles_are_current(table, pytestconfig):
    generated = r"(?s)(?<=writes from here -->\n).*(?=<!-- to here)"
    page = re.sub(generated, f"\n{render_shares(table)}\n", DEPLOYING_PAGE.read_text())
    if pytestconfig.getoption("update_docs"):
        DEPLOYING_PAGE.write_text(page)
    assert DEPLOYING_PAGE.read_text() == page, "deploying.md is stale; pass --update-docs"


def test_every_case_has_an_outcome_on_each_profile(table):
    """A profile runs only a share of the cases, so a missing cell might go unseen."""
    rows = {name: row for name, row in table.items() if row[OPS] != "-"}
    assert [(name, each) for name in rows for each in PROFILES if rows[name][each] == "-"] == []
