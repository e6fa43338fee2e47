"""Exports a live Keras model on the JAX backend, and serializes what JAX has exported."""

import dataclasses
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import jax

from tensorferry._errors import UsageError, gist

# As the library names open sizes; see conventional_axis_name.
_AXIS_NAMES = {1: "N", 2: "NL", 3: "NLC", 4: "NHWC", 5: "NDHWC"}
# What tracing raises for sizes that JAX cannot relate.
_SIZE_ERRORS = (TypeError, ValueError, jax.errors.InconclusiveDimensionOperation)


def serialized(exported: jax.export.Exported) -> bytes:
    try:
        return bytes(exported.serialize())
    except (TypeError, ValueError):
        # A pytree has classes or keys that JAX cannot write. The module names the leaves too.
        arguments = jax.tree.structure((tuple(range(len(exported.in_avals))), {}))
        results = jax.tree.structure(tuple(range(len(exported.out_avals))))
        return bytes(dataclasses.replace(exported, in_tree=arguments, out_tree=results).serialize())


def export_keras(
    model: Any, specs: Sequence[Any] | None, shapes: Sequence[str]
) -> tuple[jax.export.Exported, dict[str, list[str]]]:
    """Also gives the "inputs" and "outputs" in the model's order, which a dictionary forgets."""
    if any(getattr(layer, "stateful", False) for layer in model._flatten_layers()):
        raise UsageError(
            f"the Keras model '{model.name}' is stateful, and JAX's export is not; "
            "save it as a .keras file, and convert that"
        )
    tree = sys.modules["keras"].tree
    declared = getattr(model, "inputs", None) or []
    structure = _declared_structure(model, declared) if specs is None else _arguments(specs)
    tensors = tree.flatten(structure)
    inputs = _names(structure, declared, len(tensors), "input")
    outputs: list[str] = []

    def call(**kwargs: Any) -> dict[str, Any]:
        variables = model.trainable_variables, model.non_trainable_variables
        values = ([variable.value for variable in group] for group in variables)
        arguments = tree.pack_sequence_as(structure, [kwargs[name] for name in inputs])
        results, _ = model.stateless_call(*values, arguments, training=False)
        flat = tree.flatten(results)
        outputs[:] = _names(results, model.outputs if declared else [], len(flat), "output")
        return dict(zip(outputs, flat, strict=True))

    # Inputs such as tokens and their mask can be traced only if they are declared equally long.
    for are_alike in (len(inputs) == 1, True):
        try:
            arrays = _symbolic_arrays(dict(zip(inputs, tensors, strict=True)), shapes, are_alike)
            exported = jax.export.export(jax.jit(call, keep_unused=True))(**arrays)
        except _SIZE_ERRORS as error:
            failure = error
            if are_alike:
                break
        else:
            return exported, {"inputs": inputs, "outputs": outputs}
    raise UsageError(
        f"JAX cannot trace the Keras model '{model.name}' at these sizes; pass shapes, with "
        f"numbers or multiples such as 32*h, or convert its .keras file. It says: {gist(failure)}"
    ) from failure


def _arguments(specs: Sequence[Any]) -> Any:
    return specs[0] if len(specs) == 1 else list(specs)


def _declared_structure(model: Any, declared: Sequence[Any]) -> Any:
    if not declared:
        raise UsageError(
            f"the Keras model '{model.name}' does not declare its inputs; call "
            "tensorferry.convert(model, input_signature=[jax.ShapeDtypeStruct(...), ...])"
        )
    # Only `input` keeps a dictionary's keys, but a Sequential may lack it.
    is_sequential = any(kind.__name__ == "Sequential" for kind in type(model).__mro__)
    return declared[0] if is_sequential and len(declared) == 1 else model.input


def _names(structure: Any, declared: Sequence[Any], count: int, stem: str) -> list[str]:
    """A flat dictionary's keys, or else the names of the layers, or else numbers."""
    keys = sorted(structure) if isinstance(structure, Mapping) else []
    layers = [tensor._keras_history[0].name for tensor in declared]
    names = next((each for each in (keys, layers) if len(each) == count), None)
    # These are the characters that the library leaves as they are.
    plain = [re.sub(r"^[\d-]|[^\w-]", "_", str(name), flags=re.ASCII) for name in names or []]
    numbered = [f"{stem}_{index}" for index in range(count)]
    repeats = (plain[:index].count(name) for index, name in enumerate(plain))
    return [
        f"{name}_{n}" if n else name for name, n in zip(plain, repeats, strict=True)
    ] or numbered


def _symbolic_arrays(
    tensors: Mapping[str, Any], flags: Sequence[str], are_alike: bool
) -> dict[str, jax.ShapeDtypeStruct]:
    """All inputs have one batch. With `are_alike`, they also share the sizes of other open axes."""
    scope = jax.export.SymbolicScope()
    arrays = {}
    for name, tensor in tensors.items():
        rank = len(tensor.shape)
        given = _given_sizes(name, flags)
        sizes = []
        for axis, size in enumerate(tensor.shape):
            usual = _AXIS_NAMES[rank][axis] if rank in _AXIS_NAMES else f"D{axis}"
            own = usual if are_alike or axis == 0 else f"{name.replace('-', '_')}_{usual}"
            chosen = given[axis] if len(given) == rank else None
            sizes.append(str(size) if size is not None else chosen or own)
        shape = jax.export.symbolic_shape(",".join(sizes), scope=scope)
        arrays[name] = jax.ShapeDtypeStruct(shape, getattr(tensor.dtype, "name", tensor.dtype))
    return arrays


def _given_sizes(name: str, flags: Sequence[str]) -> list[str | None]:
    """What --shape says of an input, but for bounds. The library checks the flags afterwards."""
    for flag in flags:
        target, _, sizes = re.sub(r"<=\d+|[][() ]", "", flag).rpartition("=")
        if target in ("", name):
            parts = filter(None, sizes.split(","))
            return [None if size in ("-1", "?", "None") else size for size in parts]
    return []
