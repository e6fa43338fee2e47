"""Random graphs against TensorFlow. For a long run, pass --graphs 2000."""

import pytest
from harness.random_cases import check_random_case
from random_graphs import random_case


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("graphs")))


@pytest.mark.parametrize("flags", [[], ["--no-optimize"]], ids=["optimized", "plain"])
def test_random_graph(seed, translation, flags, shared_reference, tmp_path):
    reference = shared_reference(f"extreme graph {seed}", random_case(seed, with_extremes=True))
    check_random_case(reference, translation, tmp_path, flags)


def test_random_graph_on_a_profile(seed, profile, shared_reference, tmp_path):
    reference = shared_reference(f"extreme graph {seed}", random_case(seed, with_extremes=True))
    check_random_case(reference, profile, tmp_path)


def test_patched_random_graph(seed, shared_reference, tmp_path):
    check_random_case(shared_reference(f"graph {seed}", random_case(seed)), "xla", tmp_path)
