"""How the command deals with the Python that it hands work to, here a script that plays it."""

import os
import pty
import signal
import subprocess
import sys

import pytest
from harness import run_command
from harness.command import executable
from harness.handmade import EXAMPLE


@pytest.fixture
def python(tmp_path, monkeypatch):
    def behave(script):
        path = tmp_path / "python"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    monkeypatch.setenv("TENSORFERRY_PYTHON", str(tmp_path / "python"))
    return behave


def complaint(status):
    return run_command("verify", EXAMPLE, "out.onnx", status=status).stderr


def test_a_missing_python_or_package(python):
    assert "pip install tensorferry" in complaint(status=2)
    python(f'exec {sys.executable} -I -S "$@"')
    assert "pip install tensorferry" in complaint(status=2)


def test_a_package_of_another_version(python):
    python(f'exec {executable().with_name("python3")} "$1" "$2" 0.0.1 "$4"')
    assert "version 0.0.1" in complaint(status=2)


def test_a_crash_shows_its_last_words(python):
    python("echo 'last words' >&2; exit 3")
    result = subprocess.run([executable(), "verify", EXAMPLE, "out.onnx"], capture_output=True)
    assert (result.returncode, b"last words" in result.stderr) == (1, True)


def test_an_interruption_leaves_no_temporary_files(python, tmp_path, monkeypatch):
    (tmp_path / "model.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    python("kill -INT $$")
    command = [executable(), "verify", tmp_path / "model.h5", "out.onnx"]
    # A job in the background inherits an ignored SIGINT.
    result = subprocess.run(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    assert result.returncode == 130
    assert {path.name for path in tmp_path.iterdir()} == {"model.h5", "python"}


def test_long_work_shows_a_progress_bar_and_clears_it(python):
    python("""echo '{"step": "pondering", "done": 0.5}'; read -r go; echo '{"error": "over"}'""")
    reader, terminal = pty.openpty()
    command = [executable(), "verify", EXAMPLE, "out.onnx"]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "1"}

    def read_up_to(word):
        text = b""
        while word not in text:
            text += os.read(reader, 4096)
        return text

    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=terminal, env=environment
    ) as child:
        os.close(terminal)
        assert b"[============            ]" in read_up_to(b"pondering")
        child.stdin.close()
        assert b"\r\x1b[Kerror: over" in read_up_to(b"over")
    os.close(reader)
