"""Which columns of a table hold its labels. Where that is not certain, ask."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from rarefind.exchange.formats.cells import MISSING, parse_answer, parse_count
from rarefind.exchange.formats.questions import (
    NONE,
    Choice,
    ImportOptions,
    ImportQuestionError,
    ask_for_concept,
)
from rarefind.exchange.formats.table import Table, plain_name, some

# Column names in `plain_name` form. A number may follow, as in species2 and count2.
CONCEPT_COLUMNS = (
    *("concept", "label", "class", "classname", "category", "species", "tag", "keyword"),
    *("scientificname", "commonname", "choice"),
)
CONCEPT_LIST_COLUMNS = ("concepts", "labels", "classes", "categories", "tags", "keywords")
ANSWER_COLUMNS = ("relevant", "mark", "relevance", "answer", "match", "judgement", "judgment")
VAGUE_ANSWER_COLUMNS = ("label", "class", "choice", "value", "present", "presence", "target", "y")
_NAME_COLUMNS = (*CONCEPT_COLUMNS, *CONCEPT_LIST_COLUMNS)
KNOWN_COLUMNS = (*_NAME_COLUMNS, *ANSWER_COLUMNS)

_COUNT = re.compile(
    r"(individual|animal|species)?counts?|n|abundance|quantity|qty|anzahl"
    r"|(n|num|number|numberof|noof)?(individuals|animals)"
)
_CONFIDENCE = re.compile(r".*(conf|confidence|score|prob|probability)")
_REMARKS = re.compile(r"notes?|comments?|remarks?")
# Columns in which a 0 or a no is an ordinary value, and no absence.
_NO_ANSWERS = re.compile(
    r"(.*id|index|unnamed|fold|split|page|frame.*|seq.*|hour|minute|seconds?|temp.*|(bbox)?[xy]"
    r"|[xy](min|max)|left|top|lat.*|lon.*|elevation|altitude|.*time.*|deleteflag)"
)
# Yes and no about the file or the work on it, and not about what the picture shows.
_BOOKKEEPING = re.compile(
    r".*(flag|delete|review|check|verif|valid|done|favou?rite|public|keep|exclude|ignore|corrupt"
    r"|duplicate|flash|train|test|uncertain|unsure|dark|problem).*"
)


class LabelColumns(NamedTuple):
    """The columns that give one label in each row."""

    names: int | None
    """Of concepts. Without it every row is of `concept`."""
    answers: int | None
    """Without it every row is a yes."""
    counts: bool = False
    """Whether the answers may be counts."""
    concept: str = ""


def label_columns(table: Table, keys: list[int], options: ImportOptions) -> list[LabelColumns]:
    return _Layout(table, keys, options).columns()


class _Layout:
    def __init__(self, table: Table, keys: list[int], options: ImportOptions) -> None:
        self._table, self._concept = table, options.get("concept")
        self._others = [c for c, name in enumerate(table.names) if name and c not in keys]
        self._chosen_names = self._required(options.get("column"))
        answers = options.get("answers")
        self._has_no_answers = answers in (NONE, [NONE]) and table.find(NONE) is None
        self._chosen_answers = [] if self._has_no_answers else self._required(answers)

    def columns(self) -> list[LabelColumns]:
        if names := self._chosen_names or self._known_names():
            return [self._with_answers(column, names) for column in names]
        answers = self._chosen_answers
        if not answers and self._known_answers is not None:
            answers = [self._known_answers]
        if self._concept:
            return [self._of_concept(self._concept, answers)]
        if not answers:
            answers = self._columns_of_concepts()
        for column in answers:
            if column == self._known_answers or self._is(_COUNT, column):
                name = self._table.names[column]
                raise ask_for_concept(f"What does the column {name!r} answer for?")
        return [
            LabelColumns(None, column, column in self._chosen_answers, self._table.names[column])
            for column in answers
        ]

    def _known_names(self) -> list[int]:
        """The column of concepts, and any numbered ones like it."""
        found = [
            column
            for column in self._others
            if self._stem(column) in _NAME_COLUMNS
            and column not in (self._known_answers, *self._chosen_answers)
            and any(self._table.texts(column))
        ]
        if own := [column for column in found if self._stem(column) == "concept"]:
            return own
        if len({self._stem(column) for column in found}) > 1:
            raise self._ask_for_names(found, [])
        if found and self._known_answers is None and not self._chosen_answers:
            for column in self._others:
                if self._is(_CONFIDENCE, column) and self._holds(column, _number):
                    raise ImportQuestionError(
                        f"Did people give these labels? With the column "
                        f"{self._table.names[column]!r} they look like a model's, which are no "
                        "marks: import those as metadata, to filter on.",
                        [self._names_choice(each, "People's labels are in") for each in found],
                        several=True,
                    )
        return found

    def _with_answers(self, names: int, all_names: list[int]) -> LabelColumns:
        if self._has_no_answers:
            return LabelColumns(names, None)
        if chosen := self._chosen_answers:
            return LabelColumns(names, chosen[min(all_names.index(names), len(chosen) - 1)], True)
        if self._known_answers is not None:
            if self._may_number(self._known_answers, names):
                self._ask_if_any_says_no([self._known_answers], names)
            return LabelColumns(names, self._known_answers)
        counts = [column for column in self._others if self._is(_COUNT, column)]
        if len(all_names) > 1:
            counts = [column for column in counts if self._number(column) == self._number(names)]
        if len(counts) == 1:
            return LabelColumns(names, counts[0], counts=True)
        # To choose the column that would be taken anyway is to say that it is all that counts.
        if not (self._chosen_names and self._stem(names) in _NAME_COLUMNS):
            spare = [c for c in self._others if c not in all_names and not self._is(_COUNT, c)]
            self._ask_if_any_says_no([*counts, *spare], names)
        return LabelColumns(names, None)

    def _may_number(self, column: int, names: int) -> bool:
        """Whether a `label` of 0 and 1 may just number two classes, as in a training set."""
        pairs = set(zip(self._table.texts(names), self._table.texts(column), strict=True))
        is_numbering = sorted(text for _, text in pairs) == ["0", "1"] and len(dict(pairs)) == 2
        return is_numbering and self._stem(column) in CONCEPT_COLUMNS

    def _of_concept(self, concept: str, answers: list[int]) -> LabelColumns:
        if self._has_no_answers:
            return LabelColumns(None, None, concept=concept)
        own = [] if (column := self._table.find(concept)) is None else [column]
        counts = [column for column in self._others if self._is(_COUNT, column)]
        if found := self._chosen_answers or own or answers or counts:
            return LabelColumns(None, found[0], found != [self._known_answers], concept)
        self._ask_if_any_says_no(self._others, None)
        return LabelColumns(None, None, concept=concept)

    def _ask_if_any_says_no(self, columns: Iterable[int], names: int | None) -> None:
        """A row with a concept is a yes, unless a no or a 0 beside it may say otherwise."""
        table = self._table

        def may_say_no(column: int) -> bool:
            if self._is(_NO_ANSWERS, column) or not self._holds(column, _whole_count):
                return False
            answers = table.parsed(column, _whole_count, lambda *_: None)
            pairs = zip(answers, table.texts(names), strict=True)
            return any(a is False and (names is None or name not in MISSING) for a, name in pairs)

        if doubtful := list(filter(may_say_no, columns)):
            raise ImportQuestionError(
                f"Does a no or a 0 in {some([table.names[c] for c in doubtful])} mean that the "
                "picture does not show the row's concept?",
                [
                    *(self._answers_choice(column, "Yes, go by") for column in doubtful),
                    Choice("answers", NONE, "No, every row is a yes"),
                ],
            )

    def _columns_of_concepts(self) -> list[int]:
        """Columns of yes and no are each a concept, if the table holds nothing else."""
        filled = [c for c in self._others if self._texts(c) and not self._is(_REMARKS, c)]
        if not filled:
            raise ask_for_concept(f"What do the pictures in {self._table.path.name} show?")
        if all(self._holds_answers(c) and not self._is(_BOOKKEEPING, c) for c in filled):
            return filled
        answers = [column for column in filled if self._holds(column, _whole_count)]
        names = [column for column in filled if not self._holds_answers(column)]
        raise self._ask_for_names(names, answers)

    def _ask_for_names(self, names: list[int], answers: list[int]) -> ImportQuestionError:
        return ImportQuestionError(
            f"Which columns of {self._table.path.name} say what the pictures show?",
            [
                *(self._names_choice(column, "A concept for each value of") for column in names),
                *(self._answers_choice(column, "One concept named") for column in answers),
            ],
            several=True,
        )

    def _names_choice(self, column: int, lead: str) -> Choice:
        name = self._table.names[column]
        return Choice("column", name, f"{lead} {name!r}: {self._table.examples(column)}")

    def _answers_choice(self, column: int, lead: str) -> Choice:
        name = self._table.names[column]
        return Choice("answers", name, f"{lead} {name!r}, which has {self._table.examples(column)}")

    @cached_property
    def _known_answers(self) -> int | None:
        """One named `label` or the like counts only if it holds yes and no."""
        if (column := self._table.find(*ANSWER_COLUMNS)) is not None:
            return column
        vague = (self._table.find(name) for name in VAGUE_ANSWER_COLUMNS)
        found = (c for c in vague if c is not None and c not in self._chosen_names)
        return next(filter(self._holds_answers, found), None)

    def _holds_answers(self, column: int) -> bool:
        """Yes and no, where any other whole number would make it classes or counts."""
        has_numbers = any(
            re.fullmatch(r"([2-9]|[1-9]\d+)(\.0)?", text) for text in self._texts(column)
        )
        return not has_numbers and self._holds(column, parse_answer)

    def _holds(self, column: int, parse: Callable[[str], object]) -> bool:
        """Whether most of a column's cells are of one kind. The others are slips to report."""
        texts, fitting = self._texts(column), 0
        for text, count in texts.items():
            try:
                parse(text)
            except ValueError:
                continue
            fitting += count
        return 2 * fitting > texts.total()

    def _texts(self, column: int) -> Counter[str]:
        return Counter(text for text in self._table.texts(column) if text not in MISSING)

    def _required(self, names: str | Sequence[str] | None) -> list[int]:
        return list(map(self._table.require, [names] if isinstance(names, str) else names or ()))

    def _stem(self, column: int) -> str:
        name = self._table.names[column].removeprefix("img_")  # as in Timelapse's own template
        return plain_name(name).rstrip("0123456789")

    def _number(self, column: int) -> str:
        return re.sub(r"\D", "", self._table.names[column]) or "1"

    def _is(self, kind: re.Pattern[str], column: int) -> bool:
        return bool(kind.fullmatch(self._stem(column)))


def _number(text: str) -> float:
    return float(text.removesuffix("%").replace(",", "."))


def _whole_count(text: str) -> bool | None:
    if re.fullmatch(r"\d+[.,]\d*[1-9]\d*", text):
        raise ValueError(text)
    return parse_count(text)
