"""Each spelling of a transformer's ops must become ONNX's op, and each look-alike must not."""

from functools import partial

import keras
import numpy as np
import pytest
from cases.composites import centred_norm
from cases.transformers import (
    HEADS,
    KEYS,
    QUERIES,
    SHARED_KEYS,
    WIDTH,
    Decoder,
    angles_for,
    attend,
    grouped_attention,
    heads_first,
    keras_softmax,
    kernels,
    masked_attention,
    rms_norm,
    rotate_halves,
)
from harness import boolean, case, check, convert, f16, f32, i32, tf, weights
from harness.reference import Reference

LOWEST = np.finfo(np.float32).min
KEEP = boolean("N", "S", "T")
# With two keys, a quarter of the rows keep none.
FEW_KEYS = {"sizes": [{"N": 3, "S": 9, "T": 2}, {"N": 1, "S": 1, "T": 1}, {}]}


def attention(name, function, *extra, inputs=(QUERIES, KEYS, KEYS), count=1, **options):
    return case(name, function, *inputs, *extra, **kernels(Attention=count), **options)


def weighed(name, weigh, *extra, **options):
    """`weigh` takes the scores and the further inputs."""

    def function(query, key, value, *rest):
        return attend(query, key, value, lambda scores: weigh(scores, *rest))

    return attention(name, function, *extra, **options)


def filled(filler):
    return lambda scores, keep: tf.nn.softmax(tf.where(keep[:, None], scores, filler))


def biased(scores, bias):
    return tf.nn.softmax(scores + bias[:, None])


def safely_biased(scores, bias):
    """As PyTorch exports scaled_dot_product_attention."""
    found = biased(scores, bias)
    return tf.where(tf.math.is_nan(found), 0.0, found)


def gemma(query, key, value, keep, cap=None):
    batch, steps = tf.shape(query)[0], tf.shape(query)[1]
    groups = tf.reshape(query * 0.4, [batch, steps, 2, 2, WIDTH])
    scores = tf.einsum("btkgh,bskh->bkgts", groups, key)
    scores = tf.tanh(scores / cap) * cap if cap else scores
    return tf.einsum("bkgts,bskh->btkgh", keras_softmax(scores, keep[:, None, None]), value)


def pytorch(query, key, value):
    """It scales both operands, and repeats heads that are already in front."""

    def repeated(x):
        shape = [tf.shape(x)[0], 2, 2, tf.shape(x)[1], WIDTH]
        spread = tf.broadcast_to(heads_first(x)[:, :, None], shape)
        return tf.reshape(spread, [shape[0], HEADS, shape[3], WIDTH])

    scores = (heads_first(query) * 0.6) @ (tf.transpose(repeated(key), [0, 1, 3, 2]) * 0.6)
    return tf.nn.softmax(scores) @ repeated(value)


def tiled_heads(query, key, value):
    """Heads 0 and 2 share a key here, not neighbours."""
    return attend(query, tf.tile(key, [1, 1, 2, 1]), tf.tile(value, [1, 1, 2, 1]))


def swin(packed):
    query, key, value = tf.unstack(tf.transpose(packed, [2, 0, 3, 1, 4]))
    scores = (query * 0.4) @ tf.transpose(key, [0, 1, 3, 2]) + weights(HEADS, 5, 5)
    by_window = tf.reshape(scores, [-1, 3, HEADS, 5, 5]) + weights(1, 3, 1, 5, 5)
    return heads_first(tf.nn.softmax(tf.reshape(by_window, [-1, HEADS, 5, 5])) @ value)


def values_first(query, key, value):
    """As JAX's einsum orders the operands."""
    weights_ = tf.nn.softmax(tf.einsum("bthd,bshd->bhst", key, query))
    return tf.einsum("bthd,bhst->bshd", value, weights_)


def with_weights(query, key, value):
    found = tf.nn.softmax(tf.einsum("bshd,bthd->bhst", query, key))
    return found, found @ heads_first(value)


def one_head(query, key, value):
    return tf.nn.softmax(tf.matmul(query, key, transpose_b=True)) @ value


def keras_layer(layer, x, y):
    return layer(x, y, use_causal_mask=True)


def built(kind, *arguments):
    layer = kind(*arguments)
    layer(tf.zeros([1, 1, 8]), tf.zeros([1, 1, 8]))
    return layer


ODD = {"special": [np.nan, np.inf, -np.inf]}
ONE_ODD_KEY = np.ones([1, 3, HEADS, WIDTH], np.float32)
ONE_ODD_KEY[0, 2] = np.nan
SEQUENCES = (f32("N", "S", 8), f32("N", "T", 8))
GROUPED = (QUERIES, SHARED_KEYS, SHARED_KEYS)

ATTENTION = [
    *(attention(f"no_{size}", masked_attention, KEEP, empty=size) for size in "NST"),
    attention(
        "one_query",
        masked_attention,
        boolean(2, 1, 7),
        inputs=(f32(2, 1, HEADS, WIDTH), *[f32(2, 7, HEADS, WIDTH)] * 2),
    ),
    attention("zeroed_rows", masked_attention, KEEP, **FEW_KEYS),
    attention("repeated_heads", grouped_attention, inputs=GROUPED),
    attention("tiled_heads", tiled_heads, inputs=GROUPED),
    attention("pytorch", pytorch, inputs=GROUPED),
    attention("gemma", gemma, KEEP, inputs=GROUPED, **FEW_KEYS),
    attention("swin", swin, inputs=[f32("3*N", 5, 3, HEADS, WIDTH)]),
    attention("values_first", values_first),
    attention("one_head", one_head, inputs=(*SEQUENCES, f32("N", "T", 3))),
    attention(
        "keys_for_all_sequences",
        attend,
        inputs=(QUERIES, *[f32("M", "T", HEADS, WIDTH)] * 2),
        sizes=[{"N": 3, "M": 1}, {"N": 1, "M": 3}, {"N": 2, "M": 2}],
    ),
    attention(
        "masked_nan",
        masked_attention,
        boolean(1, 2, 3, values=[True, True, False]),
        inputs=(f32(1, 2, HEADS, WIDTH), f32(values=ONE_ODD_KEY), f32(1, 3, HEADS, WIDTH)),
    ),
    attention(
        "scores_below_the_filler",
        masked_attention,
        KEEP,
        inputs=[f32("N", size, HEADS, WIDTH, low=-1e5, high=1e5) for size in "STT"],
        **FEW_KEYS,
    ),
    attention("odd_queries", attend, inputs=(f32("N", 40, HEADS, WIDTH, **ODD), KEYS, KEYS)),
    *(
        weighed(f"filled_with_{filler}", filled(filler), KEEP, **FEW_KEYS)
        for filler in (-1e9, LOWEST, -np.inf)
    ),
    weighed("filled_where_true", lambda s, m: tf.nn.softmax(tf.where(m, LOWEST, s)), boolean("T")),
    *(
        weighed(f"bias_of_{low}", biased, f32("N", "S", "T", choices=[0, low]), **FEW_KEYS)
        for low in (-1e9, LOWEST, -np.inf, np.nan)
    ),
    *(
        weighed(f"safe_{low}", safely_biased, f32("N", "S", "T", choices=[0, 0, low]), **FEW_KEYS)
        for low in (LOWEST, -np.inf, np.nan)
    ),
    weighed("scale_for_each_head", lambda s: tf.nn.softmax(s * weights(HEADS, 1, 1))),
    weighed("bias_for_each_key", biased, f32("N", 1, "T")),
    weighed(
        "bias_and_mask",
        lambda s, bias, keep: keras_softmax(s + bias, keep),
        f32(HEADS, "S", "T"),
        boolean(HEADS, "S", "T"),
        **FEW_KEYS,
    ),
    weighed("mask_for_each_head", keras_softmax, boolean(HEADS, "S", "T"), **FEW_KEYS),
    attention(
        "keras_multi_head",
        keras_layer,
        inputs=SEQUENCES,
        setup=partial(built, keras.layers.MultiHeadAttention, 2, 4),
        route="saved_model",
    ),
    attention(
        "keras_grouped",
        keras_layer,
        inputs=SEQUENCES,
        setup=partial(built, keras.layers.GroupQueryAttention, 4, 4, 2),
        route="saved_model",
    ),
    weighed("capped", lambda s: tf.nn.softmax(tf.tanh(s / 2) * 2)),
    attention("capped_and_masked", partial(gemma, cap=5), KEEP, inputs=GROUPED, count=0),
    weighed("mild_filler", filled(-3.0), KEEP, count=0),
    weighed("softmax_over_queries", lambda s: tf.nn.softmax(s, 2), count=0),
    weighed("scaled_weights", lambda s: tf.nn.softmax(s) * 2, count=0),
    weighed("scaled_bias", lambda s, bias: tf.nn.softmax((s + bias) * 2), f32("T"), count=0),
    weighed("bare_tanh", lambda s: tf.nn.softmax(tf.tanh(s)), count=0),
    weighed(
        "another_mask_afterwards",
        lambda s, keep: tf.where(~keep, tf.nn.softmax(tf.where(keep, s, -1e9)), 0.0),
        boolean("T"),
        count=0,
    ),
    weighed(
        "weights_of_other_heads",
        lambda s: tf.transpose(tf.nn.softmax(s), [1, 0, 2, 3]),
        inputs=[f32(HEADS, 3, HEADS, WIDTH)] * 3,
        count=0,
    ),
    attention("weights_as_an_output", with_weights, count=0),
    attention("ranked", lambda *xs: tf.argmax(attend(*xs), -1), count=0),
]


def turn_pairs(x, interleaved, sign=1):
    """With an angle for each pair, as Gemma and Llama were first written."""
    cos, sin = tf.cos(angles_for(x)), tf.sin(angles_for(x))
    first, second = (x[..., ::2], x[..., 1::2]) if interleaved else tf.split(x, 2, -1)
    crossed = first * sin if sign > 0 else -first * sin
    turned = [first * cos - second * sin, second * cos + crossed]
    return tf.reshape(tf.stack(turned, -1), tf.shape(x)) if interleaved else tf.concat(turned, -1)


def hugging_face(x, places, other_half=1):
    """With a table of all places, and heads in front."""
    half = np.outer(np.arange(9), [1, 0.3, 0.1])
    angles = np.concatenate([half, half * other_half], -1).astype(np.float32)
    cos, sin = (tf.gather(table, places)[:, None] for table in (np.cos(angles), np.sin(angles)))
    x = heads_first(x)
    return x * cos + tf.concat([-x[..., 3:], x[..., :3]], -1) * sin


def gpt_j(x):
    """It turns neighbours, and only some of the features."""
    angles = tf.repeat(angles_for(x[..., :4]), 2, -1)
    part = x[..., :4]
    swapped = tf.reshape(tf.stack([-part[..., 1::2], part[..., ::2]], -1), tf.shape(part))
    return tf.concat([part * tf.cos(angles) + swapped * tf.sin(angles), x[..., 4:]], -1)


def rotary(name, function, *extra, count=1):
    return case(name, function, QUERIES, *extra, empty=True, **kernels(RotaryEmbedding=count))


PLACES = i32("N", "S", low=0, high=9)
ROTARY = [
    rotary("halves", partial(turn_pairs, interleaved=False)),
    rotary("neighbours", partial(turn_pairs, interleaved=True)),
    rotary("hugging_face", hugging_face, PLACES),
    rotary("gpt_j", gpt_j),
    rotary("reflection", partial(turn_pairs, interleaved=False, sign=-1), count=0),
    rotary("unequal_halves", partial(hugging_face, other_half=2), PLACES, count=0),
    rotary("floored", lambda x: tf.floor(rotate_halves(x) / 100), count=0),
]


def over_root(x, axis=-1):
    return x / tf.sqrt(tf.reduce_mean(tf.square(x), axis, keepdims=True) + 1e-5)


def flax_norm(x, kept=-1):
    """It takes the variance in one pass, and without the reduced axis."""
    mean = tf.reduce_mean(x, -1)
    variance = tf.maximum(0.0, tf.reduce_mean(x * x, -1) - mean * mean)
    gain = tf.expand_dims(tf.math.rsqrt(variance + 1e-6), kept) * weights(6)
    return (x - mean[..., None]) * gain + weights(6)


def norm(name, function, rows=f32("N", 6, 6), count=1, **options):  # noqa: B008
    return case(name, function, rows, **kernels(RMSNormalization=count), **options)


NORMS = [
    norm("over_a_root", over_root, f32("N", 40, 6, **ODD)),
    norm("of_no_rows", rms_norm, empty=True),
    norm("gemma_norm", lambda x: over_root(x) * (1 + weights(6)) + weights(6)),
    norm("of_a_product", lambda x: rms_norm(x * x * weights(6))),
    norm("in_float32", lambda x: tf.cast(rms_norm(tf.cast(x, "float32")), x.dtype), f16("N", 6)),
    norm("along_another_axis", partial(over_root, axis=1), count=0),
    case("flax", flax_norm, f32("N", 6, 6), min_opset=17, nodes={"LayerNormalization": 1, "*": 3}),
    case("flax_slips", partial(flax_norm, kept=1), f32("N", 6, 6), nodes={"LayerNormalization": 0}),
    case(
        "layer_norm_before_a_square",
        lambda x: centred_norm(centred_norm(x) * weights(6) + x),
        f32("N", 6),
        min_opset=17,
        nodes={"LayerNormalization": 2},
    ),
    case(
        "keras_layer_norm",
        lambda layer, x: layer(x),
        f32("N", "T", 6),
        setup=keras.layers.LayerNormalization,
        route="saved_model",
        min_opset=17,
        nodes={"LayerNormalization": 1, "*": 3},
    ),
]


@pytest.mark.parametrize("spelling", [*ATTENTION, *ROTARY, *NORMS], ids=lambda each: each.name)
def test_spellings(spelling):
    check(spelling)


def test_shared_heads_are_not_repeated_without_the_kernel():
    check(case("shared", grouped_attention, *GROUPED, opsets=[18], nodes={"Expand": 0, "Tile": 0}))


def carries_the_cache_in_parts(model):
    """No turn slices or joins a tensor of five axes, which the keys with their values have."""
    (loop,) = (node for node in model.graph.node if node.op_type == "Loop")
    ranks = [len(each.type.tensor_type.shape.dim) for each in loop.attribute[0].g.input]
    return max(ranks) == 4 and ranks.count(4) == 2 * Decoder.LAYERS


def window_at(x, index):
    """As keras-hub's Gemma."""
    length = tf.shape(x)[0]
    band = tf.linalg.band_part(tf.ones([length, length], tf.bool), 1, 1)
    return tf.slice(band, [index, 0], [1, length])


@pytest.mark.parametrize("to", ["onnx", "tflite"])
def test_a_row_of_a_mask_costs_only_that_row(to, tmp_path):
    """The whole mask would have a million million elements."""
    reference = Reference(case("window", window_at, f32("T>=2"), i32(low=0, high="T")), tmp_path)
    model = convert(reference.model, tmp_path, *reference.endpoint_flags, target=to)
    inputs = [np.zeros(10**6, np.float32), np.array(7, np.int32)]
    (row,) = model.run(dict(zip(reference.source.input_names, inputs, strict=True))).values()
    assert np.flatnonzero(row).tolist() == [6, 7, 8]


@pytest.mark.parametrize("to", ["onnx", "tflite"])
def test_generation(to):
    generation = case(
        "generation",
        lambda tokens, start: Decoder().generate(tokens, start),
        i32("N>=1", "T>=1", low=0, high=Decoder.VOCABULARY),
        i32(low=1, high=3),
        sizes=[{"N": 1, "T": 1}, {"N": 1, "T": 12}, {"N": 3, "T": 7}],
        opsets=[18, 23],
        onnx_check=carries_the_cache_in_parts,
    )
    check(generation, to)
