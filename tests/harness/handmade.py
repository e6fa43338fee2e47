"""For tests that build a model's files themselves."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from harness.command import CHECKOUT, run_command
from harness.oracle import open_session, tf, v1_graph

EXAMPLE = CHECKOUT / "examples" / "patches.pb"


def placeholder(name: str, shape: list[int | None] | None, dtype: Any = tf.float32) -> tf.Tensor:
    return tf.compat.v1.placeholder(dtype, shape, name)


@contextmanager
def graph_written_to(path: Path) -> Iterator[tf.Graph]:
    """Saves the ops that the block makes as a binary GraphDef."""
    with v1_graph() as graph:
        yield graph
    path.write_bytes(graph.as_graph_def().SerializeToString())


def run_graph(path: Path, output: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
    with open_session(graph) as session:
        return session.run(output, inputs)


def retired_op(op: str, version: int, x: tf.Tensor, **numbers: int) -> list[tf.Tensor]:
    """Applies an op that only a graph of this version or older may hold."""
    value = tf.compat.v1.AttrValue
    dtype = value(type=x.dtype.as_datatype_enum)
    attributes = {name: value(i=number) for name, number in numbers.items()}
    graph = tf.compat.v1.GraphDef(versions={"producer": version})
    graph.node.add(name="x", op="Placeholder", attr={"dtype": dtype})
    graph.node.add(name="y", op=op, input=["x"], attr={"T": dtype, **attributes})
    return tf.import_graph_def(graph, {"x:0": x}, ["y"])[0].outputs


def traced(function: Callable[..., Any], **shapes: list[int | None]) -> Any:
    """A signature whose float inputs have these names and shapes."""
    specs = [tf.TensorSpec(shape, tf.float32, name) for name, shape in shapes.items()]
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def inspect(model: Path, *flags: object) -> dict[str, Any]:
    return json.loads(run_command("inspect", model, "--json", *flags).stdout)


def refusal(model: Path, *flags: object, status: int) -> str:
    """What `convert` says as it fails, having written nothing."""
    __tracebackhide__ = True
    before = set(model.parent.iterdir())
    output = model.parent / "no.onnx"
    result = run_command("convert", model, "-o", output, *flags, status=status, capped=True)
    assert set(model.parent.iterdir()) == before, "a failure left a file behind"
    assert not result.stdout, f"a failure printed {result.stdout}"
    return result.stderr
