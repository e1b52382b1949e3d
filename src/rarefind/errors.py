"""Errors that a user can mend. Each message says what failed and what to do next."""

import importlib
from types import ModuleType


class RarefindError(Exception):
    """The base of every error that a user can mend."""


class InvalidInputError(RarefindError, ValueError):
    """An argument or a file's content cannot be used."""


class NotFoundError(RarefindError, LookupError):
    """A folder, file, image, concept or collection does not exist."""


class ConflictError(RarefindError):
    """A name is taken, or a file would be overwritten."""


class UnreadableImageError(InvalidInputError):
    """A file is not a picture that can be decoded."""


class EncoderError(RarefindError):
    """An encoder is unavailable, or cannot do what was asked."""


class StorageError(RarefindError):
    """The collection cannot be opened, read or written."""


class BusyError(StorageError):
    """Another writer holds the collection."""


class UnwritableError(StorageError):
    """The collection is read-only, or its disk is full."""


class ClusterError(RarefindError):
    """A Dask scheduler or its workers cannot do the job."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RarefindError(
            f'This needs {module}. Install it from a rarefind checkout: pip install ".[{extra}]"'
        ) from error
