"""Attention, RMS normalization, rotary embeddings and a cache, as libraries spell them."""

import keras
import numpy as np
from harness import boolean, case, f32, i32, tf, weights

HEADS, WIDTH = 4, 6
# Batch, steps, heads and features.
QUERIES = f32("N", "S", HEADS, WIDTH)
KEYS = f32("N", "T", HEADS, WIDTH)
SHARED_KEYS = f32("N", "T", 2, WIDTH)


def kernels(**counts):
    """At the first opset that has them."""
    return {"opsets": [23], "nodes": counts}


def heads_first(x):
    return tf.transpose(x, [0, 2, 1, 3])


def attend(query, key, value, weigh=tf.nn.softmax):
    scores = tf.matmul(heads_first(query), heads_first(key), transpose_b=True) * WIDTH**-0.5
    return heads_first(tf.matmul(weigh(scores), heads_first(value)))


def keras_softmax(scores, keep):
    return tf.where(keep, tf.nn.softmax(tf.where(keep, scores, -1e9)), 0.0)


def masked_attention(query, key, value, keep):
    return attend(query, key, value, lambda scores: keras_softmax(scores, keep[:, None]))


def grouped_attention(query, key, value):
    """As keras-hub's Llama."""
    key, value = (keras.ops.repeat(x, HEADS // x.shape[2], axis=2) for x in (key, value))
    scores = tf.einsum("bquh,bkuh->buqk", query, key) * WIDTH**-0.5
    return tf.einsum("buqk,bkuh->bquh", tf.nn.softmax(scores), value)


def rms_norm(x):
    scale = tf.math.rsqrt(tf.reduce_mean(tf.pow(x, 2), -1, keepdims=True) + 1e-6)
    return x * scale * weights(x.shape[-1])


def angles_for(x, start=0):
    """[steps, 1, pairs]."""
    places = tf.cast(tf.range(tf.shape(x)[1]) + start, tf.float32)
    return places[:, None, None] * np.float32(0.3) ** np.arange(x.shape[-1] // 2, dtype=np.float32)


def rotate_halves(x, start=0):
    """As keras-hub."""
    half = angles_for(x, start)
    angles = tf.reshape(tf.stack([half, half], -2), [-1, 1, x.shape[-1]])
    first, second = tf.split(x, 2, -1)
    swapped = tf.reshape(tf.stack([-second, first], -2), tf.shape(x))
    return x * tf.cos(angles) + swapped * tf.sin(angles)


class Decoder:
    """A Llama of two layers, with the ops and the stacked cache of keras-hub's."""

    LAYERS, SHARED_HEADS, VOCABULARY, FEATURES = 2, 2, 37, HEADS * WIDTH

    def __init__(self):
        self.embeddings = weights(self.VOCABULARY, self.FEATURES)
        self.logits = weights(self.FEATURES, self.VOCABULARY)

    def step(self, tokens, cache, index):
        x = tf.gather(self.embeddings, tokens)
        places = tf.range(tf.shape(tokens)[1])[:, None] + index
        keep = tf.range(tf.shape(cache)[3]) <= places
        caches = []
        for layer in range(self.LAYERS):
            attended, updated = self._attend(rms_norm(x), cache[:, layer], index, keep)
            x += tf.einsum("bquh,uhm->bqm", attended, weights(HEADS, WIDTH, self.FEATURES) / 4)
            caches.append(updated)
        return rms_norm(x) @ self.logits, tf.stack(caches, 1)

    def _attend(self, x, cache, index, keep):
        query, key, value = (
            tf.einsum("bqm,muh->bquh", x, weights(self.FEATURES, heads, WIDTH) / 2)
            for heads in (HEADS, self.SHARED_HEADS, self.SHARED_HEADS)
        )
        cached = [
            keras.ops.slice_update(cache[:, place], [0, index, 0, 0], new)
            for place, new in enumerate([rotate_halves(key, index), value])
        ]
        key, value = (keras.ops.repeat(x, HEADS // self.SHARED_HEADS, axis=2) for x in cached)
        query = rotate_halves(query, index)
        return attend(query, key, value, lambda s: keras_softmax(s, keep)), tf.stack(cached, 1)

    def generate(self, tokens, start):
        """Greedily, from `start` to the end."""
        batch, length = tf.unstack(tf.shape(tokens))
        empty = tf.zeros([batch, self.LAYERS, 2, length, self.SHARED_HEADS, WIDTH])

        def turn(tokens, cache, index):
            logits, cache = self.step(
                tf.slice(tokens, [0, index - 1], [batch, 1]), cache, index - 1
            )
            chosen = tf.argmax(logits, -1, tf.int32)
            return keras.ops.slice_update(tokens, [0, index], chosen), cache, index + 1

        state = (tokens, self.step(tokens, empty, 0)[1], start)
        return tf.while_loop(lambda _tokens, _cache, index: index < length, turn, state)[0]


CASES = [
    case(
        "masked_attention",
        masked_attention,
        QUERIES,
        KEYS,
        KEYS,
        boolean("N", "S", "T"),
        **kernels(Attention=1),
    ),
    case("grouped_attention", grouped_attention, QUERIES, SHARED_KEYS, SHARED_KEYS),
    case("rms_norm", rms_norm, f32("N", "T", 6), **kernels(RMSNormalization=1, Mul=0)),
    case("rotary", rotate_halves, QUERIES, empty="S", **kernels(RotaryEmbedding=1, Neg=0)),
    case(
        "step_with_a_cache",
        lambda tokens, cache, index: Decoder().step(tokens, cache, index),
        i32("N", 1, low=0, high=Decoder.VOCABULARY),
        f32("N", Decoder.LAYERS, 2, "T>=1", Decoder.SHARED_HEADS, WIDTH),
        i32(low=0, high="T"),
        **kernels(Attention=2, RMSNormalization=3, RotaryEmbedding=4),
    ),
]
