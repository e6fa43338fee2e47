"""The way into calibration, which needs packages that converting does not."""

import json
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tensorferry import _native
from tensorferry._accuracy import Accuracy
from tensorferry._errors import UsageError
from tensorferry._options import NativeOptions, encode
from tensorferry._packages import is_installed, require
from tensorferry._staging import FilePath, Staged

Progress = Callable[[str, float], None]


def calibrate(
    model: str,
    options: NativeOptions,
    data: Any,
    max_error: float | None,
    folder: Path,
    ranges: Path,
    progress: Progress,
) -> Accuracy:
    """Saves `ranges`. `options` are those of require_quantizable, and `folder` is private."""
    if max_error is not None and not 0 < max_error < math.inf:
        raise UsageError(f"--max-error takes a positive number, such as 0.01, not {max_error}")
    needs_litert = options["to"] == "tflite" and not is_installed("tensorflow")
    require("--data", "quantize", "numpy", "onnxruntime", *["ai_edge_litert"] * needs_litert)
    from tensorferry._quantize.calibration import require_replaceable, save, text_of
    from tensorferry._quantize.search import search
    from tensorferry._quantize.study import Study

    require_replaceable(ranges)
    study = Study(model, options, data, folder, lambda: progress("reading the samples", 0))
    calibration, accuracy = search(study, max_error, progress)
    save(text_of(calibration, study.layout), ranges)
    return accuracy


@contextmanager
def calibrated(
    source: Staged, output: FilePath | None, data: Any, max_error: float | None
) -> Iterator[tuple[Staged, Accuracy | None]]:
    """Gives the source with its ranges, if there is data to find them from."""
    if data is None:
        if max_error is not None:
            raise UsageError("max_error needs data")
        yield source, None
        return
    if not source.options.get("quantize"):
        raise UsageError("data needs quantize")
    paths = source.path, output or "", data if isinstance(data, str | os.PathLike) else ""
    model, to, samples = map(os.fsencode, paths)
    settled = _native.require_quantizable(model, to, samples, encode(source.options))
    with tempfile.TemporaryDirectory(prefix="tensorferry-") as folder, _progress_bar() as progress:
        ranges = Path(source.options.get("ranges") or Path(folder, "ranges.json"))
        accuracy = calibrate(
            source.path, json.loads(settled), data, max_error, Path(folder), ranges, progress
        )
        yield replace(source, options=source.options | {"ranges": str(ranges)}), accuracy


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    """On a terminal, from the first second on."""
    due, shown = time.monotonic() + 1, 0

    def show(step: str, done: float) -> None:
        nonlocal due, shown
        if time.monotonic() >= due and sys.stderr.isatty():
            line = f"[{'#' * round(done * 30):30}] {step}".ljust(shown)
            print(line, end="\r", file=sys.stderr, flush=True)
            due, shown = time.monotonic() + 0.1, len(line)

    try:
        yield show
    finally:
        if shown:
            print(" " * shown, end="\r", file=sys.stderr, flush=True)
