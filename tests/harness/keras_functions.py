"""Checks many functions of Keras tensors at once, as the outputs of one model."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from harness.keras_check import check_model
from harness.oracle import tf


def with_nan(rng, shape):
    values = np.where(rng.random(shape) < 0.25, np.nan, rng.normal(0, 1.5, shape))
    values[0, 0] = np.nan
    return values


def corners(rng, shape):
    return rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 2.5, -0.5], shape)


def positive_definite(rng, shape):
    factor = rng.normal(0, 1, shape)
    return factor @ factor.swapaxes(-1, -2) + 2 * np.eye(shape[-1])


def uniform(low, high):
    return lambda rng, shape: rng.uniform(low, high, shape)


def integers(low, high):
    return lambda rng, shape: rng.integers(low, high, shape)


def words(rng, shape):
    return rng.choice(["a", "bb", "ça", "d", "other", ""], shape).astype(object)


#: A function takes these by name. Each has a shape without its batch, a dtype, and perhaps a maker.
INPUTS = {
    "x": ((None, 6), "float32", None),
    "y": ((None, 6), "float32", None),
    "fixed": ((4, 6), "float32", None),
    "row": ((6,), "float32", None),
    "unit": ((None, 6), "float32", uniform(0.05, 0.95)),
    "holes": ((None, 6), "float32", with_nan),
    "odd": ((None, 6), "float32", corners),
    "odder": ((None, 6), "float32", corners),
    "half": ((None, 6), "float16", None),
    "double": ((None, 6), "float64", None),
    "i": ((None, 6), "int32", integers(-9, 10)),
    "j": ((None, 6), "int32", integers(1, 6)),
    "ids": ((6,), "int32", integers(0, 6)),
    "label": ((1,), "int32", integers(0, 6)),
    "long": ((None, 6), "int64", integers(-9, 10)),
    "byte": ((None, 6), "uint8", integers(0, 256)),
    "small": ((None, 6), "int8", integers(-100, 100)),
    "flag": ((None, 6), "bool", None),
    "matrix": ((3, 3), "float32", positive_definite),
    "sound": ((96,), "float32", None),
    "signal": ((None,), "float32", None),
    "image": ((None, None, 3), "float32", uniform(0, 1)),
    "patch": ((8, 6, 4), "float32", None),
    "photo": ((None, None, 3), "uint8", integers(0, 256)),
    "volume": ((4, 5, 6, 2), "float32", None),
    "text": ((4,), "string", words),
}
MAKERS = {name: maker for name, (_, _, maker) in INPUTS.items() if maker}

Functions = Mapping[str, Callable]


def weights(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).normal(0, 1, shape).astype(np.float32)


def each_of(module, names: str, apply: Callable[[Callable], Callable]) -> Functions:
    """`apply` makes a function of inputs from each of these functions of the module."""
    return {name: apply(getattr(module, name)) for name in names.split()}


def model_of(api, functions: Functions):
    """Its outputs have the names of the functions, and a number."""
    inputs, outputs = {}, {}
    for name, function in functions.items():
        parameters = inspect.signature(function).parameters.values()
        wanted = [each.name for each in parameters if each.default is each.empty]
        for key in wanted:
            if key not in inputs:
                shape, dtype, _ = INPUTS[key]
                inputs[key] = api.Input(shape, dtype=dtype, name=key)
        results = tf.nest.flatten(function(*map(inputs.get, wanted)))
        outputs |= {f"{name}_{i}": result for i, result in enumerate(results)}
    return api.Model(list(inputs.values()), outputs)


def check_functions(api, functions: Functions, folder: Path, **options) -> None:
    __tracebackhide__ = True
    check_model(model_of(api, functions), folder, makers=MAKERS, randomized=False, **options)
