#!/usr/bin/env python3
"""Converts the convolutional models at a fixed size, and runs them in OpenCV's dnn module."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from catalog import MODELS
from environments import use_packages
from measuring import TOLERANCE, CheckError, add_tensorferry_argument, error_relative_to_peak
from model_store import Reference, Tensors, add_dir_argument, load_references, model_path

CNNS = ["mobilenet_v2", "resnet50", "efficientnet_b0", "convnext_tiny", "yolov2", "unet"]


def run_in_opencv(path: Path, reference: Reference) -> Tensors:
    import cv2

    try:
        net = cv2.dnn.readNetFromONNX(str(path))
        for name, array in reference.inputs.items():
            net.setInput(array, name)
        return dict(zip(reference.outputs, net.forward(list(reference.outputs)), strict=True))
    except cv2.error as error:
        raise CheckError(str(error).strip()) from error


def check(name: str, models_dir: Path, tensorferry: str) -> float:
    reference = load_references(models_dir / name)[0]
    model = model_path(models_dir / name, MODELS[name].framework)
    shapes = [f"--shape={key}={','.join(map(str, x.shape))}" for key, x in reference.inputs.items()]
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch) / f"{name}.onnx"
        command = [tensorferry, "convert", str(model), "-o", str(converted), *shapes]
        subprocess.run(command, check=True, capture_output=True)
        return error_relative_to_peak(run_in_opencv(converted, reference), reference)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", default=CNNS)
    parser.add_argument("--opencv", metavar="VERSION", default="5.1.0.95")
    add_dir_argument(parser)
    add_tensorferry_argument(parser)
    args = parser.parse_args()
    use_packages(f"opencv-{args.opencv}", f"opencv-python-headless=={args.opencv}")

    print("| Model | Error / peak |\n| --- | ---: |")
    all_match = True
    for name in args.names:
        try:
            error = check(name, args.dir, args.tensorferry)
        except CheckError as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            error = float("nan")
        matches = error <= TOLERANCE
        print(f"| {name} | {error:.1e}{'' if matches else ' FAILED'} |", flush=True)
        all_match &= matches
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
