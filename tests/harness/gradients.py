"""Derives from a case the case of its gradient."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from harness.definition import Case
from harness.oracle import tf
from harness.reference import Reference, Sample

# Unlike ones, these show a gradient that goes to the wrong place. Every dtype holds them exactly.
_WEIGHTS = np.array([1, -0.5, 0.75, 2, -1.25, 0.25, 1.5])


class NoGradient(Exception):
    """TensorFlow itself cannot differentiate the case."""


def gradient_of(case: Case) -> Case:
    """It gives the gradient of a weighted sum of the results, for each input and variable.

    Building its model raises NoGradient if there is none.
    """
    return dataclasses.replace(
        case,
        function=_differentiated(case, case.function),
        reference=case.reference and _differentiated(case, case.reference),
        exact=False,
        nodes={},
        onnx_check=None,
    )


class GradientReference(Reference):
    @cached_property
    def samples(self) -> list[Sample]:
        """Those for which TensorFlow's gradient kernels run. Many take no empty tensor."""
        samples = []
        for sizes, inputs in self.case.samples():
            with suppress(tf.errors.OpError):
                samples.append(self.sample(sizes, inputs))
        if not any(np.isfinite(each).any() for sample in samples for each in sample.expected):
            raise NoGradient("at none of the case's sizes does it give a finite number")
        return samples


def _is_differentiable(x: Any) -> bool:
    return x.dtype.is_floating or x.dtype.is_complex


def _weights_like(y: tf.Tensor) -> tf.Tensor:
    weights = _WEIGHTS + 1j * _WEIGHTS[::-1] if y.dtype.is_complex else _WEIGHTS
    shape = tf.shape(y)
    places = tf.range(tf.reduce_prod(shape)) % len(weights)
    return tf.reshape(tf.gather(weights.astype(y.dtype.as_numpy_dtype), places), shape)


def _differentiated(case: Case, function: Callable[..., Any]) -> Callable[..., list[tf.Tensor]]:
    def gradients(*arguments: Any) -> list[tf.Tensor]:
        inputs = list(filter(_is_differentiable, arguments[len(arguments) - len(case.inputs) :]))
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            results = tf.nest.flatten(function(*arguments), expand_composites=True)
            results = list(filter(_is_differentiable, map(tf.convert_to_tensor, results)))
        sources = [*inputs, *filter(_is_differentiable, tape.watched_variables())]
        if not sources or not results:
            raise NoGradient("it takes or gives no floats")
        weights = list(map(_weights_like, results))
        try:
            # A tape cannot follow TF1's control flow.
            differentiate = tf.gradients if case.route == "v1" else tape.gradient
            found = [each for each in differentiate(results, sources, weights) if each is not None]
        except Exception as error:  # TensorFlow's gradient functions raise all kinds.
            raise NoGradient(str(error)) from None
        if not found:
            raise NoGradient("no result depends smoothly on an input")
        return found

    return gradients
