"""What an import asks where a file's meaning is not certain, and the options that answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from rarefind.errors import InvalidInputError

NONE = "none"
ALL = "all"


class ImportOptions(TypedDict, total=False):
    """How to read a source. None leaves it to the source, which asks if it is in doubt."""

    concept: str | None
    """What the labels are of, or the one concept to take."""
    column: str | Sequence[str] | None
    """The columns whose cells name concepts."""
    answers: str | Sequence[str] | None
    """The columns of yes and no, or of counts; or "none"."""
    separator: str | None
    """What stands between several concepts in one cell; or "none"."""
    image_column: str | None
    sheet: str | None
    level: int | None
    """The level of folders that names the concepts, from 1. At 0 all are of `concept`."""
    keywords: str | None
    """Take the pictures' keywords: "all", or those in one branch of their hierarchy."""
    sequences: str | None
    """Whether "all" or "none" of a burst's pictures get a label that the whole burst has."""
    match: str | None
    """Whether files' "names" are enough where their "paths" fit no indexed folder."""


def check_options(options: ImportOptions) -> None:
    if unknown := options.keys() - ImportOptions.__optional_keys__:
        raise TypeError(f"An import has no option named {min(unknown)!r}.")
    for name, (first, second) in {"sequences": (ALL, NONE), "match": ("names", "paths")}.items():
        if (value := options.get(name)) not in (None, first, second):
            raise InvalidInputError(f"{name!r} is {first!r} or {second!r}, not {value!r}.")


@dataclass(frozen=True)
class Choice:
    option: str
    value: str | int | None
    """None for a name that the user has to give."""
    meaning: str


@dataclass(frozen=True)
class Question:
    text: str
    choices: list[Choice]
    several: bool = False
    """Whether more than one may be chosen, of those with the same option."""


class ImportQuestionError(InvalidInputError):
    """Nothing was imported. Repeat the import with one of `question.choices` as an option."""

    def __init__(self, text: str, choices: Sequence[Choice], several: bool = False) -> None:
        super().__init__(text, choices, several)
        self.question = Question(text, list(choices), several)

    def __str__(self) -> str:
        lines = [
            f"  {each.option}={'NAME' if each.value is None else repr(each.value)}: {each.meaning}"
            for each in self.question.choices
        ]
        return "\n".join([self.question.text, *lines])


def ask_for_concept(text: str) -> ImportQuestionError:
    return ImportQuestionError(text, [Choice("concept", None, "The concept's name")])
