"""The layers of Flax and jax.nn must become ONNX's ops for transformers."""

from functools import partial

import flax.linen as nn
import jax
import numpy as np
import onnx
import pytest
from harness.jax_programs import Argument, Program

ROWS = Argument("b, s, 8")
QUERIES, KEYS, SHARED_KEYS = Argument("b, s, 4, 6"), Argument("b, t, 4, 6"), Argument("b, t, 2, 6")


def applied(layer):
    shapes = jax.eval_shape(layer.init, jax.random.key(0), np.ones([1, 1, 8], np.float32))
    rng = np.random.default_rng(0)
    parameters = jax.tree.map(lambda x: rng.standard_normal(x.shape, np.float32) / 2, shapes)
    return partial(layer.apply, parameters)


def causal_layer(x):
    return applied(nn.MultiHeadDotProductAttention(2))(x, mask=nn.make_causal_mask(x[..., 0]))


causal = partial(jax.nn.dot_product_attention, is_causal=True)
PROGRAMS = {
    "layer_norm": (Program(lambda x: applied(nn.LayerNorm())(x), ROWS), "LayerNormalization"),
    "rms_norm": (Program(lambda x: applied(nn.RMSNorm())(x), ROWS), "RMSNormalization"),
    "flax_attention": (Program(causal_layer, ROWS), "Attention"),
    "attention": (Program(causal, QUERIES, KEYS, KEYS), "Attention"),
    "grouped": (
        Program(jax.nn.dot_product_attention, QUERIES, SHARED_KEYS, SHARED_KEYS),
        "Attention",
    ),
    "grouped_causal": (Program(causal, QUERIES, SHARED_KEYS, SHARED_KEYS), "Attention"),
}


def op_types(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from op_types(attribute.g)


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_becomes_one_op(name, tmp_path):
    program, op_type = PROGRAMS[name]
    converted = program.check(program.write(tmp_path), "--opset", 23)
    assert list(op_types(onnx.load(converted.path).graph)).count(op_type) == 1
