import os
import random
import zlib

import pytest
from outcomes.rewriting import Rewriter
from outcomes.table import GRADIENTS, PATH


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--family",
        action="append",
        metavar="NAME",
        help="collect only the cases of tests/cases/NAME.py; may be repeated",
    )
    parser.addoption(
        "--target",
        action="append",
        metavar="NAME",
        help="run all the cases on this target or profile, and on no other; may be repeated",
    )
    parser.addoption(
        "--opset", type=int, help="convert at this ONNX opset (also $TENSORFERRY_OPSET)"
    )
    parser.addoption(
        "--examples",
        type=int,
        default=int(os.environ.get("TENSORFERRY_EXAMPLES", "270")),
        help="how many random cases the property tests share (also $TENSORFERRY_EXAMPLES)",
    )
    parser.addoption(
        "--every-size",
        action="store_true",
        help="run each case at all its sizes, even on a target that compiles anew for each",
    )
    parser.addoption("--share", type=int, default=1, metavar="N", help="run one test in N")
    parser.addoption("--update-docs", action="store_true", help="rewrite the generated pages")
    parser.addoption(
        "--rewrite-outcomes",
        action="store_true",
        help="put what the cases do into the tables of tests/outcomes, and list the changes",
    )
    parser.addoption(
        "--because",
        action="append",
        default=[],
        metavar="REASON",
        help="let rows gain shortfalls for this entry of reasons.toml; may be repeated",
    )
    parser.addoption(
        "--other-tensorflow",
        action="store_true",
        help="it spells some cases with other ops, so a refusal need not name those of the table",
    )
    parser.addoption("--graphs", type=int, default=100, help="how many random graphs to run")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """`translation` is any target but the one that patches TensorFlow's own models."""
    for name in {"target", "translation", "profile"}.intersection(metafunc.fixturenames):
        from harness import PROFILES, TARGETS

        kinds = {"target": TARGETS, "translation": TARGETS.keys() - {"xla"}, "profile": PROFILES}
        chosen = metafunc.config.getoption("target") or [*TARGETS, *PROFILES]
        metafunc.parametrize(name, [each for each in chosen if each in kinds[name]])


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """A target that is slow to run gets only some of the random seeds, unless --target names it."""

    def is_wanted(item: pytest.Item) -> bool:
        if zlib.crc32(item.name.encode()) % config.getoption("share"):
            return False
        params = getattr(getattr(item, "callspec", None), "params", {})
        target = params.get("target") or params.get("translation") or params.get("profile")
        if config.getoption("target") or not target or "seed" not in params:
            return True
        from harness import DESTINATIONS

        return params["seed"] % DESTINATIONS[target].seed_step == 0

    items[:] = filter(is_wanted, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup() -> None:
    """Keras seeds its initial weights from this. A fixture would run after those of a module."""
    random.seed(0)


def pytest_configure(config: pytest.Config) -> None:
    if opset := config.getoption("opset"):
        os.environ["TENSORFERRY_OPSET"] = str(opset)
    if config.getoption("every_size"):
        os.environ["TENSORFERRY_EVERY_SIZE"] = "1"
    if config.getoption("rewrite_outcomes") and not hasattr(config, "workerinput"):
        for table in PATH, GRADIENTS:
            config.pluginmanager.register(Rewriter(table))


# TensorFlow reads these as it loads, which a test module may make it do before the harness can.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# Tests spend XLA's time on compiling, not on running.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
    "--xla_cpu_parallel_codegen_split_count=1",
)
