"""Keras 3's SeedGenerator is state, so each call of a converted model draws what Keras draws."""

import keras
import pytest
from harness import assert_matches, weights
from harness.keras_check import convert_file


def noisy_model():
    layers, x = keras.layers, keras.Input([4, 5], name="x")
    shared = layers.Dropout(0.3, seed=2**31 + 7)
    noises = [
        shared,
        layers.SpatialDropout1D(0.3, seed=1),
        layers.AlphaDropout(0.3, seed=2),
        layers.GaussianDropout(0.3, seed=3),
        layers.GaussianNoise(0.7, seed=0),
        shared,
    ]
    y = x
    for layer in noises:
        y = layer(y, training=True)
    return keras.Model(x, y)


@pytest.mark.parametrize("name", ["model.keras", "saved_model"])
def test_each_call_draws_what_keras_draws(name, tmp_path):
    model, path = noisy_model(), tmp_path / name
    if path.suffix:
        model.save(path)
    else:
        model.export(path, verbose=False)
    outer, inner = convert_file(path, "onnx"), convert_file(path, "tflite")
    state = {}
    for rows in (2, 3, 1):
        x = weights(rows, 4, 5)
        expected = model(x)
        result, *carried = outer._session.run(None, {"x": x, **state})
        state = dict(zip(outer.input_names[1:], carried, strict=True))
        assert_matches(result, expected)
        assert_matches(*inner.run({"x": x}).values(), expected)
