"""What is kept of an activation's values. None of it grows with the samples."""

import numpy as np

from tensorferry._quantize.layout import Activation
from tensorferry._verify.protocols import Array

_BINS_OF_TENSOR = 2048
_BINS_OF_CHANNEL = 64
_MOST_KEPT_VALUES = 1 << 15


class Statistics:
    """Two passes fill it: `stretch` finds the ends, and `count` then what lies between."""

    def __init__(self, activation: Activation, samples: int) -> None:
        self.activation = activation
        # For each channel if it can be equalized, and else for one. They always span 0.
        self.low: Array = np.zeros(1, np.float32)
        self.high: Array = np.zeros(1, np.float32)
        self.usual_peak: Array = np.zeros(1)
        self.counts: Array = np.zeros((1, 1))
        # Rows as they came, if the reader saturates at both ends.
        self.rows: list[Array] = []
        self._samples = samples
        self._seen = self._kept = 0
        self._rng = np.random.default_rng(0)

    def stretch(self, values: Array) -> None:
        columns = self._columns(values)
        low, high = columns.min(0, initial=0), columns.max(0, initial=0)
        self.low, self.high = np.minimum(self.low, low), np.maximum(self.high, high)
        self.usual_peak = self.usual_peak + np.maximum(-low, high) / np.float64(self._samples)
        if self.activation.reader in ("softmax", "sigmoid", "tanh") and values.size:
            self._keep(np.atleast_1d(values))

    def count(self, values: Array) -> None:
        columns = self._columns(values)
        channels = len(self.low)
        bins = _BINS_OF_TENSOR if channels == 1 else _BINS_OF_CHANNEL
        # Halves, since a mask may span all of float32.
        width = np.maximum(self.high / 2 - self.low / 2, 1e-30)
        places = ((columns / 2 - self.low / 2) * (bins / width)).astype(np.int32)
        places = np.clip(places, 0, bins - 1) + np.arange(channels, dtype=np.int32) * bins
        # Zero is on every grid.
        found = np.bincount(places[columns != 0], minlength=channels * bins)
        self.counts = self.counts + found.reshape(channels, bins)

    def centres(self) -> Array:
        """Of the bins, in the shape of the counts."""
        shares = (np.arange(self.counts.shape[1]) + 0.5) / self.counts.shape[1]
        low, high = self.low.astype(np.float64)[:, None], self.high.astype(np.float64)[:, None]
        return np.asarray(low + (high - low) * shares)

    def _columns(self, values: Array) -> Array:
        """Infinity, as in a mask, takes up no range."""
        columns = values.reshape(-1, 1 if self.activation.group is None else values.shape[-1])
        finite = np.isfinite(columns)
        return columns if finite.all() else np.where(finite, columns, 0)

    def _keep(self, values: Array) -> None:
        """Each sample has an equal share. One whose share is less than a row waits its turn."""
        self._seen += 1
        rows = values.reshape(-1, values.shape[-1] if self.activation.reader == "softmax" else 1)
        most = max(_MOST_KEPT_VALUES, min(64 * rows.shape[1], 32 * _MOST_KEPT_VALUES))
        room = most * self._seen // self._samples - self._kept
        if count := min(len(rows), max(room // rows.shape[1], not self.rows)):
            kept = rows[self._rng.choice(len(rows), count, replace=False)]
            self._kept += kept.size
            if self.rows and self.rows[-1].shape[1] == kept.shape[1]:
                kept = np.concatenate([self.rows.pop(), kept])
            self.rows.append(kept)
