#!/usr/bin/env python3
"""Converts benchmark models to StableHLO at a fixed size, and checks them in IREE on the CPU."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from catalog import MODELS, add_names_argument
from measuring import TOLERANCE, CheckError, add_tensorferry_argument, error_relative_to_peak
from model_store import CACHE, Reference, Tensors, add_dir_argument, load_references, model_path
from stablehlo_modules import port_names

ENVIRONMENT = CACHE / "iree"
PACKAGES = ("iree-base-compiler==3.14.0", "iree-base-runtime==3.14.0")
COMPILER_FLAGS = (
    "--iree-input-type=stablehlo",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)


def run(*command: object) -> None:
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if process.returncode != 0:
        raise CheckError(f"{command[0]}: exit code {process.returncode}\n{process.stderr[:2000]}")


def install_iree() -> None:
    if not (ENVIRONMENT / "bin" / "iree-run-module").exists():
        run(sys.executable, "-m", "venv", ENVIRONMENT)
        run(ENVIRONMENT / "bin" / "pip", "install", *PACKAGES)


def run_in_iree(module: Path, inputs: Tensors) -> Tensors:
    compiled = module.with_suffix(".vmfb")
    run(ENVIRONMENT / "bin" / "iree-compile", module, "-o", compiled, *COMPILER_FLAGS)
    arguments, results = port_names(module)
    fed = [module.with_name(f"input{index}.npy") for index in range(len(arguments))]
    fetched = [module.with_name(f"output{index}.npy") for index in range(len(results))]
    for name, path in zip(arguments, fed, strict=True):
        np.save(path, inputs[name])
    run(
        *(ENVIRONMENT / "bin" / "iree-run-module", f"--module={compiled}", "--function=main"),
        *(f"--input=@{path}" for path in fed),
        *(f"--output=@{path}" for path in fetched),
    )
    return {name: np.load(path) for name, path in zip(results, fetched, strict=True)}


def check(model: Path, reference: Reference, tensorferry: str) -> float:
    shapes = [
        f"--shape={name}={','.join(map(str, array.shape))}"
        for name, array in reference.inputs.items()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        module = Path(scratch) / "model.mlir"
        run(tensorferry, "convert", model, "-o", module, *shapes)
        return error_relative_to_peak(run_in_iree(module, reference.inputs), reference)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_names_argument(parser)
    add_dir_argument(parser)
    add_tensorferry_argument(parser)
    args = parser.parse_args()
    install_iree()

    print("| Model | Size | Worst error / peak |\n| --- | --- | ---: |")
    all_match = True
    for name in args.names:
        folder = args.dir / name
        try:
            if not (references := load_references(folder)):
                raise CheckError(f"not built in {args.dir}; run bench/build_models.py {name}")
            model = model_path(folder, MODELS[name].framework)
            error = check(model, references[0], args.tensorferry)
        except CheckError as failure:
            print(f"| {name} | | FAILED |", flush=True)
            print(f"{name}: {failure}", file=sys.stderr)
            all_match = False
        else:
            verdict = "" if error <= TOLERANCE else " FAILED"
            print(f"| {name} | {references[0].size_label} | {error:.1e}{verdict} |", flush=True)
            all_match &= error <= TOLERANCE
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
