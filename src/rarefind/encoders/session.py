"""Running a saved graph on ONNX Runtime."""

import os
from pathlib import Path

from rarefind.encoders.base import Floats, Pixels, usable_cores
from rarefind.errors import EncoderError

GRAPH_FILE = "graph.onnx"


class Session:
    """A graph that is ready to run. Any number of threads may run it at once.

    For `bulk` work the weights are repacked for speed, and a call stays on its caller's
    thread, since one picture a core beats sharing each picture out. Otherwise the session
    opens at once, straight on the mapped file, and a call uses every core.
    """

    def __init__(self, folder: Path, *, bulk: bool, threads: int | None = None) -> None:
        # ONNX Runtime reports to Microsoft unless it finds this when it starts.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # failures arrive as exceptions
        options.intra_op_num_threads = threads or (1 if bulk else usable_cores())
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.disable_prepacking", "0" if bulk else "1")
        try:
            self._session = onnxruntime.InferenceSession(
                folder / GRAPH_FILE, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its errors have no narrower base
            cause = str(error).partition("\n")[0]
            raise EncoderError(
                f"Cannot load the model built in {folder} ({cause}). "
                "Delete that folder to have it built again."
            ) from error

    def outputs(self, source: Pixels | Floats) -> list[Floats]:
        return list(self._session.run(None, {"input": source}))

    def vector(self, source: Pixels | Floats) -> Floats:
        return self.outputs(source)[0].ravel()
