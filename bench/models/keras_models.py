"""The Keras architectures. TF_USE_LEGACY_KERAS decides which Keras `tf.keras` is."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial

import tensorflow as tf

from models.catalog import VOCABULARY_SIZE

keras = tf.keras
layers = keras.layers

Size = tuple[int | None, ...]


def application(name: str, size: Size) -> tf.keras.Model:
    constructor = getattr(keras.applications, name)
    # Keras refuses a dynamic size with its own classifier, so the same one is added here.
    body = constructor(input_shape=(*size, 3), weights=None, include_top=False, pooling="avg")
    return keras.Model(body.input, layers.Dense(1000, name="logits")(body.output))


def attention_model(family: str, name: str, size: Size, **options: None) -> tf.keras.Model:
    # Imported late because the library works only with tf-keras.
    constructor = getattr(importlib.import_module(f"keras_cv_attention_models.{family}"), name)
    return constructor(input_shape=(*size, 3), pretrained=None, **options)


def unet(size: Size) -> tf.keras.Model:
    def double_conv(x: tf.Tensor, filters: int) -> tf.Tensor:
        for _ in range(2):
            x = layers.Conv2D(filters, 3, padding="same", use_bias=False)(x)
            x = layers.ReLU()(layers.BatchNormalization()(x))
        return x

    def resize_like(x: tf.Tensor, skip: tf.Tensor, method: str) -> tf.Tensor:
        return layers.Lambda(
            lambda pair: tf.image.resize(pair[0], tf.shape(pair[1])[1:3], method),
            output_shape=(*skip.shape[1:3], x.shape[3]),
        )([x, skip])

    x = image = keras.Input((*size, 3), name="image")
    skips = []
    for filters in (32, 64, 128):
        skips.append(double_conv(x, filters))
        x = layers.MaxPooling2D(padding="same")(skips[-1])
    x = double_conv(x, 256)
    for kernel, method in ((2, "bilinear"), (3, "nearest"), (4, "bilinear")):
        skip = skips.pop()
        x = layers.Conv2DTranspose(skip.shape[3], kernel, strides=2, padding="same")(x)
        # Doubling overshoots a skip connection of odd size by one.
        x = layers.Concatenate()([resize_like(x, skip, method), skip])
        x = double_conv(x, skip.shape[3])
    return keras.Model(image, {"logits": layers.Conv2D(5, 1)(x)})


def encoder_blocks(x: tf.Tensor, blocks: int, heads: int) -> tf.Tensor:
    width = x.shape[-1]
    for _ in range(blocks):
        normalized = layers.LayerNormalization()(x)
        x += layers.MultiHeadAttention(heads, width // heads)(normalized, normalized)
        hidden = layers.Dense(4 * width)(layers.LayerNormalization()(x))
        x += layers.Dense(width)(keras.activations.gelu(hidden, approximate=False))
    return layers.LayerNormalization()(x)


def transformer_encoder(size: Size) -> tf.keras.Model:
    width, max_length = 256, 512
    tokens = keras.Input(size, dtype="int32", name="tokens")
    positions = layers.Lambda(lambda ids: tf.range(tf.shape(ids)[1])[None], output_shape=size)
    x = layers.Embedding(VOCABULARY_SIZE, width)(tokens)
    x += layers.Embedding(max_length, width)(positions(tokens))
    return keras.Model(tokens, {"logits": layers.Dense(32)(encoder_blocks(x, blocks=4, heads=8))})


def vit_tiny(size: Size) -> tf.keras.Model:
    width, patch = 192, 16
    image = keras.Input((*size, 3), name="image")
    x = layers.Conv2D(width, patch, strides=patch)(layers.Rescaling(4, -2)(image))
    # The class token is zeros, plus the embedding of its position.
    x = layers.ZeroPadding1D((1, 0))(layers.Reshape((-1, width))(x))
    count = x.shape[1]
    positions = layers.Lambda(lambda _: tf.range(count)[None], output_shape=(count,))
    x += layers.Embedding(count, width)(positions(x))
    class_token = encoder_blocks(x, blocks=12, heads=3)[:, 0]
    return keras.Model(image, {"logits": layers.Dense(1000)(class_token)})


def masked_rnn(size: Size) -> tf.keras.Model:
    tokens = keras.Input(size, dtype="int32", name="tokens")
    x = layers.Embedding(VOCABULARY_SIZE, 64, mask_zero=True)(tokens)
    x = layers.Bidirectional(layers.LSTM(96, return_sequences=True))(x)
    steps, state = layers.GRU(80, return_sequences=True, return_state=True)(x)
    outputs = {
        "step_logits": layers.Dense(12, name="step_logits")(steps),
        "final_logits": layers.Dense(7, name="final_logits")(state),
    }
    return keras.Model(tokens, outputs)


ARCHITECTURES: dict[str, Callable[[Size], tf.keras.Model]] = {
    "mobilenet_v2": partial(application, "MobileNetV2"),
    "resnet50": partial(application, "ResNet50"),
    "efficientnet_b0": partial(application, "EfficientNetB0"),
    "convnext_tiny": partial(application, "ConvNeXtTiny"),
    "volo_d1": partial(attention_model, "volo", "VOLO_d1"),
    "halonet26t": partial(attention_model, "halonet", "HaloNet26T", classifier_activation=None),
    "swin_v2_tiny": partial(
        attention_model,
        "swin_transformer_v2",
        "SwinTransformerV2Tiny_window8",
        classifier_activation=None,
    ),
    "vit_tiny": vit_tiny,
    "unet": unet,
    "transformer_encoder": transformer_encoder,
    "masked_rnn_keras3": masked_rnn,
    "masked_rnn_tf_keras": masked_rnn,
}
