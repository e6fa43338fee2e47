"""Rounds weights so that a layer's output changes least, and corrects its bias.

Each weight is rounded in turn, and those that are left make up for its error as far as their inputs
are correlated with its own. This is the method of GPTQ (Frantar et al., 2022).
"""

import math

import numpy as np

from tensorferry._quantize.calibration import Rounding
from tensorferry._quantize.layout import Layer
from tensorferry._verify.protocols import Array

# Inputs are taken to be correlated only within blocks, which bounds the time and the memory.
_SMALLEST_BLOCK, _LARGEST_BLOCK = 256, 1152
_ROWS_PER_INPUT = 16
_FEWEST_ROWS = 8192
_ROWS_AT_ONCE = 256


class WeightRounder:
    """Its arrays are [groups, blocks, inputs of a block, ...], with a channel's taps together."""

    def __init__(self, layer: Layer, weights: Array, samples: int) -> None:
        self._layer = layer
        *kernel, self._channels, outputs = weights.shape
        self._taps = math.prod(kernel)
        self._inputs = self._taps * self._channels
        outputs //= layer.groups
        blocks = math.ceil(self._inputs / np.clip(8 * outputs, _SMALLEST_BLOCK, _LARGEST_BLOCK))
        self._blocks = (layer.groups, blocks, math.ceil(self._inputs / blocks))
        by_group = weights.reshape(self._taps, self._channels, layer.groups, outputs)
        self._weights = self._in_blocks(by_group.transpose(2, 1, 0, 3))

        wanted = max(_ROWS_PER_INPUT * self._blocks[-1], _FEWEST_ROWS)
        self._rows_per_sample = math.ceil(wanted / samples)
        self._rng = np.random.default_rng(0)
        self._waiting: list[Array] = []
        self._count = 0
        self._mean = np.zeros((*self._blocks, 1), np.float32)
        self._scatter = np.zeros((*self._blocks, self._blocks[-1]), np.float32)

    def observe(self, x: Array) -> None:
        """Takes some of the rows that the layer multiplies for the input `x`."""
        if x.size and (rows := self._some_rows(x)).size and np.isfinite(rows).all():
            self._waiting.append(rows)
        if sum(map(len, self._waiting)) >= _ROWS_AT_ONCE:
            self._absorb()

    def conclude(self) -> None:
        """Turns the covariance into how each error is passed on, from the loudest input down."""
        self._absorb()
        size = self._blocks[-1]
        self._variance = np.einsum("...ii->...i", self._scatter) / max(self._count, 1)
        self._order = np.argsort(-self._variance, -1)[..., None]
        # Few rows show correlations that are not there.
        damping = 0.01 + 0.5 * size / max(self._count, 1)
        self._left = np.empty_like(self._variance)
        for block in np.ndindex(self._blocks[:2]):
            order, variance = self._order[block][::-1, 0], self._variance[block]
            matrix = self._scatter[block][np.ix_(order, order)].astype(np.float64)
            matrix /= max(self._count, 1)
            floor = 1e-4 * float(variance.mean()) + 1e-30
            matrix[np.diag_indices(size)] += damping * variance[order] + floor
            factor = np.linalg.cholesky(matrix)[::-1, ::-1]
            self._scatter[block] = (factor / factor.diagonal()).T
            self._left[block] = factor.diagonal() ** 2

    def rounded(self, input_scales: Array | None, *, adapts: bool, corrects: bool) -> Rounding:
        """Without `adapts`, each weight goes to the nearest integer."""
        groups, largest = self._layer.groups, self._layer.largest
        factors = np.ones(groups * self._channels) if input_scales is None else input_scales
        factors = np.repeat(factors.astype(np.float32).reshape(groups, -1, 1, 1), self._taps, 2)
        factors = self._in_blocks(factors, filler=1)
        peaks = np.abs(self._weights * factors).max((1, 2), keepdims=True)
        scales = np.maximum(peaks, peaks.max() * 2.0**-20 or 1) / np.float32(largest)
        steps = scales / factors
        if adapts:
            integers, noise = self._adapted(steps)
        else:
            integers = np.rint(self._weights / steps)
            noise = np.square(self._weights - integers * steps) * self._variance[..., None]
        shift = ((self._weights - integers * steps) * self._mean).sum((1, 2))
        flat = integers.reshape(groups, -1, integers.shape[-1])[:, : self._inputs]
        by_tap = flat.reshape(groups, self._channels, self._taps, -1).transpose(2, 1, 0, 3)
        return Rounding(
            scales.ravel(),
            np.ascontiguousarray(by_tap, np.int8),
            shift.ravel() * corrects,
            float(noise.sum((1, 2)).mean() + (0 if corrects else np.square(shift).mean())),
        )

    def _adapted(self, steps: Array) -> tuple[Array, Array]:
        weights = np.take_along_axis(self._weights, self._order, 2)
        steps = np.take_along_axis(steps, self._order, 2)
        errors, residuals, ordered = (np.empty_like(weights) for _ in range(3))
        for turn in range(weights.shape[2]):
            now = np.s_[:, :, turn : turn + 1]
            wanted = weights[now] + self._scatter[now][..., :turn] @ errors[:, :, :turn]
            steps_taken = np.rint(wanted / steps[now])
            ordered[now] = np.clip(steps_taken, -self._layer.largest, self._layer.largest)
            errors[now] = weights[now] - ordered[now] * steps[now]
            residuals[now] = wanted - ordered[now] * steps[now]
        integers = np.empty_like(ordered)
        np.put_along_axis(integers, self._order, ordered, 2)
        return integers, np.square(residuals) * self._left[..., None]

    def _in_blocks(self, array: Array, filler: int = 0) -> Array:
        """From [groups, channels, taps, n]."""
        groups, blocks, size = self._blocks
        flat = array.reshape(groups, self._inputs, -1)
        padding = ((0, 0), (0, blocks * size - self._inputs), (0, 0))
        return np.pad(flat, padding, constant_values=filler).reshape(groups, blocks, size, -1)

    def _some_rows(self, x: Array) -> Array:
        """As [rows, all channels, taps]."""
        window = self._layer.window
        if window:
            x = np.pad(x, [(0, 0), *(axis[3:] for axis in window), (0, 0)])
            extents = tuple((kernel - 1) * rate + 1 for kernel, _, rate, *_ in window)
            if any(extent > size for extent, size in zip(extents, x.shape[1:-1], strict=True)):
                return x[:0]
            axes = tuple(range(1, 1 + len(window)))
            x = np.lib.stride_tricks.sliding_window_view(x, extents, axes)
            strides, rates = ([np.s_[:: axis[part]] for axis in window] for part in (1, 2))
            x = x[(np.s_[:], *strides, np.s_[:], *rates)]
        else:
            x = x.reshape(-1, x.shape[-1])
        places = x.shape[: 1 + len(window)]
        count = math.prod(places)
        chosen = self._rng.choice(count, min(count, self._rows_per_sample), replace=False)
        return np.asarray(x[np.unravel_index(chosen, places)].reshape(len(chosen), -1, self._taps))

    def _absorb(self) -> None:
        """Merges the mean and the scatter of the waiting rows with those so far."""
        if not self._waiting:
            return
        rows = np.concatenate(self._waiting)
        self._waiting = []
        count, total = len(rows), self._count + len(rows)
        by_group = rows.reshape(count, self._layer.groups, self._channels, self._taps)
        columns = self._in_blocks(np.moveaxis(by_group, 0, -1))
        mean = columns.mean(-1, keepdims=True)
        drift = (mean - self._mean) * math.sqrt(self._count * count / total)
        centred = np.concatenate([columns - mean, drift], -1)
        self._scatter += centred @ centred.swapaxes(-1, -2)
        self._mean += (mean - self._mean) * (count / total)
        self._count = total
