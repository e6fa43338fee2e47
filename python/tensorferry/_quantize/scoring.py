"""Compares a quantized model's outputs with the float model's."""

import math
from collections import defaultdict

import numpy as np

from tensorferry._accuracy import OutputAccuracy
from tensorferry._verify.protocols import Array, Arrays


class Score:
    def __init__(self) -> None:
        self._signal: dict[str, float] = defaultdict(float)
        self._noise: dict[str, float] = defaultdict(float)
        # Rows that agree, and all rows.
        self._votes: dict[str, Array] = defaultdict(lambda: np.zeros(2))
        self._reals: set[str] = set()
        self._noise_so_far: list[list[float]] = []

    def add(self, actual: Arrays, expected: Arrays) -> None:
        for name, wanted in expected.items():
            got = actual[name]
            if wanted.dtype.kind == "f":
                self._reals.add(name)
                self._add_reals(name, got, wanted)
            else:
                equal = np.count_nonzero(got == wanted) if got.shape == wanted.shape else 0
                self._signal[name] += wanted.size
                self._noise[name] += wanted.size - equal
                self._votes[name] += (equal, wanted.size)
        self._noise_so_far.append(list(self._noise.values()))

    def clearly_beats(self, other: "Score") -> bool:
        """By more than the luck of a few samples, which sways a classifier by several dB."""
        if self.noise() >= other.noise():
            return False
        if self.noise() < other.noise() / 2:
            return True
        gains = other._noise_by_sample() - self._noise_by_sample()
        return len(gains) > 1 and bool(gains.mean() > 1.5 * gains.std(ddof=1) / len(gains) ** 0.5)

    def _noise_by_sample(self) -> Array:
        signals = [self._signal[name] or 1 for name in self._noise]
        return np.asarray((np.diff(self._noise_so_far, axis=0, prepend=0) / signals).sum(1))

    def _add_reals(self, name: str, got: Array, wanted: Array) -> None:
        finite = np.isfinite(wanted)
        signal = float(np.square(wanted[finite], dtype=np.float64).sum())
        self._signal[name] += signal
        if got.shape != wanted.shape:  # As when a detector finds another number of boxes.
            self._noise[name] += signal
            return
        noise = float(np.square(got[finite].astype(np.float64) - wanted[finite]).sum())
        self._noise[name] += math.inf if math.isnan(noise) else noise
        if wanted.ndim >= 2 and wanted.size == len(wanted) * wanted.shape[-1] > len(wanted):
            self._votes[name] += (np.sum(got.argmax(-1) == wanted.argmax(-1)), len(wanted))

    def _share(self, name: str) -> float:
        noise, signal = self._noise[name], self._signal[name]
        return 0 if noise == 0 else noise / signal if signal else math.inf

    def _errors(self) -> list[float]:
        """Of integers, it is the share that is wrong."""
        return [self._share(name) ** (0.5 if name in self._reals else 1) for name in self._signal]

    def noise(self) -> float:
        """As a share of the signal's power, with all outputs counting alike."""
        return float(np.mean(np.square(self._errors())))

    def worst_error(self) -> float:
        return max(self._errors())

    def outputs(self) -> tuple[OutputAccuracy, ...]:
        return tuple(
            OutputAccuracy(
                name=name,
                error=error,
                snr_db=decibels(error**2) if name in self._reals else None,
                agreement=float(votes[0] / votes[1]) if (votes := self._votes[name])[1] else None,
            )
            for name, error in zip(self._signal, self._errors(), strict=True)
        )


def decibels(noise: float) -> float:
    """Within what float32 can tell, so that JSON can hold it."""
    return -10 * math.log10(min(max(noise, 1e-15), 1e15))
