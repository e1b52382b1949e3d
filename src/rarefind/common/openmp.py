"""Living with several OpenMP runtimes in one process."""

import os
import sys


def allow_several_openmps() -> None:
    """Call this before importing FAISS or PyTorch.

    On macOS they and scikit-learn each bring a copy of libomp. The second to start aborts the
    process unless told not to, and then crashes it once it has threads (pytorch/pytorch#136217).
    rarefind spreads its work over threads of its own.
    """
    if sys.platform == "darwin":
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")
        os.environ.setdefault("OMP_NUM_THREADS", "1")
