"""Asks the library where a source's files and endpoints are."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

from tensorferry import _native
from tensorferry._options import NativeOptions, encode
from tensorferry._report import Endpoint, Report, report_from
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


def map_source(path: str, options: NativeOptions) -> SourceMap:
    text, graph_file, checkpoint = _native.source_map(os.fsencode(path), encode(options))
    facts = json.loads(text)[0]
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
    return SourceMap(
        report, *files, facts["tags"], inputs, outputs, bool(options.get("dequantize"))
    )
