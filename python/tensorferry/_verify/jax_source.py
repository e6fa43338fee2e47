"""Runs a serialized jax.export.Exported in JAX, on the CPU."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tensorferry._errors import FileError, gist
from tensorferry._verify.module_source import ModuleSource
from tensorferry._verify.protocols import Array, RunError
from tensorferry._verify.source_map import SourceMap


class JaxSource(ModuleSource):
    def __init__(self, source: SourceMap) -> None:
        super().__init__(source)
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_enable_x64", True)
        try:
            exported = jax.export.deserialize(bytearray(Path(source.graph_file).read_bytes()))
        except (ValueError, KeyError, NotImplementedError) as error:
            raise FileError(f"JAX cannot load '{source.graph_file}': {gist(error)}") from error
        any_platform = (jax.export.DisabledSafetyCheck.platform(),)
        self._exported = dataclasses.replace(exported, disabled_safety_checks=any_platform)
        self._kept = exported.module_kept_var_idx

    def is_complex(self, position: int) -> bool:
        dtype = self._exported.in_avals[self._kept[position]].dtype
        return bool(jnp.issubdtype(dtype, np.complexfloating))

    def call(self, arguments: Mapping[int, Array]) -> Sequence[Array]:
        given = {self._kept[position]: array for position, array in arguments.items()}
        try:
            leaves = [
                _as_argument(given.get(index), aval)
                for index, aval in enumerate(self._exported.in_avals)
            ]
            args, kwargs = jax.tree.unflatten(self._exported.in_tree, leaves)
            results = jax.tree.leaves(self._exported.call(*args, **kwargs))
            return [np.asarray(jax.random.key_data(y) if _is_key(y) else y) for y in results]
        except (ValueError, TypeError, RuntimeError) as error:
            raise RunError(gist(error)) from error


def _is_key(typed: Any) -> bool:
    return bool(jnp.issubdtype(typed.dtype, jax.dtypes.prng_key))


def _as_argument(array: Array | None, aval: Any) -> Any:
    """Zeros stand in for one that the outputs do not need."""
    if array is None:
        return jnp.zeros(aval.shape, aval.dtype)
    if _is_key(aval):
        return jax.random.wrap_key_data(jnp.asarray(array), dtype=aval.dtype)
    return array
