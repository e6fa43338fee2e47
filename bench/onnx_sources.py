#!/usr/bin/env python3
"""Converts published ONNX models to TFLite, checks them at several sizes, and times onnx2tf too."""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path

from measuring.accuracy import TOLERANCE, error_relative_to_peak
from measuring.check_error import CheckError
from measuring.processes import add_tensorferry_argument, best_cost
from models.onnx_catalog import ONNX_MODELS
from models.store import CACHE, Reference, load_references, save_reference
from peers import onnx2tf
from runtimes.loading import LoadedModel, best_latencies, count_nodes

LEAST_SPEEDUP = 50
MOST_LATENCY_RATIO = 1.03


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help=", ".join(ONNX_MODELS))
    parser.add_argument("--rounds", type=int, default=5, help="each time is the best of these")
    parser.add_argument("--reuse", action="store_true", help="take onnx2tf's last results")
    add_tensorferry_argument(parser)
    return parser.parse_args()


def references_of(name: str, model: Path) -> list[Reference]:
    """What ONNX Runtime gives, in the order of the catalog's sizes."""
    samples = ONNX_MODELS[name].samples()
    if not load_references(model.parent):
        source = LoadedModel(model)
        for inputs in samples:
            save_reference(model.parent, Reference(inputs, source.run(inputs)))
    by_size = {each.size_label: each for each in load_references(model.parent)}
    return [by_size[Reference(inputs, {}).size_label] for inputs in samples]


def largest_error(path: Path, references: list[Reference]) -> float:
    model = LoadedModel(path)
    return max(error_relative_to_peak(model.run(each.inputs), each) for each in references)


def require_match(path: Path, reference: Reference) -> None:
    """In another process, since a peer's file may crash the runtime."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            error = pool.submit(largest_error, path, [reference]).result()
        except BrokenProcessPool as crash:
            raise CheckError("its file crashes LiteRT") from crash
    if error > TOLERANCE:
        raise CheckError(f"its file is off by {error:.0e}")


def measure(arguments: argparse.Namespace, name: str, scratch: Path) -> bool:
    model = ONNX_MODELS[name].path(CACHE / "onnx" / name)
    references = references_of(name, model)
    inputs = references[0].inputs
    own, fixed = scratch / "open.tflite", scratch / "fixed.tflite"
    command = arguments.tensorferry, "convert", model
    shapes = [f"--shape={key}={','.join(map(str, x.shape))}" for key, x in inputs.items()]
    best_cost(1, own, *command, "--output")
    cost = best_cost(arguments.rounds, fixed, *command, *shapes, "--output")
    error = max(largest_error(own, references), largest_error(fixed, references[:1]))
    row = [name, f"{error:.0e}", "{} ({})".format(*count_nodes(own)), f"{cost.cpu_seconds:.3f}"]
    try:
        theirs, their_cost = onnx2tf.convert(model, inputs, arguments.reuse)
        require_match(theirs, references[0])
    except CheckError as failure:
        print(f"{name}: onnx2tf: {failure}", file=sys.stderr)
        latencies = best_latencies(arguments.rounds, [own, fixed], inputs)
        row += ["no match", *(f"{each * 1e3:.1f}" for each in latencies), ""]
        beats_peer = True
    else:
        latencies = best_latencies(arguments.rounds, [own, fixed, theirs], inputs)
        speedup = their_cost.cpu_seconds / cost.cpu_seconds
        row += [f"{their_cost.cpu_seconds:.1f} ({speedup:.0f}x)"]
        row += [f"{each * 1e3:.1f}" for each in latencies]
        beats_peer = speedup >= LEAST_SPEEDUP and latencies[1] <= latencies[2] * MOST_LATENCY_RATIO
    print(f"| {' | '.join(row)} |", flush=True)
    return error <= TOLERANCE and beats_peer


def main() -> int:
    arguments = parse_arguments()
    print(
        "| Model | Error | Operators (transposes) | Processor seconds | onnx2tf "
        "| Latency, ms: open sizes | fixed | onnx2tf's |"
    )
    print("| --- |" + " ---: |" * 7)
    passed = True
    for name in arguments.names or ONNX_MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            passed &= measure(arguments, name, Path(scratch))
    if not passed:
        print(f"\nMissed: a match, {LEAST_SPEEDUP}x faster than onnx2tf, and no slower to run")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
