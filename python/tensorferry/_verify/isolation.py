"""Keeps the runtimes in processes of their own.

There a crash can be reported, and TensorFlow's settings are not the caller's. A process serves
one verification after another, since TensorFlow takes seconds to import.
"""

import atexit
import itertools
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import suppress
from typing import IO, Any, ClassVar, cast

from tensorferry._errors import FileError, gist
from tensorferry._verify.protocols import CrashError
from tensorferry._verify.worker import Recipe, Request

_START = "import sys; sys.path = sys.argv[1:]; from tensorferry._verify.worker import main; main()"
# oneDNN rewrites the graph, and has kernels of its own.
_SETTINGS = {"TF_ENABLE_ONEDNN_OPTS": "0"}
_LAST_WORDS = 2000


class _Worker:
    _by_parent: ClassVar[dict[tuple[int, str], "_Worker"]] = {}

    def __init__(self) -> None:
        self._parent = os.getpid()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        # Without the working folder, so that no file beside a model is imported.
        folders = [os.path.abspath(folder) for folder in sys.path if folder]
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *folders],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _SETTINGS,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self.dropped: list[int] = []
        atexit.register(self._stop)

    @classmethod
    def running(cls, group: str) -> "_Worker":
        """A forked caller gets its own."""
        worker = cls._by_parent.get((os.getpid(), group))
        if worker is None or not worker.is_alive():
            worker = cls._by_parent[os.getpid(), group] = cls()
        return worker

    def is_alive(self) -> bool:
        return self._parent == os.getpid() and self._process.poll() is None

    def ask(self, request: Request, runtime: str) -> Any:
        log_start = os.fstat(self._log.fileno()).st_size
        try:
            pickle.dump(request, self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()
            answer = pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError):  # Windows has no BrokenPipeError here.
            message = f"{runtime} {_fate(self._process.wait())}{self._last_words(log_start)}"
            self._stop()
            raise CrashError(message) from None
        except BaseException:
            self._stop()
            raise
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _last_words(self, start: int) -> str:
        self._log.seek(max(start, self._log.seek(0, os.SEEK_END) - _LAST_WORDS))
        lines = self._log.read().decode(errors="replace").splitlines()
        # A stack trace may follow the message.
        words = [line for line in lines if line.strip() and not line.startswith((" ", "***"))]
        return f": {gist(Exception(words[-1]))}" if words else ""

    def _stop(self) -> None:
        if self._parent != os.getpid():
            return
        self._process.kill()
        self._process.wait()
        for file in (self._requests, self._answers, self._log):
            with suppress(OSError):
                file.close()


def _fate(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    if status == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    return "aborted" if status == -signal.SIGABRT else f"crashed ({signal.strsignal(-status)})"


class Remote:
    """An object in the process of its group. After a crash it is made anew."""

    _lock = threading.Lock()
    _numbers = itertools.count()

    def __init__(self, runtime: str, what: str, recipe: Recipe, group: str = "") -> None:
        self._runtime, self._what, self._recipe, self._group = runtime, what, recipe, group
        self._number = next(self._numbers)
        self._home: _Worker | None = None

    def attribute(self, name: str) -> Any:
        return self._use(name, None)

    def call(self, method: str, *arguments: Any) -> Any:
        """Raises CrashError, and whatever the method does."""
        return self._use(method, arguments)

    def close(self) -> None:
        with self._lock, suppress(CrashError):
            home, self._home = self._home, None
            if home and home.is_alive():
                home.dropped.append(self._number)
                self._ask(home, None, "", None)

    def _use(self, member: str, arguments: tuple[Any, ...] | None) -> Any:
        with self._lock:
            worker = _Worker.running(self._group)
            if worker is not self._home:
                try:
                    self._ask(worker, self._recipe, "", None)
                except CrashError as crash:
                    raise FileError(f"on loading {self._what}, {crash}") from None
                self._home = worker
                weakref.finalize(self, worker.dropped.append, self._number)
            return self._ask(worker, None, member, arguments)

    def _ask(
        self, worker: _Worker, recipe: Recipe | None, member: str, arguments: tuple[Any, ...] | None
    ) -> Any:
        dropped = [worker.dropped.pop() for _ in range(len(worker.dropped))]
        request = Request(os.getcwd(), dropped, self._number, recipe, member, arguments)
        return worker.ask(request, self._runtime)
