"""Recurrent layers, with and without masks."""

import keras

from keras_models.definition import model, quick, with_gaps

MASKED = {"makers": {"x": with_gaps}, "sizes": ((3, 6), (1, 3))}
EVERYTHING = {"return_sequences": True, "return_state": True}


def _plain_layers(layers, x, h, c):
    return {
        "lstm": quick(layers.LSTM)(3, **EVERYTHING)(x, initial_state=[h, c]),
        "lstm_hard": layers.LSTM(2, "relu", "hard_sigmoid", go_backwards=True, **EVERYTHING)(x),
        "lstm_odd": layers.LSTM(2, "elu", use_bias=False, unit_forget_bias=False)(x),
        "gru": layers.GRU(3, dropout=0.2, recurrent_dropout=0.1)(x, initial_state=h),
        "gru_hard": layers.GRU(2, "softsign", "hard_sigmoid", use_bias=False)(x),
        "gru_before": layers.GRU(3, reset_after=False, go_backwards=True, **EVERYTHING)(x, h),
        "gru_odd": layers.GRU(2, "linear", reset_after=False, return_sequences=True)(x),
        "gru_zeroed": quick(layers.GRU)(2, zero_output_for_mask=True, return_state=True)(x),
        "simple": layers.SimpleRNN(3, go_backwards=True, **EVERYTHING)(x, initial_state=h),
    }


def _states(api):
    return api.Input([3]), api.Input([3])


@model(sizes=MASKED["sizes"])
def recurrent_layers(api, layers):
    x, (h, c) = api.Input([None, 4]), _states(api)
    return [x, h, c], _plain_layers(layers, x, h, c)


@model(**MASKED)
def masked_recurrent_layers(api, layers):
    x, (h, c) = api.Input([None, 4], name="x"), _states(api)
    kept = api.Input([None], dtype="bool")
    named = quick(layers.LSTM)(3, **EVERYTHING)(x, initial_state=[h, c], mask=kept)
    return [x, h, c, kept], _plain_layers(layers, layers.Masking()(x), h, c) | {"named": named}


@model(**MASKED)
def bidirectional(api, layers):
    x, (h, c) = api.Input([None, 4], name="x"), _states(api)
    masked, pair = layers.Masking()(x), layers.Bidirectional
    backward = quick(layers.GRU)(2, go_backwards=True, return_sequences=True)
    return [x, h, c], {
        "concat": pair(quick(layers.LSTM)(3, **EVERYTHING))(masked, initial_state=[h, c, c, h]),
        "masked": pair(quick(layers.LSTM)(2, **EVERYTHING))(masked),
        "sum": quick(layers.GRU)(2)(
            pair(quick(layers.GRU)(2, return_sequences=True), "sum")(masked)
        ),
        "mul": pair(layers.SimpleRNN(2, return_sequences=True), "mul")(masked),
        "ave": pair(quick(layers.LSTM)(2), "ave")(x),
        "apart": pair(quick(layers.GRU)(2, return_state=True), None)(masked),
        "unlike": pair(quick(layers.LSTM)(3, return_sequences=True), backward_layer=backward)(x),
    }


@model(**MASKED)
def unrolled(api, layers):
    x = api.Input([4, 3], name="x")
    masked = layers.Masking()(x)
    return x, {
        "lstm": layers.LSTM(2, unroll=True, go_backwards=True, **EVERYTHING)(x),
        "gru": layers.GRU(2, unroll=True, return_sequences=True)(masked),
        "both": layers.Bidirectional(layers.GRU(2, unroll=True, return_sequences=True))(masked),
    }


@model(**MASKED)
def cells(api, layers):
    x, (h, c) = api.Input([None, 4], name="x"), _states(api)
    masked = layers.Masking()(x)
    stack = [layers.LSTMCell(3), layers.SimpleRNNCell(2, "relu"), layers.GRUCell(4)]
    outputs = {
        "single": layers.RNN(layers.GRUCell(3), go_backwards=True)(masked, initial_state=h),
        "stacked": layers.RNN(stack, **EVERYTHING)(masked),
        "paired": layers.Bidirectional(layers.RNN(layers.LSTMCell(2)))(masked),
        "lstm_step": layers.LSTMCell(3)(c, [h, c]),
        "gru_step": layers.GRUCell(3)(c, [h]),
        "simple_step": layers.SimpleRNNCell(3)(c, [h]),
    }
    if api is not keras:
        turned = layers.Permute((2, 1))(layers.RepeatVector(5)(h))
        outputs["time_major"] = quick(layers.LSTM)(2, time_major=True, **EVERYTHING)(turned)
    return [x, h, c], outputs


@model(sizes=((2, 3, 6, 5), (1, 2, 5, 7)))
def convolutional_lstms(api, layers):
    lines, images = api.Input([None, 6, 2]), api.Input([None, 5, 6, 2])
    kept = api.Input([None], dtype="bool")
    volumes = layers.Reshape((-1, 5, 3, 2, 2))(images)
    return [lines, images, kept], {
        "line": layers.ConvLSTM1D(2, 3, dilation_rate=2, **EVERYTHING)(lines, mask=kept),
        "image": layers.ConvLSTM2D(2, (2, 3), 2, "same", go_backwards=True, use_bias=False)(images),
        "volume": layers.ConvLSTM3D(1, 2, activation="relu")(volumes),
    }


@model()
def time_distributed(api, layers):
    frames = api.Input([None, 5, 4, 2])
    inner = api.Sequential([api.Input([5, 4, 2]), layers.Conv2D(2, 3), layers.Flatten()])
    rows = layers.TimeDistributed(layers.Reshape((5, 8)))(frames)
    return frames, {
        "model": layers.TimeDistributed(inner)(frames),
        "normalized": layers.TimeDistributed(layers.BatchNormalization())(frames),
        "twice": layers.TimeDistributed(layers.TimeDistributed(layers.Dense(2)))(rows),
    }
