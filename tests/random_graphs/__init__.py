"""Seeded graphs of many ops over dynamic shapes, valid at every size."""

from random_graphs.generator import random_case

__all__ = ["random_case"]
