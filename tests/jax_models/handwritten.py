"""What StableHLO has and JAX does not write."""

_BYTES = "!quant.uniform<i8:f32, 0.25:-4>"
_WEIGHTS = "!quant.uniform<i8<-127:127>:f32:1, {0.5, 0.125}>"
_SUMS = "!quant.uniform<u8:f32, 0.5:128>"

MODULES = {
    "tuples": """
func.func @main(%x: tensor<3xf32>, %p: tensor<i1>) -> (tensor<3xf32>, tensor<i1>) {
  %inner = stablehlo.tuple %p, %x : tuple<tensor<i1>, tensor<3xf32>>
  %both = call @nest(%inner) : (tuple<tensor<i1>, tensor<3xf32>>)
      -> tuple<tuple<tensor<i1>, tensor<3xf32>>, tensor<3xf32>>
  %y = stablehlo.get_tuple_element %both[1]
      : (tuple<tuple<tensor<i1>, tensor<3xf32>>, tensor<3xf32>>) -> tensor<3xf32>
  return %y, %p : tensor<3xf32>, tensor<i1>
}
func.func private @nest(%t: tuple<tensor<i1>, tensor<3xf32>>)
    -> tuple<tuple<tensor<i1>, tensor<3xf32>>, tensor<3xf32>> {
  %p = stablehlo.get_tuple_element %t[0] : (tuple<tensor<i1>, tensor<3xf32>>) -> tensor<i1>
  %x = stablehlo.get_tuple_element %t[1] : (tuple<tensor<i1>, tensor<3xf32>>) -> tensor<3xf32>
  %y = "stablehlo.if"(%p) ({
    %n = stablehlo.negate %x : tensor<3xf32>
    stablehlo.return %n : tensor<3xf32>
  }, {
    stablehlo.return %x : tensor<3xf32>
  }) : (tensor<i1>) -> tensor<3xf32>
  %r = stablehlo.tuple %t, %y : tuple<tuple<tensor<i1>, tensor<3xf32>>, tensor<3xf32>>
  return %r : tuple<tuple<tensor<i1>, tensor<3xf32>>, tensor<3xf32>>
}
""",
    "rare_ops": """
// A comment, and aliases ahead of the module.
!row = tensor<3xf32>
#places = dense<[2, 0]> : tensor<2xi32>
module @rare {
  func.func @main(%x: !row, %p: tensor<i1>)
      -> (!row, tensor<2x3xf32>, tensor<2xf32>, tensor<2xf32>, tensor<3xi32>) {
    %mapped = "stablehlo.map"(%x, %x) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %two = stablehlo.constant dense<0x40000000> : tensor<f32>
      %c = stablehlo.multiply %a, %two : tensor<f32>
      %d = stablehlo.add %c, %b : tensor<f32>
      stablehlo.return %d : tensor<f32>
    }) {dimensions = array<i64: 0>} : (!row, !row) -> !row
    %rows = stablehlo.broadcast %x, sizes = [2] : (!row) -> tensor<2x3xf32>
    %dots = stablehlo.einsum %rows, %x, config = "ab,b->a"
        : (tensor<2x3xf32>, !row) -> tensor<2xf32>
    %places = "stablehlo.constant"() {value = #places} : () -> tensor<2xi32>
    %taken = "stablehlo.torch_index_select"(%x, %places) {dim = 0 : i64, batch_dims = 0 : i64}
        : (!row, tensor<2xi32>) -> tensor<2xf32>
    %base = stablehlo.convert %x : (!row) -> tensor<3xi32>
    %exponent = stablehlo.constant dense<[-3, -2, 3]> : tensor<3xi32>
    %powers = stablehlo.power %base, %exponent : tensor<3xi32>
    return %mapped, %rows, %dots, %taken, %powers
        : !row, tensor<2x3xf32>, tensor<2xf32>, tensor<2xf32>, tensor<3xi32>
  }
}
""",
    "tokens": """
func.func @main(%t: !stablehlo.token, %x: tensor<3xf32>) -> (!stablehlo.token, tensor<3xf32>) {
  %u = stablehlo.after_all %t : !stablehlo.token
  %y = stablehlo.abs %x : tensor<3xf32>
  return %u, %y : !stablehlo.token, tensor<3xf32>
}
""",
    "quantized": f"""
func.func @main(%x: tensor<?x3xf32>) -> (tensor<?x2xf32>, tensor<?x3x{_BYTES}>) {{
  %q = stablehlo.uniform_quantize %x : (tensor<?x3xf32>) -> tensor<?x3x{_BYTES}>
  %w = stablehlo.constant() {{value = dense<[[1, -8], [2, 16], [-3, 127]]> : tensor<3x2xi8>}}
      : () -> tensor<3x2x{_WEIGHTS}>
  %s = stablehlo.dot_general %q, %w, contracting_dims = [1] x [0]
      : (tensor<?x3x{_BYTES}>, tensor<3x2x{_WEIGHTS}>) -> tensor<?x2x{_SUMS}>
  %y = stablehlo.uniform_dequantize %s : (tensor<?x2x{_SUMS}>) -> tensor<?x2xf32>
  return %y, %q : tensor<?x2xf32>, tensor<?x3x{_BYTES}>
}}
""",
}
