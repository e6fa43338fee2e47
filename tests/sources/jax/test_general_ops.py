"""XLA's general ops, as JAX exports them, against JAX itself."""

from collections import Counter

import jax
import numpy as np
import onnx
import pytest
from harness import assert_matches, convert
from jax.extend.backend import get_backend
from jax_models.general_ops import DRAWS, RARE_OPS, UNSEEDED, drawn_program
from jax_models.raised import KERNEL, LAYOUT, PLAIN_FORMS

OPS_AT_ONCE = 6


@pytest.mark.parametrize("draw", DRAWS)
def test_random_dimension_numbers(draw, tmp_path):
    program = drawn_program(draw, range(OPS_AT_ONCE))
    for target in program.targets:
        program.check(program.write(tmp_path), target=target)


@pytest.mark.parametrize("name", [name for name, (_, counts) in PLAIN_FORMS.items() if counts])
def test_becomes_the_plain_op(name, tmp_path):
    program, expected = PLAIN_FORMS[name]
    model = onnx.load(convert(program.write(tmp_path), tmp_path).path)
    found = Counter(node.op_type for node in model.graph.node)
    assert {kind: found[kind] for kind in expected} == expected


@pytest.mark.parametrize("activation", [jax.nn.relu, lambda y: y])
def test_a_max_pool_keeps_what_is_not_finite_in_a_feature_map(activation, translation, tmp_path):
    def network(x):
        y = jax.lax.conv_general_dilated(x, KERNEL[:1, :1], (1, 1), "SAME", None, None, LAYOUT)
        window = (1, 2, 2, 1)
        return jax.lax.reduce_window(activation(y), -np.inf, jax.lax.max, window, window, "VALID")

    x = np.random.default_rng(0).normal(size=(1, 4, 4, 3)).astype(np.float32)
    path = tmp_path / "model.jax"
    path.write_bytes(jax.export.export(jax.jit(network))(x).serialize())
    converted = convert(path, tmp_path, target=translation)
    for corner in (1, np.nan, np.inf):
        x[0, 0, 0, 0] = x[0, 3, 3, 0] = corner
        (y,) = converted.run({converted.input_names[0]: x}).values()
        assert_matches(y, np.asarray(network(x)))
    promised = onnx.load(convert(path, tmp_path, "--assume-finite").path)
    assert "If" not in {node.op_type for node in promised.graph.node}


def run_text(text, inputs, folder):
    path = folder / "model.mlir"
    path.write_text(text)
    converted = convert(path, folder)
    return converted.run(dict(zip(converted.input_names, inputs, strict=True))).values()


def test_ops_that_jax_does_not_write(tmp_path):
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=shape).astype(np.float32) for shape in ((2, 5, 3), 3, (3, 3))]
    compiled = get_backend().compile_and_load(RARE_OPS, jax.devices()[:1])
    expected = compiled.execute(list(map(jax.device_put, inputs)))
    for result, wanted in zip(run_text(RARE_OPS, inputs, tmp_path), expected, strict=True):
        assert_matches(result, np.asarray(wanted))


def test_unseeded_numbers_follow_their_distributions(tmp_path):
    """Each bound is more than 7 standard errors away."""
    ends = [np.array(-2, np.float32), np.array(3, np.float32)]
    uniform, normal, whole = run_text(UNSEEDED, ends, tmp_path)
    assert -2 <= uniform.min() < -1.9
    assert 2.9 < uniform.max() <= 3
    assert (normal.mean(), normal.std()) == pytest.approx((-2, 3), abs=0.4)
    assert set(whole) == set(range(-2, 3))
