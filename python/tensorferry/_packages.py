"""The packages that only some tasks need."""

from importlib.util import find_spec

from tensorferry._errors import UsageError


def is_installed(module: str) -> bool:
    return find_spec(module) is not None


def require(purpose: str, extra: str, *modules: str) -> None:
    if missing := [module for module in modules if not is_installed(module)]:
        raise UsageError(
            f"{purpose} needs {', '.join(missing)}: pip install 'tensorferry[{extra}]'"
        )
