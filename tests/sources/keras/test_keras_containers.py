"""Each way in which a Keras model is stored gives each layer its own weights."""

import io
import json
import re
import zipfile

import h5py
import keras
import numpy as np
import pytest
import tf_keras
from harness import run_command
from harness.keras_check import (
    assert_same_results,
    convert_file,
    randomize,
    results_of,
    sample,
    save,
)
from harness.keras_files import members_of, rewrite, write_tfjs_layers, write_zip

import tensorferry


@pytest.fixture(autouse=True)
def no_python(monkeypatch):
    monkeypatch.setenv("TENSORFERRY_PYTHON", "/bin/false")


def tangled(api):
    """Its weights have equal shapes, so none is told from another but by its place in the file."""
    layers = api.layers
    frozen = layers.Dense(3, name="frozen")
    steps = [frozen, layers.BatchNormalization(), layers.Dense(3), layers.BatchNormalization()]
    inner = api.Sequential([api.Input([3]), *steps], name="inner")
    x = api.Input([2, 3])
    y = layers.LayerNormalization(center=False, scale=False)(x)
    y = layers.Bidirectional(layers.SimpleRNN(3, return_sequences=True), "sum")(y)
    y = layers.MultiHeadAttention(1, 3)(y, layers.LayerNormalization()(y))
    cells = [layers.SimpleRNNCell(3, name=name) for name in ("cell_a", "cell_b")]
    middle = api.Model(x, inner(layers.RNN(cells)(y)), name="middle")
    x = api.Input([2, 3], name="x")
    y = layers.TimeDistributed(layers.Dense(3))(x)
    model = api.Model(x, layers.Dense(3)(layers.Dense(3)(middle(y))))
    randomize(model)
    frozen.trainable = False
    return model


@pytest.fixture(scope="module", params=[keras, tf_keras], ids=["keras3", "keras2"])
def api(request):
    return request.param


@pytest.fixture(scope="module")
def model(api):
    return tangled(api)


@pytest.fixture(scope="module")
def members(model, tmp_path_factory):
    return members_of(save(model, tmp_path_factory.mktemp("archive") / "model.keras"))


def assert_is(path, model):
    arrays = sample(model, [4], {})
    assert_same_results(convert_file(path, "onnx"), arrays, results_of(model, arrays))


def complaint(path):
    return run_command("inspect", path, status=2, capped=True).stderr


def unpack(members, folder):
    for name, content in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def with_groups_renamed(members, rename):
    """Each group of the weights is made anew, under the path that `rename` gives."""
    with (
        h5py.File(io.BytesIO(members["model.weights.h5"])) as old,
        h5py.File(buffer := io.BytesIO(), "w") as new,
    ):
        paths = []
        old.visit(paths.append)
        for path in paths:
            if path.endswith("/vars"):
                new.copy(old[path], rename(path.removesuffix("/vars")) + "/vars")
    return members | {"model.weights.h5": buffer.getvalue()}


def test_an_archive(model, members, tmp_path):
    assert_is(write_zip(tmp_path / "unnamed", members), model)


@pytest.mark.parametrize("folder", ["", "my model/", "models\\v1\\"])
def test_an_archive_that_was_zipped_again(model, members, folder, tmp_path):
    moved = {folder + name: content for name, content in members.items()}
    moved["__MACOSX/._config.json"] = b"\0"
    assert_is(write_zip(tmp_path / "model.zip", moved, zipfile.ZIP_DEFLATED), model)


def test_an_archive_with_sizes_of_64_bits(model, members, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    assert_is(write_zip(tmp_path / "model.keras", members), model)


@pytest.mark.parametrize("given", [".", "config.json"])
def test_an_archive_that_is_unpacked(model, members, given, tmp_path):
    assert_is(unpack(members, tmp_path / "model") / given, model)


def test_an_archive_from_windows(model, members, tmp_path):
    renamed = with_groups_renamed(members, lambda path: path.replace("/", "\\"))
    assert_is(write_zip(tmp_path / "model.keras", renamed), model)


def test_an_archive_of_keras_2_12(tmp_path):
    """It calls the list of layers otherwise, and counts each that has weights twice."""

    def rename(path):
        path = re.sub(r"dense_(\d)", lambda number: f"dense_{2 * int(number[1])}", path)
        return path.replace("layers", "_layer_checkpoint_dependencies")

    layers = [tf_keras.layers.Dense(3) for _ in range(4)]
    model = tf_keras.Sequential([tf_keras.Input([3]), *layers])
    members = members_of(path := save(model, tmp_path / "model.keras"))
    assert_is(write_zip(path, with_groups_renamed(members, rename)), model)


@pytest.mark.parametrize("container", ["archive", "folder", "json"])
def test_sharded_weights(container, tmp_path):
    members = members_of(save(model := tangled(keras), tmp_path / "model.keras"))
    del members["model.weights.h5"]
    (folder := tmp_path / "model").mkdir()
    model.save_weights(folder / "model.weights.json", max_shard_size=50 / 2**30)
    shards = {file.name: file.read_bytes() for file in folder.iterdir()}
    assert len(shards) > 9
    if container == "archive":
        path = write_zip(tmp_path / "sharded.keras", members | shards)
    else:
        path = unpack(
            members if container == "folder" else {"model.json": members["config.json"]}, folder
        )
    assert_is(path, model)
    assert tensorferry.verify(path, tensorferry.convert(path))


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_layer_that_an_inner_model_uses_first(api, suffix, tmp_path):
    shared, x, inner_x = api.layers.Dense(3), api.Input([3]), api.Input([3])
    inner = api.Model(inner_x, shared(inner_x))
    model = api.Model(x, api.layers.Dense(3)(shared(inner(x))))
    assert_is(save(model, tmp_path / f"model{suffix}"), model)


def test_weights_that_no_layer_takes(members, tmp_path):
    renamed = with_groups_renamed(members, lambda path: path.replace("dense_1", "dense_7"))
    assert "no layer takes the weights" in complaint(write_zip(tmp_path / "model.keras", renamed))


def test_an_h5_file(model, tmp_path):
    assert_is(save(model, tmp_path / "model.h5"), model)


def test_an_h5_file_with_a_model_that_is_all_frozen(api, tmp_path):
    (model := tangled(api)).get_layer("middle").trainable = False
    assert_is(save(model, tmp_path / "model.h5"), model)


def test_json_with_weights_beside_it(api, model, tmp_path):
    (path := tmp_path / "net.json").write_text(model.to_json())
    assert "no file of weights is in its folder" in complaint(path)
    model.save_weights(weights := tmp_path / ("best.weights.h5" if api is keras else "best.h5"))
    assert_is(path, model)
    assert tensorferry.verify(path, tensorferry.convert(path))
    assert f"weights only, no architecture; if they are those of '{path}'" in complaint(weights)
    (tmp_path / "last.h5").touch()
    assert "its weights may be any of" in complaint(path)


def test_weights_of_another_instance_go_by_their_order(tmp_path):
    (path := tmp_path / "model.json").write_text(tangled(tf_keras).to_json())
    (model := tangled(tf_keras)).save_weights(tmp_path / "model.h5")
    assert_is(path, model)


def test_json_from_before_a_layer_was_frozen(tmp_path):
    model = tangled(tf_keras)
    (path := tmp_path / "model.json").write_text(model.to_json())
    model.get_layer("middle").get_layer("inner").layers[1].trainable = False
    model.get_layer("middle").layers[2].trainable = False
    model.save_weights(tmp_path / "model.h5")
    assert_is(path, model)


def test_a_layers_model_of_tensorflow_js(api, tmp_path):
    layers = api.layers
    inner = api.Sequential([layers.Dense(3, name="hidden"), layers.BatchNormalization()])
    both_ways = layers.Bidirectional(layers.GRU(3))
    model = api.Sequential([api.Input([2, 3]), layers.SeparableConv1D(3, 1), both_ways, inner])
    randomize(model)
    (folder := tmp_path / "model").mkdir()
    path = write_tfjs_layers(folder, model, api.__version__)
    assert_is(folder, model)
    assert tensorferry.inspect(path).format == "tfjs_layers"
    assert tensorferry.verify(path, tensorferry.convert(path))


def test_a_layer_with_the_name_of_a_part_of_another(tmp_path):
    x = keras.Input([2, 3])
    y = keras.layers.MultiHeadAttention(1, 3)(x, keras.layers.Dense(3, name="value")(x))
    randomize(model := keras.Model(x, y))
    assert_is(write_tfjs_layers(tmp_path, model, keras.__version__), model)


def test_the_optimizer_is_left_alone(api, tmp_path):
    model = api.Sequential([api.Input([3]), api.layers.Dense(2)])
    model.compile("adam", loss=lambda truth, guess: guess)
    model.optimizer.build(model.trainable_weights)
    for suffix in (".keras", ".h5"):
        assert_is(save(model, tmp_path / f"model{suffix}"), model)


def test_a_vocabulary_beside_an_unpacked_archive(api, tmp_path):
    (lookup := api.layers.IntegerLookup()).adapt(np.array([3, 1, 1, 4]))
    model = api.Sequential([api.Input([5], dtype="int64"), lookup])
    members = members_of(save(model, tmp_path / "model.keras"))
    assert_is(folder := unpack(members, tmp_path / "model"), model)
    (vocabulary,) = folder.rglob("vocabulary.txt")
    vocabulary.symlink_to(vocabulary.rename(tmp_path / "private.txt"))
    assert "links out of the model's folder" in complaint(folder)


def test_weights_alone_are_named_as_such(model, members, tmp_path):
    (path := tmp_path / "only.weights.h5").write_bytes(members["model.weights.h5"])
    assert "weights only" in complaint(path)
    assert "weights only" in complaint(write_zip(path, {"model.weights.h5": path.read_bytes()}))


def test_weights_that_were_not_downloaded(members, tmp_path):
    pointer = {"model.weights.h5": b"version https://git-lfs.github.com/spec/v1\n"}
    assert "model.weights.h5' is a Git LFS pointer" in complaint(
        unpack(members | pointer, tmp_path)
    )


def test_an_archive_that_was_altered(members, tmp_path):
    content = bytearray(write_zip(path := tmp_path / "model.keras", members).read_bytes())
    path.write_bytes(content[: len(content) // 2])
    assert "is damaged: the list of members is missing" in complaint(path)
    content[-1000] ^= 1
    path.write_bytes(content)
    assert "'model.weights.h5' fails its checksum" in complaint(path)


@pytest.mark.parametrize(("member", "size"), [("model.weights.h5", 2**32 - 2), ("config.json", 0)])
def test_a_zip_bomb(member, size, tmp_path):
    """The first only claims its size, and the second is small until it is parsed."""
    contents = {"metadata.json": "{}", "config.json": "{}", "model.weights.h5": ""}
    with zipfile.ZipFile(path := tmp_path / "bomb.keras", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (contents | {member: "[" + "[]," * 2**22}).items():
            archive.writestr(name, content)
        archive.getinfo(member).file_size = size or archive.getinfo(member).file_size
    assert "would unpack to more than" in complaint(path)


@pytest.mark.parametrize(
    ("member", "text", "message"),
    [
        ("metadata.json", "[]", "is damaged"),
        ("metadata.json", json.dumps({"keras_version": "4.0.0"}), "was saved by Keras 4"),
        ("config.json", "[" * 100_000, "nests more than 128 deep"),
        ("config.json", '{"class_name": "Functional", "config": {"layers": [7]}}', "is damaged"),
    ],
    ids=["no_object", "future", "deep", "no_layer"],
)
def test_a_damaged_description(members, member, text, message, tmp_path):
    path = write_zip(tmp_path / "model.keras", members)
    assert message in complaint(rewrite(path, member, lambda content: text))


@pytest.mark.parametrize("name", ["../mark", "/mark", "assets\\..\\..\\mark"])
def test_a_member_that_leads_out_of_the_archive(members, name, tmp_path):
    path = write_zip(tmp_path / "model.keras", members | {name: ""})
    assert "leads out" in complaint(path)
    with pytest.raises(tensorferry.FileError, match="leads out"):
        tensorferry.convert(path, trust_code=True, custom_objects={})
