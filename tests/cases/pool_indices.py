"""Max pooling that also tells where each maximum is."""

from functools import partial

import numpy as np
from harness import case, f32, f64, i32, tf, u8


def pool(kernel, strides, padding, x):
    return [
        tf.nn.max_pool_with_argmax(x, kernel, strides, padding, include_batch_in_index=batch)
        for batch in (False, True)
    ]


CASES = [
    case("tiles", partial(pool, 2, 2, "VALID"), f32("N", "H>=2", "W>=2", 3), exact=True),
    case("same", partial(pool, (3, 4), (2, 1), "SAME"), f32("N", "H", "W", "C"), exact=True),
    case("gaps", partial(pool, 2, 3, "SAME"), f64(2, 7, 8, 2), route="saved_model", exact=True),
    case("ties", partial(pool, 3, 2, "SAME"), i32("N", "H", "W", 2, low=-2, high=0)),
    case("ties_with_padding", partial(pool, 3, 1, "SAME"), u8(1, 4, 5, 2, choices=[0, 0, 0, 0, 1])),
    case("lowest", partial(pool, 3, 1, "SAME"), f32(1, 3, 3, 1, values=np.finfo("f").min)),
]
