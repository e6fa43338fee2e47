"""A TFLite model with metadata for the task libraries, and MediaPipe's bundles of such."""

import io
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_models.writing import filled, packed, unpacked

LABELS = {"labels.txt": "cat\nchien é\n".encode(), "pieces.bin": bytes([0, 255, 128, 7])}


def _built(builder, value):
    """A dict is a table by slots, in which an int is a byte. A list is a vector of tables."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [_built(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    inner = {slot: _built(builder, x) for slot, x in value.items() if not isinstance(x, int)}
    builder.StartObject(max(value) + 1)
    for slot, field in value.items():
        if slot in inner:
            builder.PrependUOffsetTRelativeSlot(slot, inner[slot], 0)
        else:
            builder.PrependInt8Slot(slot, field, 0)
    return builder.EndObject()


def task_metadata():
    """For one input and two outputs."""
    normalization = {0: 1, 1: {0: np.float32([127.5]), 1: np.float32([64])}}
    image = {0: "picture", 2: ["batch", "row"], 3: {0: 2, 1: {0: 1}}, 4: [normalization]}
    scores = {0: "scores", 6: [{0: "labels.txt", 2: 2}]}
    builder = flatbuffers.Builder()
    root = {0: "pets", 3: [{2: [image], 3: [scores, {0: "embedding"}]}], 5: "MIT"}
    builder.Finish(_built(builder, root), b"M001")
    return bytes(builder.Output())


def archive(members, start=b"", compression=zipfile.ZIP_STORED):
    content = io.BytesIO(start)
    with zipfile.ZipFile(content, "a", compression) as file:
        for name, member in members.items():
            file.writestr(name, member)
    return content.getvalue()


def described(content):
    model = unpacked(content)
    entries = {
        "TFLITE_METADATA": task_metadata(),
        "owner": b"me",
        "OfflineMemoryAllocation": bytes(12),
    }
    for name, value in entries.items():
        entry = filled(schema.MetadataT, name=name, buffer=len(model.buffers))
        model.metadata = [*(model.metadata or []), entry]
        model.buffers.append(filled(schema.BufferT, data=np.frombuffer(value, np.uint8)))
    return archive(LABELS, packed(model))


def bundle(members):
    """MediaPipe aligns the members with two zeros ahead of the archive."""
    return archive(members, b"\0\0")
