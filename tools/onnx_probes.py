"""One small use of each ONNX op that the converter writes, for probe_onnx_kernels.py."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

Array = NDArray[Any]


class Fed:
    """An operand that is an input of the model. A plain array is a constant."""

    def __init__(self, array: Array) -> None:
        self.array = array


class Data:
    """Draws operands of one dtype: integers over their whole range, unless they are `small`."""

    def __init__(self, dtype: np.dtype[Any], small: bool, opset: int) -> None:
        self.dtype, self.opset, self._small = dtype, opset, small
        self._random = np.random.default_rng(0)

    def __call__(self, *shape: int, low: float = -4, high: float = 4) -> Fed:
        """`low` and `high` bound floats and small integers. A `low` of 1 keeps any above 0."""
        shape = shape or (3, 11)
        if self.dtype.kind == "O":
            return Fed(self._random.choice(["", "a", "bc"], shape).astype(object))
        if self.dtype.kind == "b":
            return Fed(self._random.random(shape) < 0.5)
        if self.dtype.kind not in "iu":
            return Fed(self._random.uniform(low, high, shape).astype(self.dtype))
        limits = np.iinfo(self.dtype)
        least, most = max(int(low), limits.min), int(high)
        if not self._small:
            least, most = 1 if low == 1 else limits.min, limits.max
        integers = self._random.integers(least, most, shape, self.dtype, endpoint=True)
        integers.flat[:2] = least, most
        return Fed(integers)

    def near(self, other: Fed) -> Fed:
        """Differs from `other` in some places, and there by as little as can be."""
        x = other.array
        if self.dtype.kind not in "iuf":
            return self(*x.shape)
        nudged = np.nextafter(x, x + 1) if self.dtype.kind == "f" else x ^ self.dtype.type(1)
        return Fed(np.where(self._random.random(x.shape) < 0.5, x, nudged))

    def ties(self) -> Fed:
        """Rows in which values come in pairs that are equal, or nearly."""
        x = self(3, 6)
        return Fed(np.concatenate([x.array, self.near(x).array], axis=1))

    def number(self, value: float) -> Array:
        return np.array(value).astype(str if self.dtype.kind == "O" else self.dtype)


class Probe:
    def __init__(self, *operands: Fed | Array | None, results: int = 1, **attributes: Any) -> None:
        self.operands, self.results, self.attributes = operands, results, attributes


def _ints(*values: Any) -> Array:
    return np.array(values, np.int64)


def _compare(data: Data) -> Probe:
    x = data()
    return Probe(x, data.near(x))


def _reduce(data: Data, axes_are_input_from: int = 18) -> Probe:
    if data.opset >= axes_are_input_from:
        return Probe(data.ties(), _ints(1))
    return Probe(data.ties(), axes=[1])


def _recurrent(data: Data, gates: int) -> Probe:
    weights = (data(1, 2 * gates, size, low=-1, high=1).array for size in (3, 2))
    return Probe(data(4, 2, 3), *weights, hidden_size=2)


def _body(nodes: list[Any], inputs: dict[str, Any], outputs: dict[str, Any]) -> Any:
    def scalars(types: dict[str, Any]) -> list[Any]:
        return [helper.make_tensor_value_info(name, code, []) for name, code in types.items()]

    return helper.make_graph(nodes, "body", scalars(inputs), scalars(outputs))


def _if(_: Data) -> Probe:
    def branch(op: str) -> Any:
        return _body([helper.make_node(op, ["x0"], [op])], {}, {op: TensorProto.BOOL})

    return Probe(Fed(np.array(True)), then_branch=branch("Not"), else_branch=branch("Identity"))


def _loop(_: Data) -> Probe:
    nodes = [helper.make_node("Identity", ["c"], ["d"]), helper.make_node("Add", ["s", "s"], ["t"])]
    inputs = {"i": TensorProto.INT64, "c": TensorProto.BOOL, "s": TensorProto.FLOAT}
    body = _body(nodes, inputs, {"d": TensorProto.BOOL, "t": TensorProto.FLOAT})
    return Probe(np.array(3), np.array(True), Fed(np.array(1, np.float32)), body=body)


def _cast(data: Data) -> Probe:
    """To a dtype that holds all values, if there is one."""
    if data.dtype.kind in "iu":
        return Probe(
            data(), to=TensorProto.INT32 if data.dtype.itemsize != 4 else TensorProto.INT64
        )
    return Probe(data(), to=TensorProto.DOUBLE if data.dtype == np.float64 else TensorProto.FLOAT)


def _label(data: Data) -> Probe:
    x = data()
    keys = {f"keys_{'strings' if data.dtype.kind == 'O' else 'int64s'}": x.array[0, :1].tolist()}
    return Probe(x, values_int64s=[7], default_int64=-1, **keys)


def _suppress(data: Data) -> Probe:
    boxes = np.array([[[0, 0, 2, 2], [0, 0, 2, 3], [5, 5, 6, 6]]], data.dtype)
    return Probe(Fed(boxes), data(1, 1, 3, low=1), _ints(3), data.number(0.5), data.number(0))


_UNARY = """Abs Asinh Atan Ceil BitwiseNot Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish
Identity IsInf IsNaN LeakyRelu LogSoftmax Neg NonZero Not Relu Round Selu Shape Sigmoid Sign Sin
Sinh Softmax Softplus Softsign Tan Tanh Transpose"""
_BINARY = "Add And BitwiseAnd BitwiseOr BitwiseXor Mul Or PRelu Sub Xor"
_COMPARING = "Equal Greater GreaterOrEqual Less LessOrEqual Max Min"

PROBES: dict[str, Callable[[Data], Probe]] = {
    **dict.fromkeys(_UNARY.split(), lambda d: Probe(d())),
    **dict.fromkeys(_BINARY.split(), lambda d: Probe(d(), d())),
    **dict.fromkeys(_COMPARING.split(), _compare),
    **dict.fromkeys(["Acos", "Asin", "Atanh"], lambda d: Probe(d(low=-0.9, high=0.9))),
    **dict.fromkeys(["Acosh", "Log", "Reciprocal", "Sqrt"], lambda d: Probe(d(low=1))),
    **dict.fromkeys(["ArgMax", "ArgMin"], lambda d: Probe(d.ties(), axis=1)),
    **dict.fromkeys(["ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd"], _reduce),
    **dict.fromkeys(
        ["AveragePool", "MaxPool"],
        lambda d: Probe(d(1, 2, 5, 5), kernel_shape=[2, 2], strides=[2, 2]),
    ),
    **dict.fromkeys(["Conv", "ConvTranspose"], lambda d: Probe(d(1, 2, 5, 5), d(2, 2, 3, 3).array)),
    **dict.fromkeys(["DepthToSpace", "SpaceToDepth"], lambda d: Probe(d(1, 4, 2, 4), blocksize=2)),
    **dict.fromkeys(["Gemm", "MatMul"], lambda d: Probe(d(3, 4), d(4, 5))),
    **dict.fromkeys(
        ["RandomNormalLike", "RandomUniformLike"], lambda d: Probe(d(), dtype=TensorProto.FLOAT)
    ),
    "BitShift": lambda d: Probe(d(), d.number(3), direction="RIGHT"),
    "Cast": _cast,
    "Clip": lambda d: Probe(d(), d.number(1), Fed(d().array.max(keepdims=True).reshape(()))),
    "Concat": lambda d: Probe(d(), d(), axis=1),
    "ConstantOfShape": lambda _: Probe(_ints(2, 3)),
    "CumSum": lambda d: Probe(d(), np.array(1)),
    "DFT": lambda d: Probe(d(2, 16, 2)),
    "DequantizeLinear": lambda d: Probe(d(), np.array(0.5, np.float32), d.number(0)),
    "Div": lambda d: Probe(d(low=-99, high=99), Fed(np.arange(1, 12).astype(d.dtype))),
    "Expand": lambda d: Probe(d(), _ints(2, 1, 1)),
    "GRU": lambda d: _recurrent(d, 3),
    "Gather": lambda d: Probe(d(), Fed(_ints(2, 0)), axis=1),
    "GatherElements": lambda d: Probe(d(2, 3), Fed(_ints([2, 0], [1, 1])), axis=1),
    "GatherND": lambda d: Probe(d(), Fed(_ints([2, 0], [1, 1]))),
    "GlobalAveragePool": lambda d: Probe(d(1, 2, 5, 5)),
    "If": _if,
    "LSTM": lambda d: _recurrent(d, 4),
    "LabelEncoder": _label,
    "LayerNormalization": lambda d: Probe(d(), d(11).array, d(11).array),
    "Loop": _loop,
    "Mod": lambda d: Probe(d(), d(low=1), fmod=int(d.dtype.kind not in "iu")),
    "NonMaxSuppression": _suppress,
    "Pad": lambda d: Probe(d(), _ints(0, 1, 2, 0), d.number(1)),
    "Pow": lambda d: Probe(d(low=1), d(low=1)),
    "QuantizeLinear": lambda d: Probe(d(), d.number(0.25), np.array(9, np.uint8)),
    "RandomUniform": lambda d: Probe(shape=[3], dtype=helper.np_dtype_to_tensor_dtype(d.dtype)),
    "Range": lambda d: Probe(d.number(0), d.number(5), d.number(1)),
    "ReduceSum": lambda d: _reduce(d, 13),
    "Reshape": lambda d: Probe(d(), _ints(-1, 3)),
    "Resize": lambda d: Probe(
        d(1, 2, 3, 3),
        None,
        np.array([1, 1, 2, 2], np.float32),
        coordinate_transformation_mode="asymmetric",
        mode="nearest",
        nearest_mode="floor",
    ),
    "ScatterElements": lambda d: Probe(d(), Fed(_ints([2] * 11)), d(1, 11)),
    "ScatterND": lambda d: Probe(d(), Fed(_ints([2], [0])), d(2, 11)),
    "Slice": lambda d: Probe(d(), _ints(1), _ints(9), _ints(1), _ints(2)),
    "Split": lambda d: Probe(d(), _ints(4, 7), axis=1, results=2),
    "Squeeze": lambda d: Probe(d(3, 1), _ints(1)),
    "Tile": lambda d: Probe(d(), _ints(2, 3)),
    "TopK": lambda d: Probe(d.ties(), _ints(5), results=2),
    "Unique": lambda d: Probe(Fed(d.ties().array.ravel()), sorted=0, results=4),
    "Unsqueeze": lambda d: Probe(d(), _ints(1)),
    "Where": lambda d: Probe(Fed(np.arange(11) % 3 == 0), d(), d()),
}
