"""What an ONNX file holds besides its ops: tensors, names, defaults, and damage."""

import numpy as np
import onnx
import pytest
from harness import assert_matches, run_command
from harness.command import run_on_a_small_stack
from harness.onnx_files import build_model, check_onnx, convert_onnx, save
from onnx import TensorProto, helper, numpy_helper

import tensorferry

X = np.float32([[1, -2], [3, 4]])


def dense_layer():
    return build_model("float[N,2] x, float[2,3] w", "h = MatMul(x, w) y = Relu(h)")


def with_external_data(folder, location="weights.bin"):
    model = dense_layer()
    (weights,) = model.graph.initializer
    (folder / location).write_bytes(b"head" + weights.raw_data)
    onnx.external_data_helper.set_external_data(weights, location, 4, len(weights.raw_data))
    weights.ClearField("raw_data")
    return save(model, folder)


def refusal(path, *flags, status=1):
    return run_command(
        "convert", path, "-o", path.with_name("out.tflite"), *flags, status=status
    ).stderr


def test_external_data(tmp_path):
    (tmp_path / "data").mkdir()
    check_onnx(with_external_data(tmp_path, "data/weights.bin"), "tflite")


def test_external_data_must_lie_in_the_folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for location in ("../weights.bin", str(tmp_path / "weights.bin")):
        assert "outside its folder" in refusal(with_external_data(folder, location), status=2)
    (folder / "weights.bin").symlink_to(tmp_path / "weights.bin")
    assert "link" in refusal(with_external_data(folder), status=2)


def test_external_data_that_is_short_or_missing(tmp_path):
    path = with_external_data(tmp_path)
    (tmp_path / "weights.bin").write_bytes(b"head and")
    assert "ends before 'w' does" in refusal(path, status=2)
    (tmp_path / "weights.bin").unlink()
    assert "weights.bin', which is missing" in refusal(path, status=2)


@pytest.mark.parametrize("places", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializer(places, tmp_path):
    model = build_model("float[N,2] x", "y = MatMul(x, s)")
    values = numpy_helper.from_array(np.float32([2, 3]), "s")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(places)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    check_onnx(save(model, tmp_path), "tflite")


def test_elements_in_the_field_of_each_dtype(tmp_path):
    names = [
        "BOOL",
        "INT8",
        "INT16",
        "INT32",
        "INT64",
        "UINT8",
        "UINT16",
        "UINT32",
        "UINT64",
        "FLOAT16",
        "FLOAT",
        "DOUBLE",
    ]
    model = build_model("", "\n".join(f"y{name} = Identity({name})" for name in names))
    for name in names:
        values = [1, 0, 1 if name == "BOOL" else 100 if "U" in name else -100]
        model.graph.initializer.append(
            helper.make_tensor(name, getattr(TensorProto, name), [3], values)
        )
    check_onnx(save(model, tmp_path), "onnx")


def test_an_initializer_that_is_an_input_is_a_default(tmp_path):
    model = build_model("float[N,2] x, float[2] shift", "y = Add(x, shift)")
    model.graph.initializer.append(numpy_helper.from_array(np.float32([10, 20]), "shift"))
    path, given = save(model, tmp_path), {"x": X, "shift": np.float32([1, 1])}
    kept = convert_onnx(path, "onnx")
    assert_matches(kept.run({"x": X})["y"], X + np.float32([10, 20]))
    assert_matches(kept.run(given)["y"], X + 1)
    assert check_onnx(path, "tflite").input_names == ["x"]
    assert_matches(convert_onnx(path, "tflite", inputs=["x", "shift"]).run(given)["y"], X + 1)


def test_names_of_sizes(tmp_path):
    model = build_model("float[a,b,c] x, float[a,d] other", "y0 = Neg(x) y1 = Neg(other)")
    names = iter(["batch size", "any", "any", "batch size", "?"])
    for value in model.graph.input:
        for size in value.type.tensor_type.shape.dim:
            size.dim_param = next(names)
    path = save(model, tmp_path)
    first, second = (list(each.shape) for each in tensorferry.inspect(path).inputs)
    assert first[0] == second[0] == "batch_size"
    assert len({*first, *second}) == 4
    fixed = convert_onnx(path, "onnx", shapes={"x": [2, 3, 4]})
    assert fixed.shapes["other"][0] == 2


def test_cuts(tmp_path):
    model = build_model("float[N,2] x", "a = Neg(x) b = local.Mystery(a) y = Relu(b)")
    model.graph.value_info.append(helper.make_tensor_value_info("b", TensorProto.FLOAT, ["N", 2]))
    path = save(model, tmp_path)
    message = refusal(path)
    assert "local.Mystery" in message
    assert "--inputs b" in message
    assert_matches(convert_onnx(path, "tflite", outputs=["a"]).run({"x": X})["a"], -X)
    assert_matches(convert_onnx(path, "tflite", inputs=["b"]).run({"b": X})["y"], X.clip(0))


def test_metadata_and_a_new_opset(tmp_path):
    model = dense_layer()
    helper.set_model_props(model, {"labels": "cat\ndog"})
    result = convert_onnx(save(model, tmp_path), "onnx", opset=13).proto
    assert {each.key: each.value for each in result.metadata_props}["labels"] == "cat\ndog"
    assert result.opset_import[0].version == 13


def test_nodes_in_any_order(tmp_path):
    model = dense_layer()
    model.graph.node.reverse()
    check_onnx(save(model, tmp_path), "tflite")


@pytest.mark.parametrize(
    ("body", "opset", "message"),
    [
        ("y = Relu<slope=2.0>(x)", 18, "attribute 'slope' is not supported"),
        ("y = Add<broadcast=1>(x, x)", 6, "attribute 'broadcast' is not supported"),
        ("y = Relu(x)", 99, "is not supported in opset 99"),
        ('y = Flatten<axis="last">(x)', 18, "attribute 'axis' is of the wrong kind"),
        ("a = Neg(y) y = Neg(a)", 18, "depends on itself"),
        ("y = Neg(nowhere)", 18, "nothing in the model gives this value"),
        ("y = SequenceConstruct(x)", 18, "it is a sequence"),
        ("y = Cast<to=17>(x)", 19, "float8e4m3fn"),
        ("y = local.Again(x)", 18, "more than 100 deep"),
    ],
)
def test_refusals(body, opset, message, tmp_path):
    again = '<domain: "local", opset_import: ["local": 1]> Again (x) => (r) { r = local.Again(x) }'
    assert message in refusal(save(build_model("float[2] x", body, opset, "", again), tmp_path))


def test_a_file_that_is_cut_short(tmp_path):
    content, path = dense_layer().SerializeToString(), tmp_path / "model.onnx"
    for end in range(3, len(content) // 2, 7):
        path.write_bytes(content[:end])
        with pytest.raises(tensorferry.Error, match="is damaged"):
            tensorferry.inspect(path)


def test_a_long_chain_needs_little_stack(tmp_path):
    body = " ".join(f"v{i + 1} = Sin(v{i})" for i in range(3000)) + " y = Neg(v3000)"
    path = save(build_model("float[N] v0", body), tmp_path)
    assert run_on_a_small_stack("inspect", path).returncode == 0


def test_every_op_of_the_default_domain_is_known(tmp_path):
    ops = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    body = " ".join(f"y{op} = {op}()" for op in sorted(ops))
    obstacles = tensorferry.inspect(save(build_model("", body, opset=29), tmp_path)).obstacles
    unknown = {each.op for each in obstacles if each.reason == "this op is not supported"}
    on_strings = {"RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit"}
    assert unknown == {"DequantizePacked", "ImageDecoder", *on_strings}


def test_a_file_is_known_by_its_content(tmp_path):
    path = save(dense_layer(), tmp_path)
    expected = tensorferry.convert(path).content
    assert tensorferry.convert(path.rename(tmp_path / "model.pb")).content == expected
