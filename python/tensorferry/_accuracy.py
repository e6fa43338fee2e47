from collections.abc import Mapping
from dataclasses import dataclass

# Below this, a tenth of the output is noise.
_POOR_DB = 20


@dataclass(frozen=True, kw_only=True)
class OutputAccuracy:
    name: str
    error: float
    """The RMS error over the RMS of the float output. Of integers, the share that differs."""
    snr_db: float | None
    agreement: float | None
    """Top-1, if the output has a row of scores for each sample. Of integers, the equal share."""


@dataclass(frozen=True, kw_only=True)
class LayerLoss:
    name: str
    snr_db: float
    """That of the outputs, were only this layer quantized."""
    share: float
    """Of the noise of all layers."""


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """What quantizing has cost, as measured on held-out samples. It prints as the command does."""

    runtime: str
    samples: int
    held_out: int
    """0 if there was just one sample, which then served both ends."""
    techniques: tuple[str, ...]
    outputs: tuple[OutputAccuracy, ...]
    losses: tuple[LayerLoss, ...]
    widened: Mapping[str, str]
    """The layers that `max_error` has kept in "int16" or "float"."""

    def __str__(self) -> str:
        where = f"{self.held_out} held-out samples" if self.held_out else "that same sample"
        lines = [
            f"calibrated on {self.samples} sample{'s' * (self.samples > 1)}, with "
            f"{', '.join(self.techniques) or 'minima and maxima'}",
            f"accuracy on {where.removesuffix('s' * (self.held_out == 1))}, in {self.runtime}:",
            *_columns({each.name: _measures(each) for each in self.outputs}),
        ]
        if self.widened:
            lines += ["layers kept wider:", *_columns(self.widened)]
        if self.losses:
            shares = {
                each.name: f"{each.share:4.0%} of the noise, SNR {each.snr_db:.1f} dB alone"
                for each in self.losses
            }
            lines += ["layers that lose most:", *_columns(shares)]
        ratios = [each.snr_db for each in self.outputs if each.snr_db is not None]
        if min(ratios, default=_POOR_DB) < _POOR_DB and not self.widened:
            lines.append(
                "warning: over a tenth of an output is noise; --max-error 0.05 would keep the "
                "layers that lose most wider"
            )
        return "\n".join(lines)


def _measures(output: OutputAccuracy) -> str:
    if output.snr_db is None:
        return f"{1 - output.error:.1%} equal"
    text = f"SNR {output.snr_db:.1f} dB, relative error {output.error:.3g}"
    return text if output.agreement is None else f"{text}, top-1 agreement {output.agreement:.1%}"


def _columns(rows: Mapping[str, str]) -> list[str]:
    width = max(map(len, rows), default=0)
    return [f"  {name:{width}}  {text}" for name, text in rows.items()]
