"""Tries each technique at other strengths, and without, and lets held-out samples choose."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tensorferry._accuracy import Accuracy, LayerLoss
from tensorferry._errors import UsageError
from tensorferry._options import NativeOptions
from tensorferry._quantize import equalization, ranges
from tensorferry._quantize.budget import widen
from tensorferry._quantize.calibration import Calibration, Rounding, save, text_of
from tensorferry._quantize.layout import PREFIX
from tensorferry._quantize.rounding import WeightRounder
from tensorferry._quantize.scoring import Score, decibels
from tensorferry._quantize.sensitivity import Loss, find_losses
from tensorferry._quantize.statistics import Statistics
from tensorferry._quantize.study import Study

Progress = Callable[[str, float], None]

_LOSSES_SHOWN = 5


@dataclass(frozen=True)
class Recipe:
    """The defaults did best in bench/calibration.py."""

    corrects_biases: bool = True
    adapts_rounding: bool = True
    equalization: float = 0.8
    caution: float | None = 4
    """See range_by_error. With None, ranges are minima and maxima."""

    def techniques(self) -> tuple[str, ...]:
        used = {
            "ranges by error": self.caution is not None,
            "equalization": self.equalization > 0,
            "bias correction": self.corrects_biases,
            "adaptive rounding": self.adapts_rounding,
        }
        return tuple(name for name, is_used in used.items() if is_used)


# Each changes the best recipe so far.
_TRIALS: list[dict[str, Any]] = [
    {"caution": 1},
    {"caution": 16},
    {"caution": None},
    {"equalization": 1},
    {"equalization": 0.5},
    {"equalization": 0},
    {"adapts_rounding": False},
    {"adapts_rounding": False, "corrects_biases": False},
]


def calibrate(
    model: str,
    options: NativeOptions,
    data: Any,
    max_error: float | None,
    folder: Path,
    output: Path,
    progress: Progress,
) -> Accuracy:
    """Saves the calibration as `output`. `options` are those of require_quantizable."""
    study = Study(model, options, data, folder, lambda: progress("reading the samples", 0))
    maker = _Maker(study, progress)
    is_narrow = options["quantize"] == "int8"
    recipe = Recipe() if is_narrow else Recipe(caution=None)
    if all(each.group is None for each in study.layout.activations):
        recipe = replace(recipe, equalization=0)
    if not any(layer.is_free for layer in study.layout.layers):
        recipe = replace(recipe, adapts_rounding=False, corrects_biases=False)
    # What a model has no use for is not tried.
    trials = [change for change in _TRIALS if all(getattr(recipe, key) for key in change)]
    calibration = maker.calibration(recipe)
    score = study.score(calibration)
    for number, change in enumerate(trials):
        progress("trying techniques", 0.4 + 0.4 * number / len(trials))
        other = maker.calibration(replace(recipe, **change))
        if (better := study.score(other)).clearly_beats(score):
            recipe, calibration, score = replace(recipe, **change), other, better

    losses = find_losses(
        study,
        maker.statistics,
        calibration,
        lambda done: progress("finding losses", 0.8 + done / 5),
    )
    if max_error is not None and score.worst_error() > max_error:

        def error_of(precisions: dict[str, str]) -> float:
            progress(f"trying {len(precisions)} wider layers", 1)
            return study.score(replace(calibration, precisions=precisions)).worst_error()

        precisions = widen(losses, _wider_precisions(study), max_error, error_of)
        calibration = replace(calibration, precisions=precisions)
        score = study.score(calibration)
    save(text_of(calibration, study.layout), output)
    return _accuracy(study, recipe, score, losses, calibration.precisions)


class _Maker:
    """Watches the float model, and then makes a calibration for any recipe."""

    def __init__(self, study: Study, progress: Progress) -> None:
        self._layout = layout = study.layout
        count = len(study.training)
        self.statistics = [Statistics(each, count) for each in layout.activations]
        self._rounders = {
            index: WeightRounder(layer, weights, count)
            for index, (layer, weights) in enumerate(
                zip(layout.layers, study.weights(), strict=True)
            )
            if layer.is_free
        }
        self._roundings = lru_cache(maxsize=2)(self._round)

        observer = study.probe("observer")
        for sample in study.held_out:
            results = study.run(observer, sample)
            study.expected.append({k: v for k, v in results.items() if not k.startswith(PREFIX)})
        for turn, note in enumerate([Statistics.stretch, Statistics.count]):
            observer.restart()
            for done, sample in enumerate(study.training):
                progress("calibrating", 0.2 * (turn + done / count))
                results = study.run(observer, sample)
                for index, seen in enumerate(self.statistics):
                    values = results[f"{PREFIX}activation/{index}"]
                    if np.isnan(values).any():
                        raise UsageError(f"sample {sample} makes '{seen.activation.name}' NaN")
                    note(seen, values)
                for index, rounder in self._rounders.items() if turn == 0 else ():
                    rounder.observe(results[f"{PREFIX}layer/{index}"])
        for rounder in self._rounders.values():
            rounder.conclude()

    def calibration(self, recipe: Recipe) -> Calibration:
        scales = equalization.channel_scales(self.statistics, recipe.equalization)
        return Calibration(
            [
                ranges.extent(seen, scales)
                if recipe.caution is None
                else ranges.range_by_error(seen, scales, recipe.caution)
                for seen in self.statistics
            ],
            [ranges.wide_range(seen, scales) for seen in self.statistics],
            scales,
            self._roundings(replace(recipe, caution=None)),
        )

    def _round(self, recipe: Recipe) -> list[Rounding | None]:
        scales = equalization.channel_scales(self.statistics, recipe.equalization)
        roundings: list[Rounding | None] = [None] * len(self._layout.layers)
        for index, rounder in self._rounders.items():
            group = self._layout.activations[self._layout.layers[index].input].group
            roundings[index] = rounder.rounded(
                None if group is None else scales.get(group),
                adapts=recipe.adapts_rounding,
                corrects=recipe.corrects_biases,
            )
        return roundings


def _wider_precisions(study: Study) -> list[str]:
    # ONNX Runtime would run 16 bits as floats, and Micro is to have integers only.
    has_int16 = study.options["quantize"] == "int8" and not study.is_onnx
    return ["int16"] * has_int16 + ["float"] * (study.options["runtime"] != "micro")


def _accuracy(
    study: Study, recipe: Recipe, score: Score, losses: list[Loss], widened: dict[str, str]
) -> Accuracy:
    noises: Counter[str] = Counter()
    for loss in losses:
        is_cured = loss.cure <= widened.keys()
        if loss.noise > 0 and not (
            is_cured and (widened[min(loss.cure)] == "float" or not loss.is_of_weights)
        ):
            noises[loss.layer] += loss.noise  # type: ignore[assignment]
    return Accuracy(
        runtime="ONNX Runtime" if study.is_onnx else "LiteRT",
        samples=len(study.training),
        held_out=0 if study.held_out == study.training else len(study.held_out),
        techniques=recipe.techniques(),
        outputs=score.outputs(),
        losses=tuple(
            LayerLoss(name=name, snr_db=decibels(noise), share=noise / noises.total())
            for name, noise in noises.most_common(_LOSSES_SHOWN)
        ),
        widened=widened,
    )
