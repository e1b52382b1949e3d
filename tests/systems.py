"""What tests must do differently on Windows, and under Wine."""

import ctypes
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")

OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {}
"""Options for a process that is to get `press_ctrl_c`. Windows sends that to a whole console."""
_CTRL_C = """
import ctypes, sys
console = ctypes.windll.kernel32
console.FreeConsole()
assert console.AttachConsole(int(sys.argv[1]))
console.SetConsoleCtrlHandler(None, True)
assert console.GenerateConsoleCtrlEvent(0, 0)
"""


def press_ctrl_c(process):
    if WINDOWS:
        subprocess.run([sys.executable, "-c", _CTRL_C, str(process.pid)], check=True)
    else:
        process.send_signal(signal.SIGINT)


def _can_link():
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        Path(folder, "link").symlink_to("target")
        return True
    return False


CAN_LINK = _can_link()
needs_links = pytest.mark.skipif(
    not CAN_LINK, reason="Wine makes no symbolic links, and Windows only in developer mode"
)
needs_any_name = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux allows any bytes in a file's name"
)
