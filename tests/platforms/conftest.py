import json
import shlex
import shutil
import subprocess
import zipfile
from functools import partial
from itertools import product
from pathlib import Path

import pytest
from machines import ARM, AWKWARD_NAME, CHECKOUT, LINUX, MODELS, OUTPUTS, WEB, WINDOWS


def pytest_addoption(parser):
    parser.addoption(
        "--models",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="compare the platforms on the models in this folder too. A folder among them may "
        'have a case.json that names its "model".',
    )


def further_models(folder):
    for path in sorted(folder.absolute().iterdir()):
        case = path / "case.json"
        yield [path / json.loads(case.read_text())["model"] if case.is_file() else path]


def pytest_generate_tests(metafunc):
    """`source` is a model with its flags."""
    if "source" in metafunc.fixturenames:
        lines = map(shlex.split, (MODELS / "index.txt").read_text().splitlines())
        rows = [(target, [MODELS / model, *flags]) for target, model, *flags in lines]
        for folder in metafunc.config.getoption("models"):
            rows += product(OUTPUTS, further_models(folder))
        ids = [f"{target}-{source[0].parent.name}/{source[0].name}" for target, source in rows]
        metafunc.parametrize(("target", "source"), rows, ids=ids)


@pytest.fixture(scope="session")
def wine():
    """Keeps its server running, which else starts anew for each command."""
    Path(WINDOWS.settings["WINEPREFIX"]).mkdir(exist_ok=True)
    quiet = {"env": WINDOWS.environment(), "stdout": subprocess.DEVNULL, "check": True}
    # An interrupted run may have left one, beside which no other starts.
    subprocess.run(["wineserver", "--kill"], env=WINDOWS.environment(), check=False)
    # Wine's own services would keep a test's pipes open.
    subprocess.run(["wineserver", "--persistent"], stderr=subprocess.DEVNULL, **quiet)
    subprocess.run(["wine", "wineboot"], stderr=subprocess.DEVNULL, **quiet)
    yield
    subprocess.run(["wineserver", "--kill"], **quiet)


@pytest.fixture(scope="session")
def programs(tmp_path_factory, wine):
    """The command of each platform, from its wheel."""
    found = {WEB.name: CHECKOUT / "build" / "web" / "tensorferry.js"}
    for machine in (LINUX, ARM, WINDOWS):
        with zipfile.ZipFile(machine.wheel()) as wheel:
            (name,) = (name for name in wheel.namelist() if ".data/scripts/tensorferry" in name)
            found[machine.name] = Path(wheel.extract(name, tmp_path_factory.mktemp("command")))
        found[machine.name].chmod(0o755)
    return found


@pytest.fixture
def command_on(programs):
    return lambda machine: partial(machine.run, programs[machine.name])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, whose name no code page can spell."""
    (tmp_path / AWKWARD_NAME).mkdir()
    monkeypatch.chdir(tmp_path / AWKWARD_NAME)
    yield tmp_path / AWKWARD_NAME
    shutil.rmtree(tmp_path / AWKWARD_NAME)
