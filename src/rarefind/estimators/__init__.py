"""The ranker, both papers' methods and their baselines, as scikit-learn estimators on arrays."""

import lazy_loader

# They load on first use, so that the NumPy-only modules beside them need no scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
