#!/usr/bin/env python3
"""Shows what each technique of calibration is worth, on the models and inputs of calibration.py."""

import argparse
import json
import os
import tempfile
from pathlib import Path

from calibration import CALIBRATION, CASES, FOLDER, TEST, outputs_of, snr

import tensorferry
from tensorferry import _native
from tensorferry._options import encode, to_native
from tensorferry._quantize.calibration import text_of
from tensorferry._quantize.recipes import Calibrator, Recipe
from tensorferry._quantize.study import Study

RECIPES = {
    "All": Recipe(),
    "Without ranges by error": Recipe(caution=None),
    "Without equalization": Recipe(equalization=0),
    "Without adaptive rounding": Recipe(adapts_rounding=False),
    "Without that and bias correction": Recipe(adapts_rounding=False, corrects_biases=False),
    "None": Recipe(False, False, 0, None),
}


def ratios(name: str, models: Path, count: int, folder: Path) -> list[float]:
    case = CASES[name]
    samples, unseen = (
        case.samples(models, CALIBRATION, count),
        case.samples(models, TEST, 2 * count),
    )
    model, options = case.source(models, samples[0])
    file, ranges = folder / f"model.{options['to']}", folder / "ranges.json"
    tensorferry.convert(model, file, **options)
    expected = outputs_of(file, unseen)
    options["quantize"] = "int8"
    settled = _native.require_quantizable(os.fsencode(model), b"", b"", encode(to_native(options)))
    study = Study(str(model), json.loads(settled), samples, folder, lambda: None)
    calibrator = Calibrator(study, lambda _: None)
    options["ranges"] = ranges
    found = []
    for recipe in RECIPES.values():
        ranges.write_text(text_of(calibrator.calibration(recipe), study.layout))
        tensorferry.convert(model, file, **options)
        found.append(snr(file, unseen, expected))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", metavar="DIR", type=Path, help="that of check_published.py")
    parser.add_argument("--samples", type=int, default=100, help="twice as many judge")
    arguments = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    columns = []
    for name in CASES:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(ratios(name, arguments.dir, arguments.samples, Path(folder)))
    print(f"| Techniques | {' | '.join(CASES)} |\n| --- |{' ---: |' * len(CASES)}")
    for label, row in zip(RECIPES, zip(*columns, strict=True), strict=True):
        print(f"| {label} | {' | '.join(f'{each:.1f}' for each in row)} |")


if __name__ == "__main__":
    main()
