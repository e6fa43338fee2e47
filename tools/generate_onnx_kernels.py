"""Prints src/export/onnx/kernels.inc from the installed onnx and onnxruntime packages.

Run it with the oldest ONNX Runtime that we support, so that a file loads in all of them. Then run
it with the newest, and with that table as its argument, to add the later opsets.
"""

import argparse
import re
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import onnx.defs
import onnxruntime
from onnxruntime.capi import _pybind_state

OPSETS = range(13, 24)
LATER_OPSETS = range(24, 29)
# In the order of the DType enum.
DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float", "double", "string"),
)

# By op type and opset.
Masks = dict[str, dict[int, int]]


def data_constraint(schema: onnx.defs.OpSchema) -> tuple[str, set[str]]:
    """The name of the type variable of the op's data, and the types that the standard allows."""
    inputs = schema.inputs[1:] if schema.name == "Where" else schema.inputs
    name = (inputs or schema.outputs)[0].type_str
    allowed = {each.type_param_str: set(each.allowed_type_strs) for each in schema.type_constraints}
    return name, allowed.get(name, {name})


def dtype_masks(opsets: range = OPSETS) -> Masks:
    masks: Masks = defaultdict(lambda: dict.fromkeys(opsets, 0))
    for kernel in _pybind_state.get_all_opkernel_def():
        if kernel.provider != "CPUExecutionProvider" or kernel.domain:
            continue
        first, last = kernel.version_range
        for opset in opsets:
            if not onnx.defs.has(kernel.op_name, opset):
                continue
            schema = onnx.defs.get_schema(kernel.op_name, opset)
            # A kernel with no last version serves only the one that it was written for.
            if not first <= schema.since_version <= (last if last < 1000 else first):
                continue
            name, allowed = data_constraint(schema)
            types = allowed.intersection(kernel.type_constraints.get(name, allowed))
            masks[kernel.op_name][opset] |= sum(
                1 << bit for bit, dtype in enumerate(DTYPES) if f"tensor({dtype})" in types
            )
    return masks


def extended(older_table: str) -> Masks:
    """A later opset keeps what the last of the table has, as far as this runtime runs it there."""
    masks: Masks = defaultdict(lambda: dict.fromkeys(OPSETS, 0))
    for op_type, first, last, mask in re.findall(r'"(\w+)", (\d+), (\d+), (\w+)', older_table):
        for opset in range(int(first), min(int(last), OPSETS[-1]) + 1):
            masks[op_type][opset] = int(mask, 16)
    later = dtype_masks(LATER_OPSETS)
    for op_type, by_opset in masks.items():
        for opset in LATER_OPSETS:
            by_opset[opset] = by_opset[OPSETS[-1]] & later[op_type][opset]
    return masks


def rows(masks: Masks) -> list[str]:
    lines = []
    for op_type, by_opset in sorted(masks.items()):
        for mask, run in groupby(by_opset, by_opset.get):
            opsets = list(run)
            if mask:
                lines.append(f'{{"{op_type}", {opsets[0]}, {opsets[-1]}, {mask:#06x}}},')
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", type=Path, help="what the oldest runtime gave")
    table = parser.parse_args().table
    version = onnxruntime.__version__
    if table is None:
        heading = [f"// Made by tools/generate_onnx_kernels.py from ONNX Runtime {version}."]
        masks = dtype_masks()
    else:
        text = table.read_text()
        heading = [text.splitlines()[0], f"// Opsets from {LATER_OPSETS[0]} on are from {version}."]
        masks = extended(text)
    print(*heading, *rows(masks), sep="\n")


if __name__ == "__main__":
    main()
