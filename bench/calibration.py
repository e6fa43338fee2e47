#!/usr/bin/env python3
"""Quantizes trained models on real inputs, beside TensorFlow's or ONNX Runtime's own quantizer.

Both get the same samples, and are judged on others. It fetches Debian packages for their
photographs and recordings. Run it as ./dev python bench/calibration.py DIR.
"""

import argparse
import sys
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from models import real_inputs
from models.onnx_catalog import ONNX_MODELS
from models.store import CACHE, Array, Tensors
from peers.quantizers import quantize_in_onnx_runtime, quantize_in_tensorflow
from runtimes.environments import use_packages
from runtimes.loading import LoadedModel, best_latencies

import tensorferry

FOLDER = CACHE / "bench" / "calibration"
CALIBRATION, TEST = 0, 1
LEAST_MEAN_GAIN, LEAST_GAIN = 2, -0.5
MOST_LATENCY_RATIO, MOST_SIZE_RATIO = 1.05, 1.02
KEYWORD_SPOTTER = "kws-dscnn-pb/DS_CNN_S.pb"


@dataclass(frozen=True)
class Case:
    # Below DIR, or else a name in the ONNX catalog.
    model: str
    samples: Callable[[Path, int, int], list[Tensors]]
    cut: tuple[str, ...] = ()

    def source(self, models: Path, sample: Tensors) -> tuple[Path, tensorferry.Options]:
        """An ONNX model stays one, and any other goes to TFLite at the sample's size."""
        if self.model in ONNX_MODELS:
            return ONNX_MODELS[self.model].path(CACHE / "onnx" / self.model), {"to": "onnx"}
        shape = ",".join(map(str, sample["x"].shape))
        options = tensorferry.Options(to="tflite", shapes=shape, rename_inputs="x")
        if self.cut:
            options["inputs"], options["outputs"] = self.cut
        return models / self.model, options


def each_alone(name: str, arrays: Array) -> list[Tensors]:
    return [{name: np.ascontiguousarray(array[None], np.float32)} for array in arrays]


def thumbnails(_: Path, part: int, count: int) -> list[Tensors]:
    return each_alone("x", real_inputs.crops(part, count, 32))


def luminances(_: Path, part: int, count: int) -> list[Tensors]:
    return each_alone("x", real_inputs.crops(part, count, 96) @ [[0.299], [0.587], [0.114]] / 255)


def photographs(_: Path, part: int, count: int) -> list[Tensors]:
    pixels = real_inputs.crops(part, count, 224) / 255
    normal = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return each_alone("image", normal.transpose(0, 3, 1, 2))


def cepstra(models: Path, part: int, count: int) -> list[Tensors]:
    """By the model's own front end, which TensorFlow's converter has no builtins for."""
    front = FOLDER / "front.onnx"
    tensorferry.convert(models / KEYWORD_SPOTTER, front, outputs="Reshape_1:0", rename_outputs="x")
    run, rate = LoadedModel(front).run, np.array(16000, np.int32)
    heard = real_inputs.seconds_of_speech(part, count)
    return [run({"wav_data": each[:, None], "wav_data_sample_rate": rate}) for each in heard]


def tokens(_: Path, part: int, count: int) -> list[Tensors]:
    use_packages("tokenizers", "tokenizers==0.22.2")
    from tokenizers import Tokenizer

    if not (file := FOLDER / "tokenizer.json").exists():
        url = "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/tokenizer.json"
        urllib.request.urlretrieve(url, file)
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_padding()
    all_ids = [np.array([tokenizer.encode(x).ids]) for x in real_inputs.sentences(part, count)]
    return [
        {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        for ids in all_ids
    ]


CASES = {
    "tiny-resnet": Case("tiny-resnet-h5/pretrainedResnet.h5", thumbnails),
    "kws-dscnn": Case(KEYWORD_SPOTTER, cepstra, ("Reshape_1:0", "labels_softmax:0")),
    "fsrcnn": Case("fsrcnn-x2-pb/FSRCNN_x2.pb", luminances, ("IteratorGetNext:0", "NCHW_output:0")),
    "resnet18": Case("resnet18-dynamo", photographs),
    "minilm": Case("minilm", tokens),
}


def outputs_of(path: Path, samples: list[Tensors]) -> Array:
    model = LoadedModel(path)
    return np.concatenate([next(iter(model.run(each).values())).ravel() for each in samples])


def snr(path: Path, samples: list[Tensors], expected: Array) -> float:
    noise = np.square(outputs_of(path, samples) - expected, dtype=np.float64).sum()
    return float(10 * np.log10(np.square(expected, dtype=np.float64).sum() / noise))


def compare(name: str, arguments: argparse.Namespace) -> tuple[float, bool]:
    """Prints a row. Gives the gain in dB, and whether the speed and the size are good enough."""
    case = CASES[name]
    samples = case.samples(arguments.dir, CALIBRATION, arguments.samples)
    unseen = case.samples(arguments.dir, TEST, 2 * arguments.samples)
    model, options = case.source(arguments.dir, samples[0])
    is_onnx = options["to"] == "onnx"
    floats, ours, theirs = (
        FOLDER / f"{name}.{kind}.{options['to']}"
        for kind in ("float", "ours", f"peer{arguments.samples}")
    )
    if not theirs.exists():
        draft = theirs.with_stem("draft")
        if is_onnx:
            quantize_in_onnx_runtime(model, samples, draft)
        else:
            quantize_in_tensorflow(model, case.cut, samples, draft)
        draft.rename(theirs)
    tensorferry.convert(model, floats, **options)
    start = time.perf_counter()
    options["quantize"] = "int8"
    report = tensorferry.convert(model, ours, data=samples, **options)
    seconds = time.perf_counter() - start
    print(report.accuracy, *report.notes, sep="\n", file=sys.stderr)

    expected = outputs_of(model if is_onnx else floats, unseen)
    own, other = (snr(path, unseen, expected) for path in (ours, theirs))
    latency, peer_latency = best_latencies(arguments.rounds, [ours, theirs], unseen[0])
    size = ours.stat().st_size / theirs.stat().st_size
    print(
        f"| {name} | {own:.1f} | {other:.1f} | {1000 * latency:.3f} | {1000 * peer_latency:.3f} "
        f"| {size:.2f} | {seconds:.0f} |",
        flush=True,
    )
    return own - other, latency <= MOST_LATENCY_RATIO * peer_latency and size <= MOST_SIZE_RATIO


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", metavar="DIR", type=Path, help="that of check_published.py")
    parser.add_argument("names", metavar="NAME", nargs="*", help=", ".join(CASES))
    parser.add_argument("--samples", type=int, default=100, help="twice as many judge")
    parser.add_argument("--rounds", type=int, default=300, help="each time is the best of these")
    arguments = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    print("| Model | SNR, dB | Peer's | ms | Peer's | Size over peer's | Seconds to calibrate |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    gains, are_lean = zip(*(compare(x, arguments) for x in arguments.names or CASES), strict=True)
    print(f"\nThe gain is {np.mean(gains):.1f} dB on average, and at least {min(gains):.1f}.")
    sys.exit(np.mean(gains) < LEAST_MEAN_GAIN or min(gains) < LEAST_GAIN or not all(are_lean))


if __name__ == "__main__":
    main()
