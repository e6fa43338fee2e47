"""Seeded graphs of layers on sequences, in which masks, sharing and nesting mix."""

import random

from keras_models.definition import quick

WIDTH = 4
ACTIVATIONS = ("relu", "tanh", "hard_sigmoid", "softmax", "gelu", "linear")


class Drawer:
    """Every tensor that it makes has the shape of its input."""

    def __init__(self, api, seed):
        self.api, self.layers, self.rng = api, api.layers, random.Random(seed)
        self.used = []

    def model(self, count, is_outermost=True):
        x = self.api.Input([None, WIDTH], name="x" if is_outermost else None)
        tensors = [x, self.layers.Masking()(x)] if is_outermost else [x]
        for _ in range(count):
            tensors.append(self.step(tensors, may_nest=is_outermost))
        if not is_outermost:
            return self.api.Model(x, tensors[-1])
        ends = [
            self.layers.SimpleRNN(2)(tensors[-1]),
            self.layers.GlobalMaxPooling1D()(tensors[-2]),
        ]
        return self.api.Model(x, [tensors[-1], *ends])

    def step(self, tensors, may_nest):
        rng, last, other = self.rng, tensors[-1], self.rng.choice(tensors)
        kind = rng.choice(["single"] * 4 + ["merge", "merge", "attention", "shared", "nested"])
        if kind == "merge":
            name = rng.choice(["Add", "Subtract", "Average", "Multiply", "Maximum", "Concatenate"])
            return self.layers.Dense(WIDTH)(getattr(self.layers, name)()([last, other]))
        if kind == "attention":
            layer = self.layers.MultiHeadAttention(2, 3, dropout=rng.choice([0.0, 0.1]))
            return layer(last, other, use_causal_mask=self.coin())
        if kind == "shared" and self.used:
            return rng.choice(self.used)(last)
        self.used.append(self.model(2, False) if kind == "nested" and may_nest else self.single())
        return self.used[-1](last)

    def coin(self):
        return self.rng.random() < 0.5

    def single(self):
        layers, rng = self.layers, self.rng
        activation, size = rng.choice(ACTIVATIONS), rng.randint(1, 4)
        recurrent = rng.choice([quick(layers.LSTM), quick(layers.GRU), layers.SimpleRNN])
        padding = rng.choice(["same", "causal"])
        makers = [
            lambda: layers.Dense(WIDTH, activation, use_bias=self.coin()),
            lambda: layers.Conv1D(WIDTH, size, padding=padding, activation=activation),
            lambda: layers.SeparableConv1D(WIDTH, size, padding="same"),
            lambda: layers.Conv1DTranspose(WIDTH, size, padding="same"),
            lambda: layers.AveragePooling1D(size, 1, "same"),
            lambda: layers.MaxPooling1D(size, 1, "same"),
            lambda: layers.BatchNormalization(center=self.coin()),
            lambda: layers.LayerNormalization(epsilon=0.1, scale=self.coin()),
            lambda: layers.PReLU(shared_axes=1),
            lambda: layers.Dropout(0.3),
            lambda: layers.TimeDistributed(layers.Dense(WIDTH, activation)),
            lambda: recurrent(WIDTH, return_sequences=True, go_backwards=self.coin()),
            lambda: layers.Bidirectional(recurrent(WIDTH // 2, return_sequences=True)),
        ]
        return rng.choice(makers)()
