"""Builds one model and its references in this process."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import yolov2
from models.catalog import BATCH_SIZES, MODELS, Framework
from models.keras_models import ARCHITECTURES
from models.keras_weights import calibrate_batch_norm, randomize_weights
from models.sample_inputs import sample_batch
from models.store import Reference, model_path, save_reference
from models.tensorflow_runner import Runner, load_frozen_graph, load_saved_model

SEED = 0
CALIBRATION_BATCH_SIZE = 16
# Shares of the peak output, well clear on either side of the 1e-3 that a conversion must meet.
MIN_INPUT_EFFECT = 5e-2
MAX_ROUNDING_EFFECT = 1e-4


def build(name: str, folder: Path) -> None:
    spec = MODELS[name]
    rng = np.random.default_rng(SEED)
    run = _save_and_reload(name, model_path(folder, spec.framework), rng)
    for size, batch in product(spec.sizes, BATCH_SIZES):
        reference = run(sample_batch(spec.input_kind, batch, size, rng))
        require_dependence_on_input(reference)
        _require_tolerance_of_rounding(reference, run)
        save_reference(folder, reference)


def _save_and_reload(name: str, path: Path, rng: np.random.Generator) -> Runner:
    spec = MODELS[name]
    calibration_batch = sample_batch(spec.input_kind, CALIBRATION_BATCH_SIZE, spec.sizes[0], rng)
    if spec.framework is Framework.FROZEN_GRAPH:
        yolov2.save_frozen_graph(path, calibration_batch, rng)
        return load_frozen_graph(path, f"{yolov2.INPUT_NAME}:0", f"{yolov2.OUTPUT_NAME}:0")

    tf.keras.utils.set_random_seed(SEED)
    model = ARCHITECTURES[name](spec.exported_size)
    randomize_weights(model, rng)
    calibrate_batch_norm(model, calibration_batch)
    if spec.framework is Framework.KERAS_3:
        model.export(str(path), verbose=False)
    else:
        model.save(str(path), save_format="tf")
    return load_saved_model(path)


def require_dependence_on_input(reference: Reference) -> None:
    """A model that ignores its input would match even after a wrong conversion."""
    for name, output in reference.outputs.items():
        for first, second in combinations(output, 2):
            effect = np.abs(first - second).max() / np.abs(output).max()
            if not effect >= MIN_INPUT_EFFECT:
                raise ValueError(f"different inputs move '{name}' by only {effect:.1e} of its peak")


def _require_tolerance_of_rounding(reference: Reference, run: Runner) -> None:
    """A model that amplifies last-bit differences would fail even after a right conversion."""
    (batch,) = reference.inputs.values()
    if batch.dtype != np.float32:
        return
    nudged = run(np.nextafter(batch, np.float32(np.inf)))
    for name, output in reference.outputs.items():
        effect = np.abs(nudged.outputs[name] - output).max() / np.abs(output).max()
        if not effect <= MAX_ROUNDING_EFFECT:
            raise ValueError(f"a last-bit change moves '{name}' by {effect:.1e} of its peak")
