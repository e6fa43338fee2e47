"""Attention under each kind of mask. The versions differ on a query that may see no key."""

import keras

from keras_models.definition import model, quick, with_gaps

MASKED = {"makers": {"query": with_gaps, "value": with_gaps}}


def _sequences(api):
    return [api.Input([None, 4], name="query"), api.Input([6, 4], name="value")]


@model(**MASKED)
def attention_without_projections(api, layers):
    inputs = _sequences(api)
    query, value = (layers.Masking()(x) for x in inputs)
    key = layers.Dense(4)(value)
    return inputs, {
        "dot": layers.Attention()(inputs, return_attention_scores=True),
        "scaled": layers.Attention(use_scale=True, dropout=0.1)([query, value, key]),
        "concat": layers.Attention(True, "concat")([inputs[0], value], use_causal_mask=True),
        "additive": layers.AdditiveAttention()([query, value]),
        "unscaled": layers.AdditiveAttention(False)(inputs, use_causal_mask=True),
    }


@model()
def multi_head_attention(api, layers):
    query, value = _sequences(api)
    key, grid = api.Input([6, 5]), api.Input([3, None, 4])
    seen = api.Input([None, 6], dtype="bool")
    heads = layers.MultiHeadAttention
    return [query, value, key, grid, seen], {
        "widths": heads(2, 3, value_dim=5, output_shape=(2, 3))(query, value, key),
        "scores": heads(3, 2, use_bias=False)(query, value, return_attention_scores=True),
        "causal": heads(2, 3)(query=query, value=query, use_causal_mask=True),
        "given": heads(2, 3, dropout=0.1)(query, value, attention_mask=seen),
        "grid": heads(2, 3)(grid, grid),
        "columns": heads(2, 3, attention_axes=1)(grid, grid, return_attention_scores=True),
    }


@model(**MASKED)
def masked_transformer(api, layers):
    inputs = _sequences(api)
    x, memory = (layers.Masking()(each) for each in inputs)
    outputs = {}
    for dropout in (0.0, 0.1):
        attended = layers.MultiHeadAttention(2, 3, dropout=dropout)(x, x, use_causal_mask=True)
        x = layers.LayerNormalization()(layers.Add()([x, layers.Dropout(0.1)(attended)]))
        outputs[f"block_{dropout}"] = x = layers.MultiHeadAttention(2, 3, dropout=dropout)(
            x, memory
        )
    if api is not keras:
        fresh = layers.Masking()(inputs[0])
        robust = layers.MultiHeadAttention(2, 3, softmax_robust_masking=True)
        outputs["robust"] = robust(fresh, fresh)
    return inputs, outputs | {"last": quick(layers.GRU)(2)(x)}


@model("keras3", **MASKED)
def attention_of_keras3(api, layers):
    query, value = inputs = _sequences(api)
    masked = [layers.Masking()(x) for x in inputs]
    grouped = layers.GroupQueryAttention
    return inputs, {
        "window": layers.MultiHeadAttention(2, 3, sliding_window=2)(query, query),
        "gated": layers.MultiHeadAttention(2, 3, use_gate=True)(query, value),
        "grouped": grouped(3, 4, 2, use_gate=True)(query, value, use_causal_mask=True),
        "grouped_masked": grouped(3, 2, 1, use_bias=False)(*masked),
        "grouped_scores": grouped(2, 6, 2, sliding_window=3)(*masked, return_attention_scores=True),
    }
