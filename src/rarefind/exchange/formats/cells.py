"""What a table's cells mean. Each parser raises ValueError with the cause and the fix."""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

import dateutil.parser

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe leads it.
# Apostrophes that are already there count too, so that escaping can be undone exactly.
FORMULA_START = r"^'*[=+\-@\t\r]"
PLAIN_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"
PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"
CLEARED = "cleared"
"""How the log spells a mark that was withdrawn."""
NEGATIVE_PREFIX = "not_"
"""Before a concept's name, it names the class folder of the no marks."""

_YES = "yes y true t 1 x ✓ ✔ relevant positive present ja oui si sí wahr vrai verdadero"
_NO = "no n false f 0 irrelevant negative absent nein non falsch faux falso"
ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
MISSING = frozenset({"", "NA", "NaN", "nan", "#N/A", "NULL"})
"""How R, pandas, spreadsheets and databases write a missing value."""

_NUMERIC_ANSWERS = {1.0: True, 0.0: False, -1.0: False}
_ESCAPED_FORMULA = re.compile("'" + FORMULA_START[1:])
# dateutil would fill in whatever a text lacks, so it gets only whole dates, perhaps with a time.
_DATE = re.compile(r"(\d+)([-/.:])(\d\d?)\2(\d+)(?:,? +\d\d?(?::\d\d){1,2} ?(?:[AaPp][Mm])?)?")
_NOT_A_TIME = "is not a time. Write it like 2024-01-31 14:30:00."
_LIST = re.compile(r"\[(.*)\]|\{(.*)\}|(?:c|list)\((.*)\)|\((['\"].*|)\)", re.DOTALL)
_LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^,;'"\s][^,;]*)""")
_NAME_KEY = re.compile(r"(?i).*labels?|choices|class(_?name|es)?|category|species|name|tags?")
_SUMMARY = re.compile(
    r"((grand|sub) ?)?(totale?s?|totaal|sum|summe|somme|suma|gesamt(ergebnis)?|average|mean)"
    r"( g[eé]n[eé]ral)?(\W+\d.*|\W*)"
)
_SECONDS_SINCE_1970 = re.compile(r"\d{9,10}(\.\d+)?|\d{12,13}")


def unescape_formula(text: str) -> str:
    return text[1:] if _ESCAPED_FORMULA.match(text) else text


def as_text(value: object) -> str:
    """A cell of any type as trimmed text; empty if it is missing."""
    if isinstance(value, str):
        return value.strip(PADDING)
    if value is None or value != value:  # NaN is how pandas writes a missing value
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).lower() if isinstance(value, bool) else str(value)


def list_items(text: str) -> list[str]:
    """The items of a list in one cell, such as `[1, 2]` or `1 2`."""
    return text.strip(" []()").replace(",", " ").split()


def listed_names(text: str) -> list[str] | None:
    """The names in a list or an object as JSON, Python or R write it; None for plain text."""
    if not (match := _LIST.fullmatch(text)):
        return None
    with suppress(json.JSONDecodeError, RecursionError):
        return names_in(json.loads(text))
    if re.search(r"""['"]\s*:""", text):
        try:
            return names_in(ast.literal_eval(text))
        except SyntaxError, TypeError, ValueError, RecursionError:
            raise ValueError("is data in which no name was found.") from None
    items = _LIST_ITEM.findall("".join(filter(None, match.groups())))
    return names_in(["".join(item) for item in items])


def names_in(value: object) -> list[str]:
    """The names in a name, in a list, or under an object's keys such as `label` and `choices`."""
    if isinstance(value, list | tuple):
        return [name for item in value for name in names_in(item)]
    if not isinstance(value, dict):
        return [text] if (text := as_text(value)) else []
    if all(isinstance(flag, bool) for flag in value.values()):
        return names_in([key for key, flag in value.items() if flag])
    if named := [item for key, item in value.items() if _NAME_KEY.fullmatch(str(key))]:
        return names_in(named)
    raise ValueError("is data in which no name was found.")


def printable(path: str) -> str:
    r"""A path as valid text: a byte that is not UTF-8 is spelled like \xe9."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def composed(text: str) -> str:
    """One spelling for accents, which macOS stores as separate characters."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """One spelling for words that differ only in case or in Unicode form."""
    return unicodedata.normalize("NFKC", text).casefold()


def is_summary(name: str) -> bool:
    """Whether this stands where a picture's name would, in a row that sums up the others."""
    return "." not in name and bool(_SUMMARY.fullmatch(folded(name)))


def parse_answer(text: str) -> bool | None:
    """Yes or no; None for a cell that is empty or says that it is."""
    if text in MISSING:
        return None
    answer = ANSWERS.get(folded(text))
    if answer is None:
        with suppress(ValueError):
            answer = _NUMERIC_ANSWERS.get(float(text))
    if answer is None:
        raise ValueError("is neither yes nor no. Write yes, no, 1, 0, true or false.")
    return answer


def parse_count(text: str) -> bool | None:
    """Whether a count, or a yes or no, says that any are there. "3+" and ">10" do."""
    if match := re.fullmatch(r"[>~]?(\d+(?:[.,]\d+)?(?:[Ee][+-]?\d+)?)(\+|-\d+)?", text):
        return float(match[1].replace(",", ".")) > 0
    try:
        return parse_answer(text)
    except ValueError:
        raise ValueError("is neither a count nor yes or no.") from None


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """Whether a column's dates put the day before the month; None if none of them tells."""
    for text in texts:
        if "/" in text[:3] or "-" in text[:3]:
            match = _DATE.fullmatch(text)
            if match and max(int(match[1]), int(match[3])) > 12:
                return int(match[1]) > 12
    return None


def parse_time(text: str, day_first: bool | None) -> str:
    """A time as the log stores it, in UTC; empty for an empty cell. No zone means UTC."""
    if not text:
        return ""
    try:
        time = _time(text, day_first)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except dateutil.parser.ParserError, OverflowError:
        raise ValueError(_NOT_A_TIME) from None
    return time.isoformat(timespec="milliseconds")


def _time(text: str, day_first: bool | None) -> datetime:
    if _SECONDS_SINCE_1970.fullmatch(text):
        number = float(text)
        return datetime.fromtimestamp(number if number < 1e11 else number / 1000, UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    if not (match := _DATE.fullmatch(text)):
        raise ValueError(_NOT_A_TIME)
    first, separator, second, last = match.groups()
    if len(first) == 4:
        day_first = False
    elif len(last) != 4:
        raise ValueError("has no four-digit year. Write it like 2024-01-31.")
    elif separator == "." or int(first) == int(second):
        day_first = True
    elif day_first is None:
        raise ValueError("may have the day or the month first. Write it like 2024-01-31.")
    time = dateutil.parser.parse(text.replace(separator, "/", 2), dayfirst=day_first)
    if time.month != int(second if day_first or len(first) == 4 else first):
        raise ValueError(_NOT_A_TIME)  # dateutil has swapped day and month to make them fit
    return time
