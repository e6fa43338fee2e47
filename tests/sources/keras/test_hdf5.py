"""Our HDF5 reader gives what h5py does, and bounds what a file can cost."""

import h5py
import numpy as np
import onnxruntime
import pytest
from harness import run_command, weights
from harness.hdf5_files import LIBVERS, STORES, store_with, write_slopes

import tensorferry

VALUE = weights(5, 7, 9)
oldest_and_latest = pytest.mark.parametrize("libver", ["earliest", "latest"])


def assert_reads_as_h5py(path):
    session = onnxruntime.InferenceSession(tensorferry.convert(path).content)
    minus_one = np.full([1, *session.get_inputs()[0].shape[1:]], -1, np.float32)
    with h5py.File(path) as file:
        groups = file["model_weights"]
        assert len(session.get_outputs()) == len(groups)
        results = session.run(None, {"x": minus_one})
        for output, got in zip(session.get_outputs(), results, strict=True):
            np.testing.assert_array_equal(-got[0], groups[output.name]["alpha:0"][:].astype("f"))


def complaint(path):
    return run_command("inspect", path, status=2, capped=True).stderr


@pytest.mark.parametrize("libver", LIBVERS)
def test_every_layout_of_a_dataset(libver, tmp_path):
    def store(group, name, value):
        STORES[group.name.rpartition("/")[2]](group, name, value)

    values = {kind: VALUE + number for number, kind in enumerate(STORES)}
    assert_reads_as_h5py(write_slopes(tmp_path / "m.h5", values, store=store, libver=libver))


@oldest_and_latest
@pytest.mark.parametrize("limits", [None, (None, 500), (None, None)], ids=str)
def test_an_index_of_many_levels_and_pages(libver, limits, tmp_path):
    """An extensible array has pages from 131,060 chunks on."""

    def store(group, name, value):
        dataset = group.create_dataset(name, value.shape, "f", chunks=(1, 1), maxshape=limits)
        dataset[:12], dataset[-9:] = value[:12], value[-9:]

    values = {"a": weights(280, 499)}
    assert_reads_as_h5py(write_slopes(tmp_path / "m.h5", values, store=store, libver=libver))


def test_a_dataset_that_shrank(tmp_path):
    def store(group, name, value):
        larger = np.pad(value, (0, 4))
        group.create_dataset(name, data=larger, chunks=(2, 2, 2)).resize(value.shape)

    assert_reads_as_h5py(write_slopes(tmp_path / "m.h5", {"a": VALUE}, store=store))


@oldest_and_latest
@pytest.mark.parametrize("track_order", [False, True])
def test_a_group_with_many_members(libver, track_order, tmp_path):
    """Their names fill a heap of several levels."""
    values = {f"é{number}".ljust(3900, "_"): weights(2) + number for number in range(150)}
    path = write_slopes(tmp_path / "m.h5", values, libver=libver, track_order=track_order)
    assert_reads_as_h5py(path)


@oldest_and_latest
@pytest.mark.parametrize("kind", [h5py.string_dtype(), h5py.string_dtype("ascii"), "S"], ids=str)
@pytest.mark.parametrize("others", [0, 300])
def test_every_form_of_attribute(libver, kind, others, tmp_path):
    """Under the latest libver, a config of fixed length is too large for the blocks of its heap."""
    values = {f"layer_{number}": weights(2) + number for number in range(60)}
    path = tmp_path / "m.h5"
    write_slopes(path, values, libver=libver, text=lambda value: np.array(value, kind))
    with h5py.File(path, "r+", libver=libver) as file:
        file.attrs.update({f"other{number}": 1j * number for number in range(others)})
        file.attrs["nothing"] = h5py.Empty("f")
    assert_reads_as_h5py(path)


def test_a_list_that_is_split_among_attributes(tmp_path):
    values = {f"layer_{number}": weights(2) + number for number in range(12)}
    with h5py.File(path := write_slopes(tmp_path / "m.h5", values), "r+") as file:
        attributes = file["model_weights"].attrs
        names = attributes.pop("layer_names")
        attributes.update({f"layer_names{number}": [name] for number, name in enumerate(names)})
    assert_reads_as_h5py(path)


@oldest_and_latest
@pytest.mark.parametrize(
    "settings",
    [{"userblock_size": 2048}, {"fs_strategy": "page", "fs_persist": True}, {"meta_block_size": 0}],
    ids=str,
)
def test_settings_of_the_file(libver, settings, tmp_path):
    assert_reads_as_h5py(write_slopes(tmp_path / "m.h5", {"a": VALUE}, libver=libver, **settings))


@oldest_and_latest
def test_addresses_of_four_bytes(libver, tmp_path):
    values = {kind: VALUE + number for number, kind in enumerate("abcdefghijkl")}
    wide = write_slopes(tmp_path / "wide.h5", values, store=STORES["filters"], libver=libver)
    (creation := h5py.h5p.create(h5py.h5p.FILE_CREATE)).set_sizes(4, 4)
    path = tmp_path / "m.h5"
    with h5py.File(wide) as old, h5py.File(h5py.h5f.create(bytes(path), fcpl=creation)) as new:
        new.attrs.update(old.attrs)
        new.copy(old["model_weights"], "model_weights")
    assert_reads_as_h5py(path)


@oldest_and_latest
def test_a_cyclic_group(libver, tmp_path):
    write_slopes(path := tmp_path / "m.h5", {"a": VALUE}, libver=libver)
    with h5py.File(path, "r+") as file:
        file["model_weights/a/again"] = file["model_weights"]
    assert "'/model_weights/a/again' contains itself" in complaint(path)


def test_groups_that_nest_very_deeply(tmp_path):
    with h5py.File(path := write_slopes(tmp_path / "m.h5", {"a": VALUE}), "r+") as file:
        group = file.id
        for _ in range(100):
            group = h5py.h5g.create(group, b"g" * 200)
    assert "a path in it is longer than" in complaint(path)


@pytest.mark.parametrize("chunks", [None, (1, 1024, 1024)])
def test_a_dataset_that_only_claims_to_be_huge(chunks, tmp_path):
    def store(group, name, value):
        group.create_dataset(name, (2**16,) * 3, "f", chunks=chunks)

    path = write_slopes(tmp_path / "m.h5", {"a": VALUE}, store=store)
    assert "would unpack to more than" in complaint(path)


@pytest.mark.parametrize("settings", [{"fletcher32": True}, {"compression": "gzip"}], ids=str)
def test_a_chunk_that_was_altered(settings, tmp_path):
    path = write_slopes(tmp_path / "m.h5", {"a": VALUE}, store=store_with(**settings))
    with h5py.File(path) as file:
        start = file["model_weights/a/alpha:0"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[start + 100] ^= 1
    path.write_bytes(content)
    assert "HDF5 chunk" in complaint(path)


@pytest.mark.parametrize(
    ("value", "compression", "message"),
    [(VALUE, "lzf", "the HDF5 filter lzf"), (1j * VALUE, None, "neither real numbers")],
    ids=["lzf", "complex"],
)
def test_what_is_not_read_is_named(value, compression, message, tmp_path):
    path = write_slopes(tmp_path / "m.h5", {"a": value}, store=store_with(compression=compression))
    assert message in complaint(path)


@oldest_and_latest
def test_a_file_that_is_cut_short(libver, tmp_path):
    content = write_slopes(path := tmp_path / "m.h5", {"a": VALUE}, libver=libver).read_bytes()
    path.write_bytes(content[:-1])
    assert f"ends after {len(content) - 1} of its {len(content)} bytes" in complaint(path)


def test_a_file_of_other_data(tmp_path):
    with h5py.File(path := tmp_path / "data.h5", "w") as file:
        file["images"] = VALUE
    assert "holds no Keras model" in complaint(path)
