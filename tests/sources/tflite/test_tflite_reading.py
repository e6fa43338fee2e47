"""TFLite as a source: endpoints, layouts of the file, --dequantize, refusals and verify."""

import io
import zipfile

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from harness import Tolerance, assert_matches, convert, f32, run_command, tensor, tf, weights
from tflite_models import MODELS
from tflite_models.custom import FLEX, SAME, fields, patches
from tflite_models.model import Model, by_converter, check, invoke, litert, report_on
from tflite_models.writing import Graph, by_hand, filled, packed, unpacked

import tensorferry
from tensorferry.compat import tf2onnx

IMAGE = weights(2, 5, 7, 3, seed=1)
FILTER = weights(4, 1, 1, 3, seed=2)


def chain(middle="ABS", **custom):
    """conv -> `middle` -> neg, with no signature, and names such as the converter gives."""
    g = Graph()
    x = g.tensor([1, 1, 1, 3], name="image:0", shapeSignature=[-1, -1, -1, 3])

    def result(name):
        return [g.tensor([1, 1, 1, 4], name=name, shapeSignature=[-1, -1, -1, 4])]

    operands = [x, FILTER, np.zeros(4, np.float32)]
    features = g.op(
        "CONV_2D", operands, "Conv2D", result("net/Relu;net/conv"), strideW=1, strideH=1
    )
    sizes = g.op(middle, [features], results=result("sizes"), **custom)
    g.table.inputs, g.table.outputs = [x], [g.op("NEG", [sizes], results=result("Call:1"))]
    return g


def saved(graph_or_content, folder):
    is_content = isinstance(graph_or_content, bytes)
    path = folder / "source.tflite"
    path.write_bytes(graph_or_content if is_content else packed(graph_or_content.model))
    return path


def features_of(image):
    return image @ FILTER[:, 0, 0].T


def test_inspect_speaks_of_the_file(tmp_path):
    report = report_on(saved(chain(), tmp_path), "--shape", "N,2*h,W,3")
    assert (report["format"], report["signature"], report["signatures"]) == ("tflite", None, [])
    assert report["ops"] == {"ABS": 1, "CONV_2D": 1, "NEG": 1}
    assert [(each["name"], each["shape"]) for each in report["inputs"] + report["outputs"]] == [
        ("image:0", ["N", "2*h", "W", 3]),
        ("Call:1", ["N", "2*h", "W", 4]),
    ]


def test_cuts_layouts_and_names(tmp_path):
    path = saved(chain(), tmp_path)
    flags = ["--outputs", "net/Relu;net/conv", "--inputs-as-nchw", "image", "--rename-outputs", "y"]
    results = convert(path, tmp_path, *flags).run({"image:0": IMAGE.transpose(0, 3, 1, 2)})
    assert_matches(results["y"], features_of(IMAGE))
    sizes = features_of(IMAGE)
    assert_matches(
        convert(path, tmp_path, "--inputs", "sizes").run({"sizes": sizes})["Call:1"], -sizes
    )


def test_an_unknown_operator_is_named_and_can_be_cut_away(tmp_path):
    path = saved(chain("Mystery", custom=b""), tmp_path)
    (obstacle,) = report_on(path, command="check", status=1)["obstacles"]
    assert (obstacle["op"], obstacle["nodes"]) == ("Mystery", ["sizes"])
    assert "--inputs sizes:0, or stop before it with --outputs net/Relu:0" in obstacle["advice"]
    assert convert(path, tmp_path, "--inputs", "sizes:0").shapes["sizes:0"][-1] == 4
    before = convert(path, tmp_path, "--outputs", "net/Relu:0")
    assert_matches(before.run({"image:0": IMAGE})["net/Relu:0"], features_of(IMAGE))


def test_what_cannot_be_read_exactly_is_refused(tmp_path):
    by_blocks, with_tanh, unmade = chain(), chain(), chain()
    by_blocks.table.tensors[2].quantization = filled(
        schema.QuantizationParametersT, detailsType=2, details=schema.BlockwiseQuantizationT()
    )
    with_tanh.table.operators[0].builtinOptions.fusedActivationFunction = 4
    unmade.table.operators.reverse()
    for graph, reason in [
        (by_blocks, "quantized by blocks"),
        (with_tanh, "fused activation 4"),
        (unmade, "has no value"),
        (chain("EXP", custom=b""), "CUSTOM EXP: this op is not supported"),
        (chain("SQUEEZE"), "SQUEEZE: with no axes given"),
        (chain("SKIP_GRAM"), "SKIP_GRAM: this op is not supported"),
    ]:
        refusal = run_command(
            "convert", saved(graph, tmp_path), "-o", tmp_path / "m.onnx", status=1
        )
        assert reason in refusal.stderr


@pytest.mark.parametrize(
    ("op", "device"), [("edgetpu-custom-op", "the Edge TPU"), ("ethos-u", "an Arm Ethos-U")]
)
def test_a_file_that_was_compiled_for_a_device_is_called_so(op, device, tmp_path):
    path = saved(chain(op, custom=b"machine code"), tmp_path)
    (obstacle,) = report_on(path, command="check", status=1)["obstacles"]
    assert f"compiled for {device}" in obstacle["reason"]
    assert obstacle["advice"].startswith("convert the .tflite file that went into")


def test_a_signature_without_outputs_has_those_of_its_subgraph(tmp_path):
    g = chain()
    named = [filled(schema.TensorMapT, name="pixels", tensorIndex=0)]
    g.model.signatureDefs = [filled(schema.SignatureDefT, signatureKey="run", inputs=named)]
    path = saved(g, tmp_path)
    converted = convert(path, tmp_path)
    assert_matches(converted.run({"pixels": IMAGE})["Call:1"], -abs(features_of(IMAGE)))
    assert tensorferry.verify(path, converted.path).comparisons


def test_a_model_without_outputs_is_refused(tmp_path):
    g = chain()
    g.table.outputs = []
    refusal = run_command("convert", saved(g, tmp_path), "-o", tmp_path / "m.onnx", status=2)
    assert "no outputs" in refusal.stderr and not (tmp_path / "m.onnx").exists()


def test_variables_are_told_apart_by_container_and_name(tmp_path):
    names = [("a", "v"), ("b", "v"), ("", "a/v"), ("", ""), ("", "variable"), ("a", "v")]

    def body(g, x):
        handles = [
            g.op(
                "VAR_HANDLE", [], "VarHandle", [g.tensor((), "resource")], container=c, sharedName=n
            )
            for c, n in names
        ]
        for number, handle in enumerate(handles):
            g.op("ASSIGN_VARIABLE", [handle, g.op("ADD", [x, np.float32([number])])], results=0)
        return [g.op("READ_VARIABLE", [handle]) for handle in handles]

    model = by_hand("containers", body, f32(1))
    x = np.float32([10])
    results = convert(model.write(tmp_path), tmp_path).run({"x0": x})
    expected = invoke(litert(model.content), [x])
    assert list(results.values())[: len(names)] == expected == [15, 11, 12, 13, 14, 15]


def test_signatures_share_their_variables(tmp_path):
    module = tf.Module()
    module.total = tf.Variable([1.0, 2.0], name="total")
    spec = tf.TensorSpec([2], name="x")
    functions = {
        "add": lambda x: {"sum": module.total.assign_add(x) + 0},
        "scale": lambda x: {"product": module.total * x},
    }
    signatures = {key: tf.function(f).get_concrete_function(spec) for key, f in functions.items()}
    tf.saved_model.save(module, str(tmp_path / "saved"), signatures)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path / "saved"))
    path = saved(converter.convert(), tmp_path)

    assert "--signature: add, scale" in run_command("inspect", path, status=2).stderr
    x = np.float32([3, 5])
    scaled = convert(path, tmp_path, "--signature", "scale").run({"x": x})
    assert scaled["product"].tolist() == [3, 10]
    assert tensorferry.verify(path, tmp_path / "converted.onnx", signature="scale")
    added = convert(path, tmp_path, "--signature", "add").run({"x": x})
    assert added["sum"].tolist() == added["total_next"].tolist() == [4, 7]


def test_buffers_behind_the_flatbuffer_and_an_appended_archive(tmp_path):
    model = chain().model
    model.metadata = [filled(schema.MetadataT, name="TFLITE_METADATA")]
    buffer = model.buffers[1]
    data, buffer.data, buffer.offset, buffer.size = buffer.data.tobytes(), None, 4096, FILTER.nbytes
    content = io.BytesIO(packed(model).ljust(4096, b"\0") + data)
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("labels.txt", "cat\n")
    path = saved(content.getvalue(), tmp_path)
    assert "metadata is left behind, as it cannot be read" in report_on(path)["notes"][0]
    result = convert(path, tmp_path).run({"image:0": IMAGE})["Call:1"]
    assert_matches(result, -abs(features_of(IMAGE)))
    assert tensorferry.verify(path, tmp_path / "converted.onnx")


def test_an_old_file_has_short_codes_and_no_ranks(tmp_path):
    model = unpacked(MODELS["rare_movement"].content)
    for code in model.operatorCodes:
        code.builtinCode *= code.builtinCode > 127
    for each in model.subgraphs[0].tensors:
        each.hasRank, each.shapeSignature = False, None
    check(Model(MODELS["rare_movement"].case, lambda: packed(model)), "onnx", tmp_path)


@pytest.mark.parametrize("name", ["sparse", "tables", "detections_true_1", "lstms"])
def test_damage_is_an_error_and_never_a_crash(name, tmp_path):
    content = MODELS[name].content
    with pytest.raises(tensorferry.FileError, match="is damaged"):
        tensorferry.check(saved(content[: len(content) // 2], tmp_path))
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(100):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(8, len(content), 3)] = rng.choice([0, 1, 2, 127, 255], 3)
        try:
            outcomes.add(bool(tensorferry.inspect(saved(damaged.tobytes(), tmp_path)).obstacles))
        except tensorferry.Error:
            outcomes.add(None)
    assert {None, False} <= outcomes


def test_a_zero_point_beyond_32_bits(tmp_path):
    g = Graph()
    g.table.inputs = g.table.outputs = [g.tensor([1], "int8", scale=1, zero_point=-(2**63))]
    assert "zero point" in run_command("check", saved(g, tmp_path), status=2).stderr


def test_a_table_cannot_be_filled_from_a_file(tmp_path):
    g = Graph()
    types = {"keyDtype": schema.TensorType.STRING, "valueDtype": schema.TensorType.INT64}
    table = g.op("HASHTABLE", [], "Hashtable", [g.tensor([1], "resource")], **types)
    name = g.constant(np.array([1, 12, 16, 0x61616161], np.int32), [], "string")
    g.op("InitializeTableFromTextFileV2", [table, name], results=0, custom=b"")
    g.table.outputs = [g.op("HASHTABLE_SIZE", [table], results=[g.tensor([1], "int64")])]
    assert "vocabulary file" in run_command("check", saved(g, tmp_path), status=1).stdout


def test_a_custom_operator_with_the_name_of_a_tensorflow_op(tmp_path):
    settings = {"allow_custom_ops": True}
    path = by_converter("p", patches, f32("N", "H", "W", 3), settings=settings).write(tmp_path)
    assert report_on(path)["ops"] == {"ExtractImagePatches": 1}
    (result,) = convert(path, tmp_path, target="tflite").run({"x0": IMAGE}).values()
    assert_matches(result, patches(IMAGE), exact=True)


def test_mediapipe_indices_count_the_taps_of_a_padded_window(tmp_path):
    def body(g, x):
        return g.op("MaxPoolingWithArgmax2D", [x], results=2, custom=fields(SAME, 2, 2, 3, 3))

    path = by_hand("indices", body, f32(*IMAGE.shape)).write(tmp_path)
    largest, indices = convert(path, tmp_path).run({"x0": IMAGE}).values()
    padded = np.pad(IMAGE, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
    taps = windows.reshape(*windows.shape[:4], 9)
    assert_matches(largest, taps.max(-1))
    assert_matches(indices, np.float32(taps.argmax(-1) + 0.1))


def test_a_fused_lstm_can_be_unrolled(tmp_path):
    lstm = MODELS["keras_lstm"]
    assert report_on(lstm.write(tmp_path))["ops"] == {"UNIDIRECTIONAL_SEQUENCE_LSTM": 1}
    unrolled = f32(2, 5, 32)
    described = by_hand("unrolled", None, unrolled, flags=["--unroll"], nodes={"Loop": 0}).case
    check(Model(described, lambda: lstm.content), "onnx", tmp_path)


@pytest.mark.parametrize("name", ["int8_network", "uint8", "hybrid", "float16"])
def test_dequantize_leaves_only_floats(name, tmp_path):
    path = MODELS[name].write(tmp_path)
    converted = convert(path, tmp_path, "--dequantize")
    assert not {"QuantizeLinear", "DequantizeLinear", "Cast"} & converted.node_counts.keys()
    graph = converted.proto.graph
    kinds = {value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)}
    assert kinds == {onnx.TensorProto.FLOAT}
    assert tensorferry.verify(path, converted.path, dequantize=True)


def test_dequantize_keeps_the_limits_of_the_ranges(tmp_path):
    def body(g, x):
        small = g.op("QUANTIZE", [x], results=[g.tensor((), "int8", 1 / 128)])
        # The converter drops a ReLU that the range implies.
        doubled = g.op("ADD", [small, small], "Add", [g.tensor((), "int8", 1.5 / 255, -128)])
        return [g.op("DEQUANTIZE", [doubled]), g.op("DEQUANTIZE", [small])]

    model = by_hand("limits", body, f32(64))
    x = np.linspace(-2, 2, 64, dtype=np.float32)
    results = convert(model.write(tmp_path), tmp_path, "--dequantize").run({"x0": x})
    assert_matches(next(iter(results.values())), np.clip(2 * x, 0, 1.5))
    for got, wanted in zip(results.values(), invoke(litert(model.content), [x]), strict=True):
        assert_matches(got, wanted, tolerance=Tolerance(absolute=0.012))


def test_the_scales_of_endpoints_are_told(tmp_path):
    notes = report_on(MODELS["requantized"].write(tmp_path))["notes"]
    assert notes[0] == "'x0' is quantized: its int8 q stands for 0.02 * (q + 5)"


@pytest.mark.parametrize("name", ["reductions", "spectra", "variables", "flex"])
def test_verify_runs_the_source_in_litert(name, tmp_path):
    path = MODELS[name].write(tmp_path)
    result = tensorferry.verify(path, tensorferry.convert(path))
    assert result.ok and result.comparisons, result


def test_verify_runs_an_old_file_whose_biases_have_the_axis_of_their_filters(tmp_path):
    model = unpacked(MODELS["int8_network"].content)
    for each in model.subgraphs[0].tensors:
        if len(each.shape) == 1 and each.quantization:
            each.quantization.quantizedDimension = 3
    path = saved(packed(model), tmp_path)
    assert tensorferry.verify(path, tensorferry.convert(path))


def test_verify_does_not_blame_an_overflow_for_a_fault(tmp_path):
    path = MODELS["int8_network"].write(tmp_path)
    content = tensorferry.convert(path).content
    assert tensorferry.verify(path, content)
    proto = onnx.load_from_string(content)
    for each in proto.graph.initializer:
        if each.data_type == onnx.TensorProto.UINT8 and len(each.dims) > 1:
            each.raw_data = each.raw_data[::-1]
    damaged = tensorferry.verify(path, proto.SerializeToString())
    assert not damaged.ok and "overflow" not in str(damaged), damaged


@pytest.mark.parametrize("name", ["variables", "keras_lstm"])
@pytest.mark.parametrize("options", [{}, {"state": "inputs"}], ids=str)
def test_verify_compares_successive_calls(name, options, tmp_path):
    path = MODELS[name].write(tmp_path)
    result = tensorferry.verify(path, tensorferry.convert(path, to="tflite", **options))
    assert result.ok and result.comparisons[-1].trial.endswith("call 4"), str(result)


def test_verify_runs_flex_operators_among_variables_tables_and_branches(tmp_path):
    def setup():
        words = tf.lookup.KeyValueTensorInitializer(["a", "the"], tf.constant([3, 5], tf.int64))
        return tf.Variable([1.0, 2.0]), tf.lookup.StaticHashTable(words, -1)

    def function(state, x, text):
        total, table = state
        y = total.assign_add(tf.math.erf(x))
        return {
            "y": tf.cond(x[0] > 0, lambda: tf.math.erf(y), lambda: -y),
            "ids": table.lookup(text),
        }

    settings = {"target_spec.supported_ops": FLEX}
    inputs = f32(2), tensor("string", 9)
    path = by_converter("m", function, *inputs, setup=setup, settings=settings).write(tmp_path)
    result = tensorferry.verify(path, tensorferry.convert(path))
    assert result.ok and result.comparisons[-1].trial.endswith("call 4"), str(result)
    assert tensorferry.verify(path, path)


def test_verify_follows_cuts_and_finds_a_change(tmp_path):
    path = saved(chain(), tmp_path)
    cut = {"inputs": "net/Relu;net/conv", "outputs": "sizes", "outputs_as_nchw": "sizes"}
    assert tensorferry.verify(path, tensorferry.convert(path, to="tflite", **cut), **cut)
    converted = tensorferry.convert(path)
    assert not tensorferry.verify(saved(chain("EXP"), tmp_path), converted)


def test_the_ways_of_tf2onnx(tmp_path):
    path = saved(chain(), tmp_path)
    run_command("convert", "--tflite", path, "--output", tmp_path / "m.onnx", "--dequantize")
    proto, _ = tf2onnx.convert.from_tflite(path, output_names=["sizes"])
    assert [value.name for value in proto.graph.output] == ["sizes"]
    assert [value.name for value in onnx.load(tmp_path / "m.onnx").graph.output] == ["Call:1"]
