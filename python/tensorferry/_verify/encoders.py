"""Writes one file or record from the parts that a decoder would make of it."""

import base64
import io
import struct
import wave
import zlib
from collections.abc import Mapping

import numpy as np

from tensorferry._verify.protocols import Array, RunError

# By role and feature; src/import/tf/ops/decoders.cc and features.cc name the roles.
Parts = Mapping[tuple[str, str], Array]

_USUAL_RATES = np.array([16000, 8000, 22050, 44100], np.int32)
_LEAST_RATE = 1000
_SAMPLE_SCALE = 2**15
_PIXEL_SCALE = 2**16 - 1


def representable(role: str, array: Array) -> Array:
    """The nearest values that a file can hold. Made-up sample rates become real ones."""
    if role == "audio":
        return (_samples(array) / _SAMPLE_SCALE).astype(array.dtype)
    if role == "sample_rate":
        return np.where(array < _LEAST_RATE, _USUAL_RATES[array % len(_USUAL_RATES)], array)
    if role == "pixels" and array.dtype.kind == "f":
        return (_levels(array) / _PIXEL_SCALE).astype(array.dtype)
    return array


def encode(parts: Parts) -> bytes:
    (role, _), first = next(iter(parts.items()))
    if role == "audio":
        return _wav(first, int(parts.get(("sample_rate", ""), _USUAL_RATES[0])))
    if role == "pixels":
        return _png(first)
    if role == "frames":
        if len(first) != 1:
            raise RunError("verify can make a GIF's decoder give only one frame")
        return _png(first[0])
    if role == "bitmap":
        return _bmp(first)
    if role == "base64":
        return base64.urlsafe_b64encode(_as_bytes(first.item()))
    if role in ("little_endian", "big_endian"):
        return first.astype(first.dtype.newbyteorder("<" if role[0] == "l" else ">")).tobytes()
    return _record(parts)


def _as_bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _samples(audio: Array) -> Array:
    return np.asarray(
        np.clip(np.round(audio * _SAMPLE_SCALE), -_SAMPLE_SCALE, _SAMPLE_SCALE - 1), "<i2"
    )


def _levels(pixels: Array) -> Array:
    return np.asarray(np.round(np.clip(pixels, 0, 1) * _PIXEL_SCALE), np.uint16)


def _wav(audio: Array, rate: int) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((audio.shape[1], 2, rate, len(audio), "NONE", ""))
        file.writeframes(_samples(audio).tobytes())
    return content.getvalue()


def _png(pixels: Array) -> bytes:
    """It loses nothing, and TensorFlow's decoders of JPEG and GIF read it too."""
    pixels = _levels(pixels) if pixels.dtype.kind == "f" else pixels
    height, width, channels = pixels.shape
    if (color := {1: 0, 2: 4, 3: 2, 4: 6}.get(channels)) is None:
        raise RunError(f"no image has {channels} channels")
    rows = (b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for row in pixels)
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, color)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(rows)), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def _bmp(pixels: Array) -> bytes:
    height, width, channels = pixels.shape
    blue_first = np.concatenate([pixels[..., 2::-1], pixels[..., 3:]], axis=-1)
    padding = bytes(-width * channels % 4)
    rows = b"".join(row.tobytes() + padding for row in blue_first[::-1])
    info = struct.pack("<IiiHH24x", 40, width, height, 1, 8 * channels)
    start = 14 + len(info)
    return struct.pack("<2sI4xI", b"BM", start + len(rows), start) + info + rows


def _varint(number: int) -> bytes:
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _feature(values: Array) -> bytes:
    if values.dtype.kind == "f":
        return _field(2, _field(1, values.astype("<f4").tobytes()) if values.size else b"")
    if values.dtype.kind == "i":
        packed = b"".join(_varint(int(value) % 2**64) for value in values.flat)
        return _field(3, _field(1, packed) if values.size else b"")
    return _field(1, b"".join(_field(1, _as_bytes(value)) for value in values.flat))


def _leading(values: Array, count: Array | None) -> Array:
    return values if count is None else values[: max(int(count), 0)]


def _record(parts: Parts) -> bytes:
    """A SequenceExample, which without feature lists is an Example too."""

    def entry(name: str, value: bytes) -> bytes:
        return _field(1, _field(1, name.encode()) + _field(2, value))

    context, lists = b"", b""
    for (role, name), values in parts.items():
        if role == "values":
            context += entry(name, _feature(_leading(values, parts.get(("lengths", name)))))
        elif role == "step_values":
            lengths = parts.get(("step_lengths", name))
            steps = (
                _leading(values[step, ...], None if lengths is None else lengths[step])
                for step in range(len(_leading(values, parts["steps", name])))
            )
            lists += entry(name, b"".join(_field(1, _feature(step)) for step in steps))
    return _field(1, context) + (_field(2, lists) if lists else b"")
