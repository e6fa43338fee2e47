"""Sparse tensors from the dense inputs of a case, and back to its results."""

from harness import tf


def masked(x, mask):
    indices = tf.where(mask)
    return tf.SparseTensor(indices, tf.gather_nd(x, indices), tf.shape(x, tf.int64))


def parts(x):
    return x.indices, x.values, x.dense_shape
