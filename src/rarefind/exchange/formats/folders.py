"""Names for files and class folders that every system accepts."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

from rarefind.exchange.formats.cells import NEGATIVE_PREFIX, folded, printable

_NAME_BYTES = 200  # most file systems allow 255, and a name may still get a tag and a suffix
_UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MISREAD_IN_CLASS = re.compile(
    rf"{_UNSAFE_IN_NAME.pattern}|^{_WINDOWS_DEVICE.pattern}|%(?=[0-9a-f]{{2}})|(?<=^not)_",
    re.IGNORECASE,
)


def safe_name(name: str) -> str:
    """A text as one visible file or folder name that every system accepts."""
    name = printable(name).encode()[:_NAME_BYTES].decode(errors="ignore")
    name = _UNSAFE_IN_NAME.sub("_", name)
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def class_folders(concepts: Sequence[str]) -> list[str]:
    """A folder name for each concept, which `class_of` reads back.

    What a system would refuse or confuse, or what would read as a no, is escaped as in a URL.
    """
    alike = Counter(map(folded, concepts))
    return [_class_folder(name, has_twin=alike[folded(name)] > 1) for name in concepts]


def class_of(folder: str) -> tuple[str, bool]:
    """The concept that a class folder is of, and whether it holds its yes marks."""
    name = folder.removeprefix(NEGATIVE_PREFIX) or folder
    is_ours = name in (_class_folder(unquote(name), has_twin=twin) for twin in (False, True))
    return unquote(name) if is_ours else name, name == folder


def _class_folder(name: str, *, has_twin: bool) -> str:
    risky = {match.start() for match in _MISREAD_IN_CLASS.finditer(name)}
    risky |= {at for at, letter in enumerate(name) if has_twin and folded(letter) != letter}
    folder = "".join(
        "".join(f"%{byte:02X}" for byte in letter.encode()) if at in risky else letter
        for at, letter in enumerate(name)
    )
    short = safe_name(folder)
    return short if short == folder else f"{short}-{zlib.crc32(name.encode()):08x}"
