"""Loops around LSTM and GRU cells, and which of them become whole layers."""

import numpy as np
import tf_keras
from harness import boolean, case, f32, f64, i32, tf, weights
from tf_keras.src.layers.rnn import legacy_cell_wrappers, legacy_cells

KERAS = {"keras3": tf.keras, "keras2": tf_keras}
SEQUENCE = f32("N", "T", 3)
SPOILT = f32(
    *("N", "T", 3),
    generate=lambda rng, shape, _: np.where(rng.random(shape) < 0.05, np.nan, rng.random(shape)),
)
STEPS = f32("T", "N", 3)
STATE = f32("N", 4)
#: Rows with gaps, with padding at either end, and with nothing at all.
MASKED = (SEQUENCE, boolean("N", "T"))
MASKED_SIZES = [{"N": 1, "T": 1}, {"N": 24, "T": 3}, {"N": 3, "T": 40}]


def counts(lstm=0, gru=0, loops=0):
    return {"LSTM": lstm, "GRU": gru, "Loop": loops}


def call(layer, x, *states):
    return layer(x, initial_state=list(states)) if states else layer(x)


def call_masked(layer, x, mask, *states):
    return layer(x, mask=mask, initial_state=list(states) or None)


def randomized(layer, function, inputs):
    """Keras starts biases at 0 or 1, which would hide a mix-up."""
    sizes = {"M": 2, "N": 2, "T": 2}
    function(layer, *(tf.constant(x.draw(np.random.default_rng(0), sizes)) for x in inputs))
    layer.set_weights([weights(*w.shape, dtype=w.dtype) * 0.7 for w in layer.get_weights()])
    return layer


def keras_cases(name, make, nodes, *inputs, function=call, versions=KERAS, **options):
    """`make` takes the module of layers."""
    inputs = inputs or (SEQUENCE,)
    return [
        case(
            f"{version}_{name}",
            function,
            *inputs,
            setup=lambda k=KERAS[version]: randomized(make(k.layers), function, inputs),
            route="saved_model",
            nodes=nodes,
            **options,
        )
        for version in versions
    ]


def masked_cases(name, make, nodes, *states, **options):
    inputs = (*MASKED, *states)
    return keras_cases(
        name, make, nodes, *inputs, function=call_masked, sizes=MASKED_SIZES, **options
    )


def text_model(layers):
    keras = tf.keras if layers is tf.keras.layers else tf_keras
    return keras.Sequential(
        [
            layers.Embedding(3, 5, mask_zero=True),
            layers.Bidirectional(layers.LSTM(4, return_sequences=True)),
            layers.GRU(3),
        ]
    )


EVERYTHING = {"return_sequences": True, "return_state": True}
KERAS_CASES = [
    *keras_cases("lstm", lambda k: k.LSTM(4), counts(lstm=1), empty=True),
    *keras_cases("gru", lambda k: k.GRU(4, return_sequences=True), counts(gru=1), empty=True),
    *keras_cases(
        "lstm_fixed_sizes",
        lambda k: k.LSTM(4, return_sequences=True, use_bias=False),
        {"LSTM": 1, "*": 4},
        f32(2, 5, 3),
        flags=["--assume-finite"],
    ),
    *keras_cases(
        "nan_in_both_directions",
        lambda k: k.Bidirectional(k.LSTM(4, **EVERYTHING)),
        counts(lstm=1),
        SPOILT,
        versions=["keras3"],
    ),
    *keras_cases(
        "nan_under_a_mask",
        lambda k: k.GRU(4, go_backwards=True, **EVERYTHING),
        counts(gru=1),
        *(SPOILT, MASKED[1]),
        function=call_masked,
        sizes=MASKED_SIZES,
        versions=["keras3"],
    ),
    *keras_cases(
        "nan_in_the_state",
        lambda k: k.GRU(4, **EVERYTHING),
        counts(gru=1),
        *(f32(2, "T", 3), f32(values=[[0, np.nan, 1, 2], [0, 1, 2, 3]])),
        versions=["keras3"],
    ),
    *keras_cases(
        "infinities_that_cancel_or_not",
        lambda k: k.LSTM(4),
        counts(lstm=1),
        f32(values=[[[-np.inf] * 3, [1, 2, 3]], [[0, np.inf, 0], [1, 2, 3]]]),
        versions=["keras3"],
    ),
    *keras_cases(
        "lstm_backwards_from_state",
        lambda k: k.LSTM(4, go_backwards=True, **EVERYTHING),
        counts(lstm=1),
        *(SEQUENCE, STATE, STATE),
    ),
    *keras_cases(
        "lstm_state_of_unrelated_size",
        lambda k: k.LSTM(4, **EVERYTHING),
        counts(lstm=1),
        *(SEQUENCE, f32("M", 4), f32("M", 4)),
        sizes=[{"N": 3, "M": 3}, {"N": 3, "M": 1}],
    ),
    *keras_cases(
        "last_output_from_state_of_unrelated_size",
        lambda k: k.GRU(4),
        counts(gru=1),
        *(SEQUENCE, STATE),
        pass_shapes=False,
        versions=["keras3"],
    ),
    *keras_cases(
        "lstm_gate_by_gate",
        lambda k: k.LSTM(
            4, implementation=1, recurrent_activation="hard_sigmoid", activation="relu"
        ),
        counts(lstm=1),
    ),
    *keras_cases(
        "gru_reset_before",
        lambda k: k.GRU(4, reset_after=False, recurrent_activation="hard_sigmoid", **EVERYTHING),
        counts(gru=1),
        *(SEQUENCE, STATE),
    ),
    *keras_cases(
        "gru_gate_by_gate",
        lambda k: k.GRU(4, implementation=1, use_bias=False, activation="softsign"),
        counts(gru=1),
    ),
    *keras_cases(
        "bidirectional_from_state",
        lambda k: k.Bidirectional(k.GRU(4, **EVERYTHING)),
        counts(gru=1),
        *(SEQUENCE, STATE, STATE),
    ),
    *keras_cases(
        "bidirectional_hard_sigmoid",
        lambda k: k.Bidirectional(k.LSTM(4, recurrent_activation="hard_sigmoid")),
        counts(lstm=1),
        f32("N", "T", 3, low=-8, high=8),
        versions=["keras3"],
    ),
    *keras_cases(
        "stacked_cells",
        lambda k: k.RNN([k.LSTMCell(4), k.GRUCell(2)], **EVERYTHING),
        counts(lstm=1, gru=1),
    ),
    *keras_cases(
        "text_model",
        text_model,
        counts(lstm=2, gru=1),
        i32("N", "T", high=3),
        sizes=MASKED_SIZES,
        empty=True,
    ),
    *masked_cases("masked_lstm", lambda k: k.LSTM(4, **EVERYTHING), counts(lstm=1), STATE, STATE),
    *masked_cases(
        "masked_gru_backwards", lambda k: k.GRU(4, go_backwards=True, **EVERYTHING), counts(gru=1)
    ),
    *masked_cases("masked_last_output", lambda k: k.GRU(4), counts(gru=1), STATE),
    *keras_cases("simple_rnn", lambda k: k.SimpleRNN(4), counts(loops=1), versions=["keras3"]),
    *keras_cases(
        "other_activation",
        lambda k: k.GRU(4, activation="silu"),
        counts(loops=1),
        versions=["keras3"],
    ),
    # ONNX Runtime has no float64 layers, so these are taken apart again.
    *masked_cases(
        "float64_lstm",
        lambda k: k.Bidirectional(k.LSTM(4, dtype="float64", **EVERYTHING), dtype="float64"),
        counts(loops=2),
        versions=["keras3"],
    ),
    *(
        each
        for after in (False, True)
        for each in keras_cases(
            f"float64_gru_reset_after_{after}",
            lambda k, after=after: k.GRU(4, dtype="float64", reset_after=after),
            counts(loops=1),
            f64("N", "T", 3),
            versions=["keras3"],
        )
    ),
]


def v1_case(name, make, nodes, *inputs, run=tf.compat.v1.nn.dynamic_rnn, **options):
    def function(x, lengths=None):
        initializer = tf.compat.v1.random_uniform_initializer(-0.7, 0.7)
        with tf.compat.v1.variable_scope("model", initializer=initializer):
            return run(*make(), x, sequence_length=lengths, dtype=tf.float32)

    return case(f"v1_{name}", function, SEQUENCE, *inputs, route="v1", nodes=nodes, **options)


def v1_gru():
    return legacy_cells.GRUCell(4, bias_initializer=tf.compat.v1.random_uniform_initializer(-1, 1))


def v1_stack():
    return [
        legacy_cells.MultiRNNCell(
            [v1_gru(), legacy_cell_wrappers.ResidualWrapper(legacy_cells.BasicLSTMCell(4))]
        )
    ]


def v1_dropout():
    # It drops nothing, but the converter cannot tell.
    kept = 1 + 0 * tf.random.uniform([])
    return [legacy_cell_wrappers.DropoutWrapper(v1_gru(), kept, kept)]


LENGTHS = i32("N", high="T+1")
V1_CASES = [
    v1_case("basic_lstm", lambda: [legacy_cells.BasicLSTMCell(4)], counts(lstm=1)),
    v1_case("gru", lambda: [v1_gru()], counts(gru=1)),
    v1_case(
        "peepholes_with_lengths",
        lambda: [legacy_cells.LSTMCell(4, use_peepholes=True, forget_bias=0.5)],
        {**counts(lstm=1), "TopK": 0},
        LENGTHS,
    ),
    v1_case("stack_with_lengths", v1_stack, counts(lstm=1, gru=1), LENGTHS, sizes=MASKED_SIZES),
    v1_case(
        "bidirectional",
        lambda: [legacy_cells.LSTMCell(4), legacy_cells.LSTMCell(4)],
        counts(lstm=1),
        run=tf.compat.v1.nn.bidirectional_dynamic_rnn,
    ),
    v1_case(
        "bidirectional_with_lengths",
        lambda: [v1_gru(), v1_gru()],
        counts(gru=2),
        LENGTHS,
        run=tf.compat.v1.nn.bidirectional_dynamic_rnn,
    ),
    v1_case("dropout", v1_dropout, counts(gru=1), opsets=[18]),
    v1_case("cell_clip", lambda: [legacy_cells.LSTMCell(4, cell_clip=0.3)], counts(loops=1)),
    v1_case("projection", lambda: [legacy_cells.LSTMCell(4, num_proj=2)], counts(loops=1)),
]


def dense(*parts):
    joined = tf.concat(parts, 1)
    return joined @ weights(joined.shape[1], 4) + weights(4)


def gru_step(h, x, mix=lambda z, h, n: n + z * (h - n), reset=tf.sigmoid):
    update = tf.sigmoid(dense(h, x))
    return mix(update, h, tf.tanh(dense(x) - 0.5 * dense(reset(dense(x) + dense(h)) * h)))


def scanned(name, nodes, **variant):
    def function(x, h):
        return tf.scan(lambda state, row: gru_step(state, row, **variant), x, h)

    return case(name, function, STEPS, STATE, nodes=nodes)


def block_lstm(x, state):
    return tf.raw_ops.BlockLSTMV2(
        seq_len_max=tf.shape(x, tf.int64)[0],
        x=x,
        cs_prev=state,
        h_prev=-state,
        w=weights(7, 16),
        b=weights(16),
        use_peephole=True,
        **{name: weights(4) for name in ("wci", "wcf", "wco")},
    ).h


def perhaps_no_turns(words, h):
    def turn(i, state, _):
        state = gru_step(state, tf.gather(weights(5, 3), tf.gather(words, i)))
        return i + 1, state, dense(state)

    return tf.while_loop(lambda i, *_: i < tf.shape(words)[0], turn, (0, h, -h))


def appending(x, h):
    def turn(i, state, outputs):
        state = gru_step(state, tf.gather(x, i))
        return i + 1, state, tf.concat([outputs, state[None]], 0)

    invariants = tuple(map(tf.TensorShape, ([], [None, 4], [None, None, 4])))
    return tf.while_loop(lambda i, *_: i < tf.shape(x)[0], turn, (1, h, h[None]), invariants)


def fed_back(x, h):
    return tf.scan(lambda state, row: gru_step(state, row + tf.sin(state[:, :3])), x, h)


def showing_masked_steps(x, mask, h):
    def turn(before, step):
        fresh = gru_step(before[0], step[0])
        return tf.where(step[1][:, None], fresh, before[0]), fresh

    return tf.scan(turn, (x, mask), (h, h))


HANDWRITTEN_CASES = [
    scanned("update_takes_the_new", counts(gru=1), mix=lambda z, h, n: h + (n - h) * z),
    scanned("not_a_mean", counts(loops=1), mix=lambda z, h, n: z * h + (2 - z) * n),
    scanned("gates_differ", counts(loops=1), reset=tf.tanh),
    case(
        "no_turns", perhaps_no_turns, i32("T", "N", high=5), STATE, nodes=counts(gru=1), empty="T"
    ),
    case("appending", appending, STEPS, STATE, nodes=counts(gru=1)),
    case("appending_to_unnamed_sizes", appending, STEPS, STATE, pass_shapes=False),
    case("fed_back", fed_back, STEPS, STATE, nodes=counts(loops=1)),
    case(
        "showing_masked_steps",
        showing_masked_steps,
        STEPS,
        boolean("T", "N"),
        STATE,
        nodes=counts(loops=1),
    ),
    case("block_lstm", block_lstm, STEPS, STATE, nodes=counts(lstm=1)),
]

CASES = KERAS_CASES + V1_CASES + HANDWRITTEN_CASES
