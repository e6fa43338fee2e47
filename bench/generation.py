#!/usr/bin/env python3
"""Checks that keras-hub's language models generate TensorFlow's tokens, and times each token."""

import argparse
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring.check_error import CheckError
from measuring.processes import add_tensorferry_argument, run_checked
from models.store import Tensors
from runtimes.environments import use_packages
from runtimes.loading import LoadedModel, Runner

# keras-hub 0.32, the newest release, does not import with Keras 3.16.
use_packages(
    "keras-hub",
    "keras-hub-nightly==0.33.0.dev202610250352",
    "regex==2026.12.32",
    "sentencepiece==0.2.3",
    "tokenizers==1.0.1",
)

import keras  # noqa: E402
import keras_hub  # noqa: E402
import tensorflow as tf  # noqa: E402
from models.language_models import MODELS, PROMPT_LENGTH, LanguageModel  # noqa: E402

LENGTHS = (64, 512)
ROUNDS = 2
SAMPLERS = {
    "greedy": keras_hub.samplers.GreedySampler,
    "top-p": partial(keras_hub.samplers.TopPSampler, p=0.9, k=40, seed=1),
}
PEERS = ("tf2onnx", "tf.lite")

# From a length to that many tokens.
Generator = Callable[[int], Any]


def in_one_loop(model: LanguageModel, run: Runner, length: int) -> Any:
    return run(model.prompt(length))["generated"]


def step_by_step(model: LanguageModel, run: Runner, length: int) -> Any:
    """Greedily. The first call takes the whole prompt, and each further one a token."""
    tokens, cache = model.prompt(length)["tokens"], model.empty_cache(length)
    start = 0
    for end in range(PROMPT_LENGTH, length):
        known = {"tokens": tokens[:, start:end], "cache": cache, "index": np.array(start, np.int32)}
        results = run({**known, **model.memory})
        tokens[:, end] = results["logits"][:, -1].argmax(-1)
        start, cache = end, results["next_cache"]
    return tokens


def in_tensorflow(function: Any, inputs: Tensors) -> Tensors:
    return {name: result.numpy() for name, result in function(**inputs).items()}


def commands(tensorferry: str, source: Path) -> dict[str, list[object]]:
    """Each ends in the file that it writes."""
    ours: list[object] = [tensorferry, "convert", source]
    tf2onnx: list[object] = [sys.executable, "-m", "tf2onnx.convert", "--saved-model", source]
    tf_lite = Path(__file__).parent / "peers" / "tflite_converter.py"
    return {
        "ONNX": [*ours, "-o", source / "18.onnx"],
        "Opset 23": [*ours, "--opset", 23, "-o", source / "23.onnx"],
        "tf2onnx": [*tf2onnx, "--opset", 18, "--output", source / "peer.onnx"],
        "TFLite": [*ours, "-o", source / "ours.tflite"],
        "tf.lite": [sys.executable, tf_lite, source, source / "peer.tflite"],
    }


def contenders(
    generate: Callable[[Runner, int], Any], tools: dict[str, list[object]]
) -> dict[str, Generator]:
    """Without the peers that fail."""
    found: dict[str, Generator] = {}
    for tool, command in tools.items():
        try:
            run_checked(*command)
            found[tool] = partial(generate, LoadedModel(Path(str(command[-1]))).run)
            if tool in PEERS:
                found[tool](LENGTHS[0])
        except CheckError as error:
            if tool not in PEERS:
                raise
            found.pop(tool, None)
            print(f"{tool} fails: {str(error).strip()[-300:]}", file=sys.stderr)
    return found


def milliseconds_per_token(generators: dict[str, Generator], length: int) -> dict[str, float]:
    """The least CPU time. They take turns, so that all meet the same noise."""
    best = dict.fromkeys(generators, math.inf)
    for _ in range(ROUNDS):
        for tool, generate in generators.items():
            start = time.process_time()
            generate(length)
            best[tool] = min(best[tool], time.process_time() - start)
    return {tool: seconds * 1e3 / (length - PROMPT_LENGTH) for tool, seconds in best.items()}


def measure(model: LanguageModel, way: str, args: argparse.Namespace, folder: Path) -> list[str]:
    """A cell for TensorFlow and for each tool. Raises CheckError for other tokens of ours."""
    function, generate = (model.loop, in_one_loop) if way == "loop" else (model.step, step_by_step)
    model.save(function, folder)
    tools = commands(args.tensorferry, folder)
    wanted = {tool: each for tool, each in tools.items() if args.peers or tool not in PEERS}
    generators: dict[str, Generator] = {
        "TensorFlow": partial(generate, model, partial(in_tensorflow, function)),
        **contenders(partial(generate, model), wanted),
    }
    tokens = {tool: each(LENGTHS[0]) for tool, each in generators.items()}
    for tool, found in tokens.items():
        if tool not in PEERS and not np.array_equal(found, tokens["TensorFlow"]):
            raise CheckError(f"{tool} gives {found}, and TensorFlow {tokens['TensorFlow']}")
    times = [milliseconds_per_token(generators, length) for length in LENGTHS]
    cells = {tool: " / ".join(f"{each[tool]:.2f}" for each in times) for tool in generators}
    return [cells.get(tool, "fails" if args.peers else "") for tool in ["TensorFlow", *tools]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_tensorferry_argument(parser)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--sampler", choices=SAMPLERS, default="greedy", help="that of the loop")
    parser.add_argument("--peers", action="store_true", help="try tf2onnx and tf.lite too")
    args = parser.parse_args()
    if args.peers:
        use_packages("tf2onnx", "tf2onnx==1.17.0")
        os.environ["PYTHONPATH"] = sys.path[0]
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    print(f"Milliseconds for each token, with a cache of {' / '.join(map(str, LENGTHS))}\n")
    print("| Model | TensorFlow |", " | ".join(commands("", Path())), "|")
    print("| --- |" + " ---: |" * 6)
    for name in args.models or MODELS:
        keras.utils.set_random_seed(0)
        model = MODELS[name](SAMPLERS[args.sampler]())
        for way in ["loop", "steps"] if args.sampler == "greedy" else ["loop"]:
            with tempfile.TemporaryDirectory() as folder:
                cells = measure(model, way, args, Path(folder))
            print(f"| {name}, {way} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
