"""TensorFlow's and ONNX Runtime's quantizers, with a scale for each channel of the weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from models.store import Tensors


def quantize_in_tensorflow(
    model: Path, cut: Sequence[str], samples: list[Tensors], output: Path
) -> None:
    """`cut` has a frozen graph's input and output. The signature takes the samples' name."""
    import tensorflow as tf
    import tf_keras

    ((name, first),) = samples[0].items()
    if cut:
        graph = tf.compat.v1.GraphDef.FromString(model.read_bytes())
        whole = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph, name=""), [])
        run = whole.prune(*map(whole.graph.as_graph_element, cut))
    else:
        run = tf_keras.models.load_model(model, compile=False)
    holder = tf.Module()
    holder.run, holder.function = run, tf.function(lambda x: {"y": run(x)})
    function = holder.function.get_concrete_function(tf.TensorSpec(first.shape, name=name))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], holder)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.representative_dataset = lambda: ([each[name]] for each in samples)
    output.write_bytes(converter.convert())


def quantize_in_onnx_runtime(model: Path, samples: list[Tensors], output: Path) -> None:
    """After its own preprocessing, in QDQ form, and with uint8 activations, which are fastest."""
    from onnxruntime import quantization

    class Reader:
        def __init__(self) -> None:
            self._left = iter(samples)

        def get_next(self) -> Any:
            return next(self._left, None)

    proto = onnx.load(model)
    if proto.opset_import[0].version < 13:  # The first with a scale for each channel.
        proto = onnx.version_converter.convert_version(proto, 13)
    onnx.save(proto, output)
    quantization.quant_pre_process(output, output, skip_symbolic_shape=True)
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        output, output, Reader(), per_channel=True, activation_type=unsigned
    )
