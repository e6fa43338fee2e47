"""The classes and functions that a Keras file names, but does not hold."""

import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorferry._errors import FileError, gist
from tensorferry._options import CustomObjects

# What a file imports of these must not take the place of the same name in another Keras.
_FRAMEWORKS = ("keras", "tf_keras", "tensorflow")


def objects_in(given: CustomObjects) -> dict[str, Any]:
    """Of a Python file, those that it defines or imports. It runs as a module, not as a program."""
    if isinstance(given, Mapping):
        return dict(given)
    folder = str(Path(given).resolve().parent)
    sys.path.append(folder)
    try:
        names = runpy.run_path(str(given), run_name=Path(given).stem)
    except Exception as error:
        raise FileError(f"cannot run '{given}': {type(error).__name__}: {gist(error)}") from error
    finally:
        sys.path.remove(folder)
    return {
        name: item
        for name, item in names.items()
        if callable(item)
        and str(getattr(item, "__module__", "")).partition(".")[0] not in _FRAMEWORKS
    }
