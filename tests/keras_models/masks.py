"""How masks pass from layer to layer. A recurrent layer behind each shows the one that it gives."""

import keras

from keras_models.definition import model, quick, with_gaps


def _with_other_gaps(rng, shape):
    return with_gaps(rng, shape)[:, ::-1] * (rng.random((*shape[:2], 1)) < 0.8)


OPTIONS = {"makers": {"x": with_gaps, "y": _with_other_gaps}, "sizes": ((3, 5), (1, 4))}


def _probed(layers, outputs):
    probe = layers.SimpleRNN(2)
    return {
        name: [x, probe(x) if x.shape[-1] == 4 else layers.SimpleRNN(2)(x)]
        for name, x in outputs.items()
    }


@model(**OPTIONS)
def masks_of_merges(api, layers):
    inputs = [api.Input([None, 4], name=name) for name in "xy"]
    x, y = (layers.Dense(4)(layers.Masking()(each)) for each in inputs)
    plain = layers.Dense(4)(inputs[0])
    kinds = (layers.Add, layers.Multiply, layers.Maximum, layers.Concatenate)
    outputs = {kind.__name__: kind()([x, y]) for kind in kinds}
    outputs |= {f"partly_{kind.__name__}": kind()([x, plain, y]) for kind in kinds}
    outputs["steps"] = layers.Concatenate(axis=1)([x, y])
    return inputs, _probed(layers, outputs)


@model(**OPTIONS)
def masks_of_single_layers(api, layers):
    x = api.Input([None, 4], name="x")
    masked = layers.Masking()(x)
    steps = {
        "norm": layers.BatchNormalization(),
        "activation": layers.LeakyReLU(),
        "identity": layers.Identity(),
        "convolution": layers.Conv1D(4, 1),
        "einsum": layers.EinsumDense("abc,cd->abd", (None, 4)),
        "distributed": layers.TimeDistributed(layers.Dense(4)),
        "spectral": layers.SpectralNormalization(layers.Dense(4)),
        "nested": api.Sequential([api.Input([None, 4]), layers.Dense(4), layers.Dropout(0.1)]),
    }
    outputs = {name: layer(masked) for name, layer in steps.items()}
    outputs["inside"] = api.Sequential([api.Input([None, 4]), layers.Masking(), layers.Dense(4)])(x)
    return x, _probed(layers, outputs) | {"mean": layers.GlobalAveragePooling1D()(masked)}


@model()
def masks_of_embeddings(api, layers):
    ids, kept = api.Input([None], dtype="int32"), api.Input([None, 3], dtype="bool")
    rows = layers.Embedding(5, 3, mask_zero=True)(ids)
    plain = layers.Embedding(5, 3)(ids)
    reader = api.Sequential([api.Input([None, 3]), quick(layers.LSTM)(2)])
    outputs = {
        "mean": layers.GlobalAveragePooling1D(keepdims=True)(rows),
        "nested": reader(rows),
        "softmax": layers.Softmax(axis=1)(plain, mask=kept),
        "value": quick(layers.GRU)(2)(
            layers.Masking(1.0)(layers.ReLU(1.0)(layers.Dense(1)(plain)))
        ),
    }
    if api is not keras:
        outputs["robust"] = layers.Softmax(robust_masking=True)(plain, mask=kept)
        outputs["groups"] = layers.GroupNormalization(1)(plain, mask=kept)
    return [ids, kept], outputs
