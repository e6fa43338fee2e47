"""Watches the float model, and then makes a calibration with any mix of techniques."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from tensorferry._errors import UsageError
from tensorferry._quantize import ranges
from tensorferry._quantize.calibration import Calibration, Rounding
from tensorferry._quantize.equalization import channel_scales
from tensorferry._quantize.layout import PREFIX
from tensorferry._quantize.rounding import WeightRounder
from tensorferry._quantize.statistics import Statistics
from tensorferry._quantize.study import Study


@dataclass(frozen=True)
class Recipe:
    """bench/calibration_techniques.py shows what each is worth."""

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


class Calibrator:
    def __init__(self, study: Study, progress: Callable[[float], None]) -> None:
        self._layout = layout = study.layout
        count = len(study.training)
        self.statistics = [Statistics(each, count) for each in layout.activations]
        self._rounders = {
            index: WeightRounder(layout.layers[index], weights, count)
            for index, weights in enumerate(study.weights())
            if layout.layers[index].is_free
        }
        self._roundings = lru_cache(maxsize=2)(self._round)

        observer = study.probe("observer")
        study.expect(observer)
        for turn, note in enumerate([Statistics.stretch, Statistics.count]):
            observer.restart()
            for done, sample in enumerate(study.training):
                progress((turn + done / count) / 2)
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
        scales = channel_scales(self.statistics, recipe.equalization)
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
        scales = channel_scales(self.statistics, recipe.equalization)
        roundings: list[Rounding | None] = [None] * len(self._layout.layers)
        for index, rounder in self._rounders.items():
            group = self._layout.activations[self._layout.layers[index].input].group
            roundings[index] = rounder.rounded(
                None if group is None else scales.get(group),
                adapts=recipe.adapts_rounding,
                corrects=recipe.corrects_biases,
            )
        return roundings
