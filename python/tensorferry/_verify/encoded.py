"""Makes the files or records that a source takes, from the inputs of its conversion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tensorferry._verify.encoders import encode, representable
from tensorferry._verify.protocols import Arrays, Port


@dataclass(frozen=True)
class EncodedInput:
    """See src/import/common/plan.h."""

    tensor: str
    rank: int
    # The role and the feature of each part, by its tensor.
    parts: Mapping[str, tuple[str, str]]


@dataclass(frozen=True)
class Encoding:
    # The result's inputs, by their names.
    inputs: Mapping[str, Port]
    encoded: Sequence[EncodedInput]

    def source_ports(self) -> dict[str, Port]:
        """What the source itself takes. An encoded input goes by its tensor."""
        ports = {**self.inputs, **{each.tensor: Port(each.tensor) for each in self.encoded}}
        return {name: port for name, port in ports.items() if port.tensor not in self._roles()}

    def representable(self, inputs: Arrays) -> Arrays:
        roles = self._roles()
        return {
            name: representable(roles.get(self.inputs[name].tensor, ""), array)
            for name, array in inputs.items()
        }

    def source_inputs(self, inputs: Arrays) -> Arrays:
        """By the names of `source_ports`. Raises RunError."""
        inputs, roles = self.representable(inputs), self._roles()
        arrays = {
            port.tensor: port.to_source(inputs.pop(name), is_complex=False)
            for name, port in self.inputs.items()
            if port.tensor in roles
        }
        for each in reversed(self.encoded):
            parts = {
                key: arrays.pop(tensor) for tensor, key in each.parts.items() if tensor in arrays
            }
            files = np.empty(next(iter(parts.values())).shape[: each.rank], object)
            for index in np.ndindex(files.shape):
                files[index] = encode({key: part[(*index, ...)] for key, part in parts.items()})
            arrays[each.tensor] = files
        return inputs | arrays

    def _roles(self) -> dict[str, str]:
        return {tensor: key[0] for each in self.encoded for tensor, key in each.parts.items()}
