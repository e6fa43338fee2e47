"""Runs onnx2tf, at fixed sizes and with the inputs in their own layout."""

import json
import os
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from measuring.check_error import CheckError
from measuring.processes import Cost, run_measured
from models.store import Tensors
from runtimes.environments import conda_environment

REQUIREMENT = "onnx2tf==2.6.9"


def convert(model: Path, inputs: Tensors, reuse: bool) -> tuple[Path, Cost]:
    """The result and its cost stay beside the model. Raises CheckError if it fails."""
    result, record = model.with_name("onnx2tf.tflite"), model.with_name("onnx2tf.json")
    if not (reuse and record.exists()):
        try:
            record.write_text(json.dumps(asdict(_run(model, inputs, result))))
        except CheckError as error:
            record.write_text(json.dumps({"error": str(error).strip().splitlines()[-1]}))
    recorded = json.loads(record.read_text())
    if "error" in recorded:
        raise CheckError(recorded["error"])
    return result, Cost(**recorded)


def _run(model: Path, inputs: Tensors, result: Path) -> Cost:
    programs = conda_environment("onnx2tf", conda=[], pip=[REQUIREMENT])
    shapes = [f"{name}:{','.join(map(str, array.shape))}" for name, array in inputs.items()]
    with tempfile.TemporaryDirectory() as scratch:
        # It rewrites the file that it is given.
        for file in model.parent.glob(f"{model.name}*"):
            shutil.copy(file, scratch)
        command = ["env", f"PATH={programs}:{os.environ['PATH']}", "onnx2tf", "--non_verbose"]
        command += ["-i", f"{scratch}/{model.name}", "-o", scratch, "-kat", *inputs]
        cost = run_measured([*command, "-ois", *shapes])
        shutil.move(Path(scratch, f"{model.stem}_float32.tflite"), result)
    return cost
