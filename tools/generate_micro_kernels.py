"""Prints src/export/tflite/profiles/micro/kernels.inc from the installed tflite-micro package.

Each builtin is run alone, at each dtype and rank. It counts if TFLite Micro complains of nothing
and gives what LiteRT gives.
"""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray
from tflite_micro.python.tflite_micro import runtime

Array = NDArray[Any]

# By their places in the DType enum. Kernels take integers of 8 and 16 bits to be quantized.
DTYPES = {
    "bool": 0,
    "int8": 1,
    "int16": 2,
    "int32": 3,
    "int64": 4,
    "uint8": 5,
    "uint32": 7,
    "float32": 11,
}
# Micro keeps a shape in an array of six sizes, and overruns that unchecked.
RANKS = (4, 5, 6)
SCALE = 1 / 16


@dataclass(frozen=True)
class Probe:
    """Its name is the one in formats/tflite/builtin.h."""

    name: str
    builtin: str
    #: All of them, given the data. The others are constants.
    operands: Callable[[Array], list[Array]] = lambda x: [x]
    options: str = ""
    fields: dict[str, object] = field(default_factory=dict)
    #: The dtype of its result, if that is not the data's.
    result: str = ""
    #: The scale and zero point of an int8 result, if the kernel demands them.
    label: tuple[float, int] | None = None


def ints(*values: object) -> Array:
    return np.array(values, np.int32)


def pair(x: Array) -> list[Array]:
    return [x, x[:1].copy()]


def layer(x: Array, *shape: int) -> list[Array]:
    """Weights of this shape, and a bias."""
    weights, bias = {"int8": ("int8", "int32"), "int16": ("int8", "int64")}.get(
        x.dtype.name, (x.dtype.name, x.dtype.name)
    )
    return [np.ones(shape, weights), np.zeros(2, bias)]


def transposed_layer(x: Array) -> list[Array]:
    weights, bias = layer(x, 2, 1, 1, 2)
    return [ints(*x.shape), weights, x, bias]


def plain(names: str, **common: Any) -> list[Probe]:
    return [Probe(name.title().replace("_", ""), name, **common) for name in names.split()]


def paddings(x: Array) -> list[Array]:
    return [x, ints(*[[1, 0]] * x.ndim)]


def along_axis(x: Array) -> list[Array]:
    return [x, ints(1)]


STRIDES: dict[str, object] = {"strideW": 1, "strideH": 1}
POOL = STRIDES | {"filterWidth": 2, "filterHeight": 2}
# fmt: off
PROBES = [
    *plain("ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOG LOGICAL_NOT NEG RELU RELU6"),
    *plain("RELU_N1_TO_1 ROUND RSQRT SIGN SIN SQRT"),
    *plain("ATAN2 BITWISE_XOR FLOOR_DIV FLOOR_MOD LOGICAL_AND LOGICAL_OR MAXIMUM", operands=pair),
    *plain("MINIMUM POW PRELU RIGHT_SHIFT SQUARED_DIFFERENCE", operands=pair),
    *plain("EQUAL LESS LESS_EQUAL NOT_EQUAL", operands=pair, result="bool"),
    *plain("MEAN REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM", operands=along_axis, options="Reducer"),
    Probe("Add", "ADD", pair, "Add", {"potScaleInt16": False}),
    Probe("Sub", "SUB", pair, "Sub", {"potScaleInt16": False}),
    Probe("Mul", "MUL", pair, "Mul"),
    Probe("Div", "DIV", pair, "Div"),
    Probe("LeakyRelu", "LEAKY_RELU", options="LeakyRelu", fields={"alpha": 0.5}),
    Probe("Logistic", "LOGISTIC", label=(2**-8, -128)),
    Probe("Tanh", "TANH", label=(2**-7, 0)),
    Probe("Softmax", "SOFTMAX", options="Softmax", fields={"beta": 1}, label=(2**-8, -128)),
    Probe("LogSoftmax", "LOG_SOFTMAX", label=(2**-4, 127)),
    Probe("Cast", "CAST", result="float32"),
    Probe("Quantize", "QUANTIZE", result="int8"),
    Probe("Dequantize", "DEQUANTIZE", result="float32"),
    Probe("ArgMax", "ARG_MAX", along_axis, "ArgMax", {"outputType": 2}, "int32"),
    Probe("ArgMin", "ARG_MIN", along_axis, "ArgMin", {"outputType": 2}, "int32"),
    Probe("CumSum", "CUMSUM", lambda x: [x, ints(1).reshape(())], "Cumsum"),
    Probe("Select", "SELECT_V2", lambda x: [x > 2, *pair(x)]),
    Probe("BroadcastTo", "BROADCAST_TO", lambda x: [x, ints(*x.shape)]),
    Probe("Concatenation", "CONCATENATION", lambda x: [x, x], "Concatenation"),
    Probe("DynamicUpdateSlice", "DYNAMIC_UPDATE_SLICE", lambda x: [*pair(x), ints(*x.shape) - 1]),
    Probe("Gather", "GATHER", lambda x: [x, ints(1, 0)], "Gather"),
    Probe("MirrorPad", "MIRROR_PAD", paddings, "MirrorPad"),
    Probe("Pad", "PAD", paddings),
    Probe("PadV2", "PADV2", lambda x: [*paddings(x), np.ones((), x.dtype)]),
    Probe("Reverse", "REVERSE_V2", along_axis),
    Probe("Slice", "SLICE", lambda x: [x, ints(*[1] * x.ndim), ints(*[1] * x.ndim)]),
    Probe("StridedSlice", "STRIDED_SLICE",
          lambda x: [x, *(ints(*[n] * x.ndim) for n in (0, 2, 2))], "StridedSlice"),
    Probe("Tile", "TILE", lambda x: [x, ints(*x.shape)]),
    Probe("Transpose", "TRANSPOSE", lambda x: [x, ints(*reversed(range(x.ndim)))]),
    Probe("BatchMatMul", "BATCH_MATMUL", lambda x: [x, x], "BatchMatMul"),
    Probe("FullyConnected", "FULLY_CONNECTED", lambda x: [x, *layer(x, 2, 2)], "FullyConnected",
          {"keepNumDims": True}),
    Probe("Conv2d", "CONV_2D", lambda x: [x, *layer(x, 2, 1, 1, 2)], "Conv2D", STRIDES),
    Probe("DepthwiseConv2d", "DEPTHWISE_CONV_2D", lambda x: [x, *layer(x, 1, 1, 1, 2)],
          "DepthwiseConv2D", STRIDES | {"depthMultiplier": 1}),
    Probe("TransposeConv", "TRANSPOSE_CONV", transposed_layer, "TransposeConv", STRIDES),
    Probe("AveragePool2d", "AVERAGE_POOL_2D", options="Pool2D", fields=POOL),
    Probe("MaxPool2d", "MAX_POOL_2D", options="Pool2D", fields=POOL),
    Probe("DepthToSpace", "DEPTH_TO_SPACE", options="DepthToSpace", fields={"blockSize": 1}),
    Probe("SpaceToDepth", "SPACE_TO_DEPTH", options="SpaceToDepth", fields={"blockSize": 2}),
    Probe("ResizeBilinear", "RESIZE_BILINEAR", lambda x: [x, ints(4, 4)], "ResizeBilinear"),
    Probe("ResizeNearestNeighbor", "RESIZE_NEAREST_NEIGHBOR", lambda x: [x, ints(4, 4)],
          "ResizeNearestNeighbor"),
]
# fmt: on


def filled(kind: type, **fields: object) -> Any:
    table = kind()
    vars(table).update(fields)
    return table


def tensor(array: Array, label: tuple[float, int] | None, buffer: int = 0) -> Any:
    code = getattr(schema.TensorType, array.dtype.name.upper())
    made = filled(schema.TensorT, shape=array.shape, type=code, buffer=buffer)
    if label:
        kind = schema.QuantizationParametersT
        made.quantization = filled(kind, scale=[label[0]], zeroPoint=[label[1]])
    return made


def is_quantized(array: Array) -> bool:
    return array.dtype.name in ("int8", "int16", "uint8")


def model(probe: Probe, x: Array, result: Array) -> bytes:
    buffers, tensors = [schema.BufferT()], []
    operands = probe.operands(x)
    for operand in operands:
        # Beside quantized data, wider integers may be a bias.
        label = (SCALE if is_quantized(operand) else SCALE**2, 0) if is_quantized(x) else None
        tensors.append(tensor(operand, label, 0 if operand is x else len(buffers)))
        buffers.append(filled(schema.BufferT, data=np.frombuffer(operand.tobytes(), np.uint8)))
    demanded = probe.label and ((2**-15, 0) if x.dtype == np.int16 else probe.label)
    tensors.append(tensor(result, (demanded or (SCALE, 0)) if is_quantized(result) else None))

    data = next(i for i, operand in enumerate(operands) if operand is x)
    inputs = [data if operand is x else i for i, operand in enumerate(operands)]
    op = filled(schema.OperatorT, inputs=inputs, outputs=[len(operands)])
    if probe.options:
        op.builtinOptionsType = getattr(schema.BuiltinOptions, f"{probe.options}Options")
        op.builtinOptions = filled(getattr(schema, f"{probe.options}OptionsT"), **probe.fields)
    number = getattr(schema.BuiltinOperator, probe.builtin)
    code = filled(
        schema.OperatorCodeT,
        builtinCode=number,
        deprecatedBuiltinCode=min(number, 127),
        version=2 if probe.builtin == "BROADCAST_TO" else 1,
    )
    graph = filled(
        schema.SubGraphT, tensors=tensors, inputs=[data], outputs=op.outputs, operators=[op]
    )
    whole = filled(
        schema.ModelT, version=3, operatorCodes=[code], subgraphs=[graph], buffers=buffers
    )
    builder = flatbuffers.Builder()
    builder.Finish(whole.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def agrees(probe: Probe, x: Array, complaints: int) -> bool:
    """Micro's standard error goes to the file `complaints`."""
    litert = Interpreter(
        model_content=model(probe, x, np.zeros((), probe.result or x.dtype)),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
    )
    litert.allocate_tensors()
    litert.set_tensor(litert.get_input_details()[0]["index"], x)
    litert.invoke()
    expected = litert.get_tensor(litert.get_output_details()[0]["index"])

    os.dup2(complaints, 2)
    micro = runtime.Interpreter.from_bytes(model(probe, x, expected), arena_size=1 << 16)
    micro.set_input(x, 0)
    micro.invoke()
    step = {"int8": 1, "int16": 16 if probe.label else 1}.get(expected.dtype.name, 1e-5)
    return bool(np.allclose(np.float64(micro.get_output(0)), np.float64(expected), 0, step))


def works(probe: Probe, dtype: str, rank: int) -> bool:
    """Tries it in a process of its own, since some kernels abort."""
    x = (np.arange(2**rank) % 7 + 1).reshape([2] * rank).astype(dtype)
    with tempfile.TemporaryFile() as complaints:
        if os.fork() == 0:
            status = 1
            try:
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                status = 0 if agrees(probe, x, complaints.fileno()) else 1
            finally:
                os._exit(status)
        return os.wait()[1] == 0 and os.fstat(complaints.fileno()).st_size == 0


def row(probe: Probe) -> str:
    taken = [dtype for dtype in DTYPES if works(probe, dtype, RANKS[0])]
    if not taken:
        return f"// No {probe.builtin}."
    higher = takewhile(lambda rank: works(probe, taken[-1], rank), RANKS[1:])
    mask = sum(1 << DTYPES[dtype] for dtype in taken)
    most = max(higher, default=RANKS[0])
    return f"{{Builtin::k{probe.name}, {mask:#06x}, {most}}},  // {' '.join(taken)}"


def table() -> str:
    rows = map(row, sorted(PROBES, key=lambda probe: probe.name))
    return "\n".join(["// Made by tools/generate_micro_kernels.py.", *rows])


if __name__ == "__main__":
    print(table())
