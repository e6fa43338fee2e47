"""Matrix products and other contractions."""

import itertools

from harness import at_most, case, f32, tensor, tf, weights
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

raw = tf.raw_ops

_FLIPS = list(itertools.product((False, True), repeat=2))
_EQUATIONS = {
    "ij,jk->ik": (("N", "K"), ("K", 3)),
    "ij,kj->ki": (("N", 4), ("M", 4)),
    "abc,cde->abde": (("N", "T", 4), (4, 2, 3)),
    "abcd,cde->abe": (("N", "T", 2, 3), (2, 3, 4)),
    "aecd,abcd->acbe": (("N", "S", 2, 3), ("N", "T", 2, 3)),
    "i,i->": (("N",), ("N",)),
    "i,j->ji": (("N",), (3,)),
    "ij,ij->ij": (("N", 2), ("N", 2)),
    ",i->i": ((), ("N",)),
    "abc,bd->d": (("N", 2, 3), (2, "M")),
    "...ij,...jk->...ik": (("N", 1, 2, 3), ("M", 3, 4)),
    "i...j,j->...i": (("N", 2, "M", 3), (3,)),
    "...i,...i->...": ((1, 3), ("N", 2, 3)),
    "iij,jkk->ik": (("N", "N", 2), (2, 3, 3)),
    "ijk->kj": (("N", 2, 3),),
    "ii->": (("N", "N"),),
    "ijii->ji": (("N", 2, "N", "N"),),
    "ij->iji": (("N", 2),),
    "...ii->...i": (("N", 3, 3),),
}


def matmuls(x, y):
    return [
        raw.MatMul(
            a=tf.transpose(x) if flip_x else x,
            b=tf.transpose(y) if flip_y else y,
            transpose_a=flip_x,
            transpose_b=flip_y,
        )
        for flip_x, flip_y in _FLIPS
    ]


def xla_dot(x, y):
    axes = xla_data_pb2.DotDimensionNumbers(
        lhs_batch_dimensions=[1],
        rhs_batch_dimensions=[2],
        lhs_contracting_dimensions=[3, 0],
        rhs_contracting_dimensions=[0, 3],
    )
    dtype = tf.int32 if x.dtype.is_integer else x.dtype
    return xla.dot_general(x, y, axes, preferred_element_type=dtype.as_numpy_dtype, use_v2=True)


def xla_dot_as_einsum(x, y):
    dtype = tf.int32 if x.dtype.is_integer else x.dtype
    return tf.einsum("jbmi,inbj->bmn", tf.cast(x, dtype), tf.cast(y, dtype))


CASES = [
    *(
        case(
            f"matmul_{dtype.name}",
            matmuls,
            tensor(dtype, "N", "K"),
            tensor(dtype, "K", 3),
            sizes=[{"N": 2, "K": 5}, {"N": 0, "K": 2}, {"N": 2, "K": 0}],
        )
        for dtype in (tf.float32, tf.float64, tf.float16, tf.bfloat16, tf.int32, tf.int64)
    ),
    case(
        "batch_matmul",
        lambda x, y: [raw.BatchMatMul(x=x, y=y, adj_x=p, adj_y=q) for p, q in _FLIPS],
        *[f32("N", 2, 3, 3)] * 2,
        empty=True,
    ),
    case(
        "batches_broadcast",
        lambda x, y: [
            raw.BatchMatMulV2(x=x, y=y),
            raw.BatchMatMulV2(x=x, y=weights(1, 2, 3, 2)),
            raw.BatchMatMulV2(x=weights(4, 3), y=y),
            raw.BatchMatMulV2(x=x, y=weights(4, 3), adj_y=True),
        ],
        f32("N", 1, 2, 3),
        f32("M", 3, 2),
        sizes=[{"N": 2, "M": 3}, {"N": 1, "M": 1}, {"N": 0, "M": 2}, {"N": 2, "M": 0}],
    ),
    case(
        "transposed_batch_of_empty_matrices",
        lambda x, y: tf.transpose(x, [1, 0, 2]) @ y,
        f32("N", 2, 3),
        f32(2, 3, 4),
        empty=True,
    ),
    case(
        "batch_of_empty_sums",
        lambda x, y: [tf.matmul(x, y, transpose_a=True), tf.matmul(y, y * 3, transpose_a=True) * 2],
        f32(2, "K", 4),
        f32(2, "K", 3),
        empty=True,
    ),
    case(
        "batch_matmul_widens",
        lambda x, y: raw.BatchMatMulV3(x=x, y=y, Tout=tf.int32),
        tensor(tf.int8, "N", 2, 3, special=True),
        tensor(tf.uint8, 3, 4, special=True),
    ),
    *(
        case(
            f"einsum_{equation}",
            lambda *xs, equation=equation: raw.Einsum(inputs=list(xs), equation=equation),
            *(f32(*shape) for shape in shapes),
            empty=True,
            nodes={"Einsum": 0, "MatMul": at_most(1)},
        )
        for equation, shapes in _EQUATIONS.items()
    ),
    case(
        "einsum_of_three_integers",
        lambda x, y: tf.einsum("ij,jk,kl", x, y, y),
        tensor(tf.int64, "N", 3),
        tensor(tf.int64, 3, 3),
    ),
    *(
        case(
            f"xla_dot_{dtype.name}",
            xla_dot,
            tensor(dtype, 2, "N", "M", 3, low=-100, high=100),
            tensor(dtype, 3, 4, "N", 2),
            reference=xla_dot_as_einsum,
        )
        for dtype in (tf.float32, tf.int8)
    ),
    *(
        case(
            f"cross_{dtype.name}",
            lambda x, y: raw.Cross(a=x, b=y),
            *[tensor(dtype, "N", 2, 3)] * 2,
            empty=True,
        )
        for dtype in (tf.float32, tf.int32)
    ),
]
