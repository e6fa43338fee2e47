"""Small language models of keras-hub with random weights, each as a loop and as one step."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import keras_hub
import numpy as np
import tensorflow as tf

from models.store import Tensors

VOCABULARY, LAYERS, HEADS, SHARED_HEADS, WIDTH, MELS = 500, 2, 4, 2, 128, 16
HEAD_WIDTH = WIDTH // HEADS
SIZES = {
    "vocabulary_size": VOCABULARY,
    "num_layers": LAYERS,
    "hidden_dim": WIDTH,
    "intermediate_dim": 2 * WIDTH,
}
GROUPED = {"num_query_heads": HEADS, "num_key_value_heads": SHARED_HEADS}
PROMPT_LENGTH, SOURCE_LENGTH = 5, 24

TOKENS = tf.TensorSpec([None, None], tf.int32)
MASK = tf.TensorSpec([None, None], tf.bool)
ENCODED = tf.TensorSpec([None, None, WIDTH])
INDEX = tf.TensorSpec([], tf.int32)


@dataclass(frozen=True)
class LanguageModel:
    model: keras.Model
    # From `tokens`, `mask` and the source to `generated`.
    loop: Any
    # From `tokens`, `cache`, `index` and the memory to `logits` and the next `cache`.
    step: Any
    cached_heads: int
    # The inputs of the encoder, if there is one, and what each step reads of its results.
    source: Tensors
    memory: Tensors

    def prompt(self, length: int) -> Tensors:
        mask = np.arange(length)[None] < PROMPT_LENGTH
        tokens = np.random.default_rng(0).integers(1, VOCABULARY, mask.shape, np.int32) * mask
        return {"tokens": tokens, "mask": mask, **self.source}

    def empty_cache(self, length: int) -> Any:
        return np.zeros([1, LAYERS, 2, length, self.cached_heads, HEAD_WIDTH], np.float32)

    def save(self, function: Any, path: Path) -> None:
        archive = keras.export.ExportArchive()
        archive.track(self.model)
        archive.add_endpoint("serve", function)
        archive.write_out(str(path), verbose=False)


def _traced(function: Callable[..., Any], **specs: tf.TensorSpec) -> Any:
    named = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in specs.items()]
    traced = tf.function(function, input_signature=named, autograph=False)
    traced.get_concrete_function()
    return traced


def _cache(heads: int) -> tf.TensorSpec:
    return tf.TensorSpec([None, LAYERS, 2, None, heads, HEAD_WIDTH])


def _zeros_for(sequences: Any) -> Any:
    shape = tf.shape(sequences)
    return tf.zeros([shape[0], LAYERS, 2, shape[1], HEADS, HEAD_WIDTH])


def _randomize(model: keras.Model) -> None:
    """With the small weights that a model starts with, it would only repeat one token."""
    rng = np.random.default_rng(0)
    for weight in model.weights:
        spread = 0.15 if len(weight.shape) > 1 else 0.05
        weight.assign(weight + rng.normal(0, spread, weight.shape).astype(np.float32))


def _decoder_only(model: keras.Model, cached_heads: int, sampler: Any) -> LanguageModel:
    _randomize(model)
    model.sampler = sampler

    def loop(tokens: Any, mask: Any) -> Any:
        generated = model.generate_step({"token_ids": tokens, "padding_mask": mask})
        return {"generated": generated["token_ids"]}

    def step(tokens: Any, cache: Any, index: Any) -> Any:
        logits, _, cache = model.call_with_cache(tokens, cache, index)
        return {"logits": logits, "next_cache": cache}

    return LanguageModel(
        model,
        _traced(loop, tokens=TOKENS, mask=MASK),
        _traced(step, tokens=TOKENS, cache=_cache(cached_heads), index=INDEX),
        cached_heads,
        source={},
        memory={},
    )


def gpt2(sampler: Any) -> LanguageModel:
    backbone = keras_hub.models.GPT2Backbone(num_heads=HEADS, max_sequence_length=2048, **SIZES)
    return _decoder_only(keras_hub.models.GPT2CausalLM(backbone), HEADS, sampler)


def llama(sampler: Any) -> LanguageModel:
    backbone = keras_hub.models.LlamaBackbone(**GROUPED, **SIZES)
    return _decoder_only(keras_hub.models.LlamaCausalLM(backbone), SHARED_HEADS, sampler)


def gemma(sampler: Any) -> LanguageModel:
    """As Gemma 2: with soft caps and a sliding window."""
    backbone = keras_hub.models.GemmaBackbone(
        head_dim=HEAD_WIDTH,
        use_post_ffw_norm=True,
        use_post_attention_norm=True,
        attention_logit_soft_cap=50,
        final_logit_soft_cap=30,
        use_sliding_window_attention=True,
        sliding_window_size=16,
        **GROUPED,
        **SIZES,
    )
    return _decoder_only(keras_hub.models.GemmaCausalLM(backbone), SHARED_HEADS, sampler)


def t5(sampler: Any) -> LanguageModel:
    backbone = keras_hub.models.T5Backbone(num_heads=HEADS, tie_embedding_weights=False, **SIZES)
    model = keras_hub.models.T5Seq2SeqLM(backbone)
    _randomize(model)
    model.sampler = sampler

    def loop(tokens: Any, mask: Any, source: Any) -> Any:
        inputs = {
            "encoder_token_ids": source,
            "encoder_padding_mask": source != 0,
            "decoder_token_ids": tokens,
            "decoder_padding_mask": mask,
        }
        return {"generated": model.generate_step(inputs)["decoder_token_ids"]}

    def step(tokens: Any, cache: Any, index: Any, source: Any, encoded: Any, memory: Any) -> Any:
        logits, _, cache, _ = model.call_decoder_with_cache(
            encoded, source != 0, tokens, cache, index, memory, None
        )
        return {"logits": logits, "next_cache": cache}

    source = np.random.default_rng(1).integers(1, VOCABULARY, [1, SOURCE_LENGTH], np.int32)
    source[:, -3:] = 0
    _, encoded, _, memory = model._build_cache(source, source != 0, source[:, :1])
    return LanguageModel(
        model,
        _traced(loop, tokens=TOKENS, mask=MASK, source=TOKENS),
        _traced(
            step,
            tokens=TOKENS,
            cache=_cache(HEADS),
            index=INDEX,
            source=TOKENS,
            encoded=ENCODED,
            memory=_cache(HEADS),
        ),
        HEADS,
        source={"source": source},
        memory={"source": source, "encoded": encoded.numpy(), "memory": memory.numpy()},
    )


def whisper(sampler: Any) -> LanguageModel:
    """keras-hub has its layers and their cache, but no task that generates, so that is here."""
    model = keras_hub.models.WhisperBackbone(
        num_heads=HEADS, num_mels=MELS, max_decoder_sequence_length=2048, **SIZES
    )
    _randomize(model)
    encoder = keras.Model(model.input["encoder_features"], model.output["encoder_sequence_output"])

    def decode(tokens: Any, cache: Any, index: Any, encoded: Any, memory: Any = None) -> Any:
        """Without a memory, it makes one."""
        refill = 0 if memory is None else None
        memory = _zeros_for(encoded) if memory is None else memory
        x, caches, memories = model.decoder_embeddings(tokens, start_index=index), [], []
        for place, layer in enumerate(model.decoder_transformer_layers):
            x, own, other = layer(
                x,
                encoded,
                self_attention_cache=cache[:, place],
                self_attention_cache_update_index=index,
                cross_attention_cache=memory[:, place],
                cross_attention_cache_update_index=refill,
            )
            caches.append(own)
            memories.append(other)
        logits = model.token_embedding(model.decoder_layer_norm(x), reverse=True)
        return logits, tf.stack(caches, 1), tf.stack(memories, 1)

    def loop(tokens: Any, mask: Any, features: Any) -> Any:
        encoded = encoder(features)
        _, cache, memory = decode(tokens, _zeros_for(tokens), 0, encoded)

        def advance(prompt: Any, cache: Any, index: Any) -> tuple[Any, None, Any]:
            last = tf.gather(prompt, [index - 1], axis=1)
            logits, cache, _ = decode(last, cache, index - 1, encoded, memory)
            return logits[:, 0], None, cache

        start = tf.reduce_min(tf.reduce_sum(tf.cast(mask, tf.int32), -1))
        return {"generated": sampler(advance, tokens, cache, start, mask)}

    def step(tokens: Any, cache: Any, index: Any, encoded: Any, memory: Any) -> Any:
        logits, cache, _ = decode(tokens, cache, index, encoded, memory)
        return {"logits": logits, "next_cache": cache}

    features = np.random.default_rng(1).standard_normal([1, 2 * SOURCE_LENGTH, MELS], np.float32)
    encoded, first = encoder(features), tf.ones([1, 1], tf.int32)
    _, _, memory = decode(first, _zeros_for(first), 0, encoded)
    cache = _cache(HEADS)
    return LanguageModel(
        model,
        _traced(loop, tokens=TOKENS, mask=MASK, features=tf.TensorSpec([None, None, MELS])),
        _traced(step, tokens=TOKENS, cache=cache, index=INDEX, encoded=ENCODED, memory=cache),
        HEADS,
        source={"features": features},
        memory={"encoded": encoded.numpy(), "memory": memory.numpy()},
    )


MODELS = {build.__name__: build for build in (gpt2, llama, gemma, t5, whisper)}
