"""Diagonals and bands of matrices."""

import numpy as np
from harness import boolean, c64, case, f32, i32, i64, tf

raw = tf.raw_ops

BANDS = [0, 1, -2, (-1, 2), (1, 2), (-2, -1), (0, 1)]


def round_trips(part, diag, set_diag, **options):
    def function(x):
        # TensorFlow infers a wrong rank for set_diag from a partly known shape.
        shapeless = tf.compat.v1.placeholder_with_default(-x, None)
        results = []
        for k in BANDS:
            band = part(input=x, k=k, padding_value=7.0, **options)
            rows, columns = tf.unstack(tf.shape(x)[-2:])
            results += [
                band,
                set_diag(input=shapeless, diagonal=band, k=k, **options),
                diag(
                    diagonal=band,
                    k=k,
                    num_rows=rows,
                    num_cols=columns,
                    padding_value=9.0,
                    **options,
                ),
            ]
        return results

    return function


def main_diagonals(x):
    diagonal = raw.MatrixDiagPart(input=x)
    return (
        diagonal,
        raw.MatrixDiag(diagonal=diagonal),
        raw.MatrixSetDiag(input=x[::-1], diagonal=diagonal),
        tf.linalg.band_part(x, 1, 0),
    )


V3 = raw.MatrixDiagPartV3, raw.MatrixDiagV3, raw.MatrixSetDiagV3

CASES = [
    *(
        case(f"main_{x.dtype.name}", main_diagonals, x, empty=True)
        for x in (f32("N", "H", "W", special=True), boolean("N", 3, 2), c64("N", 2, 3))
    ),
    case("bands_dynamic", round_trips(*V3), f32(2, "H>=3", "W>=3")),
    *(
        case(f"bands_{align}", round_trips(*V3, align=align), f32("N", 3, 5))
        for align in ("LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")
    ),
    case(
        "bands_v2",
        round_trips(raw.MatrixDiagPartV2, raw.MatrixDiagV2, raw.MatrixSetDiagV2),
        f32(5, 3),
    ),
    case(
        "inferred_sizes",
        lambda x: [
            tf.linalg.diag(x, k=k, **sizes)
            for k in (2, -1, (1, 2))
            for sizes in ({}, {"num_rows": 6}, {"num_cols": 7})
        ],
        i32("N", 2, 3),
    ),
    case(
        "run_time_k",
        lambda x, k: (
            raw.MatrixDiagPartV3(input=x, k=k, padding_value=0.0),
            raw.MatrixDiagV3(diagonal=x, k=k, num_rows=-1, num_cols=-1, padding_value=1.0),
        ),
        f32("H>=3", "W>=3"),
        i32(low=-2, high=3),
    ),
    case(
        "run_time_pair",
        lambda x, k: raw.MatrixDiagPartV3(input=x, k=k, padding_value=0.0),
        f32(3, 3),
        i32(2),
        refused="make k a constant",
    ),
    case(
        "band_part",
        lambda x: [tf.linalg.band_part(x, *ends) for ends in [(-1, 0), (0, -1), (0, 0), (-1, -1)]],
        f32(2, "H", "W", special=True),
        empty=True,
        exact=True,
    ),
    case(
        "band_part_run_time",
        tf.linalg.band_part,
        i32("H>=2", "W>=2"),
        i64(low=-1, high=3),
        i64(low=-1, high=3),
    ),
    case(
        "causal_mask_folds",
        lambda x: x * tf.linalg.band_part(np.ones((4, 4), np.float32), -1, 0),
        f32("N", 4, 4),
        nodes={"*": 1},
    ),
    case(
        "tensor_diagonals",
        lambda x, y: (raw.Diag(diagonal=x), raw.Diag(diagonal=x[0]), raw.DiagPart(input=y)),
        f32("N", 2, special=True),
        i32("N", 2, "N", 2),
    ),
]
