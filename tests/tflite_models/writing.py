"""Writes TFLite files by hand, through LiteRT's own schema."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from harness import case

from tflite_models.model import Model


def filled(kind, **fields):
    table = kind()
    for name, value in fields.items():
        assert hasattr(table, name), f"{kind.__name__} has no {name}"
        setattr(table, name, value)
    return table


def unpacked(content):
    return schema.ModelT.InitFromPackedBuf(bytearray(content))


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class Graph:
    """A subgraph. An operand is a tensor's number, an array for a constant, or None."""

    def __init__(self, model=None):
        self.model = model or filled(
            schema.ModelT, version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
        )
        self.index = len(self.model.subgraphs)
        self.table = filled(schema.SubGraphT, tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.table)

    def subgraph(self, body, *inputs):
        """Adds one whose inputs have these shapes and dtypes, and gives its number."""
        inner = Graph(self.model)
        inner.table.inputs = [inner.tensor(*form) for form in inputs]
        inner.table.outputs = [body(inner, *inner.table.inputs)]
        return inner.index

    def tensor(self, shape=(), dtype="float32", scale=None, zero_point=0, axis=0, **fields):
        fields = {"name": f"t{len(self.table.tensors)}", "hasRank": True} | fields
        code = getattr(schema.TensorType, str(dtype).upper())
        tensor = filled(schema.TensorT, shape=list(shape), type=code, **fields)
        if scale is not None:
            scales = np.atleast_1d(np.float32(scale))
            tensor.quantization = filled(
                schema.QuantizationParametersT,
                scale=scales,
                zeroPoint=np.full(scales.shape, zero_point, np.int64),
                quantizedDimension=axis,
            )
        self.table.tensors.append(tensor)
        return len(self.table.tensors) - 1

    def constant(self, array, shape=None, dtype=None, **fields):
        data = np.frombuffer(array.tobytes(), np.uint8)
        self.model.buffers.append(filled(schema.BufferT, data=data))
        shape = array.shape if shape is None else shape
        return self.tensor(
            shape, dtype or array.dtype, buffer=len(self.model.buffers) - 1, **fields
        )

    def variable(self, *shape, **fields):
        return self.tensor(shape, isVariable=True, **fields)

    def op(self, name, inputs, /, options=None, results=1, custom=None, **fields):
        """`results` are tensors, or how many float32 ones to make."""
        number = getattr(schema.BuiltinOperator, "CUSTOM" if custom is not None else name)
        code = filled(
            schema.OperatorCodeT,
            builtinCode=number,
            deprecatedBuiltinCode=min(number, 127),
            version=2 if name == "BROADCAST_TO" else 1,
        )
        if isinstance(results, int):
            results = [self.tensor() for _ in range(results)]
        op = filled(
            schema.OperatorT,
            opcodeIndex=len(self.model.operatorCodes),
            inputs=[self._place(operand) for operand in inputs],
            outputs=results,
        )
        if custom is not None:
            code.customCode, op.customOptions = name, np.frombuffer(custom, np.uint8)
        elif options:
            table = filled(getattr(schema, f"{options}OptionsT"), **fields)
            if kind := getattr(schema.BuiltinOptions, f"{options}Options", None):
                op.builtinOptionsType, op.builtinOptions = kind, table
            else:
                op.builtinOptions2Type = getattr(schema.BuiltinOptions2, f"{options}Options")
                op.builtinOptions2 = table
        self.model.operatorCodes.append(code)
        self.table.operators.append(op)
        return results[0] if len(results) == 1 else results

    def _place(self, operand):
        if isinstance(operand, np.ndarray | np.generic):
            return self.constant(operand)
        return -1 if operand is None else operand


def by_hand(name, body, *inputs, steps=0, interpreter=None, quantized=None, **options):
    """`body` takes a Graph and a tensor for each input, and gives the list of outputs."""

    def make():
        graph = Graph()
        for i, spec in enumerate(inputs):
            signature = [-1 if size is None else size for size in spec.graph_shape]
            fields = {"name": f"x{i}", "shapeSignature": signature} | (quantized or {})
            graph.table.inputs.append(graph.tensor(np.abs(signature), spec.dtype.name, **fields))
        graph.table.outputs = body(graph, *graph.table.inputs)
        return packed(graph.model)

    return Model(case(name, body, *inputs, **options), make, steps, interpreter)
