"""Runs the real command."""

import os
import resource
import subprocess
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD_DIR = CHECKOUT / "build" / "dev"
# Only so that a hang fails one test instead of stalling them all.
HANG_SECONDS = 300
# 2 GB of address space, and 10 seconds of processor time, which a busy machine does not use up.
CAPS = ["prlimit", f"--as={2 * 10**9}", "--cpu=10", "--core=0"]
STACK_BYTES = 128_000


def executable() -> Path:
    return Path(os.environ.get("TENSORFERRY", BUILD_DIR / "tensorferry")).absolute()


def output_of(*command: object, status: int = 0, **settings: Any) -> str:
    """Runs any program. Gives its standard output, or its standard error if it is meant to fail."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout if status == 0 else result.stderr


def run_command(
    *arguments: object, status: int | range = 0, capped: bool = False
) -> subprocess.CompletedProcess[str]:
    """Runs tensorferry, and fails unless it exits with `status` and no internal error."""
    __tracebackhide__ = True
    command = [*(CAPS if capped else []), str(executable()), *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=HANG_SECONDS
    )
    allowed = status if isinstance(status, range) else [status]
    crashed = "internal error" in result.stderr or "out of memory" in result.stderr
    if result.returncode not in allowed or crashed:
        raise AssertionError(
            f"exit status {result.returncode}, expected {status}\n"
            f"{result.stderr}{result.stdout}\n{' '.join(command)}"
        )
    return result


def run_on_a_small_stack(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [executable(), *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES)),
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
    )
