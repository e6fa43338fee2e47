"""The tasks that the native command hands over; src/cli/python_process.cc is the other end.

The arguments are the command's version, a JSON request and four paths. Each line of standard
output is a JSON object: progress, and at last a result or an error.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tensorferry import _native
from tensorferry._calibrating import calibrate
from tensorferry._errors import ConversionError, Error, UsageError
from tensorferry._packages import require
from tensorferry._staging import Staged, load_in_keras, native_original, protect_source, stage
from tensorferry._verification import conclusion, table

Request = dict[str, Any]
Progress = Callable[[str, float], None]


def _stage(
    request: Request, progress: Progress, model: str, folder: str, output: str, custom_objects: str
) -> object:
    protect_source(model, output)
    tempfile.tempdir = folder  # The command clears it, even after a run that was killed.
    progress("loading the model", 0.3)
    if (index := request["concrete_function"]) is not None:
        require("--concrete_function", "verify", "tensorflow")
        from tensorferry._tracing import concrete_function_of

        source, _owner = concrete_function_of(model, index)
        request["options"]["tags"] = []
    else:
        source = load_in_keras(model, Path(folder), request["trust_code"], custom_objects)
    staged = stage(source, Path(folder), request["options"])
    return {"options": staged.options, "format": staged.format}


def _verify(
    request: Request, progress: Progress, model: str, converted: str, data: str, given: str
) -> object:
    """`model` is the one that the user has `given`, or its stand-in."""
    require("verify", "verify", "numpy")
    from tensorferry._verify.signatures import verify_signatures

    source = Staged(model, request["options"], original=native_original(given))
    settings = {key: request[key] for key in ("seed", "rtol", "atol")}
    result = verify_signatures(
        source, [converted], data=data or None, progress=progress, **settings
    )
    return {"json": asdict(result), "table": table(result), "conclusion": conclusion(result)}


def _calibrate(
    request: Request, progress: Progress, model: str, folder: str, data: str, ranges: str
) -> object:
    accuracy = calibrate(
        model, request["options"], data, request["max_error"], Path(folder), Path(ranges), progress
    )
    return {"json": asdict(accuracy), "text": f"{accuracy}\n"}


def main() -> None:
    version, request_text, *paths = sys.argv[1:]
    # Whatever the libraries print goes to standard error from here on.
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.environ["KERAS_BACKEND"] = "tensorflow"

    def send(**message: object) -> None:
        print(json.dumps(message), file=channel, flush=True)

    try:
        if version != _native.version:
            raise UsageError(
                f"the command is version {version}, but the package in '{sys.executable}' is "
                f"{_native.version}; set TENSORFERRY_PYTHON to a Python with the same version"
            )
        request = json.loads(request_text)
        task = {"stage": _stage, "verify": _verify, "calibrate": _calibrate}[request["task"]]
        send(result=task(request, lambda step, done: send(step=step, done=done), *paths))
    except Error as error:
        if isinstance(error, ConversionError) and request["task"] == "calibrate":
            send(obstacles=[asdict(each) for each in error.obstacles])
            return
        send(error=str(error).encode(errors="backslashreplace").decode())
