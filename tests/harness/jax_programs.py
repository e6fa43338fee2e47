"""Functions of JAX, the files that they are exported to, and JAX's own answers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from harness.checking import convert
from harness.comparison import assert_matches
from harness.target import ConvertedModel

# Each symbol takes the next of these, so that no two axes are alike by chance.
_SIZES = ((1, 2, 3), (3, 7, 5), (4, 6, 9))


@dataclass(frozen=True)
class Argument:
    """`shape` is as jax.export spells it. Every test's input starts with the `corners`."""

    shape: str
    dtype: str = "float32"
    corners: Sequence[float] = ()
    highest: float = 9

    def array(self, sizes: dict[str, int], rng: np.random.Generator) -> np.ndarray:
        shape = [eval(size, dict(sizes)) for size in self.shape.split(",") if size.strip()]
        kind = np.dtype(self.dtype).kind
        if kind in "iub":
            array = rng.integers(-self.highest if kind == "i" else 0, self.highest + 1, shape)
            array = array % 2 if kind == "b" else array
        else:
            array = rng.normal(size=shape) + (1j * rng.normal(size=shape) if kind == "c" else 0)
        array = np.array(array, self.dtype)
        array.reshape(-1)[: len(self.corners)] = self.corners[: array.size]
        return array


class Program:
    def __init__(
        self,
        function: Callable[..., Any],
        *arguments: Argument,
        exact: bool = False,
        constraints: Sequence[str] = (),
        sizes: Sequence[Sequence[int]] = _SIZES,
        targets: Sequence[str] = ("onnx", "tflite"),
    ) -> None:
        self.function, self.arguments, self.targets = function, arguments, targets
        self._exact, self._constraints, self._sizes = exact, constraints, sizes

    def specs(self) -> list[jax.ShapeDtypeStruct]:
        scope = jax.export.SymbolicScope(self._constraints)
        return [
            jax.ShapeDtypeStruct(jax.export.symbolic_shape(each.shape, scope=scope), each.dtype)
            for each in self.arguments
        ]

    @cached_property
    def exported(self) -> jax.export.Exported:
        return jax.export.export(jax.jit(self.function))(*self.specs())

    @cached_property
    def samples(self) -> list[tuple[list[np.ndarray], list[np.ndarray]]]:
        """Inputs and results, at each choice of sizes."""
        shapes = " ".join(each.shape for each in self.arguments)
        symbols = list(dict.fromkeys(re.findall(r"[a-z]\w*", shapes)))
        rng, samples = np.random.default_rng(0), []
        for values in self._sizes:
            sizes = dict(zip(symbols, values, strict=False))
            inputs = [each.array(sizes, rng) for each in self.arguments]
            results = jax.tree.leaves(jax.jit(self.function)(*inputs))
            samples.append((inputs, list(map(np.asarray, results))))
        return samples

    def write(self, folder: Path) -> Path:
        path = folder / "model.jax"
        path.write_bytes(self.exported.serialize())
        return path

    def check(self, file: Path, *flags: object, target: str = "onnx") -> ConvertedModel:
        """Asserts that `file`, which holds this function, converts and gives JAX's results."""
        __tracebackhide__ = True
        converted = convert(file, file.parent, *flags, target=target)
        for inputs, expected in self.samples:
            for runtime, run in converted.runners().items():
                results = run(dict(zip(converted.input_names, inputs, strict=True)))
                for name, wanted in zip(converted.output_names, expected, strict=True):
                    try:
                        assert_matches(results[name], wanted, exact=self._exact)
                    except AssertionError as error:
                        error.add_note(f"in {name}, in {runtime}")
                        raise
        return converted


def generic_text(text: str) -> str:
    """A module with every op in MLIR's generic form."""
    with make_ir_context():
        module = ir.Module.parse(text)
        return module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)


def portable_artifact(text: str, version: str | None = None) -> bytes:
    """Of a module without Shardy's ops."""
    version = version or stablehlo.get_current_version()
    return stablehlo.serialize_portable_artifact_str(text, version)
