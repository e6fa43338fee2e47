"""How a built model and its reference results are laid out on disk."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from measuring.check_error import CheckError
from numpy.typing import NDArray

from models.catalog import MODELS, Framework

Array = NDArray[Any]
Tensors = dict[str, Array]

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tensorferry"
INPUT_PREFIX = "inputs/"
OUTPUT_PREFIX = "outputs/"


@dataclass(frozen=True)
class Reference:
    """One run of the saved model in TensorFlow."""

    inputs: Tensors
    outputs: Tensors

    @property
    def size_label(self) -> str:
        """Batch, then height and width or length, such as 3x161x227."""
        first_input = next(iter(self.inputs.values()))
        return "x".join(map(str, first_input.shape[:3]))


def add_dir_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dir",
        type=Path,
        default=CACHE / "models",
        help="holds one folder for each model (default: %(default)s)",
    )


def model_path(folder: Path, framework: Framework) -> Path:
    return folder / ("frozen_graph.pb" if framework is Framework.FROZEN_GRAPH else "saved_model")


def save_reference(folder: Path, reference: Reference) -> None:
    arrays: dict[str, Any] = {
        **{INPUT_PREFIX + name: value for name, value in reference.inputs.items()},
        **{OUTPUT_PREFIX + name: value for name, value in reference.outputs.items()},
    }
    np.savez(folder / f"reference_{reference.size_label}.npz", **arrays)


def load_references(folder: Path) -> list[Reference]:
    references = []
    for path in sorted(folder.glob("reference_*.npz")):
        with np.load(path) as archive:
            arrays = dict(archive)
        references.append(Reference(_under(INPUT_PREFIX, arrays), _under(OUTPUT_PREFIX, arrays)))
    return references


def load_built(name: str, models_dir: Path) -> tuple[Path, list[Reference]]:
    """A model of the catalog, and its references."""
    folder = models_dir / name
    references = load_references(folder)
    if not references:
        raise CheckError(f"not built in {models_dir}; run bench/build_models.py {name}")
    return model_path(folder, MODELS[name].framework), references


def _under(prefix: str, arrays: Tensors) -> Tensors:
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
