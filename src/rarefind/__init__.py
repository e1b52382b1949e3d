"""Find every picture of a rare thing in a large unlabelled collection."""

import lazy_loader

# The names of __init__.pyi load on first use, so that `rarefind --help` starts without them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
