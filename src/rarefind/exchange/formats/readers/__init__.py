"""A module for each format that tells of pictures. To add a format, add a module here.

It has `recognises(source) -> bool` and `read(source) -> Iterable[Annotation]`.
"""

import importlib
import pkgutil

from rarefind.exchange.formats.annotations import Annotation
from rarefind.exchange.formats.source import Source

_GENERAL = ("folders", "tables")
"""These take any folder and any file, so they are asked last."""


def read_annotations(source: Source) -> list[Annotation]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    names.sort(key=lambda name: name in _GENERAL)
    if source.options.get("level") is not None or source.options.get("keywords"):
        names = list(_GENERAL)  # whatever other tools have left in the folder
    readers = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return list(next(reader for reader in readers if reader.recognises(source)).read(source))
