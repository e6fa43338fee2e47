"""Scales channels so that the narrow ones get more of their tensor's integers."""

import numpy as np

from tensorferry._quantize.calibration import ChannelScales
from tensorferry._quantize.statistics import Statistics
from tensorferry._verify.protocols import Array

# The highest of a channel's peaks, over their mean, if it is as loud in all samples.
_CALM = 2


def channel_scales(statistics: list[Statistics], strength: float) -> ChannelScales:
    """A `strength` of 1 makes all channels as wide, and less leaves more to the next weights."""
    shares: dict[int, list[Array]] = {}
    for seen in statistics:
        if strength and seen.activation.group is not None and (seen.high > seen.low).any():
            shares.setdefault(seen.activation.group, []).append(_shares(seen))
    return {
        group: (np.max(each, 0) ** strength).astype(np.float32) for group, each in shares.items()
    }


def _shares(seen: Statistics) -> Array:
    """How much of its tensor's reach each channel may take, on the side where it takes more."""
    low, high = -seen.low.astype(np.float64), seen.high.astype(np.float64)
    peak = np.maximum(low, high)
    least = peak.max() / 4
    shares = np.maximum(low / max(low.max(), least), high / max(high.max(), least))
    # A channel whose peak varies much from sample to sample will meet louder ones.
    unrest = np.divide(peak, seen.usual_peak, out=np.ones_like(peak), where=peak > 0)
    shares *= np.maximum(unrest, max(np.median(unrest), _CALM)) / _CALM
    # One that the samples hardly woke may be as loud as the others.
    return np.asarray(np.clip(shares, min(np.median(shares[peak > 0]) / 2, 1 / 16), 1))
