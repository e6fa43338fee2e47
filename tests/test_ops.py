"""Runs every case of tests/cases on every target."""

import pytest
from harness import TARGETS, check, families, load_family


def pytest_generate_tests(metafunc):
    runs = [
        pytest.param(case, target, id=f"{target}-{family}/{case.name}")
        for family in metafunc.config.getoption("family") or families()
        for case in load_family(family)
        for target in TARGETS
    ]
    metafunc.parametrize(("case", "target"), runs)


def test_case(case, target, tmp_path):
    check(case, target, tmp_path)
