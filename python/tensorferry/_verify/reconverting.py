"""Converts the source of one of our own files again, as it was or with changes."""

import os
from dataclasses import dataclass, replace

from tensorferry import _native
from tensorferry._options import NativeOptions, encode
from tensorferry._verify.pairing import Pairing
from tensorferry._verify.protocols import Converted

EXACT: NativeOptions = {"weights": ""}


@dataclass(frozen=True)
class Reconverter:
    path: str
    pairing: Pairing
    converted: Converted
    # The Keras file that `path` stands in for, if the file was made straight from that.
    original: str | None

    def convert(self, changes: NativeOptions) -> bytes:
        options = self.pairing.options | EXACT | (self.converted.own_options or {}) | changes
        if not options.get("shapes"):
            options["shapes"] = self._declared_shapes()
        return _native.convert_to_bytes(os.fsencode(self.path), encode(options))[1]

    def convert_up_to(self, tensor: str, changes: NativeOptions) -> bytes:
        cut = {
            "outputs": [tensor],
            "rename_outputs": [],
            "outputs_as_nchw": [],
            "outputs_as_nhwc": [],
        }
        return self.convert(changes | cut)

    def convert_alike(self) -> bytes:
        """With the file's own names for its inputs, so that both take the same."""
        theirs = {ours: theirs for theirs, ours in self.pairing.inputs.items()}
        names = [theirs.get(item.name, item.name) for item in self.pairing.source.report.inputs]
        return replace(self, path=self.original or self.path).convert({"rename_inputs": names})

    def _declared_shapes(self) -> list[str]:
        if any(
            map(self.pairing.options.get, ("rename_inputs", "inputs_as_nchw", "inputs_as_nhwc"))
        ):
            return []
        return [
            f"{self.pairing.inputs[item.name]}={','.join(str(size) or '?' for size in item.shape)}"
            for item in self.converted.inputs
            if item.shape is not None and item.name in self.pairing.inputs
        ]
