"""Traces a function, has the native library patch its graph, and calls the result."""

import json
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import function_type_utils
from tensorflow.python.saved_model import function_deserialization

from tensorferry import _native
from tensorferry._errors import UsageError
from tensorferry._report import Obstacle, parse_report
from tensorferry.tf._gradients import keeping_custom_gradients
from tensorferry.tf._settings import recompute_settings_in_gradients

_SHAPES = "_output_shapes"


class PatchedFunction:
    """Like a tf.function, it traces once for each signature."""

    def __init__(self, f: Callable[..., Any], shapes: Sequence[str] | None = None) -> None:
        self._shapes = (
            None if shapes is None else [json.loads(_native.fixed_sizes(s)) for s in shapes]
        )

        def traced(*args: Any, **kwargs: Any) -> Any:
            return f(*self._shaped(args), **kwargs)

        self._traced = tf.function(traced)
        self._patched: dict[bytes, Any] = {}

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        trace = self._traced.get_concrete_function(*args, **kwargs)
        if trace.name not in self._patched:
            self._patched[trace.name] = _patch(trace)
        kind = trace.function_type
        bound = function_type_utils.canonicalize_function_inputs(args, kwargs, kind)
        return self._patched[trace.name]._call_flat(
            kind.unpack_inputs(bound), trace.captured_inputs
        )

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def _shaped(self, args: tuple[Any, ...]) -> Any:
        if self._shapes is None:
            return args
        flat = tf.nest.flatten(args)
        places = [
            index for index, item in enumerate(flat) if isinstance(item, tf.Tensor | tf.Variable)
        ]
        if len(places) != len(self._shapes):
            raise UsageError(f"there are {len(self._shapes)} shapes for {len(places)} tensors")
        for index, shape in zip(places, self._shapes, strict=True):
            if not flat[index].shape.is_compatible_with(shape):
                raise UsageError(f"an argument has the shape {flat[index].shape}, not {shape}")
            if isinstance(flat[index], tf.Tensor):
                flat[index] = tf.ensure_shape(flat[index], shape)
        return tf.nest.pack_sequence_as(args, flat)


def _patch(trace: Any) -> Any:
    """A concrete function with the trace's signature, which must be given the trace's captures."""
    graph = tf.Graph()
    trace.add_to_graph(graph)
    original = graph.as_graph_def(add_shapes=True).SerializeToString()
    report, content = _native.patch_for_xla(original)
    _tell_of(parse_report(report).obstacles, trace)
    if content == original:
        recompute_settings_in_gradients(trace.graph)
        return trace
    functions = _load(tf.compat.v1.GraphDef.FromString(content).library, graph, trace.graph)
    loaded = functions[trace.name.decode()].graph
    loaded.structured_outputs = trace.graph.structured_outputs
    loaded.variables = trace.graph.variables
    patched = type(trace).from_func_graph(loaded, trace.function_type, attrs={})
    # A concrete function takes its graph apart when it is collected.
    patched.owners_of_graphs = trace, functions
    return patched


def _load(library: Any, originals: Any, outer_graph: Any) -> Any:
    """The library's functions by name, as differentiable as those that `originals` holds."""
    definitions = {each.signature.name: each for each in library.function}
    with tf.init_scope(), keeping_custom_gradients(library, originals):
        functions = function_deserialization.load_function_def_library(library)
    # The gradient of a branch or a loop looks outwards to tell whether XLA will compile it, and
    # reads its body again from a definition, which has lost its shapes in loading.
    for name, function in functions.items():
        function.graph.outer_graph = outer_graph
        recompute_settings_in_gradients(function.graph)
        recorded = {node.name: node.attr for node in definitions[name].node_def}
        for node in function.function_def.node_def:
            if _SHAPES in recorded.get(node.name, ()):
                node.attr[_SHAPES].CopyFrom(recorded[node.name][_SHAPES])
    return functions


def _tell_of(risks: Sequence[Obstacle], trace: Any) -> None:
    lacks_ranks = any(tensor.shape.rank is None for tensor in trace.inputs)
    for risk in risks:
        text = f"{risk.op} at {', '.join(risk.nodes)}: {risk.reason}"
        if lacks_ranks and "--shape" in (risk.advice or ""):
            raise UsageError(f'{text}; pass shapes, such as shapes=["N<=128,H<=256,224,3"]')
        warnings.warn(f"a bounded size would break {text}", stacklevel=2)
