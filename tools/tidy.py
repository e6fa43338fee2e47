#!/usr/bin/env python3
"""Runs clang-tidy on the build's units, except those that have passed just as they are."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
JOBS = 2
ROOT = Path(__file__).resolve().parents[1]
BUILD_DIR = ROOT / "build" / "dev"
INCLUDE_DIRS = (ROOT / "include", ROOT / "src")
PASSES_DIR = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tensorferry/tidy"
# The commands are g++'s, and clang does not know all of its warnings.
ARGUMENTS = ("--quiet", "--extra-arg=-Wno-unknown-warning-option")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def compile_commands() -> dict[Path, str]:
    database = BUILD_DIR / "compile_commands.json"
    if not database.exists():
        sys.exit(f"{database} is missing; run ./dev build")
    commands = {Path(entry["file"]): entry["command"] for entry in json.loads(database.read_text())}
    # Dependencies are built too, but are not ours to judge.
    return {
        unit: command
        for unit, command in commands.items()
        if ROOT in unit.parents and BUILD_DIR / "_deps" not in unit.parents
    }


@cache
def included_by(path: Path) -> list[Path]:
    names = INCLUDE.findall(path.read_text())
    candidates = (folder / name for name in names for folder in (path.parent, *INCLUDE_DIRS))
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def with_project_includes(source: Path) -> set[Path]:
    found: set[Path] = set()
    pending = [source]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += included_by(path)
    return found


def tool_version() -> str:
    text = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    # Its other lines describe the processor.
    return "".join(line for line in text.splitlines() if "version" in line)


def fingerprint(unit: Path, command: str, version: str) -> str:
    """A hash of all that the verdict depends on, and not of where the checkout is."""
    files = sorted(with_project_includes(unit) | {ROOT / ".clang-tidy"})
    contents = {str(path.relative_to(ROOT)): path.read_text() for path in files}
    facts = json.dumps([version, ARGUMENTS, command, contents]).replace(str(ROOT), "")
    return hashlib.sha256(facts.encode()).hexdigest()


def passes(unit: Path, command: str, version: str) -> bool:
    record = PASSES_DIR / fingerprint(unit, command, version)
    if record.exists():
        return True
    print(f"clang-tidy {unit.name}\n", end="", flush=True)
    result = subprocess.run(
        [CLANG_TIDY, "-p", BUILD_DIR, *ARGUMENTS, unit], capture_output=True, text=True
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    # A file edited during the run may not be the one that passed.
    if record.name == fingerprint(unit, command, version):
        record.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="check only the units that have these")
    files: list[Path] = parser.parse_args().files
    commands = compile_commands()
    contents = {unit: with_project_includes(unit) for unit in commands}
    wanted = {path.resolve() for path in files}
    for path in wanted.difference(*contents.values()):
        parser.error(f"{path} is not a source of the dev build; if new, run ./dev build")
    units = [unit for unit in commands if not wanted or wanted & contents[unit]]

    version = tool_version()
    PASSES_DIR.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        verdicts = list(pool.map(lambda unit: passes(unit, commands[unit], version), units))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
