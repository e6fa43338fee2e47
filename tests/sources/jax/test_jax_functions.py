"""Functions that JAX exports, against JAX itself."""

import re
from dataclasses import replace

import jax
import pytest
from harness import run_command
from harness.jax_programs import Program, generic_text, portable_artifact
from jax_models import all_programs

PROGRAMS = all_programs()


@pytest.mark.parametrize(
    ("name", "destination"), [(name, to) for name in PROGRAMS for to in PROGRAMS[name].targets]
)
def test_matches_jax(name, destination, tmp_path):
    PROGRAMS[name].check(PROGRAMS[name].write(tmp_path), target=destination)


def graph_of(content, folder):
    path = folder / "module"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    # The comments name ops by their number, which printing may change.
    return re.sub(" +#.*", "", run_command("inspect", path, "--graph").stdout)


@pytest.mark.parametrize("name", PROGRAMS)
def test_text_gives_the_graph_that_bytecode_does(name, tmp_path):
    text = PROGRAMS[name].exported.mlir_module()
    graph = graph_of(PROGRAMS[name].exported.mlir_module_serialized, tmp_path)
    assert graph_of(text, tmp_path) == graph
    assert graph_of(generic_text(text), tmp_path) == graph


@pytest.mark.parametrize(
    "version", ["0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0", "1.1.0", None]
)
@pytest.mark.parametrize("name", ["scan", "constants"])
def test_every_version_of_bytecode_gives_one_graph(name, version, tmp_path):
    """The first five have each a layout of their own."""
    text = PROGRAMS[name].exported.mlir_module()
    assert graph_of(portable_artifact(text, version), tmp_path) == graph_of(text, tmp_path)


@pytest.mark.parametrize("name", ["chlo", "float_steps", "annotations"])
def test_lowered_text_has_chlo_and_shardy_as_they_are(name, tmp_path):
    arguments = [replace(x, shape=x.shape.replace("b", "3")) for x in PROGRAMS[name].arguments]
    program = Program(PROGRAMS[name].function, *arguments, sizes=[()])
    path = tmp_path / "lowered.mlir"
    path.write_text(jax.jit(program.function).lower(*program.specs()).as_text())
    program.check(path)
