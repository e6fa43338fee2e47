#!/usr/bin/env python3
"""Writes a first corpus for each fuzz target, from the models that the tests generate."""

import argparse
import re
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.text_format import MessageToString

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from harness import families, load_family, run_command, tf
from harness.handmade import EXAMPLE
from harness.oracle import open_session, v1_graph
from harness.reference import Reference
from harness.tfjs_files import write_tfjs
from jax_seeds import jax_seeds
from keras_seeds import Seed, config_seeds, hdf5_seeds
from onnx_seeds import onnx_seeds
from tflite_models.described import bundle, described

LARGEST_SEED = 24_000
# Field 1000, in which targets/conversion.cc finds --shape flags.
SHAPE_TAG = b"\xc2\x3e"
# The fuzz target's checksum is always 0, which files store masked.
CHECKSUM = struct.pack("<I", 0xA282EAD8)


def graph_seeds(name: str, case: Any, folder: Path) -> Iterator[Seed]:
    reference = Reference(case, folder)
    source, model, endpoints = reference.source, reference.model, reference.endpoint_flags
    if model.is_dir():
        yield "conversion", name, (model / "saved_model.pb").read_bytes()
        return
    flags = [*reference.shape_flags, *case.flags]
    shapes = [flag.removeprefix("--shape=").encode() for flag in flags if "--shape=" in flag]
    extra = b"".join(SHAPE_TAG + bytes([len(shape)]) + shape for shape in shapes)
    yield "conversion", name, model.read_bytes() + extra
    yield "text", name, MessageToString(source.graph_def()).encode()

    lite = folder / "model.tflite"
    run_command("convert", model, "-o", lite, *endpoints, *flags, status=range(3))
    if lite.exists():
        yield "tflite", name, lite.read_bytes()

    module = folder / "model.mlir"
    run_command("convert", model, "-o", module, *endpoints, *flags, status=range(3))
    if module.exists():
        yield "mlir_text", name, module.read_bytes()

    json = write_tfjs(folder, source.graph_def()).read_bytes()
    shards = sorted(folder.glob("*.bin"))
    if len(shards) == 1:
        json = json.replace(shards[0].name.encode(), b"weights.bin")
        yield "tfjs", name, json + b"\0" + shards[0].read_bytes()


def without_checksums(table: bytes) -> bytes:
    """Of a table with one block of records, and of the bundle's entries in it."""
    footer = len(table) - 48
    low, high = table[footer : footer + 2]
    records_end = low if low < 128 else low - 128 + 128 * high
    content = bytearray(table)
    for end in (records_end, footer):
        content[end - 4 : end] = CHECKSUM
    return bytes(content)


def checkpoint_seeds(folder: Path) -> Iterator[Seed]:
    v1 = tf.compat.v1
    for version in (v1.train.SaverDef.V1, v1.train.SaverDef.V2):
        with v1_graph() as graph, open_session(graph) as session:
            v1.Variable(np.arange(6, dtype=np.float32).reshape(2, 3), name="floats")
            v1.Variable(np.ones(3, np.float16), name="halves")
            v1.Variable(np.array([-1, 300]), name="integers")
            v1.Variable(["a", "", "word"], name="strings")
            v1.get_variable("parts", [3, 4], partitioner=v1.fixed_size_partitioner(2, axis=1))
            session.run(v1.global_variables_initializer())
            prefix = v1.train.Saver(write_version=version).save(
                session, str(folder / f"v{version}")
            )
        yield "conversion", f"meta{version}", Path(f"{prefix}.meta").read_bytes()
        if version == v1.train.SaverDef.V1:
            yield "checkpoint", "v1", without_checksums(Path(prefix).read_bytes())
            continue
        index = without_checksums(Path(f"{prefix}.index").read_bytes())
        # An entry's size comes right before its checksum.
        index = re.sub(rb"(?s)(?<=\x28.\x35)....", CHECKSUM, index)
        yield "checkpoint", "v2", index + Path(f"{prefix}.data-00000-of-00001").read_bytes()


def metadata_seeds(folder: Path) -> Iterator[Seed]:
    run_command("convert", EXAMPLE, "-o", folder / "plain.tflite")
    model = described((folder / "plain.tflite").read_bytes())
    yield "tflite", "metadata", model
    yield "tflite", "bundle", bundle({"inner.task": bundle({"model.tflite": model}), "notes": b"1"})


def all_seeds() -> Iterator[Seed]:
    with tempfile.TemporaryDirectory() as folder:
        yield from checkpoint_seeds(Path(folder))
        yield from metadata_seeds(Path(folder))
        yield from hdf5_seeds(Path(folder))
    yield from config_seeds()
    yield from onnx_seeds()
    yield from jax_seeds()
    for family in families():
        for case in load_family(family):
            with tempfile.TemporaryDirectory() as folder:
                yield from graph_seeds(f"{family}-{case.name}", case, Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets a folder for each target")
    folder: Path = parser.parse_args().folder
    for target, name, content in all_seeds():
        if len(content) <= LARGEST_SEED:
            (folder / target).mkdir(parents=True, exist_ok=True)
            (folder / target / name).write_bytes(content)


if __name__ == "__main__":
    main()
