"""SigLIP's text tower, made to answer the first text of a new process quickly."""

import string
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rarefind.encoders.base import Floats
from rarefind.encoders.cache import cached
from rarefind.encoders.checkpoint import TOKENIZER_FILES, Checkpoint, Weights, reading
from rarefind.encoders.families import TOKEN_TABLE, siglip_config, text_tower
from rarefind.encoders.session import Session
from rarefind.errors import InvalidInputError

MOST_CHARACTERS = 10_000
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def tidy(text: str) -> str:
    """Give the same string however a text's accents and spaces were typed."""
    if len(text) > MOST_CHARACTERS:
        raise InvalidInputError(f"The text has {len(text):,} characters. Use one short sentence.")
    if not text.strip():
        raise InvalidInputError("The text is empty. Describe what to look for.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidInputError(f"The text {text!a} is not valid Unicode.") from None
    return " ".join(unicodedata.normalize("NFC", text).split())


def check_length(tokens: int, limit: int) -> None:
    """Refuse a text of which the model would silently miss the end."""
    if tokens > limit:
        raise InvalidInputError(
            f"The text makes {tokens} tokens (words or parts of words), "
            f"and the model reads at most {limit}. Shorten it."
        )


class Tokenizer:
    """Prepares a text as SigLIP was trained: in lower case, and padded to the full length."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        settings = checkpoint.settings("tokenizer_config.json")
        self._length: int = siglip_config(checkpoint, "text")["max_position_embeddings"]
        self._drops_punctuation = settings.get("tokenizer_class") == "SiglipTokenizer"  # SigLIP 1
        path = checkpoint.file(*TOKENIZER_FILES)
        with reading(path):
            self._split, id_of = _open_tokenizer(path)
        self._end, self._padding = id_of(settings["eos_token"]), id_of(settings["pad_token"])

    def ids(self, text: str) -> list[int]:
        text = tidy(text).lower()
        if self._drops_punctuation:
            text = tidy(text.translate(_NO_PUNCTUATION))
        ids = [*self._split(text), self._end]
        check_length(len(ids), self._length)
        return ids + [self._padding] * (self._length - len(ids))


class SiglipText:
    def __init__(self, checkpoint: Checkpoint) -> None:
        def build(folder: Path) -> None:
            from rarefind.encoders.transformer import Transformer

            Transformer(text_tower(checkpoint)).save(folder)

        self._tokenizer = Tokenizer(checkpoint)
        self._weights = Weights(checkpoint)
        graph = cached(f"{checkpoint.revision}/text", build)
        self._session = Session(graph, packed=False)

    def __call__(self, text: str) -> Floats:
        return self._session.run(self._weights.rows(TOKEN_TABLE, self._tokenizer.ids(text))).ravel()


def _open_tokenizer(path: Path) -> tuple[Callable[[str], list[int]], Callable[[str], Any]]:
    """Return the functions from a text to its ids, and from one token to its id."""
    if path.suffix == ".model":
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(model_proto=path.read_bytes())
        return pieces.encode, pieces.piece_to_id

    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_buffer(path.read_bytes())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda text: tokenizer.encode(text, add_special_tokens=False).ids, tokenizer.token_to_id
