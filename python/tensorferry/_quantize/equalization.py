"""Scales channels so that the narrow ones get more of their tensor's integers."""

import numpy as np

from tensorferry._quantize.calibration import ChannelScales
from tensorferry._quantize.statistics import Statistics
from tensorferry._verify.protocols import Array

# A channel that the samples hardly woke may yet be loud.
_QUIETEST = 1 / 16


def channel_scales(statistics: list[Statistics], strength: float) -> ChannelScales:
    """A `strength` of 1 makes all channels as wide, and less leaves more to the next weights."""
    widths: dict[int, list[Array]] = {}
    for seen in statistics:
        if seen.activation.group is not None and (seen.high > seen.low).any():
            widths.setdefault(seen.activation.group, []).append(_shares(seen))
    return {
        group: (np.maximum(np.max(shares, 0), _QUIETEST) ** strength).astype(np.float32)
        for group, shares in widths.items()
    }


def _shares(seen: Statistics) -> Array:
    """How much of its tensor's reach each channel takes, on the side where it takes more."""
    low, high = -seen.low.astype(np.float64), seen.high.astype(np.float64)
    least = max(low.max(), high.max()) / 4
    return np.asarray(np.maximum(low / max(low.max(), least), high / max(high.max(), least)))
