"""Saves a live Keras model or function as a SavedModel, with the names that its author gave."""

import gc
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tensorferry._errors import FileError, UsageError, gist


@dataclass(frozen=True)
class Trace:
    function: Any
    inputs: list[str]
    outputs: list[str]


def trace_function(function: Any, specs: Sequence[Any] | None) -> Trace:
    if hasattr(function, "get_concrete_function"):
        function = _concrete(function, specs)
    elif specs is not None:
        raise UsageError("a concrete function has its input_signature already; pass shapes")
    inputs = [_argument_name(tensor) for tensor in _arguments(function)]
    outputs = _keys(function.structured_outputs) or _numbered_outputs(function)
    return Trace(function, _distinct(inputs), outputs)


def trace_keras(model: Any, specs: Sequence[Any] | None) -> Trace:
    declared = getattr(model, "inputs", None) or []
    if specs is None:
        specs = [_declared_specs(model, declared)]

    def call(*arguments: Any) -> Any:
        return model(arguments[0] if len(arguments) == 1 else list(arguments), training=False)

    function = tf.function(call).get_concrete_function(*specs)
    flat_specs = tf.nest.flatten(specs)
    defaults = _keys(specs[0]) or [_layer_name(tensor) for tensor in declared]
    if len(defaults) != len(flat_specs):
        defaults = [f"input_{index}" for index in range(len(flat_specs))]
    inputs = [spec.name or name for spec, name in zip(flat_specs, defaults, strict=True)]
    layers = [_layer_name(tensor) for tensor in model.outputs] if declared else []
    outputs = _keys(function.structured_outputs) or (
        layers if len(layers) == len(_results(function)) else _numbered_outputs(function)
    )
    return Trace(function, _distinct(inputs), _distinct(outputs))


def trace_between_layers(model: Any, inputs: list[str], outputs: list[str]) -> Trace | None:
    """The part of a Keras model that --inputs and --outputs cut out, if they name inner layers.

    As in a Keras file, "name:1" is the second result of a layer, and "name" its first.
    """
    if not getattr(model, "inputs", None):
        return None
    own = [[_layer_name(tensor) for tensor in side] for side in (model.inputs, model.outputs)]
    layers = {layer.name: layer for layer in model.layers}
    known = {_layer_name(tensor): tensor for tensor in model.inputs}

    def tensor_named(name: str) -> Any:
        layer, _, index = name.partition(":")
        results = tf.nest.flatten(layers[layer].output) if layer in layers else [known.get(layer)]
        return {str(number): result for number, result in enumerate(results)}.get(index or "0")

    if {*inputs} <= {*own[0]} and {*outputs} <= {*own[1]}:
        return None
    names = inputs or own[0], outputs or own[1]
    ends = [[tensor_named(name) for name in side] for side in names]
    if any(tensor is None for tensor in tf.nest.flatten(ends)):
        return None
    package = next(kind for kind in type(model).__mro__ if kind.__name__ == "Model").__module__
    try:
        part = sys.modules[package.partition(".")[0]].Model(*ends)
    except ValueError as error:
        raise UsageError(f"Keras cannot cut the model at these layers: {gist(error)}") from error
    return Trace(trace_keras(part, None).function, *names)


def concrete_function_of(path: str, index: int) -> tuple[Any, Any]:
    """One trace of a SavedModel's __call__, and the object that keeps its variables alive."""
    try:
        root = tf.saved_model.load(path)
    except (OSError, ValueError, RuntimeError, tf.errors.OpError) as error:
        raise FileError(f"TensorFlow cannot load '{path}': {gist(error)}") from error
    functions = getattr(getattr(root, "__call__", None), "concrete_functions", [])  # noqa: B004
    if not 0 <= index < len(functions):
        raise UsageError(f"--concrete_function {index}: the model has {len(functions)} of them")
    return functions[index], root


def save(trace: Trace, folder: Path) -> None:
    function = trace.function
    # TensorFlow mangles names that are not identifiers, so the real ones are put in afterwards.
    specs = [
        tf.TensorSpec(tensor.shape, tensor.dtype, f"input_{index}")
        for index, tensor in enumerate(_arguments(function))
    ]

    def serve(*arguments: Any) -> dict[str, Any]:
        results = function._call_flat(list(arguments), function.captured_inputs)
        return {f"output_{index}": tensor for index, tensor in enumerate(_tensors_in(results))}

    root = tf.Module()
    root.resources = _captured_resources(function)
    signature = tf.function(serve, autograph=False).get_concrete_function(*specs)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, str(folder), signature, options)
    _name_endpoints(folder / "saved_model.pb", trace)


def _name_endpoints(path: Path, trace: Trace) -> None:
    saved = SavedModel.FromString(path.read_bytes())
    signature = saved.meta_graphs[0].signature_def["serving_default"]
    numbered = type(signature)()
    numbered.CopyFrom(signature)
    signature.Clear()
    for index, name in enumerate(trace.inputs):
        signature.inputs[name].CopyFrom(numbered.inputs[f"input_{index}"])
    for index, name in enumerate(trace.outputs):
        signature.outputs[name].CopyFrom(numbered.outputs[f"output_{index}"])
    path.write_bytes(saved.SerializeToString())


def _captured_resources(function: Any) -> list[Any]:
    """The variables and tables that a function uses. A SavedModel must list them."""
    resources = list(function.variables)
    handles = {id(tensor) for tensor in function.captured_inputs if tensor.dtype == tf.resource}
    if handles := handles - {id(variable.handle) for variable in resources}:
        # Nothing leads from a table's handle back to the table.
        kind = tf.saved_model.experimental.TrackableResource
        tables = (item for item in gc.get_objects() if issubclass(type(item), kind))
        resources += [table for table in tables if id(table._resource_handle) in handles]
    return resources


def _concrete(function: Any, specs: Sequence[Any] | None) -> Any:
    if specs is not None:
        return function.get_concrete_function(*specs)
    try:
        return function.get_concrete_function()
    except TypeError as error:
        raise UsageError(
            f"pass input_signature=[tf.TensorSpec(...), ...] for this function: {gist(error)}"
        ) from error


def _declared_specs(model: Any, declared: Sequence[Any]) -> Any:
    if not declared:
        raise UsageError(
            f"the Keras model '{model.name}' does not declare its inputs; in Python, call "
            "tensorferry.convert(model, input_signature=[tf.TensorSpec(...), ...])"
        )
    # Only `input` keeps a dictionary's keys, but a Sequential may lack it.
    is_sequential = any(kind.__name__ == "Sequential" for kind in type(model).__mro__)
    structure = declared[0] if is_sequential and len(declared) == 1 else model.input
    specs = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in declared]
    return tf.nest.pack_sequence_as(structure, specs)


def _arguments(function: Any) -> list[Any]:
    return list(function.inputs[: len(function.inputs) - len(function.captured_inputs)])


def _argument_name(tensor: Any) -> str:
    given = tensor.op.node_def.attr.get("_user_specified_name")
    return str(given.s.decode() if given else tensor.op.name)


def _layer_name(tensor: Any) -> str:
    return str(tensor._keras_history[0].name)


def _tensors_in(structure: Any) -> list[Any]:
    return [item for item in tf.nest.flatten(structure, expand_composites=True) if item is not None]


def _results(function: Any) -> list[Any]:
    return _tensors_in(function.structured_outputs)


def _numbered_outputs(function: Any) -> list[str]:
    return [f"output_{index}" for index in range(len(_results(function)))]


def _keys(structure: Any) -> list[str]:
    """The keys of a flat dictionary, in the order in which TensorFlow flattens it."""
    is_flat = isinstance(structure, Mapping) and all(
        len(_tensors_in(value)) == 1 for value in structure.values()
    )
    return [str(key) for key in sorted(structure)] if is_flat else []


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        candidate, repeat = name, 0
        while candidate in distinct or (repeat and candidate in names):
            repeat += 1
            candidate = f"{name}_{repeat}"
        distinct.append(candidate)
    return distinct
