"""Random cases have no rows in the table of outcomes, so each shortfall must show its cause."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pytest
from outcomes.observation import Observation, Shortfall
from outcomes.reasons import reason_for

from harness.checking import observe
from harness.oracle import tf
from harness.profiles import PROFILES
from harness.reference import Reference
from harness.targets import DESTINATIONS


def _takes_float64(reference: Reference, _: Shortfall) -> bool:
    return any(spec.dtype.real_dtype == tf.float64 for spec in reference.case.inputs)


def _has_empty_tensor(_: Reference, shortfall: Shortfall) -> bool:
    return shortfall.has_empty_tensor


def _has_bound(reference: Reference, _: Shortfall) -> bool:
    return any(dim.most is not None for spec in reference.case.inputs for dim in spec.named_dims)


def _masks(reference: Reference, _: Shortfall) -> bool:
    """`tf.boolean_mask` is the only step whose size depends on the data."""
    return any(node.op == "Where" for node in reference.source.graph_def().node)


#: What must hold of the source model or of the run, by target and entry of reasons.toml.
_CAUSES: dict[tuple[str, str], Callable[[Reference, Shortfall], bool]] = {
    ("tflite", "float64"): _takes_float64,
    ("tflite", "empty-in-xnnpack"): _has_empty_tensor,
    ("tflite", "empty-batch"): _has_empty_tensor,
    ("tflite", "image-too-small"): _has_empty_tensor,
    ("stablehlo", "output-sized-by-data"): _masks,
    ("stablehlo", "unbounded-size"): _masks,
    ("xla", "mixes-rows"): _has_bound,
    ("xla", "bounded-size"): _masks,
    ("xla", "bound-of-one"): _masks,
    ("xla", "needs-constant"): _masks,
}


def check_random_case(
    reference: Reference, target: str, folder: Path, flags: Sequence[str] = ()
) -> None:
    """Passes only if it matched in one of the target's runtimes, and is skipped if it could not."""
    __tracebackhide__ = True
    seen = observe(reference, target, folder, flags, DESTINATIONS[target].second_opinions)
    if target in PROFILES:
        _check_on_profile(seen, target)
        return
    for shortfall in seen.shortfalls:
        has_cause = _CAUSES.get((target, reason_for(shortfall, target)))
        assert has_cause and has_cause(reference, shortfall), str(shortfall)
    if not seen.agreement.startswith("matches") or "without XLA" in seen.agreement:
        assert seen.shortfalls or seen.agreement, "no run was made"
        pytest.skip(str(seen.shortfalls[0])[:200] if seen.shortfalls else seen.agreement)


def _check_on_profile(seen: Observation, profile: str) -> None:
    """A profile may refuse for any of its reasons. What it writes may fail only on no elements."""
    __tracebackhide__ = True
    for shortfall in seen.shortfalls:
        reason_for(shortfall, profile)
        is_loud = shortfall.kind == "fails" and shortfall.has_empty_tensor
        assert shortfall.kind == "refused" or is_loud, str(shortfall)
    assert seen.shortfalls or seen.agreement, "no run was made"
