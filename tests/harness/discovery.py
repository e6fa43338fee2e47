"""Finds the cases in tests/cases."""

import importlib
import pkgutil
from collections import Counter
from functools import cache

import cases

from harness.constants import restart_weights
from harness.definition import Case


def families() -> list[str]:
    """Every module but those whose names begin with `_`, which hold shared code."""
    modules = pkgutil.iter_modules(cases.__path__)
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def load_family(family: str) -> list[Case]:
    restart_weights()
    found = list(importlib.import_module(f"cases.{family}").CASES)
    if not found:
        raise ValueError(f"tests/cases/{family}.py has no cases")
    counts = Counter(case.name for case in found)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"tests/cases/{family}.py repeats the names {repeated}")
    return found


@cache
def cases_of(family: str) -> dict[str, Case]:
    """By the names that the tables of outcomes use."""
    return {f"{family}/{case.name}": case for case in load_family(family)}
