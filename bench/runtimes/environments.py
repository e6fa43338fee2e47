"""Installs a runtime that only one script needs into a folder of its own."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from models.store import CACHE


def use_packages(name: str, *requirements: str) -> None:
    """Makes them importable. Their dependencies, unless listed, are the test environment's."""
    folder = CACHE / "bench" / f"{name}-packages"
    record, wanted = folder / "installed-requirements.txt", "\n".join(requirements)
    if not record.exists() or record.read_text() != wanted:
        print(f"Installing {' '.join(requirements)} into {folder}", file=sys.stderr)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*install, "--upgrade", "--target", str(folder), *requirements], check=True)
        record.write_text(wanted)
    sys.path.insert(0, str(folder))


def conda_environment(name: str, conda: Sequence[str], pip: Sequence[str]) -> Path:
    """The folder of its programs. It is for those that need another Python, or other packages."""
    folder = CACHE / "bench" / name
    record, wanted = folder / "installed-requirements.txt", "\n".join([*conda, *pip])
    if not record.exists() or record.read_text() != wanted:
        print(f"Installing {' '.join([*conda, *pip])} into {folder}", file=sys.stderr)
        create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", folder, "python=3.12", "pip", *conda], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *pip], check=True)
        record.write_text(wanted)
    return folder / "bin"
