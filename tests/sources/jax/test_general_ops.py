"""XLA's general ops, as JAX exports them, against JAX itself."""

from collections import Counter

import onnx
import pytest
from jax_models.general_ops import DRAWS, drawn_program
from jax_models.raised import PROGRAMS

OPS_AT_ONCE = 6


@pytest.mark.parametrize("draw", DRAWS)
def test_random_dimension_numbers(draw, tmp_path):
    program = drawn_program(draw, range(OPS_AT_ONCE))
    for target in program.targets:
        program.check(program.write(tmp_path), target=target)


@pytest.mark.parametrize("name", PROGRAMS)
def test_becomes_the_plain_op(name, tmp_path):
    program, expected = PROGRAMS[name]
    program.check(program.write(tmp_path), target="tflite")
    model = onnx.load(program.check(program.write(tmp_path)).path)
    found = Counter(node.op_type for node in model.graph.node)
    assert {kind: found[kind] for kind in expected} == expected
