"""Chooses how far each activation's integers reach."""

from itertools import product

import numpy as np

from tensorferry._quantize.calibration import ChannelScales, Range
from tensorferry._quantize.statistics import Statistics
from tensorferry._verify.protocols import Array

_STEPS = 255
_BINS = 1024
# The multiples of each end that are tried.
_REACHES = 2 ** np.linspace(1, -4, 81)
_VALUES_IN_TAIL = 32
_LARGEST = float(np.finfo(np.float32).max)
# Sixteen bits can spare one for values that the samples did not reach.
_HEADROOM = 2
# A score this far below its row's best leaves nothing of a softmax, even in 16 bits.
_NEGLIGIBLE = 16.0
# Less than this below, and a masked score would keep some weight.
_MASKED = 8.0
_FLAT_BEYOND = {
    "sigmoid": (-12, 12),
    "tanh": (-6, 6),
    "gelu": (-4.5, _LARGEST),
    "hard_swish": (-3, _LARGEST),
}


def scales_of(seen: Statistics, channel_scales: ChannelScales) -> Array:
    group = seen.activation.group
    return channel_scales[group] if group in channel_scales else np.ones(len(seen.low))


def extent(seen: Statistics, channel_scales: ChannelScales) -> Range:
    """From the least to the greatest value that makes a difference."""
    scales = scales_of(seen, channel_scales)
    low, high = float((seen.low / scales).min()), float((seen.high / scales).max())
    if seen.activation.reader == "softmax" and seen.rows:
        return min(_least_best(seen) - _NEGLIGIBLE, 0) if _has_mask(seen) else low, high
    if seen.activation.reader in _FLAT_BEYOND:
        lowest, highest = _FLAT_BEYOND[seen.activation.reader]
        return max(low, lowest), min(high, highest)
    return low, high


def wide_range(seen: Statistics, channel_scales: ChannelScales) -> Range:
    low, high = extent(seen, channel_scales)
    return max(low * _HEADROOM, -_LARGEST), min(high * _HEADROOM, _LARGEST)


def range_by_error(seen: Statistics, channel_scales: ChannelScales, caution: float) -> Range:
    """The one with the least squared error, where that of clipping counts `caution` times."""
    low, high = extent(seen, channel_scales)
    scales = scales_of(seen, channel_scales)[:, None]
    values = seen.centres() / scales
    # What lies beyond the extent is left out.
    counts, edges = np.histogram(values, _BINS, (low, high), weights=seen.counts)
    weights, _ = np.histogram(values, _BINS, (low, high), weights=seen.counts * scales**2)
    if low < high and counts.any():
        centres = (edges[1:] + edges[:-1]) / 2
        lows, highs = low * _REACHES, high * _REACHES
        below = _clipping(-centres[::-1], counts[::-1], weights[::-1], -lows)
        above = _clipping(centres, counts, weights, highs)
        rounding = ((highs - lows[:, None]) / _STEPS) ** 2 / 12 * weights.sum()
        errors = rounding + caution * (below[:, None] + above)
        first, second = np.unravel_index(errors.argmin(), errors.shape)
        ends = float(lows[first]), float(highs[second])
    else:
        ends = low, high
    if seen.rows:
        return _range_for_reader(seen, low, max(high, ends[1]))
    lowest, highest = _FLAT_BEYOND.get(seen.activation.reader or "", (-_LARGEST, _LARGEST))
    return max(ends[0], lowest), min(ends[1], highest)


def _clipping(values: Array, counts: Array, weights: Array, limits: Array) -> Array:
    """The squared error of clipping at each limit, for as many new values as there were old."""
    errors = np.maximum(values - limits[:, None], 0) ** 2 @ weights
    # One of them will pass the greatest so far, by about the mean excess of the greatest few.
    most = np.clip(counts.sum() ** 0.5, 1, _VALUES_IN_TAIL)
    in_tail = np.clip(most - (np.cumsum(counts[::-1])[::-1] - counts), 0, counts)
    tail = np.flatnonzero(in_tail)
    excess = float(np.average(values - values[tail[0]], weights=in_tail))
    if excess > 0:
        margins = limits - values[tail[-1]]
        beyond = np.exp(-np.maximum(margins, 0) / excess) * excess
        weight = weights[tail].sum() / counts[tail].sum()
        errors += weight * 2 * beyond * (excess + np.maximum(-margins, 0))
    return np.asarray(errors)


def _least_best(seen: Statistics) -> float:
    """The lowest of the rows' best scores, but for rows that are masked throughout."""
    best = np.concatenate([rows.max(1) for rows in seen.rows])
    return float(best[best > min(best.max(), 0) - 1000].min(initial=0))


def _has_mask(seen: Statistics) -> bool:
    lowest = min(seen.low.min(), *(rows.min() for rows in seen.rows))
    return seen.activation.is_masked or bool(lowest < _least_best(seen) - 1000)


def _range_for_reader(seen: Statistics, low: float, high: float) -> Range:
    """Measures the error behind the op, to which the ends of the range may mean little."""
    reader = seen.activation.reader

    def read(x: Array) -> Array:
        if reader != "softmax":
            return np.tanh(x / 2 if reader == "sigmoid" else x)
        powers = np.exp(x - x.max(1, keepdims=True))
        return np.asarray(powers / powers.sum(1, keepdims=True))

    all_rows = [np.maximum(rows, -_LARGEST / 2) for rows in seen.rows]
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
    candidates: list[Range] = list(product(lows, highs))
    return min(candidates, key=error)
