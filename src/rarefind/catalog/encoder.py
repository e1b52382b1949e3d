"""A collection's encoder: recorded when it is made, and never mixed with another."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from rarefind.encoders import DEFAULT_ENCODER, Encoder, load_encoder
from rarefind.errors import EncoderError
from rarefind.store import Store


def require_same_encoder(store: Store, theirs: Mapping[str, Any], source: object) -> None:
    """Refuse what `source` holds unless the identity `theirs` gives this collection's vectors.

    Names do not count: a model's folder may have moved, and its revision is a hash of its content.
    """
    ours, width = store.settings.get("encoder"), store.settings.get("dimensions")
    is_same = all(ours[key] == theirs.get(key) for key in ("revision", "preprocessing"))
    if not is_same or len({width, theirs.get("dimensions")} - {None}) > 1:
        raise EncoderError(
            f"{store.folder} was made with the encoder {_described(ours | {'dimensions': width})}. "
            f"{source} is of another encoder, {_described(theirs)}, and their vectors cannot be "
            "mixed. Use a new collection for that."
        )


def _described(identity: Mapping[str, Any]) -> str:
    revision, width = identity.get("revision"), identity.get("dimensions")
    details = filter(None, [revision and f"revision {revision!s:.12}", width and f"{width} values"])
    return f"{identity.get('name')} ({', '.join(details)})".removesuffix(" ()")


class RecordedEncoder:
    """Opens a collection's encoder when it is first needed."""

    def __init__(self, store: Store, name: str | None, loaded: Encoder | None) -> None:
        """`name` is the one that the user asked for, if any. It may be `loaded` already."""
        self._store, self._encoder = store, loaded
        recorded = store.settings.get("encoder")
        if loaded is None and recorded and name in (None, recorded["name"]):
            return
        self._encoder = loaded or load_encoder(name or DEFAULT_ENCODER)
        identity = dataclasses.asdict(self._encoder.identity)
        with store.database.writing():
            if store.settings.get("encoder") is None:
                store.settings.set("dimensions", identity["dimensions"])
            else:
                require_same_encoder(store, identity, "The model asked for")
            store.settings.set("encoder", identity)  # Perhaps a model folder's new path.

    def __call__(self) -> Encoder:
        if self._encoder is None:
            recorded = self._store.settings.get("encoder")
            encoder = load_encoder(recorded["name"], recorded["revision"])
            identity = dataclasses.asdict(encoder.identity)
            require_same_encoder(self._store, identity, "The model that is here now")
            self._encoder = encoder
        return self._encoder
