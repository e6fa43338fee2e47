"""Functions and modules for the tests of StableHLO sources, and for the fuzzers' seeds."""

import importlib
import pkgutil


def all_programs():
    """The `PROGRAMS` of every file here."""
    modules = (f"{__name__}.{each.name}" for each in pkgutil.iter_modules(__path__))
    tables = (getattr(importlib.import_module(name), "PROGRAMS", {}) for name in modules)
    return {name: program for table in tables for name, program in table.items()}
