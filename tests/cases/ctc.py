"""CTC's beam search and loss."""

import numpy as np
from harness import case, f32, i32, tf

raw = tf.raw_ops


def decode(logits, lengths, **options):
    """As dense labels, whose sizes every target can tell."""
    *sparse, scores = raw.CTCBeamSearchDecoder(inputs=logits, sequence_length=lengths, **options)
    shape = tf.gather(tf.shape(logits, tf.int64), [1, 0])
    dense = [tf.scatter_nd(*each, shape) for each in zip(*sparse[:2], strict=True)]
    return dense, sparse[2], scores


def in_function(logits, lengths):
    """A function names each result by its list."""
    return tf.function(decode)(logits, lengths, beam_width=4, top_paths=3, merge_repeated=False)


def sparse_loss(logits, labels, lengths, op=raw.CTCLoss, **options):
    places = tf.where(labels >= 0)
    values = tf.gather_nd(labels, places)
    return op(
        inputs=logits,
        labels_indices=places,
        labels_values=values,
        sequence_length=lengths,
        **options,
    )


def with_options(*given):
    return [
        sparse_loss(*given, ignore_longer_outputs_than_inputs=True, **options)
        for options in ({}, {"ctc_merge_repeated": False}, {"preprocess_collapse_repeated": True})
    ]


def blank_first(logits, labels, lengths):
    loss, gradient = sparse_loss(tf.roll(logits, -1, 2), labels - 1, lengths)
    return loss, tf.roll(gradient, 1, 2)


def dense_loss(logits, labels, counts, lengths):
    return tf.nn.ctc_loss(labels, logits, counts, lengths, blank_index=0)


def inplace(x, rows, changes):
    empty = raw.Empty(shape=tf.shape(x), dtype=x.dtype, init=True)
    changing = (raw.InplaceUpdate, raw.InplaceAdd, raw.InplaceSub)
    return empty, [op(x=raw.DeepCopy(x=x * k), i=rows, v=changes) for k, op in enumerate(changing)]


#: Repeats, padding by the blank, and a row that fits its steps only if repeats are not merged.
LABELS = np.int32([[0, 0, 2, -1], [1, 3, 3, -1], [2, 1, 0, 1], [1, 1, 1, -1], [0, 1, -1, -1]])
LONG = [{"T": 6}, {"T": 19}]

CASES = [
    case(
        "beam_search",
        lambda logits, lengths: decode(logits, lengths, beam_width=10, top_paths=2),
        f32("T", "N", "C"),
        i32("N", low=1, high="T+1"),
        sizes=[{"T": 1, "C": 2}, {"T": 9, "C": 4}, {"T": 20, "N": 5, "C": 30}],
    ),
    case("narrow_beam", in_function, f32(25, 30, 4), i32(30, low=2, high=26)),
    case(
        "loss",
        with_options,
        f32("T", 5, 4),
        i32(values=LABELS),
        i32(values=[6, 5, 3, 4, 0]),
        sizes=LONG,
    ),
    case(
        "loss_of_cudnn",
        lambda *given: sparse_loss(*given, op=raw.CTCLossV2),
        f32("T", "N", 5),
        i32("N", 2, low=1, high=5),
        i32("N", low=3, high="T+1"),
        reference=blank_first,
        sizes=LONG,
    ),
    case(
        "dense_loss",
        dense_loss,
        f32("T", "N", 5),
        i32("N", 3, low=1, high=5),
        i32("N", low=1, high=4),
        i32("N", low=5, high="T+1"),
        sizes=LONG,
    ),
    case(
        "inplace", inplace, f32("N", 2), i32(values=[2, -1]), f32(2, 2), sizes=[{"N": 4}, {"N": 7}]
    ),
]
