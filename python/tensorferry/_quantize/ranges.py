"""Chooses how far each activation's integers reach."""

from itertools import product

import numpy as np

from tensorferry._quantize.calibration import ChannelScales, Range
from tensorferry._quantize.statistics import Statistics
from tensorferry._verify.protocols import Array

_STEPS = 255
# Sixteen bits can spare one for values that the samples did not reach.
_HEADROOM = 2
# A score this far below its row's best leaves nothing of a softmax, even in 16 bits. A sigmoid or
# a tanh is as flat this far out.
_NEGLIGIBLE = 16.0
# Less than this below, and a masked score would keep some weight.
_MASKED = 8.0


def scales_of(seen: Statistics, channel_scales: ChannelScales) -> Array:
    group = seen.activation.group
    return channel_scales[group] if group in channel_scales else np.ones(len(seen.low))


def extent(seen: Statistics, channel_scales: ChannelScales) -> Range:
    """From the least to the greatest value that makes a difference."""
    scales = scales_of(seen, channel_scales)
    low, high = float((seen.low / scales).min()), float((seen.high / scales).max())
    if seen.activation.reader == "softmax" and seen.rows:
        return min(_least_best(seen) - _NEGLIGIBLE, 0) if _has_mask(seen) else low, high
    if seen.activation.reader:
        return max(low, -_NEGLIGIBLE), min(high, _NEGLIGIBLE)
    return low, high


def wide_range(seen: Statistics, channel_scales: ChannelScales) -> Range:
    most = float(np.finfo(np.float32).max)
    low, high = extent(seen, channel_scales)
    return max(low * _HEADROOM, -most), min(high * _HEADROOM, most)


def range_by_error(seen: Statistics, channel_scales: ChannelScales, caution: float) -> Range:
    """The one with the least squared error, where that of clipping counts `caution` times."""
    low, high = extent(seen, channel_scales)
    if seen.rows:
        return _range_for_reader(seen, low, high)
    if low == high:
        return low, high
    scales = scales_of(seen, channel_scales)[:, None]
    weights, edges = np.histogram(
        seen.centres() / scales, 1024, (low, high), weights=seen.counts * scales**2
    )
    values = (edges[1:] + edges[:-1]) / 2
    shares = np.geomspace(1, 1 / 16, 64)
    lows, highs = low * shares, high * shares
    below = np.maximum(lows[:, None] - values, 0) ** 2 @ weights
    above = np.maximum(values - highs[:, None], 0) ** 2 @ weights
    rounding = ((highs - lows[:, None]) / _STEPS) ** 2 / 12 * weights.sum()
    errors = rounding + caution * (below[:, None] + above)
    first, second = np.unravel_index(errors.argmin(), errors.shape)
    return float(lows[first]), float(highs[second])


def _least_best(seen: Statistics) -> float:
    """The lowest of the rows' best scores, but for rows that are masked throughout."""
    best = np.concatenate([rows.max(1) for rows in seen.rows])
    return float(best[best > np.median(best) - 1000].min(initial=0))


def _has_mask(seen: Statistics) -> bool:
    return seen.activation.is_masked or bool(seen.low.min() < _least_best(seen) - 1000)


def _range_for_reader(seen: Statistics, low: float, high: float) -> Range:
    """Measures the error behind the op, to which the ends of the range may mean little."""
    reader = seen.activation.reader

    def read(x: Array) -> Array:
        if reader != "softmax":
            return np.tanh(x / 2 if reader == "sigmoid" else x)
        powers = np.exp(x - x.max(1, keepdims=True))
        return np.asarray(powers / powers.sum(1, keepdims=True))

    all_rows = [np.maximum(rows, np.finfo(np.float32).min / 2) for rows in seen.rows]
    exact = [read(rows) for rows in all_rows]
    rng = np.random.default_rng(0)
    # In the place of rounding, which would favour a grid that a few rows happen to lie on.
    noise = [rng.uniform(-0.5, 0.5, rows.shape).astype(np.float32) for rows in all_rows]

    def error(ends: Range) -> float:
        step = (ends[1] - ends[0]) / _STEPS
        total = 0.0
        for rows, wanted, jitter in zip(all_rows, exact, noise, strict=True):
            total += float(np.square(read(np.clip(rows + jitter * step, *ends)) - wanted).sum())
        return total

    highest_low = min(_least_best(seen) - _MASKED, 0) if reader == "softmax" else 0
    lows = np.linspace(low, max(low, highest_low), 12).tolist()
    highs = [high] if reader == "softmax" else np.linspace(high, high / 4, 6).tolist()
    return min(product(lows, highs), key=error)
