"""Writes models of every container into a new folder.

Each line of its index.txt is a target, a model and its flags.
"""

import shlex
import sys
from itertools import cycle
from pathlib import Path

import numpy as np
import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import families, load_family, tf
from harness.oracle import open_session, v1_graph
from harness.reference import Reference
from harness.tfjs_files import write_tfjs

CASE_STEP = 8
TARGETS = ["onnx", "tflite", "stablehlo", "xla"]


def keras_models(folder):
    import keras

    keras.utils.set_random_seed(0)
    image = keras.Input((None, None, 3))
    x = keras.layers.Conv2D(64, 3, activation="relu")(image)
    # Large enough to be transposed in vector registers, and to be checksummed in three lanes.
    x = keras.layers.BatchNormalization()(keras.layers.Conv2D(128, 3)(x))
    x = keras.layers.GlobalAveragePooling2D()(x)
    x = keras.layers.LSTM(8)(keras.layers.Reshape((16, 8))(x))
    model = keras.Model(image, keras.layers.Dense(5, activation="softmax")(x))
    model.save(folder / "network.keras")
    model.save(folder / "network.h5")
    model.export(folder / "network", verbose=False)


def table_model(folder):
    words = folder / "wörter.txt"
    words.write_text("1\t0.5\n2\t1e-3\n7\t-2.25\n")
    module = tf.Module()
    columns = tf.lookup.TextFileInitializer(str(words), tf.int64, 0, tf.float32, 1)
    module.table = tf.lookup.StaticHashTable(columns, -1)
    lookup = tf.function(module.table.lookup, input_signature=[tf.TensorSpec([None], tf.int64)])
    tf.saved_model.save(module, str(folder / "table"), signatures=lookup)
    words.unlink()


def graph_models(folder):
    v1, weight = tf.compat.v1, np.random.default_rng(0).normal(size=(40, 30)).astype(np.float32)
    with v1_graph() as graph, open_session(graph) as session:
        x = v1.placeholder(tf.float32, [None, 40], "x")
        tf.tanh(x @ v1.Variable(weight) * 0.1, "y")
        session.run(v1.global_variables_initializer())
        v1.train.Saver(save_relative_paths=True).save(session, str(folder / "checkpoint" / "last"))
        frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["y"])
    tf.io.write_graph(frozen, str(folder), "graph.pbtxt")
    (folder / "tfjs").mkdir()
    write_tfjs(folder / "tfjs", frozen)

    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        g (float[N, 40] x) => (float[N, 30] y) { y = MatMul(x, w) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    (folder / "onnx").mkdir()
    onnx.save(
        model, folder / "onnx" / "model.onnx", save_as_external_data=True, location="gewicht ü"
    )


def op_cases(folder):
    """Gives the arguments for each."""
    for family in families():
        for index, case in enumerate(load_family(family)):
            if index % CASE_STEP == 0:
                place = folder / f"{family}-{index}"
                place.mkdir()
                reference = Reference(case, place)
                flags = [*reference.endpoint_flags, *reference.shape_flags, *case.flags]
                yield [reference.model.relative_to(folder), *flags]


def main(folder):
    folder.mkdir(parents=True)
    keras_models(folder)
    table_model(folder)
    graph_models(folder)
    names = ["network.keras", "network.h5", "network", "table", "graph.pbtxt", "tfjs"]
    sources = [*([name] for name in names), ["checkpoint", "--outputs=y"], ["onnx/model.onnx"]]
    lines = [[target, *source] for source in sources for target in TARGETS]
    lines += [[target, *source] for target, source in zip(cycle(TARGETS), op_cases(folder))]
    (folder / "index.txt").write_text("".join(shlex.join(map(str, line)) + "\n" for line in lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
