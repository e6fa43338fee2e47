"""Ties, NaN and infinity in gradient ops. The XLA target leaves these to XLA's own kernels."""

import numpy as np
import pytest
from cases.gradients import KINKS, STEPS, activations, pool_gradients, slopes
from harness import case, check, f32, tf


def max_pool_gradient(x):
    dy = tf.ones_like(x[:, ::2, ::2])
    window = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    return tf.raw_ops.MaxPoolGrad(orig_input=x, orig_output=dy, grad=dy, **window)


CORNERS = [
    case("nan", activations, f32(6, 8, special=[*KINKS, np.nan]), f32(6, 8, special=[0, np.nan])),
    case("infinite_slopes", lambda y: slopes(y, y * 0)[2:], f32(values=[3e38, 0])),
    case("ties", pool_gradients, f32(2, 5, 3, 2, choices=STEPS)),
    case("max_pool", max_pool_gradient, f32(2, 5, 7, 2, special=[np.nan, -np.inf])),
]


@pytest.mark.parametrize("corner", CORNERS, ids=lambda corner: corner.name)
def test_they_are_as_in_tensorflow(corner, translation):
    check(corner, translation)
