"""Tries each technique at other strengths, and without, and lets held-out samples choose."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tensorferry._accuracy import Accuracy, LayerLoss
from tensorferry._quantize.budget import Precisions, widen
from tensorferry._quantize.calibration import Calibration
from tensorferry._quantize.recipes import Calibrator, Recipe
from tensorferry._quantize.scoring import decibels
from tensorferry._quantize.sensitivity import Loss, find_losses
from tensorferry._quantize.study import Study

_LOSSES_SHOWN = 5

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


def search(
    study: Study, max_error: float | None, progress: Callable[[str, float], None]
) -> tuple[Calibration, Accuracy]:
    calibrator = Calibrator(study, lambda done: progress("calibrating", 0.4 * done))
    recipe = _all_that_applies(study)
    trials = [change for change in _TRIALS if all(getattr(recipe, key) for key in change)]
    calibration = calibrator.calibration(recipe)
    score = study.score(calibration)
    for number, change in enumerate(trials):
        progress("trying techniques", 0.4 + 0.4 * number / len(trials))
        other = calibrator.calibration(replace(recipe, **change))
        if (better := study.score(other)).clearly_beats(score):
            recipe, calibration, score = replace(recipe, **change), other, better

    def show_losses(done: float) -> None:
        progress("finding the layers that lose most", 0.8 + 0.2 * done)

    def error_of(precisions: Precisions) -> float:
        progress(f"trying {len(precisions)} wider layers", 1)
        return study.score(replace(calibration, precisions=precisions)).worst_error()

    losses = find_losses(study, calibrator.statistics, calibration, show_losses)
    if max_error is not None and score.worst_error() > max_error:
        precisions = widen(losses, _wider_precisions(study), max_error, error_of)
        calibration = replace(calibration, precisions=precisions)
        score = study.score(calibration)
    return calibration, Accuracy(
        runtime="ONNX Runtime" if study.is_onnx else "LiteRT",
        samples=len(study.training),
        held_out=0 if study.held_out == study.training else len(study.held_out),
        techniques=recipe.techniques(),
        outputs=score.outputs(),
        losses=_largest(losses, calibration.precisions),
        widened=calibration.precisions,
    )


def _all_that_applies(study: Study) -> Recipe:
    recipe = Recipe() if study.options["quantize"] == "int8" else Recipe(caution=None)
    if all(each.group is None for each in study.layout.activations):
        recipe = replace(recipe, equalization=0)
    if not any(layer.is_free for layer in study.layout.layers):
        recipe = replace(recipe, adapts_rounding=False, corrects_biases=False)
    return recipe


def _wider_precisions(study: Study) -> list[str]:
    # ONNX Runtime would run 16 bits as floats, and Micro is to have integers only.
    has_int16 = study.options["quantize"] == "int8" and not study.is_onnx
    return ["int16"] * has_int16 + ["float"] * (study.options["runtime"] != "micro")


def _largest(losses: list[Loss], widened: Precisions) -> tuple[LayerLoss, ...]:
    """Of those that are left, by layer."""
    noises: dict[str, float] = defaultdict(float)
    for loss in losses:
        enough = ("float",) if loss.is_of_weights else ("int16", "float")
        if loss.noise > 0 and not all(widened.get(layer) in enough for layer in loss.cure):
            noises[loss.layer] += loss.noise
    total = sum(noises.values())
    return tuple(
        LayerLoss(name=name, snr_db=decibels(noises[name]), share=noises[name] / total)
        for name in sorted(noises, key=lambda name: -noises[name])[:_LOSSES_SHOWN]
    )
