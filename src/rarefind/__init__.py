"""Find every picture of a rare thing in a large unlabelled collection."""

import importlib
from typing import TYPE_CHECKING, Any

from rarefind.common.version import __version__ as __version__
from rarefind.errors import RarefindError

if TYPE_CHECKING:
    from rarefind.collection import Collection
    from rarefind.exchange.exports import ExportReport
    from rarefind.exchange.imports import ImportReport
    from rarefind.hits import Hits
    from rarefind.indexing.examples import Region
    from rarefind.indexing.report import IndexReport, Progress
    from rarefind.results.results import Hit
    from rarefind.search import Search

__all__ = [
    "Collection",
    "ExportReport",
    "Hit",
    "Hits",
    "ImportReport",
    "IndexReport",
    "Progress",
    "RarefindError",
    "Region",
    "Search",
]

# Loaded on first use, so that `rarefind --help` and `rarefind.estimators` start without them.
_MODULES = {
    "Collection": "collection",
    "ExportReport": "exchange.exports",
    "Hit": "results.results",
    "Hits": "hits",
    "ImportReport": "exchange.imports",
    "IndexReport": "indexing.report",
    "Progress": "indexing.report",
    "Region": "indexing.examples",
    "Search": "search",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
