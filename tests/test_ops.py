"""Runs every case of tests/cases on every target."""

import pytest
from harness import check, families, load_family


def pytest_generate_tests(metafunc):
    runs = [
        pytest.param(case, id=f"{family}/{case.name}")
        for family in metafunc.config.getoption("family") or families()
        for case in load_family(family)
    ]
    metafunc.parametrize("case", runs)


def test_case(case, target, tmp_path):
    check(case, target, tmp_path)
