"""Turns a case into a TensorFlow model, to be written to disk and run as the oracle."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harness.constants import restart_weights
from harness.definition import Case
from harness.oracle import freeze_function, open_session, tf, v1_graph


class Source(ABC):
    #: As the converted model must name and order them.
    input_names: list[str]
    output_names: list[str]

    @abstractmethod
    def graph_def(self) -> tf.compat.v1.GraphDef:
        """The graph with its function library."""

    @abstractmethod
    def run(self, inputs: list[np.ndarray]) -> list[Any]:
        """TensorFlow's results."""

    def write(self, folder: Path) -> tuple[Path, list[str]]:
        """The model's path, and the flags that choose its endpoints."""
        path = folder / "model.pb"
        path.write_bytes(self.graph_def().SerializeToString())
        flags = [f"--inputs={name}" for name in self.input_names]
        return path, flags + [f"--outputs={name}" for name in self.output_names]


def _set_up(case: Case) -> list[Any]:
    restart_weights()
    tf.random.set_seed(0)
    if not case.setup:
        return []
    tf.keras.utils.set_random_seed(0)
    return [case.setup()]


def _flat_results(function: Callable[..., Any], *arguments: Any) -> list[tf.Tensor]:
    restart_weights()
    results = tf.nest.flatten(function(*arguments), expand_composites=True)
    return [tf.convert_to_tensor(result) for result in results]


def _key(prefix: str, index: int) -> str:
    # Padded, since signatures sort their keys.
    return f"{prefix}{index:02}"


class _TracedFunction(Source):
    def __init__(self, case: Case) -> None:
        self._state = _set_up(case)
        self._specs = [
            tf.TensorSpec(spec.graph_shape, spec.dtype, _key("x", index))
            for index, spec in enumerate(case.inputs)
        ]
        self._function = self._trace(case.function)
        self._oracle = self._trace(case.reference) if case.reference else self._function

    def _trace(self, function: Callable[..., Any]) -> Any:
        def model(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
            results = _flat_results(function, *self._state, *inputs)
            return {_key("y", index): result for index, result in enumerate(results)}

        return tf.function(model, autograph=False).get_concrete_function(*self._specs)

    def graph_def(self) -> tf.compat.v1.GraphDef:
        return self._function.graph.as_graph_def()

    def run(self, inputs: list[np.ndarray]) -> list[Any]:
        pairs = zip(inputs, self._specs, strict=True)
        results = self._oracle(*(tf.constant(array, spec.dtype) for array, spec in pairs))
        return [result.numpy() for result in tf.nest.flatten(results)]


class _FunctionGraph(_TracedFunction):
    def __init__(self, case: Case) -> None:
        super().__init__(case)
        if self._function.captured_inputs:
            raise ValueError('captured tensors, variables and tables need route="saved_model"')
        self.input_names = [tensor.name for tensor in self._function.inputs]
        self.output_names = [tensor.name for tensor in self._function.outputs]


class _FrozenFunction(_TracedFunction):
    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._frozen = freeze_function(self._function)
        self.input_names = [tensor.name for tensor in self._frozen.inputs]
        self.output_names = [tensor.name for tensor in self._frozen.outputs]

    def graph_def(self) -> tf.compat.v1.GraphDef:
        return self._frozen.graph.as_graph_def()


class _SavedModel(_TracedFunction):
    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.input_names = [spec.name for spec in self._specs]
        self.output_names = sorted(self._function.structured_outputs)

    def write(self, folder: Path) -> tuple[Path, list[str]]:
        root = tf.Module()
        root.used_variables = list(self._function.variables)
        # Of a Keras layer only the variables are needed, and saving it whole would trace it again.
        state = tf.nest.flatten(self._state)
        root.resources = [item for item in state if hasattr(item, "resource_handle")]
        path = folder / "saved_model"
        tf.saved_model.save(root, str(path), signatures=self._function)
        return path, []


class _V1Graph(Source):
    def __init__(self, case: Case) -> None:
        v1 = tf.compat.v1
        with v1_graph() as graph:
            v1.set_random_seed(0)
            state = _set_up(case)
            inputs = [
                v1.placeholder(spec.dtype, spec.graph_shape, _key("x", index))
                for index, spec in enumerate(case.inputs)
            ]
            results = _flat_results(case.function, *state, *inputs)
            outputs = [tf.identity(y, _key("y", index)) for index, y in enumerate(results)]
            self._fetches = (
                _flat_results(case.reference, *state, *inputs) if case.reference else outputs
            )
            self._session = open_session(graph)
            self._variables = v1.global_variables()
            self._session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        self.input_names = [tensor.name for tensor in inputs]
        self.output_names = [tensor.name for tensor in outputs]

    def graph_def(self) -> tf.compat.v1.GraphDef:
        graph_def = self._session.graph.as_graph_def()
        if not self._variables:
            return graph_def
        kept = [name.removesuffix(":0") for name in self.input_names + self.output_names]
        freeze = tf.compat.v1.graph_util.convert_variables_to_constants
        return freeze(self._session, graph_def, kept)

    def run(self, inputs: list[np.ndarray]) -> list[Any]:
        return self._session.run(self._fetches, dict(zip(self.input_names, inputs, strict=True)))


_ROUTES = {
    "graphdef": _FunctionGraph,
    "saved_model": _SavedModel,
    "v1": _V1Graph,
    "frozen": _FrozenFunction,
}


def build_source(case: Case) -> Source:
    return _ROUTES[case.route](case)
