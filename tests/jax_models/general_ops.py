"""Draws XLA's general ops with random dimension numbers. The sizes `n` and `k` are open."""

import string
from functools import partial

import jax.numpy as jnp
import numpy as np
from harness.jax_programs import Argument, Program
from jax import lax, vjp

CORNERS = (np.nan, np.inf, -0.0, 0.0, -np.inf, np.nan, 1.0, 1.0)


def _size(rng, lowest=1):
    """At least `lowest`, as jax.export spells it."""
    return f"n + {lowest}" if rng.random() < 0.3 else str(rng.integers(lowest, lowest + 4))


def _tensor(sizes, *arguments, **options):
    return Argument(", ".join(map(str, sizes)) + "," * (len(sizes) == 1), *arguments, **options)


def _some(rng, items, share=0.5):
    return [int(item) for item in items if rng.random() < share]


def _each(rng, count, low, high):
    return rng.integers(low, high + 1, count).tolist()


def _margins(rng, count, low, high):
    return [tuple(_each(rng, 2, low, high)) for _ in range(count)]


class _Slices:
    """The dimension numbers that a gather and a scatter share."""

    def __init__(self, rng):
        rank = rng.integers(1, 5)
        self.operand = [_size(rng, 2) for _ in range(rank)]
        self.batch = _some(rng, range(rank - 1), 0.3)
        others = [axis for axis in range(rank) if axis not in self.batch]
        self.indexed = _some(rng, rng.permutation(others), 0.6) or others[:1]
        self.collapsed = _some(rng, others, 0.4)
        kept = [axis for axis in others if axis not in self.collapsed]
        # None stands for the whole axis.
        self.sizes = [rng.choice([1, 2, None]) if axis in kept else 1 for axis in range(rank)]

        listed = [self.operand[axis] for axis in self.batch]
        listed += [rng.choice(["1", "3", "k"]) for _ in range(rng.integers(3))]
        order = rng.permutation(len(listed)).tolist()
        self.index_batch = [order.index(i) for i in range(len(self.batch))]
        listed = [listed[i] for i in order]
        self.indices = _tensor([*listed, len(self.indexed)], "int32", highest=4)

        count = len(listed) + len(kept)
        self.window = sorted(rng.choice(count, len(kept), replace=False).tolist()) if kept else []
        within = [self.sizes[axis] or self.operand[axis] for axis in kept]
        self.shape = [(within if axis in self.window else listed).pop(0) for axis in range(count)]

    def numbers(self, kind):
        lists = self.window, self.collapsed, self.indexed, self.batch, self.index_batch
        return kind(*map(tuple, lists))


def _mostly_inside(indices):
    return jnp.where(indices < -1, -indices - 2, indices)


def gather(rng):
    slices = _Slices(rng)
    numbers, mode = slices.numbers(lax.GatherDimensionNumbers), rng.choice(["clip", "fill"])

    def function(x, indices):
        sizes = [size or whole for size, whole in zip(slices.sizes, x.shape, strict=True)]
        return lax.gather(x, _mostly_inside(indices), numbers, sizes, mode=mode)

    return function, _tensor(slices.operand), slices.indices


def _scatter_halved(x, indices, updates, numbers):
    return lax.scatter_apply(x, indices, lambda y: y / 2 + 1, numbers, update_shape=updates.shape)


def scatter(rng):
    slices = _Slices(rng)
    numbers = slices.numbers(lax.ScatterDimensionNumbers)
    op = rng.choice(
        [
            lax.scatter,
            lax.scatter_add,
            lax.scatter_mul,
            lax.scatter_min,
            lax.scatter_max,
            lax.scatter_sub,
            _scatter_halved,
        ]
    )

    def function(x, indices, updates):
        return op(x, _mostly_inside(indices), updates, numbers)

    return function, _tensor(slices.operand), slices.indices, _tensor(slices.shape)


def dynamic_slices(rng):
    shape = [_size(rng, 2) for _ in range(rng.integers(1, 4))]
    sizes = [rng.choice([1, 2, None]) for _ in shape]

    def function(x, starts):
        block = [size or whole for size, whole in zip(sizes, x.shape, strict=True)]
        return lax.dynamic_update_slice(x, -lax.dynamic_slice(x, starts, block), starts[::-1])

    return function, _tensor(shape), _tensor([len(shape)], "int32", highest=5)


def pad(rng):
    shape = [_size(rng, 4) for _ in range(rng.integers(1, 4))]
    amounts = [(*margins, int(rng.integers(3))) for margins in _margins(rng, len(shape), -2, 2)]
    return partial(lax.pad, padding_config=amounts), _tensor(shape), _tensor([])


def dot_general(rng):
    batch, inner, rows, columns = np.split(np.arange(8), np.cumsum(_each(rng, 3, 0, 2)))
    sizes = [_size(rng) for _ in range(8)]
    left = rng.permutation([*batch, *inner, *rows]).tolist()
    right = rng.permutation([*batch, *inner, *columns[: rng.integers(2)]]).tolist()
    numbers = [[[side.index(a) for a in axes] for side in (left, right)] for axes in (inner, batch)]
    dtype = rng.choice(["float32", "float32", "int32", "complex64"])
    operands = (_tensor([sizes[axis] for axis in side], dtype) for side in (left, right))
    return partial(lax.dot_general, dimension_numbers=numbers), *operands


def convolution(rng):
    count = int(rng.choice([0, 1, 1, 2, 2, 2, 3]))
    space = string.digits[:count]
    features, batches = rng.choice([(1, 1), (1, 1), (2, 1), (1, 2)]).tolist()
    inputs, is_transposed = int(rng.integers(1, 3)), rng.random() < 0.4
    image = {"N": f"{batches} * k", "C": inputs * features, **{a: _size(rng, 7) for a in space}}
    kernel = {"I": inputs, "O": 4, **{axis: rng.integers(1, 4) for axis in space}}
    layouts = ["".join(rng.permutation(list(sizes))) for sizes in (image, kernel, image)]
    function = partial(
        lax.conv_general_dilated,
        window_strides=_each(rng, count, 1, 1 if is_transposed else 2),
        padding=_margins(rng, count, -1, 3),
        lhs_dilation=_each(rng, count, 1, 3 if is_transposed or rng.random() < 0.2 else 1),
        rhs_dilation=_each(rng, count, 1, 2),
        dimension_numbers=tuple(layouts),
        feature_group_count=features,
        batch_group_count=batches,
    )
    return (
        function,
        _tensor([image[a] for a in layouts[0]]),
        _tensor([kernel[a] for a in layouts[1]]),
    )


_JOINS = (
    ("float32", 0.0, lax.add),
    ("float32", -np.inf, lax.max),
    ("float32", np.inf, lax.min),
    ("float32", 1.0, lax.mul),
    ("float32", -np.inf, jnp.logaddexp),
    ("int32", 0, lax.add),
    ("int32", 0, lax.bitwise_xor),
    ("bool", False, lax.bitwise_or),
)


def reduce(rng):
    shape = [_size(rng, rng.choice([1, 5])) for _ in range(rng.integers(1, 4))]
    axes = _some(rng, rng.permutation(len(shape)), 0.7)
    dtype, initial, join = _JOINS[rng.integers(len(_JOINS))]
    return lambda x: lax.reduce(x, np.array(initial, dtype), join, axes), _tensor(shape, dtype)


def _window(rng, rank):
    """Sizes, strides and padding. Some axes stay as they are."""
    moving = _some(rng, range(rank), 0.6)
    sizes = [int(rng.integers(1, 4)) if axis in moving else 1 for axis in range(rank)]
    strides = [int(rng.integers(1, 3)) if axis in moving else 1 for axis in range(rank)]
    padding = [tuple(_each(rng, 2, 0, 2)) if axis in moving else (0, 0) for axis in range(rank)]
    return sizes, strides, padding


def reduce_window(rng):
    shape = [_size(rng, 5) for _ in range(rng.integers(1, 5))]
    window = _window(rng, len(shape))
    dilations = [_each(rng, len(shape), 1, 2 if rng.random() < 0.25 else 1) for _ in range(2)]
    dtype, initial, join = _JOINS[rng.integers(len(_JOINS))]

    def function(x):
        return lax.reduce_window(x, np.array(initial, dtype), join, *window, *dilations)

    return function, _tensor(shape, dtype)


def select_and_scatter(rng):
    shape = [_size(rng, 3) for _ in range(rng.integers(1, 4))]
    window = _window(rng, len(shape))
    _, initial, join = _JOINS[rng.integers(1, 3)]

    def function(x):
        pooled, back = vjp(lambda y: lax.reduce_window(y, initial, join, *window), jnp.round(x))
        return back(jnp.clip(pooled, -5, 5) + 0.5)

    return function, _tensor(shape)


def sort(rng):
    shape = [_size(rng, 2) for _ in range(rng.integers(1, 4))]
    kinds = (
        _tensor(shape, corners=CORNERS),
        _tensor(shape, "int32", highest=1),
        _tensor(shape, "bool"),
    )
    operands = [kinds[i] for i in rng.permutation(3)[: rng.integers(1, 4)]]
    axis, keys = int(rng.integers(len(shape))), int(rng.integers(len(operands))) + 1
    return lambda *xs: lax.sort(xs, axis, is_stable=True, num_keys=keys), *operands


DRAWS = (
    gather,
    scatter,
    dynamic_slices,
    pad,
    dot_general,
    convolution,
    reduce,
    reduce_window,
    select_and_scatter,
    sort,
)


def drawn_program(draw, seeds):
    """One op for each seed, side by side."""
    ops = [draw(np.random.default_rng(seed)) for seed in seeds]

    def function(*tensors):
        rest = iter(tensors)
        return [op(*(next(rest) for _ in own)) for op, *own in ops]

    arguments = (argument for _, *own in ops for argument in own)
    return Program(function, *arguments, sizes=((1, 2), (4, 3)))


#: The ops, and the attributes, that JAX does not write for a CPU.
RARE_OPS = """
!image = tensor<2x5x3xf32>
!row = tensor<3xf32>
!square = tensor<3x3xf32>
func.func @main(%x: !image, %v: !row, %m: !square)
    -> (!image, !image, !row, !image, !row, !row, tensor<2x5x1xf32>, !row, !square) {
  %w = stablehlo.multiply %v, %v : !row
  %given = "stablehlo.batch_norm_inference"(%x, %v, %w, %v, %w)
      {epsilon = 0.5 : f32, feature_index = 2 : i64} : (!image, !row, !row, !row, !row) -> !image
  %own:3 = "stablehlo.batch_norm_training"(%x, %v, %w)
      {epsilon = 0.5 : f32, feature_index = 2 : i64} : (!image, !row, !row) -> (!image, !row, !row)
  %back:3 = "stablehlo.batch_norm_grad"(%x, %v, %own#1, %own#2, %given)
      {epsilon = 0.5 : f32, feature_index = 2 : i64}
      : (!image, !row, !row, !row, !image) -> (!image, !row, !row)
  %kernel = stablehlo.reshape %m : (!square) -> tensor<3x3x1xf32>
  %mirrored = stablehlo.convolution(%x, %kernel) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
      window = {pad = [[2, 0]], reverse = [true]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (!image, tensor<3x3x1xf32>) -> tensor<2x5x1xf32>
  %dots = stablehlo.dot %m, %v : (!square, !row) -> !row
  %gram = stablehlo.dot_general %m, %m, contracting_dims = [0] x [0] : (!square, !square) -> !square
  %eye = stablehlo.constant dense<[[4.0, 0.0, 0.0], [0.0, 4.0, 0.0], [0.0, 0.0, 4.0]]> : !square
  %positive = stablehlo.add %gram, %eye : !square
  %upper = stablehlo.cholesky %positive, lower = false : !square
  %solved = "stablehlo.triangular_solve"(%upper, %m) {left_side = false, lower = false,
      unit_diagonal = false, transpose_a = #stablehlo<transpose TRANSPOSE>}
      : (!square, !square) -> !square
  return %given, %own#0, %own#2, %back#0, %back#1, %back#2, %mirrored, %dots, %solved
      : !image, !image, !row, !image, !row, !row, tensor<2x5x1xf32>, !row, !square
}
"""

UNSEEDED = """
func.func @main(%low: tensor<f32>, %high: tensor<f32>)
    -> (tensor<4000xf32>, tensor<4000xf32>, tensor<4000xi32>) {
  %shape = stablehlo.constant dense<4000> : tensor<1xi64>
  %uniform = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
      : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<4000xf32>
  %normal = stablehlo.rng %low, %high, %shape, distribution = NORMAL
      : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<4000xf32>
  %first = stablehlo.convert %low : (tensor<f32>) -> tensor<i32>
  %end = stablehlo.convert %high : (tensor<f32>) -> tensor<i32>
  %whole = stablehlo.rng %first, %end, %shape, distribution = UNIFORM
      : (tensor<i32>, tensor<i32>, tensor<1xi64>) -> tensor<4000xi32>
  return %uniform, %normal, %whole : tensor<4000xf32>, tensor<4000xf32>, tensor<4000xi32>
}
"""
