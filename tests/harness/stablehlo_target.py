"""StableHLO modules, run by XLA on the CPU."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from harness.comparison import as_reals
from harness.definition import Case
from harness.stablehlo_limits import StablehloLimits
from harness.target import ConvertedModel
from tensorferry._verify import stablehlo_target


class StablehloModel(ConvertedModel):
    suffix = ".mlir"
    limits = StablehloLimits()
    sorts_endpoints = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.text = path.read_text("ascii")
        names = re.findall(r'^ +(?:%[%\w, ]+ = )?"(\w+)\.(\w+)"\(', self.text, re.MULTILINE)
        assert {dialect for dialect, op in names if op != "return"} <= {"stablehlo"}
        self.node_counts = Counter(op for _, op in names if op != "return")
        self._module = stablehlo_target.StablehloModel(self.text.encode())
        self.input_names = [port.name for port in self._module.inputs]
        self.output_names = self._module.outputs

    @staticmethod
    def flag_sets(case: Case | None) -> list[list[str]]:
        return [[]] if case else []

    def check_structure(self, case: Case) -> None:
        if not any(spec.named_dims for spec in case.inputs):
            assert not re.search(r"tensor<[\dx]*\?", self.text), "a static model has an open size"

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return self._module.run({name: as_reals(np.asarray(x)) for name, x in inputs.items()})
