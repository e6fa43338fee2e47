"""Completion, in the real shells."""

import os
import pty
import re
import select
import subprocess

import pytest
from harness import run_command
from harness.command import HANG_SECONDS, executable
from harness.handmade import EXAMPLE

COMMANDS = ["convert", "inspect", "check", "verify", "completion"]
# As docs/reference/command.md has them.
SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(tensorferry completion bash)"),
    "zsh": (
        ["zsh", "-fi"],
        "autoload compinit; compinit -uD; source <(tensorferry completion zsh)",
    ),
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "my model.keras").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setenv("PATH", f"{executable().parent}{os.pathsep}{os.environ['PATH']}")


def after_tab(shell, line):
    """The words that the command gets if Tab and Enter follow the line."""
    command, setup = SHELLS[shell]
    keyboard, terminal = pty.openpty()

    def read_up_to(pattern):
        text = ""
        while not (found := re.search(pattern, text)):
            assert select.select([keyboard], [], [], HANG_SECONDS)[0], text
            text += os.read(keyboard, 4096).decode(errors="replace")
        return found

    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with subprocess.Popen(["setsid", "--ctty", "--wait", *command], **streams):
        os.close(terminal)
        try:
            echo = """tensorferry() { printf 'got%s' :; printf '<%s>' "$@"; echo; }"""
            os.write(keyboard, f"{setup}; {echo}; PS1=ready$((1 + 1))\n".encode())
            read_up_to("ready2")
            os.write(keyboard, f"tensorferry {line}\t\n".encode())
            return re.findall("<(.*?)>", read_up_to(r"got:(.*)\n")[1])
        finally:
            os.close(keyboard)


def offers_of_fish(line):
    script = "tensorferry completion fish | source; complete --do-complete $argv[1]"
    output = subprocess.check_output(["fish", "-c", script, f"tensorferry {line}"], text=True)
    return [offer.partition("\t")[0] for offer in output.splitlines()]


@pytest.mark.parametrize("shell", [*SHELLS, "fish"])
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("conv", "convert"),
        ("convert my", "my model.keras"),
        ("convert a.pb --assu", "--assume-finite"),
        ("convert a.pb -o my", "my model.keras"),
        ("convert a.pb --to st", "stablehlo"),
        ("convert a.pb --to=tf", "--to=tflite"),
        ("check --for litert-", "litert-gpu"),
        ("check --weights f", "fp16"),
        ("check --opset 13 my", "my model.keras"),
        ("completion f", "fish"),
    ],
)
def test_tab_completes(shell, line, word):
    if shell == "fish":
        assert offers_of_fish(line) == [word]
    else:
        assert after_tab(shell, line) == [*line.split()[:-1], word]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("line", ["check --opset my", "inspect --veri", "convert --saved-mo"])
def test_tab_offers_nothing_that_does_not_fit(shell, line):
    assert after_tab(shell, line) == line.split()


@pytest.mark.parametrize("command", COMMANDS)
def test_the_flags_are_those_of_the_help(command):
    listed = re.findall(r"^  (?:-\w,)?(--[\w-]+)", run_command(command, "--help").stdout, re.M)
    assert sorted(offers_of_fish(f"{command} --")) == sorted(listed)


def test_every_value_that_is_offered_is_taken():
    script = run_command("completion", "fish").stdout
    offers = dict(re.findall(r"from check' -l (\S+) -x -a '(.+?)'", script))
    assert set(offers) == {"to", "for", "weights", "state", "quantize", "io"}
    for flag, values in offers.items():
        for value in values.split():
            scheme = ["--quantize", "int16x8" if value == "int16" else "int8"] * (flag == "io")
            flags = [f"--{flag}", value, *scheme, "--shape", "1,8,8,3"]
            run_command("check", EXAMPLE, *flags, status=range(2))


def test_another_shell_is_refused():
    assert "bash, zsh or fish" in run_command("completion", "csh", status=2).stderr
