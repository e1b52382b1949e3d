"""What a table's cells mean. Each parser raises ValueError with the cause and the fix."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe leads it.
# Apostrophes that are already there count too, so that escaping can be undone exactly.
FORMULA_START = r"^'*[=+\-@\t\r]"
PLAIN_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"
PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"
CLEARED = "cleared"
"""How the log spells a mark that was withdrawn."""
NEGATIVE_PREFIX = "not_"
"""Before a concept's name, it names the class folder of the no marks."""

_YES = "yes y true t 1 x ✓ ✔ relevant positive ja oui si sí wahr vrai verdadero"
_NO = "no n false f 0 irrelevant negative nein non falsch faux falso"
ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
MISSING = frozenset({"", "NA", "NaN", "nan", "#N/A", "NULL"})
"""How R, pandas, spreadsheets and databases write a missing value."""

_NUMERIC_ANSWERS = {1.0: True, 0.0: False, -1.0: False}
_ESCAPED_FORMULA = re.compile("'" + FORMULA_START[1:])
_DATE = re.compile(
    r"(\d{1,4})([-/.:])(\d\d?)\2(\d{1,4})(?:,? +(\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?", re.I
)
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")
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


def printable(path: str) -> str:
    r"""A path as valid text: a byte that is not UTF-8 is spelled like \xe9."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def composed(text: str) -> str:
    """One spelling for accents, which macOS stores as separate characters."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """One spelling for words that differ only in case or in Unicode form."""
    return unicodedata.normalize("NFKC", text).casefold()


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
        if _PLAIN_TIME.fullmatch(text):  # the usual case, which needs only checking
            datetime.fromisoformat(text)
            return f"{text[:10]}T{text[11:]}.000+00:00"
        time = _time(text, day_first)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except _AmbiguousDateError:
        raise
    except (ValueError, OverflowError):
        raise ValueError("is not a time. Write it like 2024-01-31 14:30:00.") from None
    return time.isoformat(timespec="milliseconds")


class _AmbiguousDateError(ValueError):
    pass


def _time(text: str, day_first: bool | None) -> datetime:
    if _SECONDS_SINCE_1970.fullmatch(text):
        number = float(text)
        return datetime.fromtimestamp(number if number < 1e11 else number / 1000, UTC)
    match = (
        None if text[4:5] == text[7:8] == "-" and text[-1] not in "Mm" else _DATE.fullmatch(text)
    )
    if match is None:
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    first, second, third = int(match[1]), int(match[3]), int(match[4])
    if len(match[1]) == 4:
        year, month, day = first, second, third
    elif len(match[4]) != 4:
        raise _AmbiguousDateError("has no four-digit year. Write it like 2024-01-31.")
    elif day_first or match[2] == "." or first == second:
        day, month, year = first, second, third
    elif day_first is None:
        raise _AmbiguousDateError("may have the day or the month first. Write it like 2024-01-31.")
    else:
        month, day, year = first, second, third
    hour, minute, seconds = (int(part or 0) for part in match.group(5, 6, 7))
    if match[8]:
        hour = hour % 12 + 12 * (match[8].lower() == "pm")
    return datetime(year, month, day, hour, minute, seconds)
