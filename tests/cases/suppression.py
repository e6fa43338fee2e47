"""Non-maximum suppression."""

from functools import partial

import numpy as np
from harness import case, f16, f32, i32, tf

raw = tf.raw_ops
# Corners come in either order.
BOXES = f32("N", 4, low=0, high=1)
SCORES = f32("N", low=0, high=1)
COUNTS = {"sizes": [{"N": 1}, {"N": 9}, {"N": 150}], "empty": True}
# Equal scores, equal boxes, boxes without area, and overlaps that equal the threshold.
TIED = (f32("N", 4, choices=[0, 1, 2, 4]), f32("N", choices=[0.25, 0.5, 0.75, 1]))


def v5(boxes, scores, limit=20, iou=0.5, score=0.25, sigma=0.0, pad=False):
    return raw.NonMaxSuppressionV5(
        boxes=boxes,
        scores=scores,
        max_output_size=limit,
        iou_threshold=iou,
        score_threshold=score,
        soft_nms_sigma=sigma,
        pad_to_max_output_size=pad,
    )


def earlier_versions(boxes, scores):
    first = {"boxes": boxes, "scores": scores, "max_output_size": 30}
    second = {**first, "iou_threshold": 0.3}
    third = {**second, "score_threshold": 0.5}
    return [
        raw.NonMaxSuppression(**first),
        raw.NonMaxSuppressionV2(**second),
        raw.NonMaxSuppressionV3(**third),
        raw.NonMaxSuppressionV4(**second, score_threshold=0.4),
        raw.NonMaxSuppressionV4(**third, pad_to_max_output_size=True),
    ]


def combined(boxes, scores, per_class=3, total=8, iou=0.4, score=0.3, **options):
    return tf.image.combined_non_max_suppression(
        boxes, scores, per_class, total, iou, score, **options
    )


def detections(sets, classes=3, low=0):
    return f32("B", "N", sets, 4, low=-0.2, high=1.2), f32("B", "N", classes, low=low, high=1)


def fraction():
    return f32(low=0.1, high=0.6)


CASES = [
    case("earlier_versions", earlier_versions, BOXES, SCORES, **COUNTS),
    case("hard", v5, BOXES, SCORES, **COUNTS, exact=True, nodes={"NonMaxSuppression": 1}),
    case("ties", v5, *TIED, **COUNTS, exact=True),
    case("nothing_wanted", partial(v5, limit=0), BOXES, SCORES),
    case("nothing_passes", partial(v5, score=2.0, pad=True), BOXES, SCORES),
    case(
        "scores_not_finite",
        partial(v5, score=-np.inf),
        BOXES,
        f32("N", special=[np.nan, np.inf, -np.inf]),
        **COUNTS,
    ),
    case(
        "settings_from_inputs",
        partial(v5, pad=True),
        BOXES,
        SCORES,
        i32(low=1, high=12),
        fraction(),
        fraction(),
        **COUNTS,
    ),
    case(
        "half_overlap_rounds_to_the_threshold",
        lambda boxes, scores: tf.image.non_max_suppression(boxes, scores, 5, 1 / 3),
        f16(values=[[0, 0, 1, 2], [0, 1, 1, 3], [0, 0, 1, 1]]),
        f16(values=[3, 2, 1]),
    ),
    case("soft", partial(v5, sigma=0.5), BOXES, SCORES, **COUNTS),
    case("soft_padded", partial(v5, sigma=0.1, pad=True), f32(12, 4), f32(12)),
    case("soft_negative", partial(v5, sigma=0.2, score=-2.0, limit=200), BOXES, f32("N"), **COUNTS),
    *(
        case(
            f"sigma_{sigma}_from_input",
            lambda boxes, scores, sigma: v5(boxes, scores, sigma=sigma),
            *inputs,
            f32(values=sigma),
            **COUNTS,
        )
        for sigma, inputs in [(0.0, TIED), (0.3, (BOXES, SCORES))]
    ),
    case("combined_shared_boxes", combined, *detections(1), empty="N"),
    case("combined_own_boxes", partial(combined, clip_boxes=False), *detections(3), empty="B"),
    case("combined_any_classes", partial(combined, pad_per_class=True), *detections("C", "C")),
    case("combined_wide", partial(combined, total=50, pad_per_class=True), *detections(1)),
    case(
        "combined_logits",
        partial(combined, per_class=9, total=30, score=-np.inf),
        *detections(1, low=-3),
    ),
    case(
        "combined_settings_from_inputs",
        combined,
        *detections(1),
        i32(low=1, high=5),
        i32(low=1, high=20),
        fraction(),
        fraction(),
    ),
]
