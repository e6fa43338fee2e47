"""StableHLO modules inside a graph. tests/sources/jax has those that JAX writes."""

from harness import case, f32, tf
from tensorflow.compiler.tf2xla.python import xla

_BODY = """
    %rows = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
    %count = stablehlo.reshape %rows : (tensor<i32>) -> tensor<1xi32>
    %three = stablehlo.constant dense<3> : tensor<1xi32>
    %shape = stablehlo.concatenate %count, %three, dim = 0
        : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
    %scales = stablehlo.constant dense<[1.0, -2.0, 0.5]> : tensor<3xf32>
    %spread = stablehlo.dynamic_broadcast_in_dim %scales, %shape, dims = [1]
        : (tensor<3xf32>, tensor<2xi32>) -> tensor<?x3xf32>
    %y = stablehlo.multiply %x, %spread : tensor<?x3xf32>
"""
_PLAIN = f"""
module attributes {{jax.uses_shape_polymorphism = true}} {{
  func.func public @main(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {{
    {_BODY}
    return %y : tensor<?x3xf32>
  }}
}}
"""
_FOR_PLATFORMS = f"""
module attributes {{jax.uses_shape_polymorphism = true}} {{
  func.func public @main(%platform: tensor<i32>, %x: tensor<?x3xf32>) -> tensor<?x3xf32> {{
    {_BODY}
    %z = "stablehlo.case"(%platform) ({{
      stablehlo.return %x : tensor<?x3xf32>
    }}, {{
      stablehlo.return %y : tensor<?x3xf32>
    }}) : (tensor<i32>) -> tensor<?x3xf32>
    return %z : tensor<?x3xf32>
  }}
}}
"""


def calling(module, version, platforms):
    def call(x):
        settings = {"Tout": [tf.float32], "Sout": [(None, 3)], "platforms": platforms}
        return tf.nn.relu(xla.call_module([x + 1], version=version, module=module, **settings)[0])

    return call


CASES = [
    case("plain", calling(_PLAIN, 9, ["CPU"]), f32("N", 3), route="saved_model"),
    case("platform_index", calling(_FOR_PLATFORMS, 10, ["TPU", "CPU"]), f32("N", 3)),
]
