"""TensorFlow, set up to run each op as it is written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

tf.config.threading.set_inter_op_parallelism_threads(1)
tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def freeze_function(function: Any) -> Any:
    """As TF2 users freeze a model: calls are inlined, and If and While become Switch and Merge."""
    return convert_variables_to_constants_v2(function, lower_control_flow=True)


def open_session(graph: tf.Graph) -> tf.compat.v1.Session:
    config = tf.compat.v1.ConfigProto(
        inter_op_parallelism_threads=1, intra_op_parallelism_threads=1
    )
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    return tf.compat.v1.Session(graph=graph, config=config)


@contextmanager
def v1_graph() -> Iterator[tf.Graph]:
    """A new default graph, in which conditionals and loops are made of Switch and Merge."""
    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            yield graph
    finally:
        tf.compat.v1.enable_control_flow_v2()
