"""Layers on vectors and sequences: products, activations, merges and normalizations."""

import inspect

import keras
from harness import tf

from keras_models.definition import model

# Helpers, and the one function that cannot do without arguments.
NOT_ACTIVATIONS = {"get", "serialize", "deserialize", "threshold"}


@model()
def activation_functions(api, layers):
    x = api.Input([None, 6])
    names = {name for name, _ in inspect.getmembers(api.activations, inspect.isfunction)}
    names |= {"leaky_relu", "relu6", "log_softmax", "silu"}
    wide = layers.Dense(6)(x)
    return x, {name: layers.Activation(name)(wide) for name in names - NOT_ACTIVATIONS}


@model(suffixes=[".keras"])
def activations_as_objects(api, layers):
    x = api.Input([5])
    return x, {
        "layer": layers.Dense(3, activation=layers.LeakyReLU(0.1))(x),
        # Keras 3 does not save the weights of an activation.
        "trained": layers.Dense(3, activation=None if api is keras else layers.PReLU())(x),
        "function": layers.Dense(3, activation=api.activations.selu)(x),
    }


@model("keras2")
def activations_of_tensorflow(api, layers):
    x = api.Input([5])
    functions = [tf.nn.softmax, tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.tanh]
    return x, {each.__name__: layers.Dense(3, activation=each)(x) for each in functions}


@model()
def activation_layers(api, layers):
    x, image = api.Input([3, 4]), api.Input([None, None, 3])
    outputs = {
        "relu": layers.ReLU()(x),
        "capped": layers.ReLU(max_value=1.5)(x),
        "sloped": layers.ReLU(negative_slope=0.1)(x),
        "all": layers.ReLU(max_value=2, negative_slope=0.3, threshold=0.4)(x),
        "threshold": layers.ReLU(threshold=0.7)(x),
        "leaky": layers.LeakyReLU(0.15)(x),
        "elu": layers.ELU(0.6)(x),
        "prelu": layers.PReLU()(x),
        "prelu_rows": layers.PReLU(shared_axes=2)(x),
        "prelu_channels": layers.PReLU(shared_axes=[1, 2])(image),
        "softmax": layers.Softmax(axis=1)(x),
        "softmax_joint": layers.Softmax(axis=[1, 2])(image),
    }
    if api is not keras:
        outputs["thresholded"] = layers.ThresholdedReLU(0.4)(x)
    return [x, image], outputs


@model()
def products(api, layers):
    x, ids = api.Input([None, 3, 4]), api.Input([None], dtype="int32")
    rows = layers.Embedding(5, 4)(ids)
    return [x, ids], {
        "dense": layers.Dense(5, "tanh")(x),
        "unbiased": layers.Dense(1, use_bias=False)(rows),
        "einsum": layers.EinsumDense("abcd,cde->abe", (None, 2), "relu", "e")(x),
        "batched": layers.EinsumDense("abcd,cde->aceb", (3, 2, None), bias_axes="c")(x),
        "left_elided": layers.EinsumDense("...x,xyz->...yz", (2, 3), bias_axes="yz")(x),
        "right_elided": layers.EinsumDense("ab...,bc->ac...", 2, bias_axes="c")(
            layers.Permute((2, 3, 1))(x)
        ),
        "spectral": layers.SpectralNormalization(layers.Dense(3), power_iterations=2)(rows),
    }


@model(makers={"ids": lambda rng, shape: rng.uniform(0, 4.9, shape)})
def embedding_of_floats(api, layers):
    ids = api.Input([None], name="ids")
    return ids, {"rows": layers.Embedding(5, 3)(ids)}


@model("keras3", makers={"ids": lambda rng, shape: rng.integers(-5, 5, shape)})
def products_of_keras3(api, layers):
    x, ids = api.Input([4]), api.Input([None], dtype="int64", name="ids")
    tied = layers.ReversibleEmbedding(5, 4, logit_soft_cap=0.3)
    untied = layers.ReversibleEmbedding(5, 4, tie_weights=False, reverse_dtype="float32")
    return [x, ids], {
        "ternary": layers.TernaryDense(3, activation="tanh")(x),
        "ternary_fixed": layers.TernaryDense(3, threshold=0.2, use_bias=False)(x),
        "tied": tied(tied(ids), reverse=True),
        "untied": untied(untied(ids), reverse=True),
    }


@model("keras2", suffixes=[".h5"])
def fourier_features(api, layers):
    x, features = api.Input([4]), layers.experimental.RandomFourierFeatures
    return x, {
        "fixed": features(6, scale=2.0)(x),
        "trained": features(6, "gaussian", scale=3.0, trainable=True)(x),
    }


@model()
def merges(api, layers):
    x, y, row = api.Input([None, 4]), api.Input([None, 4]), api.Input([4])
    grid, column = api.Input([3, 4, 2]), api.Input([None, 1])
    kinds = (layers.Add, layers.Average, layers.Multiply, layers.Maximum, layers.Minimum)
    return [x, y, row, grid, column], {
        **{kind.__name__: kind()([x, row, y, column]) for kind in kinds},
        "subtract": layers.Subtract()([row, x]),
        "features": layers.Concatenate()([x, column, y]),
        "steps": layers.Concatenate(axis=1)([x, y]),
        "dot": layers.Dot(2)([x, y]),
        "dot_steps": layers.Dot(1)([x, column]),
        "dot_grid": layers.Dot((2, -1))([grid, x]),
        "dot_row": layers.Dot((1, 2))([row, grid]),
        "cosine": layers.Dot(-1, normalize=True)([row, layers.Dense(4)(row)]),
    }


@model()
def normalizations(api, layers):
    x, image = api.Input([3, 4, 6]), api.Input([None, None, 6])
    outputs = {
        "batch": layers.BatchNormalization(epsilon=0.1)(image),
        "batch_axis": layers.BatchNormalization(axis=1, center=False)(x),
        "batch_frozen": layers.BatchNormalization(scale=False, trainable=False)(x),
        "batch_renorm": layers.BatchNormalization(renorm=True)(x),
        "layer": layers.LayerNormalization(epsilon=0.1)(image),
        "layer_axes": layers.LayerNormalization(axis=[2, 3], center=False)(x),
        "layer_apart": layers.LayerNormalization(axis=[1, 3])(x),
        "layer_bare": layers.LayerNormalization(scale=False)(x),
        "group": layers.GroupNormalization(3, epsilon=0.1)(image),
        "group_axis": layers.GroupNormalization(2, axis=2, center=False)(x),
        "instance": layers.GroupNormalization(-1, scale=False)(image),
        "unit": layers.UnitNormalization()(image),
        "unit_axes": layers.UnitNormalization([1, 2])(x),
    }
    if api is keras:
        outputs["rms"] = layers.RMSNormalization(epsilon=0.1)(image)
        outputs["rms_axes"] = layers.RMSNormalization(axis=[2, 3])(x)
        outputs["rms_scaling"] = layers.LayerNormalization(rms_scaling=True)(x)
    else:
        outputs["batch_axes"] = layers.BatchNormalization(axis=[1, 3])(x)
        outputs["batch_virtual"] = layers.BatchNormalization(virtual_batch_size=1)(x)
        outputs["batch_synchronized"] = layers.experimental.SyncBatchNormalization()(x)
    return [x, image], outputs


@model()
def batch_statistics(api, layers):
    image = api.Input([None, None, 3])
    return image, {"own": layers.BatchNormalization()(image, training=True)}


@model()
def idle_layers(api, layers):
    volume = x = api.Input([None, 2, 3, 4])
    for layer in (
        *(layers.Dropout(0.5, noise_shape=(None, 1, 1, 1, 4), seed=1), layers.AlphaDropout(0.5)),
        *(layers.GaussianDropout(0.5), layers.GaussianNoise(1.0), layers.Identity()),
        *(layers.ActivityRegularization(0.1, 0.2), layers.SpatialDropout3D(0.5)),
        *(layers.Reshape((-1, 6, 4)), layers.SpatialDropout2D(0.5, data_format="channels_first")),
        *(layers.Reshape((-1, 4)), layers.SpatialDropout1D(0.5)),
    ):
        x = layer(x)
    return volume, {"same": x}


@model()
def layers_of_applications(api, layers):
    convnext = api.applications.ConvNeXtTiny.__globals__
    inception = api.applications.InceptionResNetV2.__globals__
    x = api.Input([None, 4])
    y = convnext["LayerScale"](0.5, 4, name="tiny_stage_0_block_0_layer_scale")(x)
    y = layers.Dense(4, name="block35_1_mixed")(convnext["StochasticDepth"](0.5)(y))
    return x, {"sum": inception["CustomScaleLayer"](0.17)([x, y])}


@model(tolerance=2e-2)
def mixed_precision(api, layers):
    policy = "mixed_float16"
    image, ids = api.Input([None, None, 3]), api.Input([None], dtype="int32")
    x = layers.Conv2D(4, 3, activation="relu", dtype=policy)(image)
    x = layers.GlobalAveragePooling2D(dtype=policy)(layers.BatchNormalization(dtype=policy)(x))
    steps = layers.LayerNormalization(dtype=policy)(layers.Embedding(5, 4, dtype=policy)(ids))
    steps = layers.MultiHeadAttention(2, 3, dtype=policy)(steps, steps)
    return [image, ids], {
        "image": layers.Dense(3, dtype=policy)(x),
        "single": layers.Dense(2, dtype="float32")(layers.Cropping1D(1, dtype=policy)(steps)),
        "steps": layers.GRU(3, dtype=policy)(steps),
    }


@model(targets=["onnx"])
def double_precision(api, layers):
    x = api.Input([None, 4])
    y = layers.LayerNormalization(dtype="float64")(layers.Dense(3, dtype="float64")(x))
    return x, {"double": y}
