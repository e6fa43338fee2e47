"""Turns whatever the user calls a model into files that the native library reads."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tensorferry import _native
from tensorferry._errors import FileError, UsageError
from tensorferry._options import CustomObjects, NativeOptions, Options, to_native
from tensorferry._packages import require
from tensorferry._report import Report

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Staged:
    path: str
    options: NativeOptions
    # What the user gave, if `path` is a temporary stand-in.
    format: str | None = None
    # The Keras file that it stands in for, if the library converts that as it is.
    original: str | None = None
    # If `options` are those of one signature among several that were converted, those of all.
    together: NativeOptions | None = None

    def relabel(self, report: Report) -> Report:
        if self.format is None:
            return report
        return replace(report, format=self.format, signature=None, signatures=())


def protect_source(model: object, output: FilePath | None) -> None:
    """The library cannot do this for a model that it sees only a stand-in of."""
    if not (output and isinstance(model, str | os.PathLike) and os.path.exists(output)):
        return
    if os.path.isdir(model) and os.path.samefile(model, output):
        raise UsageError(f"the output '{output}' overlaps the model itself")
    patterns = ("saved_model.pb*", "variables/variables.*", "assets/*")
    own = [Path(model), *(path for pattern in patterns for path in Path(model).glob(pattern))]
    if _native.is_keras_file(os.fsencode(model)):
        with suppress(FileError):  # Reading it will tell.
            own += [Path(os.fsdecode(file)) for file in _native.keras_files(os.fsencode(model))]
    if any(path.is_file() and path.samefile(output) for path in own):
        raise UsageError(f"the output '{output}' is a file of the model itself")


@contextmanager
def staged(model: object, options: Options, *, to_run: bool = False) -> Iterator[Staged]:
    """`to_run` asks for files that TensorFlow can run too, which Keras's are not."""
    native, specs = to_native(options), options.get("input_signature")
    trust_code, custom_objects = options.get("trust_code", False), options.get("custom_objects")
    path = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    is_keras_file = path is not None and _native.is_keras_file(os.fsencode(path))
    if custom_objects is not None and not (trust_code and is_keras_file):
        raise UsageError("custom_objects is for Keras files, and needs trust_code=True")
    python_options = custom_objects is not None or specs is not None
    if path is not None and not _native.goes_to_keras(
        os.fsencode(path), native.get("to", ""), to_run, bool(trust_code), python_options
    ):
        _reject_specs(specs)
        yield Staged(path, native)
        return
    with tempfile.TemporaryDirectory(prefix="tensorferry-") as folder:
        if path is not None:
            model = load_in_keras(path, Path(folder), trust_code, custom_objects)
        original = native_original(path) if path and to_run else None
        yield replace(stage(model, Path(folder), native, specs), original=original)


def load_in_keras(
    path: FilePath, folder: Path, trust_code: bool, custom_objects: CustomObjects | None
) -> Any:
    """`folder` must be private."""
    purpose = ("--trust-code", "keras") if trust_code else ("verify", "verify")
    require(*purpose, "tensorflow", "h5py")
    from tensorferry._keras_file import load

    return load(Path(path), folder, trust_code, custom_objects or {})


def native_original(path: str) -> str | None:
    """The path, if it is that of a Keras file that the library converts as it is."""
    with suppress(FileError):
        file = os.fsencode(path)
        if _native.is_keras_file(file) and not _native.goes_to_keras(file, trust_code=True):
            return path
    return None


def stage(
    model: Any, folder: Path, options: NativeOptions, specs: Sequence[Any] | None = None
) -> Staged:
    """Writes a live object as "model" in `folder`, which must be private."""
    path = folder / "model"
    kind = _kind_of(model)
    if kind == "graphdef":
        _reject_specs(specs)
        path = path.with_suffix(".pb")
        path.write_bytes(model.SerializeToString())
        return Staged(str(path), options, kind)
    if (
        options.get("signature") not in (None, "", "all")
        or options.get("signatures")
        or options.get("tags")
    ):
        raise UsageError("only a SavedModel has signatures and tags")
    if kind == "jax_exported" or (kind == "keras" and _keras_backend(model) == "jax"):
        from tensorferry import _exporting

        if kind == "keras":
            model, order = _exporting.export_keras(model, specs, options.get("shapes", []))
            options = {**options, **{key: options.get(key) or order[key] for key in order}}
        else:
            _reject_specs(specs)
        path.write_bytes(_exporting.serialized(model))
        return Staged(str(path), options, kind)
    if kind == "keras" and (backend := _keras_backend(model)) != "tensorflow":
        raise UsageError(f"Keras runs on {backend}; set KERAS_BACKEND=tensorflow or jax")
    from tensorferry import _tracing

    if kind == "keras":
        cut = options.get("inputs", []), options.get("outputs", [])
        trace = _tracing.trace_between_layers(model, *cut) if specs is None else None
        trace = trace or _tracing.trace_keras(model, specs)
    else:
        trace = _tracing.trace_function(model, specs)
    _tracing.save(trace, path)
    # A signature forgets the order of its endpoints.
    order = {"inputs": trace.inputs, "outputs": trace.outputs}
    ordered = {key: options.get(key) or names for key, names in order.items()}
    return Staged(str(path), {**options, **ordered}, kind)


def _reject_specs(specs: Sequence[Any] | None) -> None:
    if specs is not None:
        raise UsageError("input_signature is for live Keras models and tf.functions; pass shapes")


def _keras_backend(model: object) -> str:
    is_of_keras = any(kind.__module__.startswith("keras.") for kind in type(model).__mro__)
    return str(sys.modules["keras"].backend.backend()) if is_of_keras else "tensorflow"


def _kind_of(model: object) -> str:
    """Judges by names, so that nothing has to be imported."""
    classes = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__}
    if classes & {("keras", "Layer"), ("tf_keras", "Layer")}:
        return "keras"
    if ("tensorflow", "GraphDef") in classes:
        return "graphdef"
    if ("jax", "Exported") in classes:
        return "jax_exported"
    if hasattr(model, "get_concrete_function") or ("tensorflow", "ConcreteFunction") in classes:
        return "function"
    raise TypeError(
        "the model must be a path, a Keras model, a tf.function, a concrete function, a "
        f"GraphDef or a jax.export.Exported, not {type(model).__name__}"
    )
