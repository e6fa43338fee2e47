"""Seeds for the onnx target: ONNX's node tests, our own cases, and each way to store a tensor."""

from collections.abc import Iterator

import numpy as np
import onnx
from harness.onnx_files import build_model
from harness.onnx_node_tests import as_array, node_tests
from keras_seeds import Seed
from onnx import TensorProto, helper, numpy_helper
from onnx_models import CASES


def with_constant_operands(name: str) -> onnx.ModelProto:
    """Node tests pass as inputs what most models have as constants."""
    case = node_tests()[name]
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for value, data in list(zip(model.graph.input, case.data_sets[0][0], strict=True))[1:]:
        model.graph.initializer.append(numpy_helper.from_array(as_array(data), value.name))
    del model.graph.input[1:]
    return model


def stored_tensors() -> onnx.ModelProto:
    body = "q = DequantizeLinear(narrow, listed)\ny = Sum(x, q, sparse, outside)"
    model: onnx.ModelProto = build_model("float[2] x", body, opset=21)
    outside = TensorProto(name="outside", data_type=TensorProto.FLOAT, dims=[2])
    outside.data_location = TensorProto.EXTERNAL
    for key, value in {"location": "model.onnx", "offset": "4", "length": "8"}.items():
        outside.external_data.add(key=key, value=value)
    narrow = helper.make_tensor("narrow", TensorProto.INT4, [2], [-3, 5])
    listed = helper.make_tensor("listed", TensorProto.FLOAT, [], [0.5])
    model.graph.initializer.extend([outside, narrow, listed])
    values = numpy_helper.from_array(np.ones(1, np.float32), "sparse")
    places = numpy_helper.from_array(np.ones(1, np.int64))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2]))
    return model


def onnx_seeds() -> Iterator[Seed]:
    yield "onnx", "stored_tensors", stored_tensors().SerializeToString()
    for name, case in CASES.items():
        yield "onnx", name, case.model().SerializeToString()
    for name, test in node_tests().items():
        if "expanded" not in name:
            yield "onnx", f"node-{name}", test.model.SerializeToString()
            yield "onnx", f"constant-{name}", with_constant_operands(name).SerializeToString()
