"""Finds which endpoint of the source each endpoint of the converted file stands for."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

from tensorferry import _native
from tensorferry._errors import UsageError
from tensorferry._options import NativeOptions, encode
from tensorferry._packages import require
from tensorferry._staging import Staged
from tensorferry._verify.protocols import Arrays, Converted
from tensorferry._verify.source_map import SourceMap, map_source


@dataclass(frozen=True)
class Pairing:
    source: SourceMap
    options: NativeOptions
    # From the converted file's names to those of the source's report.
    inputs: dict[str, str]
    outputs: dict[str, str]
    # The saved values of variables, for a target whose inputs cannot have defaults.
    state: Arrays
    # For state that is outside the converted file, the output that each input takes next.
    feedback: dict[str, str]

    def converted_inputs(self, inputs: Arrays) -> Arrays:
        return {theirs: inputs[ours] for theirs, ours in self.inputs.items()} | self.state

    def inputs_of(self, fresh: Converted, inputs: Arrays) -> Arrays:
        """For a new conversion, which has the report's names."""
        return {item.name: (inputs | self.state)[item.name] for item in fresh.inputs}


def pair(staged: Staged, converted: Converted, warnings: list[str]) -> Pairing:
    input_names = [endpoint.name for endpoint in converted.inputs]
    if (converted.own_options or {}).get("to") == "tflite":
        is_outside = any(f"{name}_next" in converted.outputs for name in input_names)
        form = {"to": "tflite"} | ({"state": "inputs"} if is_outside else {})
        staged = replace(staged, options=staged.options | form)
    source, options = _map_with_cuts(staged, input_names, converted.outputs)
    path, stateful = staged.path, source
    if staged.original and source.report.state:
        # A Keras file names its state after its layers, and a trace after its variables.
        native = map_source(staged.original, options)
        if any(item.output in converted.outputs for item in native.report.state):
            path, stateful = staged.original, native
    stateful_options = options
    if staged.together:
        # The other signatures may make state of what this one alone would not.
        stateful_options = staged.together | {key: options[key] for key in ("to", "state")}
        stateful = map_source(path, stateful_options, source.report.signature)
    state = [item.name for item in stateful.report.outputs if item.name not in stateful.outputs]
    output_names = [name for name in converted.outputs if name not in state]
    variables = [item.name for item in stateful.report.inputs if item.name not in stateful.inputs]
    unfed = {*variables} & {*input_names}
    input_names = [name for name in input_names if name not in unfed]
    inputs = _match("inputs", input_names, list(source.inputs), warnings)
    outputs = _match("outputs", output_names, list(source.outputs), warnings)
    if not outputs:
        raise UsageError("nothing can be compared: the converted file has no output of the source")
    if absent := [name for name in source.outputs if name not in outputs.values()]:
        warnings.append(f"the converted file lacks the outputs {', '.join(absent)}")
    feedback = {
        item.input: item.output
        for item in stateful.report.state
        if item.input and item.output in converted.outputs
    }
    saved = _saved_values(path, stateful_options, unfed)
    return Pairing(source, options, inputs, outputs, saved, feedback)


def _saved_values(path: str, options: NativeOptions, variables: set[str]) -> Arrays:
    """An ONNX conversion holds them, as the defaults of its inputs."""
    if not variables:
        return {}
    require("verify", "verify", "onnx")
    import onnx

    _, *contents = _native.convert_to_bytes(os.fsencode(path), encode(options | {"to": "onnx"}))
    tensors = (x for content in contents for x in onnx.load_from_string(content).graph.initializer)
    return {
        item.name: onnx.numpy_helper.to_array(item) for item in tensors if item.name in variables
    }


def _map_with_cuts(
    staged: Staged, inputs: list[str], outputs: list[str]
) -> tuple[SourceMap, NativeOptions]:
    """Endpoints that are named like tensors tell where the graph was cut."""

    def guesses(side: str, names: list[str]) -> list[NativeOptions]:
        if staged.options.get(side) or not any(re.search(r":\d+$", name) for name in names):
            return [{}]
        return [{side: [name for name in names if not name.endswith("_next")]}, {}]

    *guessed, _ = product(guesses("outputs", outputs), guesses("inputs", inputs))
    for cut_outputs, cut_inputs in guessed:
        options = staged.options | cut_outputs | cut_inputs
        with suppress(UsageError):
            return map_source(staged.path, options), options
    return map_source(staged.path, staged.options), staged.options


def _match(
    side: str, theirs: Sequence[str], ours: Sequence[str], warnings: list[str]
) -> dict[str, str]:
    by_stem = {name.removesuffix(":0"): name for name in ours}
    pairs = {name: by_stem[stem] for name in theirs if (stem := name.removesuffix(":0")) in by_stem}
    strangers = [name for name in theirs if name not in pairs]
    if not strangers:
        return pairs
    spare = [name for name in ours if name not in pairs.values()]
    if len(strangers) != len(spare):
        raise UsageError(
            f"the converted file has the {side} {', '.join(theirs)}, but the model has "
            f"{', '.join(ours) or 'none'}; pass --{side}, --rename-{side} or --signature as it "
            "was converted"
        )
    by_order = dict(zip(strangers, spare, strict=True))
    if len(by_order) > 1:
        listed = ", ".join(f"{ours} as {theirs}" for theirs, ours in by_order.items())
        warnings.append(f"the {side} are paired by their order: {listed}")
    pairs |= by_order
    return {name: pairs[name] for name in theirs}
