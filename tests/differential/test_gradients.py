"""Runs the gradient of each case of tests/cases, and holds it to tests/outcomes/gradients.md."""

import dataclasses
import zlib

import pytest
from harness import DESTINATIONS, Tolerance, families
from harness.checking import observe
from harness.discovery import cases_of
from harness.gradients import GradientReference, NoGradient, gradient_of
from outcomes.cell import Cell
from outcomes.reasons import is_erratic
from outcomes.rewriting import hold_to
from outcomes.table import GRADIENTS, read_table

TARGETS = ("onnx", "tflite")
#: By default, the gradient of one case in so many runs.
CASE_STEP = 20
FORWARD, TABLE = read_table(), read_table(GRADIENTS)

# A gradient has its case's tolerance, but for these.
_CANCELS = Tolerance(1e-4, 1e-5, absolute=1e-5)
TOLERANCES = {
    # It is 0 in exact arithmetic, and only the rounding of larger terms is left. A key's bias, for
    # one, has no effect on attention.
    "fourier/phase_of_real_bins": _CANCELS,
    "layers/keras2_multi_head_attention": _CANCELS,
    "layers/keras3_multi_head_attention": _CANCELS,
    "precision/sigmoid_times_a_power": _CANCELS,
    # It divides by the gaps between eigenvalues.
    "linear_algebra/eigh": 2e-3,
    # The usual one. The case's own is tighter than a sum of such gradients allows.
    "special_functions/modified_bessel": None,
}


def has_cell(name, case, target):
    """The case converts itself, and is judged by its values, as a random one is not."""
    is_refused = case.refused is not None or Cell.parse(FORWARD[name][target]).places("refused")
    return not is_refused and not case.compare


def pytest_generate_tests(metafunc):
    if "column" not in metafunc.fixturenames:
        return
    chosen = metafunc.config.getoption("target")
    takes_all = chosen or metafunc.config.getoption("rewrite_outcomes")
    cells = [
        pytest.param(name, case, target, id=f"{name}-{target}")
        for family in metafunc.config.getoption("family") or families()
        for name, case in cases_of(family).items()
        for target in TARGETS
        if target in (chosen or TARGETS) and has_cell(name, case, target)
        if takes_all or zlib.crc32(name.encode()) % CASE_STEP == 0
    ]
    metafunc.parametrize(("name", "case", "column"), cells)


def test_gradient(name, case, column, shared_reference, tmp_path, request):
    case = dataclasses.replace(case, tolerance=TOLERANCES.get(name, case.tolerance))
    try:
        reference = shared_reference(f"gradient of {name}", gradient_of(case), GradientReference)
        assert reference.samples
    except NoGradient as why:
        pytest.skip(f"TensorFlow has no gradient: {why}")
    before = Cell.parse(TABLE[name][column])
    untried = [*DESTINATIONS[column].second_opinions, *before.places("untried")]
    seen = observe(reference, column, tmp_path, untried=untried)
    seen.shortfalls = [each for each in seen.shortfalls if not is_erratic(each, column)]
    print(*seen.shortfalls, sep="\n")
    after = before.after(seen, column)
    is_same = after.without_refused_ops() == before.without_refused_ops()
    if not (is_same and request.config.getoption("other_tensorflow")):
        hold_to(GRADIENTS, request, name, column, str(before), str(after))


def test_every_row_has_a_case(request):
    if request.config.getoption("family"):
        pytest.skip("only some families are loaded")
    names = {name for family in families() for name in cases_of(family)}
    assert sorted(read_table(GRADIENTS).keys() - names) == [], "remove these rows"
