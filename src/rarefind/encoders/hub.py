"""Fetching a model's files from Hugging Face into its usual cache.

Only `download` and an uncached `latest_revision` use the network, or import the client.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import constants

from rarefind.encoders.base import gist
from rarefind.errors import EncoderError, NotFoundError

_PATIENCE = 5  # seconds to wait for the hub's first answer
_CAUSES: dict[int | None, str] = {
    401: "401: a private model needs `hf auth login`",
    403: "403: a proxy or firewall blocks Hugging Face, or the model's terms await your consent",
    429: "429: Hugging Face has had too many requests from your network",
}

on_download: Callable[[int, int], None] | None = None
"""A process may set this to be told a weight file's bytes so far and in all, in place of a bar."""


def snapshot_folder(repository: str, revision: str) -> Path:
    return _repository_folder(repository) / "snapshots" / revision


def latest_revision(repository: str) -> str:
    """Return the commit of the main branch, as it was when this machine first asked."""
    reference = _repository_folder(repository) / "refs" / "main"
    if not (reference.is_file() and reference.stat().st_size):
        download(repository, "main", ["config.json"])
    if not reference.is_file():
        raise EncoderError(f"{repository} has no config.json, so it is not a transformers model.")
    return reference.read_text().strip()


def download(repository: str, revision: str, patterns: Sequence[str]) -> None:
    """Fetch the top-level files that match, with progress bars. Each appears only when whole."""
    from huggingface_hub import hf_hub_download

    # Most users of Windows cannot make links, which would only save room on a second revision.
    warnings.filterwarnings("ignore", "`huggingface_hub` cache-system uses symlinks")
    with _explained(repository, revision, patterns):
        # Weights go last, so that a run which finds them has the small files too.
        for name in sorted(_file_names(repository, revision), key=_holds_weights):
            if "/" not in name and any(fnmatch(name, pattern) for pattern in patterns):
                bar = _reporting_bar(on_download) if on_download and _holds_weights(name) else None
                hf_hub_download(repository, name, revision=revision, tqdm_class=bar)


def _file_names(repository: str, revision: str) -> list[str]:
    """Wait for a busy hub, as `model_info` does not, but fail at once without a network."""
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff

    url = f"{constants.ENDPOINT}/api/models/{repository}/revision/{revision}"
    reply = http_backoff(
        "GET", url, headers=build_hf_headers(), timeout=_PATIENCE, retry_on_exceptions=()
    )
    hf_raise_for_status(reply)
    return [file["rfilename"] for file in reply.json()["siblings"]]


def _reporting_bar(report: Callable[[int, int], None]) -> Any:
    from huggingface_hub.utils.tqdm import tqdm

    furthest = 0  # The client may keep two bars for one file: received and written.

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]
            self.size, self.done = options.get("total") or 0, 0
            self.update(options.get("initial", 0))

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.done += int(n or 0)
            furthest = max(furthest, min(self.done, self.size))
            report(furthest, self.size)

    return Bar


def _holds_weights(name: str) -> bool:
    return name.endswith(".safetensors")


def _repository_folder(repository: str) -> Path:
    return Path(constants.HF_HUB_CACHE) / f"models--{repository.replace('/', '--')}"


@contextmanager
def _explained(repository: str, revision: str, patterns: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The client's errors and its HTTP library's share no base.
        status = _status(error)
        # A commit's hash is built in or came from the hub, so the name is known to be good.
        if status in (401, 404) and revision == "main":
            raise NotFoundError(
                f"{repository} is neither a folder nor a model that Hugging Face offers you. "
                "Check the name; a private model needs `hf auth login`."
            ) from error
        source = f"https://huggingface.co/{repository}/tree/{revision}"
        if revision == "main":
            advice = f"fetch the files at {source} into a folder, and use that as the encoder"
        else:
            target = snapshot_folder(repository, revision)
            advice = f"fetch {', '.join(patterns)} from {source} and put them in {target}"
        cause = _CAUSES.get(status) or gist(error)
        raise EncoderError(
            f"Cannot download {repository} ({cause}). Try again, or {advice}."
        ) from error


def _status(error: BaseException | None) -> int | None:
    """The HTTP status behind a failure, which the client may have wrapped in another error."""
    from huggingface_hub.errors import HfHubHTTPError

    if isinstance(error, HfHubHTTPError):
        return error.response.status_code
    return _status(error.__cause__) if error else None
