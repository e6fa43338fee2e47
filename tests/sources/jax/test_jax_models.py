"""Whole models: from Flax, through jax2tf, and live in Python."""

import collections
import os
import sys
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import convert, run_command, tf
from harness.command import output_of
from harness.jax_programs import Argument, Program, portable_artifact
from jax.experimental import jax2tf
from jax_models.functions import PROGRAMS
from tensorflow.compiler.tf2xla.python import xla

import tensorferry


class VisionTransformer(nn.Module):
    @nn.compact
    def __call__(self, images):
        x = nn.Conv(16, (4, 4), 4, "VALID")(images)
        b, h, w, c = x.shape
        places = self.param("places", nn.initializers.normal(1), (1, 4, 4, c))
        x = (x + jax.image.resize(places, (1, h, w, c), "linear")).reshape(b, h * w, c)
        token = self.param("token", nn.initializers.normal(1), (1, 1, c))
        x = jnp.concatenate([jnp.tile(token, (b, 1, 1)), x], 1)
        for approximate in (True, False):
            x += nn.MultiHeadDotProductAttention(2)(nn.LayerNorm()(x))
            x += nn.Dense(c)(nn.gelu(nn.Dense(2 * c)(nn.LayerNorm()(x)), approximate))
        return nn.Dense(5)(nn.LayerNorm()(x)[:, 0])


@pytest.fixture(scope="module")
def vit():
    model = VisionTransformer()
    shapes = jax.eval_shape(model.init, jax.random.key(0), jnp.ones((1, 8, 8, 3)))
    rng = np.random.default_rng(0)
    weights = jax.tree.map(lambda x: rng.normal(0, 0.3, x.shape).astype(np.float32), shapes)
    return Program(lambda images: model.apply(weights, images), Argument("b, 4*h, 4*w, 3"))


@pytest.mark.parametrize("destination", ["onnx", "tflite"])
def test_a_flax_vit_with_open_batch_height_and_width(vit, destination, tmp_path):
    vit.check(vit.write(tmp_path), target=destination)


def save_through_jax2tf(program, folder):
    shapes = [each.shape for each in program.arguments]
    function = jax2tf.convert(program.function, polymorphic_shapes=shapes, with_gradient=False)
    specs = [
        tf.TensorSpec([s if isinstance(s, int) else None for s in spec.shape], spec.dtype, f"x{i}")
        for i, spec in enumerate(program.specs())
    ]
    root = tf.Module()
    root.call = tf.function(lambda *xs: tf.nest.flatten(function(*xs)), specs, autograph=False)
    tf.saved_model.save(root, folder / "saved", root.call)
    return folder / "saved"


def test_the_vit_through_jax2tf(vit, tmp_path):
    vit.check(save_through_jax2tf(vit, tmp_path))


def test_inputs_that_share_a_size_through_jax2tf(tmp_path):
    program = Program(lambda x, y: jnp.concatenate([x * y, y], 1), *[Argument("b, 2")] * 2)
    converted = program.check(save_through_jax2tf(program, tmp_path))
    assert converted.node_counts == {"Mul": 1, "Concat": 1}


def graph_with(module, folder, **settings):
    def call(x):
        return xla.call_module([x], module=module, Tout=[x.dtype], Sout=[x.shape], **settings)

    graph = tf.function(call).get_concrete_function(tf.TensorSpec([2], name="x")).graph
    path = folder / "graph.pb"
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


NEGATION = """
func.func @main(%t: !stablehlo.token, %x: tensor<2xf32>) -> (!stablehlo.token, tensor<2xf32>) {
  %y = stablehlo.negate %x : tensor<2xf32>
  return %t, %y : !stablehlo.token, tensor<2xf32>
}
"""


@pytest.mark.parametrize(("version", "stablehlo"), [(4, "0.9.0"), (7, "0.14.0"), (10, None)])
def test_call_module_of_each_age_with_a_token(version, stablehlo, tmp_path):
    module = portable_artifact(NEGATION, stablehlo)
    path = graph_with(module, tmp_path, version=version, has_token_input_output=version < 9)
    (result,) = convert(path, tmp_path).run({"x:0": np.array([1, -2], np.float32)}).values()
    assert result.tolist() == [-1, 2]


@pytest.mark.parametrize(
    ("version", "length", "message"),
    [(11, None, "it has version 11"), (3, None, "it has version 3"), (9, 50, "module is damaged")],
)
def test_call_module_is_refused_with_its_cause(version, length, message, tmp_path):
    path = graph_with(portable_artifact(NEGATION)[:length], tmp_path, version=version)
    assert message in run_command("check", path, status=1).stdout


def test_a_live_exported_converts_and_is_verified_against_jax():
    pair = collections.namedtuple("Pair", ["turned", "draws"])

    def function(z, key):
        return pair(z * 1j, jax.random.uniform(key, z.shape))

    z = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 2*h"), "complex64")
    exported = jax.export.export(jax.jit(function))(z, jax.random.key(0))
    report = tensorferry.convert(exported)
    assert (report.format, [y.name for y in report.outputs]) == (
        "jax_exported",
        ["turned", "draws"],
    )
    assert tensorferry.verify(exported, report)

    other = jax.export.export(jax.jit(lambda z, key: function(-z, key)))(z, jax.random.key(0))
    wrong = tensorferry.verify(other, report)
    assert {each.output for each in wrong.comparisons if each.problem} == {"turned"}
    assert wrong.diverges_at is None


def test_an_artifact_is_verified_in_xla(tmp_path):
    path = tmp_path / "model.mlirbc"
    path.write_bytes(PROGRAMS["booleans"].exported.mlir_module_serialized)
    assert tensorferry.verify(path, tensorferry.convert(path))


KERAS_ON_JAX = """
import sys
sys.modules["tensorflow"] = None

import keras, numpy as np, onnxruntime, tensorferry

tokens = keras.Input([None], dtype="int32", name="tokens")
gains = keras.Input([None, 1], name="gains")
x = keras.layers.Concatenate()([keras.layers.Embedding(9, 4)(tokens), gains])
x = keras.layers.BatchNormalization()(keras.layers.Dropout(0.5)(x))
model = keras.Model([tokens, gains], [keras.layers.Dense(2, name=name)(x) for name in "ba"])

report = tensorferry.convert(model)
assert [(x.name, x.shape[:2]) for x in report.inputs + report.outputs] == [
    (name, ("N", "L")) for name in ("tokens", "gains", "b", "a")
], report
inputs = {"tokens": np.int32([[1, 8, 3]] * 2), "gains": np.ones((2, 3, 1), "float32")}
results = onnxruntime.InferenceSession(report.content).run(None, inputs)
np.testing.assert_allclose(results, model(list(inputs.values())), atol=1e-5)
fixed = tensorferry.inspect(model, shapes={"tokens": [1, 5], "gains": [1, 5, 1]})
assert fixed.outputs[0].shape == (1, 5, 2)
"""


def test_keras_on_jax_converts_without_tensorflow():
    settings = {"KERAS_BACKEND": "jax", "PYTHONPATH": str(Path(tensorferry.__file__).parents[1])}
    output_of(sys.executable, "-c", KERAS_ON_JAX, env=os.environ | settings)
