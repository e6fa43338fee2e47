"""Finds how much of the outputs' noise each activation and each layer's weights cause."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensorferry._quantize.calibration import Calibration
from tensorferry._quantize.layout import PREFIX
from tensorferry._quantize.ranges import scales_of
from tensorferry._quantize.scoring import Score
from tensorferry._quantize.statistics import Statistics
from tensorferry._quantize.study import Study
from tensorferry._verify.protocols import Array

# So that the time grows no faster than the model. Past that, neighbours are tried together.
_MOST_RUNS = 384
_MOST_SAMPLES = 16


@dataclass(frozen=True)
class Loss:
    layer: str
    noise: float
    """As a share of the outputs' power."""
    cure: frozenset[str]
    """The source nodes that must be wider for it to go."""
    is_of_weights: bool = False


def find_losses(
    study: Study,
    statistics: list[Statistics],
    calibration: Calibration,
    progress: Callable[[float], None],
) -> list[Loss]:
    """The largest first. Each comes from rounding one activation, with all others exact."""
    layout = study.layout
    grids = [_grid(study, seen, calibration, index) for index, seen in enumerate(statistics)]
    fed = {f"{PREFIX}grid/{index}": grid for index, grid in enumerate(grids)}
    rounded = [index for index, each in enumerate(layout.activations) if each.neighbours]
    if not rounded:
        return []
    trials = np.array_split(rounded, min(len(rounded), _MOST_RUNS))
    samples = study.held_out[: min(_MOST_RUNS // len(trials), _MOST_SAMPLES)]
    simulator = study.probe("simulator")
    noises: dict[int, float] = {}
    for number, trial in enumerate(trials):
        progress(number / len(trials))
        fed[f"{PREFIX}rounds"] = np.isin(np.arange(len(grids)), trial)
        simulator.restart()
        score = Score()
        for place, sample in enumerate(samples):
            score.add(study.run(simulator, sample, fed), study.expected[place])
        noises |= dict.fromkeys(trial.tolist(), score.noise() / len(trial))

    writers = {layer.output: layer.source for layer in layout.layers}
    losses = [
        Loss(
            writers.get(index, re.sub(r"(#[0-9a-f]+)+$", "", each.name)),
            noise,
            frozenset(each.neighbours),
        )
        for index, noise in noises.items()
        for each in [layout.activations[index]]
    ]
    for layer, rounding in zip(layout.layers, calibration.roundings, strict=True):
        # Both noises arise in the layer's output, and so are passed on alike.
        own = float(np.mean(np.square(grids[layer.output][0], dtype=np.float64))) / 12
        if rounding is not None:
            noise = noises[layer.output] * rounding.noise / own
            losses.append(Loss(layer.source, noise, frozenset([layer.source]), is_of_weights=True))
    return sorted((each for each in losses if not math.isnan(each.noise)), key=lambda x: -x.noise)


def _grid(study: Study, seen: Statistics, calibration: Calibration, index: int) -> Array:
    """The step and the two ends, in the units of the model as it came."""
    if study.options["quantize"] == "int8":
        low, high = seen.activation.fixed or calibration.int8[index]
        step = (high - low) / 255
    else:
        high = max(map(abs, seen.activation.fixed or calibration.int16[index]))
        low, step = -high, high / 32767
    grid = np.outer([step or 1, low, high], scales_of(seen, calibration.channel_scales))
    return (grid[:, 0] if seen.activation.group is None else grid).astype(np.float32)
