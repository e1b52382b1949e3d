"""Running a saved graph on ONNX Runtime."""

import os
import sys
from pathlib import Path
from typing import Any

from rarefind.encoders.base import Floats, Pixels, gist
from rarefind.errors import EncoderError

GRAPH_FILE = "graph.onnx"
_WINDOWS_ADVICE = (
    "Install or update Microsoft's Visual C++ runtime, from "
    "https://aka.ms/vc14/vc_redist.x64.exe, and try again."
)


def import_runtime() -> Any:
    # ONNX Runtime reports to Microsoft unless it finds this when it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError as error:
        advice = _WINDOWS_ADVICE if sys.platform == "win32" else "Install rarefind again."
        raise EncoderError(f"Cannot load ONNX Runtime ({gist(error)}). {advice}") from error
    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Session:
    """A graph that is ready to run. Any number of threads may run it at once.

    `packed` weights are copied into the layout that multiplies fastest. Otherwise the
    session opens at once, straight on the mapped file. A call stays on its caller's
    thread: one picture a core beats sharing each picture out, and on a busy machine
    threads that wait for one another make even a single text slower.
    """

    def __init__(self, folder: Path, *, packed: bool) -> None:
        onnxruntime = import_runtime()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # failures arrive as exceptions
        options.intra_op_num_threads = 1
        # With no plan made ahead, the allocator hands out buffers that are still in the
        # processor's cache, which makes int8 about a tenth faster.
        options.enable_mem_pattern = options.enable_mem_reuse = False
        options.add_session_config_entry("session.disable_prepacking", "0" if packed else "1")
        try:
            self._session = onnxruntime.InferenceSession(
                folder / GRAPH_FILE, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its errors have no narrower base
            raise EncoderError(
                f"Cannot load the model built in {folder} ({gist(error)}). "
                "Delete that folder to have it built again."
            ) from error

    def run(self, source: Pixels | Floats) -> Floats:
        vectors: Floats = self._session.run(None, {"input": source})[0]
        return vectors
