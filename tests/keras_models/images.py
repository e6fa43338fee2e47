"""Layers on sequences, images and volumes: convolutions, pools, and changes of size."""

from functools import partial

import keras

from keras_models.definition import model

FIRST = "channels_first"
TWO_SIZES = ((2, 7, 10, 9), (1, 12, 9, 8))


def _inputs(api):
    return [api.Input([*[None] * axes, 4]) for axes in (1, 2, 3)]


@model()
def convolutions(api, layers):
    line, image, volume = inputs = _inputs(api)
    outputs = {
        "line": layers.Conv1D(3, 4, strides=3, padding="same", activation="softmax")(line),
        "causal": layers.Conv1D(3, 3, padding="causal", dilation_rate=2)(line),
        "image": layers.Conv2D(3, (2, 3), strides=(2, 1), use_bias=False)(image),
        "dilated": layers.Conv2D(3, (3, 2), padding="same", dilation_rate=(2, 3))(image),
        "volume": layers.Conv3D(2, (2, 3, 2), strides=2, padding="same")(volume),
        "depthwise_line": layers.DepthwiseConv1D(3, 2, "same", depth_multiplier=2)(line),
        "depthwise": layers.DepthwiseConv2D((2, 3), dilation_rate=2, activation="relu")(image),
        "separable_line": layers.SeparableConv1D(3, 2, dilation_rate=2, use_bias=False)(line),
        "separable": layers.SeparableConv2D(3, 3, 2, "same", depth_multiplier=2)(image),
    }
    if api is not keras:
        outputs["batch_axes"] = layers.Conv2D(2, 3)(volume)
        outputs["separable_causal"] = layers.SeparableConv1D(3, 3, padding="causal")(line)
    return inputs, outputs


@model()
def transposed_convolutions(api, layers):
    line, image, volume = inputs = _inputs(api)
    return inputs, {
        "line": layers.Conv1DTranspose(3, 2, strides=3)(line),
        "padded": layers.Conv1DTranspose(3, 3, 2, "same", output_padding=0)(line),
        "image": layers.Conv2DTranspose(3, (3, 4), (2, 3), "same", activation="tanh")(image),
        "extra": layers.Conv2DTranspose(3, 3, (2, 3), output_padding=(1, 2))(image),
        "even": layers.Conv2DTranspose(3, 4, 2, "same", output_padding=1)(image),
        "volume": layers.Conv3DTranspose(2, (2, 3, 1), (2, 1, 1), use_bias=False)(volume),
    }


@model(compiled=True, sizes=TWO_SIZES[:1])
def kernels_of_xla_only(api, layers):
    line, image = api.Input([4, None]), api.Input([4, None, None])
    last = layers.Permute((2, 3, 1))(image)
    twice = layers.Concatenate()([line, line])
    return [line, image], {
        "grouped": layers.Conv2D(6, 3, groups=2)(last),
        "dilated": layers.Conv2DTranspose(3, 3, dilation_rate=2)(last),
        "line": layers.Conv1D(3, 3, data_format=FIRST, activation="softmax")(line),
        "image": layers.Conv2D(3, (3, 2), 2, "same", data_format=FIRST)(image),
        "transposed": layers.Conv2DTranspose(3, 3, 2, data_format=FIRST)(image),
        "depthwise": layers.DepthwiseConv2D(3, data_format=FIRST)(image),
        "separable": layers.SeparableConv2D(3, 3, data_format=FIRST)(image),
        "max": layers.MaxPooling2D(3, 2, "same", FIRST)(image),
        "average": layers.AveragePooling1D(3, 2, data_format=FIRST)(line),
        "recurrent": layers.ConvLSTM1D(2, 3, data_format=FIRST)(layers.Reshape((-1, 2, 4))(twice)),
    }


@model()
def pools(api, layers):
    outputs = {}
    for axes, x in enumerate(inputs := _inputs(api), 1):
        for kind in ("Max", "Average"):
            name = f"{kind}Pooling{axes}D"
            pool, whole = getattr(layers, name), getattr(layers, f"Global{name}")
            outputs[name] = [
                pool((3, 2, 2)[:axes])(x),
                pool(3, strides=2, padding="same")(x),
                whole(keepdims=axes == 2)(x),
                whole(data_format=FIRST, keepdims=axes != 2)(x),
            ]
    return inputs, outputs


@model("keras3")
def adaptive_pools(api, layers):
    inputs = [api.Input([7, 6, 5, 4][-axes - 1 :]) for axes in (1, 2, 3)]
    outputs = {}
    for axes, x in enumerate(inputs, 1):
        for kind in ("Max", "Average"):
            pool = getattr(layers, name := f"Adaptive{kind}Pooling{axes}D")
            outputs[name] = [pool((3, 2, 4)[:axes])(x), pool(2, data_format=FIRST)(x)]
    return inputs, outputs


@model()
def changes_of_size(api, layers):
    line, image, volume = inputs = _inputs(api)
    methods = ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5")
    methods += () if api is keras else ("area", "gaussian", "mitchellcubic")
    return inputs, {
        "reshape": layers.Reshape((2, -1, 2))(image),
        "flatten": layers.Flatten()(volume),
        "flatten_first": layers.Flatten(FIRST)(image),
        "permute": layers.Permute((3, 1, 2))(image),
        "repeat": layers.RepeatVector(3)(layers.Flatten()(line)),
        "pad_line": layers.ZeroPadding1D((1, 2))(line),
        "pad_image": layers.ZeroPadding2D(((0, 2), (3, 1)), FIRST)(image),
        "pad_volume": layers.ZeroPadding3D((1, 0, 2))(volume),
        "crop_line": layers.Cropping1D((2, 0))(line),
        "crop_image": layers.Cropping2D(((1, 2), (0, 3)))(image),
        "crop_volume": layers.Cropping3D(1, FIRST)(volume),
        "up_line": layers.UpSampling1D(3)(line),
        "up_first": layers.UpSampling2D((3, 2), FIRST)(image),
        "up_volume": layers.UpSampling3D((1, 2, 3))(volume),
        **{each: layers.UpSampling2D((2, 3), interpolation=each)(image) for each in methods},
    }


@model("keras2", sizes=TWO_SIZES)
def locally_connected(api, layers):
    line, image = api.Input([6, 5]), api.Input([4, 5, 3])
    outputs = {}
    for implementation in (1, 2, 3):
        for layout in ("channels_last", FIRST):
            shared = {"implementation": implementation, "data_format": layout}
            on_image = partial(layers.LocallyConnected2D, 2, (2, 3), **shared)
            outputs[f"{layout}_{implementation}"] = [
                layers.LocallyConnected1D(3, 2, 2, activation="tanh", **shared)(line),
                on_image(strides=(2, 1))(image),
                on_image(padding="valid" if implementation == 1 else "same", use_bias=False)(image),
            ]
    return [line, image], outputs
