"""Asks the library where a source's files and endpoints are."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

from tensorferry import _native
from tensorferry._options import NativeOptions, encode
from tensorferry._report import Endpoint, Report, report_from
from tensorferry._verify.encoded import EncodedInput, Encoding
from tensorferry._verify.protocols import Port


@dataclass(frozen=True)
class SourceMap:
    """What the library has found out about a source; see src/api/pipeline.h."""

    report: Report
    graph_file: str
    checkpoint: str
    tags: list[str]
    # By their names in the report, without the variables that the model assigns to.
    inputs: dict[str, Port]
    outputs: dict[str, Port]
    # Whether quantized tensors are taken and given as the reals that they stand for.
    dequantized: bool
    # What the source takes in the place of some of those inputs.
    encoded: Sequence[EncodedInput] = ()

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.inputs, self.encoded)


def map_source(path: str, options: NativeOptions, key: str | None = None) -> SourceMap:
    """`key` chooses among several signatures that the options ask for."""
    text, graph_file, checkpoint = _native.source_map(os.fsencode(path), encode(options))
    facts = next(each for each in json.loads(text) if key in (None, each["report"]["signature"]))
    report = report_from(facts["report"])

    def ports(side: str, endpoints: Sequence[Endpoint]) -> dict[str, Port]:
        moves = dict.fromkeys(options.get(f"{side}_as_nchw", []), (3, 1))
        moves |= dict.fromkeys(options.get(f"{side}_as_nhwc", []), (1, 3))
        return {
            endpoint.name: Port(tensor, moves.get(name) or moves.get(name.removesuffix(":0")))
            for endpoint, (name, tensor) in zip(endpoints, facts[side], strict=False)
        }

    files = os.fsdecode(graph_file), os.fsdecode(checkpoint)
    inputs, outputs = ports("inputs", report.inputs), ports("outputs", report.outputs)
    encoded = [
        EncodedInput(
            each["tensor"],
            each["rank"],
            {part["tensor"]: (part["role"], part["feature"]) for part in each["parts"]},
        )
        for each in facts["encoded"]
    ]
    dequantized = bool(options.get("dequantize"))
    return SourceMap(report, *files, facts["tags"], inputs, outputs, dequantized, encoded)
