"""Paths as the catalog spells them, where a folder ends in its own system's separator."""


def rebased(path: str, source: str, target: str) -> str:
    """Where `path` is once the folder `source` has become `target`, perhaps on another system."""
    return target + path.removeprefix(source).replace(source[-1], target[-1])
