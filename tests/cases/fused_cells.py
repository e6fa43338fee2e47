"""TensorFlow's fused recurrent ops, and CTC decoding."""

import numpy as np
from harness import case, f32, i32, i64, tf, weights

raw = tf.raw_ops


def lstm(op, x, cell, output, **options):
    return op(
        x=x,
        cs_prev=cell,
        h_prev=output,
        w=weights(7, 16),
        wci=weights(4),
        wcf=weights(4),
        wco=weights(4),
        b=weights(16),
        **options,
    )


def cell_case(name, **options):
    return case(
        name, lambda *inputs: lstm(raw.LSTMBlockCell, *inputs, **options), f32("N", 3), *STATES
    )


def block(op, x, *states, **options):
    return lstm(op, x, *states, seq_len_max=tf.shape(x, tf.int64)[0], **options)


def block_case(name, op, **options):
    return case(name, lambda *inputs: block(op, *inputs, **options), f32("T", "N", 3), *STATES)


def stopping_early(steps, *inputs):
    # TensorFlow leaves the rest of its other results uninitialized.
    results = lstm(raw.BlockLSTM, *inputs, seq_len_max=steps)
    return results.cs, results.h


def gru(x, h):
    return raw.GRUBlockCell(
        x=x, h_prev=h, w_ru=weights(7, 8), w_c=weights(7, 4), b_ru=weights(8), b_c=weights(4)
    )


def ctc_case(name, lengths, **options):
    return case(
        name,
        lambda x, n: raw.CTCGreedyDecoder(inputs=x, sequence_length=n, **options),
        f32("T", "N", 3, choices=np.arange(4.0)),
        lengths,
    )


STATES = (f32("N", 4, low=-6, high=6), f32("N", 4))

CASES = [
    cell_case("lstm_cell"),
    cell_case("lstm_cell_options", forget_bias=0.25, cell_clip=-1, use_peephole=True),
    block_case("block_lstm", raw.BlockLSTM),
    block_case("block_lstm_v2", raw.BlockLSTMV2),
    block_case("block_lstm_v2_options", raw.BlockLSTMV2, cell_clip=0.5, use_peephole=True),
    case("block_lstm_stops_early", stopping_early, i64(values=3), f32(5, "N", 3), *STATES),
    case("gru_cell", gru, f32("N", 3), f32("N", 4)),
    ctc_case("ctc", i32("N", high="T+1")),
    ctc_case("ctc_merged", i32("N", high="T+1"), merge_repeated=True, blank_index=0),
    ctc_case("ctc_nothing_decoded", i32("N", values=0), blank_index=-2),
]
