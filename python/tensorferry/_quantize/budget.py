"""Widens the fewest layers with which the outputs meet --max-error."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache

from tensorferry._errors import ConversionError
from tensorferry._quantize.sensitivity import Loss
from tensorferry._report import Obstacle

# Each costs a conversion, and a run of the held-out samples.
_MOST_LAYERS_RETRIED = 16

Precisions = dict[str, str]


def widen(
    losses: list[Loss], wider: list[str], budget: float, error_of: Callable[[Precisions], float]
) -> Precisions:
    """`wider` has the precisions to try, the preferred first. Raises ConversionError."""
    errors = []

    @cache
    def meets(layers: frozenset[str], precision: str) -> bool:
        errors.append(error_of(dict.fromkeys(sorted(layers), precision)))
        return errors[-1] <= budget

    found: list[Precisions] = []
    if meets(frozenset(), ""):
        return {}
    for precision in wider:
        # Weights stay int8 beside 16-bit activations.
        order = _by_gain([x for x in losses if precision == "float" or not x.is_of_weights])
        # A model that is float throughout is not what was asked for.
        most = min([len(order) - (precision == "float"), *(len(each) - 1 for each in found)])
        if most < 1 or not meets(frozenset(order[:most]), precision):
            continue
        count = bisect_left(
            range(most), True, key=lambda n: n > 0 and meets(frozenset(order[:n]), precision)
        )
        layers = frozenset(order[:count])
        for layer in order[:count][::-1][:_MOST_LAYERS_RETRIED]:
            if len(layers) > 1 and meets(layers - {layer}, precision):
                layers -= {layer}
        found.append(dict.fromkeys(sorted(layers), precision))
    if found:
        return found[-1]
    reason = (
        f"no mix of precisions that keeps an integer layer meets --max-error {budget:g}; the "
        f"least error is {min(errors):.3g}"
    )
    advice = "allow more than that, or convert without --quantize"
    obstacle = Obstacle(op="(model)", reason=reason, advice=advice, nodes=())
    raise ConversionError(f"{reason}; {advice}", [obstacle])


def _by_gain(losses: list[Loss]) -> list[str]:
    """Each next loss is the one that goes for the fewest further layers."""
    order: dict[str, None] = {}
    left = list(losses)
    while left := [loss for loss in left if not loss.cure <= order.keys()]:
        best = max(left, key=lambda loss: loss.noise / len(loss.cure - order.keys()))
        order |= dict.fromkeys(sorted(best.cure))
    return list(order)
