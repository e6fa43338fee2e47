"""Verifies each of a model's signatures that was converted."""

import json
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tensorferry import _native
from tensorferry._errors import UsageError
from tensorferry._options import encode
from tensorferry._staging import FilePath, Staged
from tensorferry._verification import Verification
from tensorferry._verify.run import verify_source

File = FilePath | bytes


def verify_signatures(staged: Staged, files: Sequence[File], **settings: Any) -> Verification:
    """`files` is what `convert` was told to write, or else the content of each signature."""
    results = {
        source.options.get("signature"): verify_source(source, file, **settings)
        for source, file in _pairs(staged, files)
    }
    first, *others = results.values()
    if not others:
        return first
    return replace(
        first,
        ok=all(results.values()),
        comparisons=tuple(
            replace(row, trial=f"{key}: {row.trial}")
            for key, result in results.items()
            for row in result.comparisons
        ),
        diverges_at=next(filter(None, (each.diverges_at for each in results.values())), None),
        warnings=tuple(f"{key}: {text}" for key, each in results.items() for text in each.warnings),
    )


def _pairs(staged: Staged, files: Sequence[File]) -> Iterator[tuple[Staged, File]]:
    held = _signatures_in(files[0])
    options = staged.options
    if not (options.get("signature") or options.get("signatures")):
        if not held:
            yield staged, files[0]
            return
        options = options | {"signatures": held}
    together = options | {"runtime": ""}
    output = b"" if isinstance(files[0], bytes) else os.fsencode(files[0])
    text, paths = _native.by_signature(os.fsencode(staged.path), output, encode(together))
    signatures = json.loads(text)
    if output and not held and not os.path.isdir(output):
        files = [*map(os.fsdecode, paths)]
    for index, own in enumerate(signatures):
        file: File
        if held:
            file = _one_signature_of(files[0], own["signature"], held)
        elif len(files) == len(signatures) or os.path.isdir(output):
            file = files[min(index, len(files) - 1)]
        else:
            raise UsageError("there must be a converted file for each signature")
        alone = own | {"signatures": [], "runtime": options.get("runtime", "")}
        yield replace(staged, options=alone, together=together if own["signatures"] else None), file


def _content(file: File) -> bytes:
    return file if isinstance(file, bytes) else Path(file).read_bytes()


def _signatures_in(file: File) -> list[str]:
    """Those of a TFLite file that has several. Loading any other tells what is wrong with it."""
    with suppress(OSError, struct.error, TypeError):
        if (content := _content(file))[4:8] == b"TFL3":
            from tensorferry._verify import litert

            keys = litert.signature_keys(content)
            return keys if len(keys) > 1 else []
    return []


def _one_signature_of(file: File, key: str, held: list[str]) -> bytes:
    from tensorferry._verify import litert

    if key not in held:
        raise UsageError(f"the converted file has no signature '{key}'; it has {', '.join(held)}")
    return litert.with_one_signature(_content(file), key)
