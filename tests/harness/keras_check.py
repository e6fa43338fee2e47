"""Checks a Keras model: saves it, converts the file, and compares the results with the model's."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import keras
import numpy as np
import pytest
import tf_keras

from harness.command import run_command
from harness.comparison import Tolerance, assert_matches
from harness.oracle import tf
from harness.target import ConvertedModel
from harness.targets import TARGETS

both_versions = pytest.mark.parametrize("api", [keras, tf_keras], ids=["keras3", "keras2"])

#: For each run, the open batch size and then the other open sizes of an input, in turn.
SIZES = ((2, 7, 10, 9), (1, 12, 9, 8), (3, 9, 11, 10))
INTEGERS_BELOW = 5

#: Makes an input from a generator and a shape.
Maker = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]


def randomize(model, seed: int = 0) -> None:
    """Moves each trainable weight and each moving statistic off its initial value."""
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        value = np.asarray(weight.numpy())
        if "variance" in weight.name:
            weight.assign(rng.uniform(0.5, 2, value.shape).astype(value.dtype))
        elif value.dtype.kind == "f" and (weight.trainable or "mean" in weight.name):
            weight.assign((value + rng.normal(0, 0.2, value.shape)).astype(value.dtype))


def save(model, path: Path) -> Path:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You are saving your model as an HDF5")
        model.save(path)
    return path


def convert_file(path: Path, target: str, *flags: object) -> ConvertedModel:
    output = path.with_name(path.name + TARGETS[target].suffix)
    run_command("convert", path, "-o", output, *flags)
    return TARGETS[target](output)


def sample(model, sizes: Sequence[int], makers: Mapping[str, Maker]) -> list[np.ndarray]:
    rng = np.random.default_rng(sizes)
    arrays = []
    for tensor in model.inputs:
        others = iter(sizes[1:])
        shape = tuple(
            size or (next(others) if axis else sizes[0]) for axis, size in enumerate(tensor.shape)
        )
        dtype = np.dtype(tf.as_dtype(tensor.dtype).as_numpy_dtype)
        if maker := makers.get(tensor._keras_history[0].name):
            array = maker(rng, shape)
        elif dtype.kind in "iub":
            array = rng.integers(0, 2 if dtype.kind == "b" else INTEGERS_BELOW, shape)
        else:
            array = rng.normal(0, 1.5, shape)
        arrays.append(np.asarray(array, dtype))
    return arrays


def results_of(model, arrays: Sequence[np.ndarray], compiled: bool = False) -> list[np.ndarray]:
    def call(*tensors):
        if len(tensors) == 1:
            return model(tensors[0], training=False)
        return model(tf.nest.pack_sequence_as(model.input, tensors), training=False)

    function = tf.function(call, jit_compile=True, autograph=False) if compiled else call
    return [np.asarray(each) for each in tf.nest.flatten(function(*map(tf.constant, arrays)))]


def assert_same_results(
    converted: ConvertedModel,
    arrays: Sequence[np.ndarray],
    expected: Sequence[np.ndarray],
    tolerance: Tolerance | float | None = None,
) -> None:
    """Names every output that differs."""
    __tracebackhide__ = True
    faults = []
    for runtime, run in converted.runners().items():
        results = run(dict(zip(converted.input_names, arrays, strict=True)))
        for name, wanted in zip(converted.output_names, expected, strict=True):
            try:
                assert_matches(results[name], wanted, tolerance=tolerance)
            except AssertionError as error:
                faults.append(f"'{name}' of {converted.path.name} in {runtime}: {error}")
    assert not faults, "\n".join(faults)


def check_model(
    model,
    folder: Path,
    *,
    sizes: Iterable[Sequence[int]] = SIZES,
    makers: Mapping[str, Maker] | None = None,
    suffixes: Sequence[str] = (".keras", ".h5"),
    targets: Sequence[str] = ("onnx", "tflite"),
    flags: Sequence[object] = (),
    tolerance: Tolerance | float | None = None,
    randomized: bool = True,
    compiled: bool = False,
) -> ConvertedModel:
    """Gives the first conversion. A model with many outputs checks as many layers at once.

    `makers` are by the name of an input. `compiled` has XLA run the model, for what TensorFlow's
    own kernels lack on a CPU. A later suffix is checked on the first target only.
    """
    __tracebackhide__ = True
    if randomized:
        randomize(model)
    first, *others = (save(model, folder / f"model{suffix}") for suffix in suffixes)
    files = [convert_file(first, target, *flags) for target in targets]
    files += [convert_file(path, targets[0], *flags) for path in others]
    for each in sizes:
        arrays = sample(model, each, makers or {})
        expected = results_of(model, arrays, compiled)
        for converted in files:
            assert_same_results(converted, arrays, expected, tolerance)
    return files[0]
