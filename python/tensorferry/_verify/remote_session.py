"""Stands in for a file that is loaded into a runtime which --for names."""

from tensorferry._errors import FileError
from tensorferry._packages import require
from tensorferry._verify.isolation import Remote
from tensorferry._verify.profiles import RUNTIMES
from tensorferry._verify.protocols import Arrays, RunError
from tensorferry._verify.worker import Recipe


class RemoteSession:
    """A Session. Each runtime has a process to itself: TVM's LLVM clashes with TensorFlow's."""

    def __init__(self, name: str, file: str | bytes) -> None:
        runtime = RUNTIMES[name]
        require(f"verify --for {name}", runtime.extra, runtime.imports)
        recipe = Recipe(f".profiles.{runtime.module}", "Session", (file,))
        self._remote = Remote(runtime.title, "the converted model", recipe, group=name)

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        """The file is loaded for the first run, so a failure to load it is a RunError too."""
        try:
            return dict(self._remote.call("run", inputs, resume))
        except FileError as crash:
            raise RunError(str(crash)) from None

    def close(self) -> None:
        self._remote.close()
