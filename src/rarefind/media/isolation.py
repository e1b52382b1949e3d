"""Run native decoders in child processes, so that a crash or a hang costs only its file.

A child serves one call at a time and is kept for the next. It polices its own time and memory,
and ends when its stdin closes, so it cannot outlive its parent however that dies.
"""

import atexit
import errno
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, NamedTuple, cast

from rarefind.errors import RarefindError
from rarefind.media.failures import DecoderStoppedError


class Allowance(NamedTuple):
    seconds: float
    """For one picture, or for one step through a clip."""
    gigabytes: float


USUAL, LARGE = Allowance(20, 2), Allowance(300, 8)

_OUT_OF_TIME, _OUT_OF_MEMORY = 1, 77  # Exit codes. The first is faulthandler's.
_MEMORY_CHECK_SECONDS = 0.05
_MOST_IDLE = 8
_one_large_picture = threading.Lock()  # so that peak memory does not grow with the cores
_idle: list[_Child] = []
_server: _Server | None = None
"""Set in a child."""


def isolated[Item](function: Callable[..., Iterable[Item]], *arguments: object) -> Iterator[Item]:
    """What `function` yields or raises in a child, which works ahead of the caller."""
    child = _idle_child() or _Child()
    try:
        error = yield from child.call(function, arguments)
    except BaseException:
        child.end()
        raise
    if len(_idle) < _MOST_IDLE:
        _idle.append(child)
    else:
        child.end()
    if error:
        raise error


@contextmanager
def large_picture() -> Iterator[None]:
    """Take turns with other large pictures, and allow the decoder more time and memory."""
    with _server.large_picture() if _server else _one_large_picture:
        yield


def note_progress() -> None:
    """Say that a decoder is not hung, though it has nothing to yield yet."""
    if _server:
        _server.start_clock()


def _idle_child() -> _Child | None:
    with suppress(IndexError):
        while not (child := _idle.pop()).is_usable():
            child.end()
        return child
    return None


@atexit.register
def _end_idle_children() -> None:
    while child := _idle_child():
        child.end()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)


def _send(pipe: IO[bytes], *message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


class _Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        if not self._replies.read(1):
            self.end()
            raise RarefindError(f"Cannot start a decoder with {sys.executable}.")

    def is_usable(self) -> bool:
        return self._process.poll() is None

    def call(self, function: object, arguments: object) -> Generator[Any, None, Exception | None]:
        with ExitStack() as turn:
            try:
                _send(self._requests, function, arguments, USUAL)
                while True:
                    kind, value = pickle.load(self._replies)
                    if kind == "item":
                        yield value
                    elif kind == "large":
                        turn.enter_context(_one_large_picture)
                        _send(self._requests, LARGE)
                    elif kind == "usual":
                        turn.close()
                    else:
                        return cast(Exception | None, value)
            except EOFError, OSError, pickle.UnpicklingError:
                raise self._cause_of_death() from None

    def end(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass

    def _cause_of_death(self) -> Exception:
        code = self._process.wait()
        if -code in (signal.SIGINT, signal.SIGTERM):  # No fault of the file's.
            return OSError(errno.EINTR, "its decoder was interrupted")
        fault = {_OUT_OF_TIME: "hung", _OUT_OF_MEMORY: "needed too much memory"}.get(
            code, "crashed"
        )
        return DecoderStoppedError(f"damaged or too complex: the decoder {fault}")


class _Server:
    def __init__(self) -> None:
        # Libraries print to stdout, and on Windows some cannot load while stdin is being read.
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._allowance, self._is_working = USUAL, threading.Event()

    def run(self) -> None:
        threading.Thread(target=self._watch_memory, daemon=True).start()
        self._replies.write(b"!")
        self._replies.flush()
        while self._requests.peek(1):
            try:
                function, arguments, self._allowance = pickle.load(self._requests)
                self._is_working.set()
                self.start_clock()
                for item in function(*arguments):
                    self._reply("item", item)
                    self.start_clock()
                self._reply("end", None)
            except Exception as error:
                self._reply("end", error)
            self._is_working.clear()

    def start_clock(self) -> None:
        # Unlike a thread of ours, this one works while a decoder holds the interpreter's lock.
        faulthandler.dump_traceback_later(self._allowance.seconds, exit=True)

    @contextmanager
    def large_picture(self) -> Iterator[None]:
        self._reply("large", None)
        (self._allowance,) = pickle.load(self._requests)
        self.start_clock()
        try:
            yield
        finally:
            self._reply("usual", None)
            self.start_clock()

    def _reply(self, kind: str, value: object) -> None:
        faulthandler.cancel_dump_traceback_later()  # The parent may be slow to listen.
        _send(self._replies, kind, value)

    def _watch_memory(self) -> None:
        import psutil

        process = psutil.Process()
        while self._is_working.wait():
            if process.memory_info().rss > self._allowance.gigabytes * 2**30:
                os._exit(_OUT_OF_MEMORY)
            time.sleep(_MEMORY_CHECK_SECONDS)


def serve() -> None:
    """A child's whole life."""
    global _server
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _server = _Server()
    _server.run()
