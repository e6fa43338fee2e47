#!/usr/bin/env python3
"""Prints a profile's table of kernels, src/export/onnx/profiles/RUNTIME_kernels.inc.

It runs each op that the converter writes in that runtime, on each dtype that ONNX Runtime has a
kernel for, and compares the results with those of onnx.reference.
"""

import argparse
import sys
from collections.abc import Iterator
from importlib.metadata import packages_distributions, version
from itertools import groupby
from typing import Any

import numpy as np
import onnx
from generate_onnx_kernels import DTYPES, OPSETS, dtype_masks
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx_probes import PROBES, Array, Data, Fed, Probe

from tensorferry._verify.profiles import RUNTIMES
from tensorferry._verify.protocols import RunError
from tensorferry._verify.remote_session import RemoteSession

DEFAULT_OPSET = 18
ML_DOMAIN = "ai.onnx.ml"
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-4, "float64": 1e-10}


def legal_masks() -> dict[str, dict[int, int]]:
    """The dtypes worth trying, by op and opset. ONNX Runtime's registry lacks two of its ops."""
    masks = dtype_masks()
    masks["Cast"] = {
        at: mask & ~(1 << DTYPES.index("string")) for at, mask in masks["Cast"].items()
    }
    masks["HardSwish"] = masks["HardSigmoid"] | {13: 0}
    keys = sum(1 << DTYPES.index(name) for name in ("int64", "string"))
    masks["LabelEncoder"] = dict.fromkeys(OPSETS, keys)
    return masks


def describe(name: str, array: Array) -> onnx.ValueInfoProto:
    code = TensorProto.STRING if array.dtype.kind in "OU" else None
    code = code or helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, code, array.shape)


def model_of(op: str, probe: Probe, opset: int) -> tuple[onnx.ModelProto, dict[str, Array]]:
    """The model, whose outputs are not declared yet, and what to feed it."""
    names, feeds, constants = [], {}, []
    for index, operand in enumerate(probe.operands):
        names.append("" if operand is None else f"x{index}")
        if isinstance(operand, Fed):
            feeds[names[-1]] = operand.array
        elif operand is not None:
            constants.append(numpy_helper.from_array(operand, names[-1]))
    domain = ML_DOMAIN if op == "LabelEncoder" else ""
    results = [f"y{index}" for index in range(probe.results)]
    nodes = [helper.make_node(op, names, results, domain=domain, **probe.attributes)]
    if op == "Loop":  # Its result cannot be an output in OpenCV, whose profile copies it.
        nodes.append(helper.make_node("Identity", results, ["copy"]))
    graph = helper.make_graph(nodes, op, [describe(*each) for each in feeds.items()], [], constants)
    opsets = [helper.make_opsetid("", opset), *([helper.make_opsetid(domain, 2)] if domain else [])]
    return helper.make_model_gen_version(graph, opset_imports=opsets), feeds


def agree(got: Array, wanted: Array, small: bool, compare_values: bool) -> bool:
    """With `small`, float64 need be no closer than float32."""
    if wanted.dtype.kind in "OU":
        return bool(got.tolist() == wanted.tolist())
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return False
    tolerance = TOLERANCES.get("float32" if small and wanted.dtype == float else wanted.dtype.name)
    if tolerance is None:
        return np.array_equal(got, wanted)
    got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    return not compare_values or np.allclose(got, wanted, tolerance, tolerance / 10)


class Prober:
    def __init__(self, runtime: str, verbose: bool) -> None:
        self._runtime, self._verbose = runtime, verbose

    def rows(self, op: str, masks: dict[int, int]) -> Iterator[tuple[int, int, int, int]]:
        """First and last opset, the dtypes that are right, and those that are if small."""
        verdicts: dict[int, tuple[int, int]] = dict.fromkeys(OPSETS, (0, 0))
        by_bit: dict[int, tuple[bool, bool]] = {}
        for opsets in self._versions(op, masks):
            opset = min(opsets, key=lambda each: abs(each - DEFAULT_OPSET))
            bits = [bit for bit in range(len(DTYPES)) if masks[opset] >> bit & 1]
            # One dtype shows whether the runtime knows another version of the op.
            known = [bit for bit in bits if by_bit.get(bit, (False, False))[1]]
            if known and not self._is_right(op, known[-1], opset, small=True):
                continue
            by_bit |= {bit: self._verdict(op, bit, opset) for bit in bits if bit not in by_bit}
            right, if_small = (sum(by_bit[bit][kind] << bit for bit in bits) for kind in (0, 1))
            verdicts |= dict.fromkeys(opsets, (right, if_small & ~right))
        for (right, if_small), run in groupby(OPSETS, verdicts.__getitem__):
            opsets = list(run)
            if right | if_small:
                yield opsets[0], opsets[-1], right, if_small

    @staticmethod
    def _versions(op: str, masks: dict[int, int]) -> list[list[int]]:
        """The opsets that share each version of the op, those nearest the default first."""

        def version_at(opset: int) -> tuple[int, int]:
            has_schema = onnx.defs.has(op, opset)
            return onnx.defs.get_schema(op, opset).since_version if has_schema else 0, masks[opset]

        runs = [list(run) for (_, mask), run in groupby(OPSETS, version_at) if mask]
        return sorted(runs, key=lambda run: min(abs(each - DEFAULT_OPSET) for each in run))

    def _verdict(self, op: str, bit: int, opset: int) -> tuple[bool, bool]:
        if self._is_right(op, bit, opset, small=False):
            return True, True
        can_be_small = "int" in DTYPES[bit] or DTYPES[bit] == "double"
        return False, can_be_small and self._is_right(op, bit, opset, small=True)

    def _is_right(self, op: str, bit: int, opset: int, small: bool) -> bool:
        dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, DTYPES[bit].upper()))
        model, feeds = model_of(op, PROBES[op](Data(dtype, small, opset)), opset)
        node = model.graph.node[-1]
        # The reference has no older version of this one.
        newer = max(opset, 19) if op == "DequantizeLinear" else opset
        reference = ReferenceEvaluator(model.graph, opsets={"": newer, ML_DOMAIN: 2})
        with np.errstate(all="ignore"):
            results: Any = reference.run(list(node.output), feeds)
        wanted = dict(zip(node.output, map(np.asarray, results), strict=True))
        model.graph.output.extend(describe(*each) for each in wanted.items())
        session = RemoteSession(self._runtime, model.SerializeToString())
        try:
            got = session.run(feeds)
            is_drawn = op.startswith("Random")
            is_right = all(
                agree(got[name], array, small, not is_drawn) for name, array in wanted.items()
            )
            fault = "" if is_right else "differs"
        except RunError as error:
            fault = str(error)
        if fault and self._verbose:
            print(f"{op}-{opset} {'small ' * small}{DTYPES[bit]}: {fault}", file=sys.stderr)
        return not fault


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", choices=[n for n, r in RUNTIMES.items() if r.format == "onnx"])
    parser.add_argument("ops", nargs="*", help="only these")
    parser.add_argument("-v", "--verbose", action="store_true", help="say why each probe fails")
    args = parser.parse_args()
    runtime = RUNTIMES[args.runtime]
    release = version(packages_distributions()[runtime.imports][0])
    print(f"// Made by tools/probe_onnx_kernels.py from {runtime.title} {release}.")
    prober, masks = Prober(args.runtime, args.verbose), legal_masks()
    for op in sorted(args.ops or PROBES):
        for first, last, right, if_small in prober.rows(op, masks[op]):
            print(f'{{"{op}", {first}, {last}, {right:#06x}, {if_small:#06x}}},', flush=True)


if __name__ == "__main__":
    main()
