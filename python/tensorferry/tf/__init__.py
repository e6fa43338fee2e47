"""TensorFlow functions and models that XLA compiles correctly, in training too."""

from tensorferry._packages import require

require("tensorferry.tf", "keras", "tensorflow")

from tensorferry.tf._legalize import legalize  # noqa: E402
from tensorferry.tf._patches import extract_patches, fold  # noqa: E402

__all__ = ["extract_patches", "fold", "legalize"]
