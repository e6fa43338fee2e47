"""Seeds for the targets that read StableHLO, from the tests' programs and handwritten modules."""

import re
from collections.abc import Iterator

from harness.jax_programs import generic_text, portable_artifact
from jax_models import all_programs
from jax_models.handwritten import MODULES
from keras_seeds import Seed


def _shortened(text: str) -> str:
    """Mutations of locations and messages are wasted, once a few seeds have those."""
    text = re.sub(r'(?m)^#loc.*\n| loc\((?:#\w+|unknown|"[^"]*"(?:\(#\w+\))?)\)', "", text)
    return re.sub(r'error_message = "[^"]*"', 'error_message = "{0}"', text)


def jax_seeds() -> Iterator[Seed]:
    for name, program in all_programs().items():
        whole = program.exported.mlir_module()
        text = _shortened(whole)
        yield "mlir_bytecode", f"{name}-exported", bytes(program.exported.serialize())
        if "sdy." not in text:
            yield "mlir_bytecode", name, portable_artifact(text)
        yield "mlir_text", name, text.encode()
        yield "mlir_text", f"{name}-located", whole.encode()
        yield "mlir_text", f"{name}-generic", _shortened(generic_text(text)).encode()
    for name, text in MODULES.items():
        yield "mlir_text", name, text.encode()
        for version in ("0.20.0", None):
            yield "mlir_bytecode", f"{name}-{version or 'newest'}", portable_artifact(text, version)
    yield "mlir_bytecode", "oldest-layout", portable_artifact(MODULES["tuples"], "0.9.0")
