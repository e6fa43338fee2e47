"""Runs a portable artifact, or a module as text, in XLA on the CPU, through TensorFlow."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from tensorferry import _native
from tensorferry._errors import UsageError
from tensorferry._options import encode
from tensorferry._report import Endpoint, parse_report
from tensorferry._verify.module_source import ModuleSource
from tensorferry._verify.protocols import Array
from tensorferry._verify.source_map import SourceMap
from tensorferry._verify.stablehlo_target import call_module


class StablehloSource(ModuleSource):
    def __init__(self, source: SourceMap) -> None:
        super().__init__(source)
        self._content = Path(source.graph_file).read_bytes()
        self._whole = parse_report(_native.inspect(os.fsencode(source.graph_file), encode({})))
        is_whole = len(source.inputs) == len(self._whole.inputs) and not self._whole.obstacles
        if not is_whole or source.report.signature not in (None, "", "main"):
            raise UsageError("XLA runs only the whole of a module's main, so only that is verified")

    def is_complex(self, position: int) -> bool:
        return self._dtype_of(self._whole.inputs[position]).startswith("complex")

    def call(self, arguments: Mapping[int, Array]) -> Sequence[Array]:
        # The conversion takes the first of several platforms.
        has_several = b"_platform_index" in self._content
        return call_module(
            self._content,
            [(arguments[i], self._dtype_of(x)) for i, x in enumerate(self._whole.inputs)],
            list(map(self._dtype_of, self._whole.outputs)),
            platforms=["CPU", "TPU"] if has_several else ["CPU"],
        )

    def _dtype_of(self, endpoint: Endpoint) -> str:
        """A report has a complex tensor as pairs of reals, with a note."""
        if any(note.startswith(f"complex '{endpoint.name}' ") for note in self._whole.notes):
            return "complex64" if endpoint.dtype == "float32" else "complex128"
        return str(endpoint.dtype)
