"""A model and its samples, with the means to run it as floats and as integers."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tensorferry import _native
from tensorferry._errors import UsageError
from tensorferry._options import NativeOptions, encode
from tensorferry._quantize.calibration import Calibration, text_of
from tensorferry._quantize.layout import PREFIX, parse_layout
from tensorferry._quantize.runners import OnnxRunner, Runner, Stream
from tensorferry._quantize.samples import read_samples
from tensorferry._quantize.scoring import Score
from tensorferry._quantize.spool import Spool
from tensorferry._report import parse_report
from tensorferry._verify.protocols import Array, Arrays, RunError

_ONE_HELD_OUT_IN = 5


class Study:
    def __init__(
        self, model: str, options: NativeOptions, data: Any, folder: Path, tick: Callable[[], None]
    ) -> None:
        self.options = options
        self._model, self._folder = os.fsencode(model), folder
        self.layout = parse_layout(
            _native.write_probes(self._model, os.fsencode(folder), encode(options))
        )
        floats = options | {"quantize": "", "io": "", "state": "inputs"}
        self._floats = parse_report(_native.inspect(self._model, encode(floats)))
        self._samples = read_samples(data, self._floats, folder, tick)

        # Shuffled, since classes may take turns. A lone sample has to serve twice.
        order = np.random.default_rng(0).permutation(len(self._samples)).tolist()
        count = max(len(order) // _ONE_HELD_OUT_IN, 1)
        self.held_out = sorted(order[:count])
        self.training = sorted(order[count:]) or self.held_out
        self.expected = Spool(folder / "expected")

    def probe(self, name: str) -> Stream:
        return Stream(self._onnx(self._folder / f"{name}.onnx"), self._floats)

    def weights(self) -> list[Array]:
        found = self._onnx(self._folder / "weights.onnx").run({}) if self.layout.layers else {}
        return [found[f"{PREFIX}weights/{index}"] for index in range(len(found))]

    def run(self, stream: Stream, sample: int, more: Arrays | None = None) -> Arrays:
        try:
            return stream(self._samples[sample] | (more or {}))
        except RunError as error:
            raise UsageError(f"the model rejects sample {sample}: {error}") from error

    def expect(self, floats: Stream) -> None:
        """Keeps the float model's outputs for the held-out samples."""
        for sample in self.held_out:
            results = self.run(floats, sample)
            self.expected.append({k: v for k, v in results.items() if not k.startswith(PREFIX)})

    def score(self, calibration: Calibration) -> Score:
        """Of the file that this calibration gives, in its own runtime, on the held-out samples."""
        ranges, file = self._folder / "trial.json", self._folder / "trial"
        ranges.write_bytes(text_of(calibration, self.layout).encode())
        options = encode(self.options | {"ranges": str(ranges)})
        report = parse_report(_native.convert_to_file(self._model, os.fsencode(file), options))
        stream = Stream(self._onnx(file) if self.is_onnx else self._tflite(file), report)
        score = Score()
        for place, sample in enumerate(self.held_out):
            score.add(stream(self._samples[sample]), self.expected[place])
        return score

    @property
    def is_onnx(self) -> bool:
        return bool(self.options["to"] == "onnx")

    def _onnx(self, file: Path) -> Runner:
        return OnnxRunner(str(file), self.options["allow_extensions"])

    def _tflite(self, file: Path) -> Runner:
        from tensorferry._verify.tflite_target import TfliteModel

        return TfliteModel(file.read_bytes())
