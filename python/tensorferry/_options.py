import difflib
import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from tensorferry._errors import UsageError

Names = str | Sequence[str]
Shape = str | Sequence[int | str | None]
# Classes and functions by name, or a Python file that defines them.
CustomObjects = Mapping[str, Any] | str | os.PathLike[str]
# The fields of the C++ Options, as JSON holds them.
NativeOptions = dict[str, Any]


class Options(TypedDict, total=False):
    """The keywords that every function takes. All but the last are the command's flags."""

    to: str
    runtime: str
    shapes: Names | Mapping[str, Shape]
    inputs: Names
    outputs: Names
    signature: Names
    tags: Names
    opset: int
    inputs_as_nchw: Names
    outputs_as_nchw: Names
    inputs_as_nhwc: Names
    outputs_as_nhwc: Names
    rename_inputs: Names | Mapping[str, str]
    rename_outputs: Names | Mapping[str, str]
    dequantize: bool
    unroll: bool
    optimize: bool
    weights: str
    state: str
    assume_finite: bool
    fast_int8: bool
    allow_extensions: bool
    quantize: str
    io: str
    ranges: str | os.PathLike[str]
    trust_code: bool
    custom_objects: CustomObjects
    input_signature: Sequence[Any]


def suggestion(name: str, candidates: Iterable[str]) -> str:
    near = difflib.get_close_matches(name, list(candidates), n=1)
    return f"; did you mean '{near[0]}'?" if near else ""


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not a string")
    return value


def _opset(value: int) -> int:
    if not 0 <= operator.index(value) < 2**31:
        raise UsageError(f"there is no opset {value}")
    return operator.index(value)


def _names(value: Names) -> list[str]:
    return [value] if isinstance(value, str) else [_text(name) for name in value]


def _shapes(value: Names | Mapping[str, Shape]) -> list[str]:
    if not isinstance(value, Mapping):
        return _names(value)
    return [
        f"{name}={shape if isinstance(shape, str) else ','.join(map(str, shape))}"
        for name, shape in value.items()
    ]


def _renames(value: Names | Mapping[str, str]) -> list[str]:
    if not isinstance(value, Mapping):
        return _names(value)
    return [f"{old}={new}" for old, new in value.items()]


_NATIVE_FORMS: dict[str, Callable[[Any], object]] = {
    "to": _text,
    "runtime": _text,
    "shapes": _shapes,
    "inputs": _names,
    "outputs": _names,
    "signature": _names,
    "tags": _names,
    "opset": _opset,
    "inputs_as_nchw": _names,
    "outputs_as_nchw": _names,
    "inputs_as_nhwc": _names,
    "outputs_as_nhwc": _names,
    "rename_inputs": _renames,
    "rename_outputs": _renames,
    "dequantize": bool,
    "unroll": bool,
    "optimize": bool,
    "weights": _text,
    "state": _text,
    "assume_finite": bool,
    "fast_int8": bool,
    "allow_extensions": bool,
    "quantize": _text,
    "io": _text,
    "ranges": lambda path: _text(os.fspath(path)),
}


def to_native(options: Options) -> NativeOptions:
    """Raises TypeError for an unknown keyword or a value of the wrong type."""
    native: NativeOptions = {}
    for key, value in options.items():
        if key not in (known := Options.__annotations__):
            raise TypeError(f"there is no option '{key}'{suggestion(key, known)}")
        if key in _NATIVE_FORMS and value is not None:
            try:
                native[key] = _NATIVE_FORMS[key](value)
            except TypeError as error:
                raise TypeError(f"{key}: {error}") from None
    if keys := native.pop("signature", None):
        native |= {"signature": keys[0]} if len(keys) == 1 else {"signatures": keys}
    return native


def encode(options: NativeOptions) -> str:
    return json.dumps(options)
