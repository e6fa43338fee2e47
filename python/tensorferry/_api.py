from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, Any

from tensorferry import _native
from tensorferry._calibrating import calibrated
from tensorferry._options import Options, encode
from tensorferry._packages import require
from tensorferry._report import Report, parse_report
from tensorferry._staging import FilePath, protect_source, staged
from tensorferry._verification import Verification

if TYPE_CHECKING:
    from typing_extensions import Unpack


def convert(
    model: object,
    output: FilePath | None = None,
    *,
    data: FilePath | Mapping[str, Any] | Iterable[Any] | None = None,
    max_error: float | None = None,
    **options: Unpack[Options],
) -> Report:
    """Converts a model, and writes `output` whole or not at all.

    `model` is a path, a Keras model, a tf.function, a concrete function, a GraphDef or a
    jax.export.Exported. With no `output`, the report's `content` holds the file. One that ends in
    .cc is an array for TFLite Micro, and gets a header beside it. Raises ConversionError, with
    every obstacle, if the result would not compute what the model does.

    With `quantize`, `data` has the samples to calibrate on: a file or a folder, arrays by input, or
    an iterable of inputs. The report's `accuracy` then tells what was lost.
    """
    protect_source(model, output)
    with (
        staged(model, options) as floats,
        calibrated(floats, output, data, max_error) as (source, accuracy),
    ):
        path, native = os.fsencode(source.path), encode(source.options)
        if output is not None:
            report = parse_report(_native.convert_to_file(path, os.fsencode(output), native))
        else:
            text, *contents = _native.convert_to_bytes(path, native)
            report = _with_contents(parse_report(text), contents)
        return replace(source.relabel(report), accuracy=accuracy)


def _with_contents(report: Report, contents: list[bytes]) -> Report:
    """There is one file for all the signatures, or one for each."""
    rest = zip(report.others, contents[1:] or repeat(contents[0]), strict=False)
    others = tuple(replace(other, content=content) for other, content in rest)
    return replace(report, content=contents[0], others=others)


def inspect(model: object, **options: Unpack[Options]) -> Report:
    """Describes a model, with the obstacles that stand whatever the target."""
    with staged(model, options) as source:
        report = _native.inspect(os.fsencode(source.path), encode(source.options))
        return source.relabel(parse_report(report))


def check(model: object, **options: Unpack[Options]) -> Report:
    """Converts without writing. Obstacles are returned in the report, not raised."""
    with staged(model, options) as source:
        report = _native.check(os.fsencode(source.path), encode(source.options))
        return source.relabel(parse_report(report))


def verify(
    model: object,
    converted: FilePath | bytes | Report,
    *,
    data: FilePath | Mapping[str, Any] | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    **options: Unpack[Options],
) -> Verification:
    """Runs a model and its conversion, each in its own runtime, and compares the results.

    `converted` is a file, its content, or the report that holds its content. `data` is an .npz
    file or a mapping with an array for each input; without it, inputs of several sizes are made
    up from `seed`. A mismatch is returned, not raised.
    """
    require("verify", "verify", "numpy")
    from tensorferry._verify.signatures import verify_signatures

    files: list[FilePath | bytes] = []
    for each in (converted, *converted.others) if isinstance(converted, Report) else [converted]:
        if (file := each.content if isinstance(each, Report) else each) is None:
            raise TypeError("this report holds no content; give the path of the converted file")
        files.append(file)
    with staged(model, options, to_run=True) as source:
        return verify_signatures(source, files, data=data, seed=seed, rtol=rtol, atol=atol)
