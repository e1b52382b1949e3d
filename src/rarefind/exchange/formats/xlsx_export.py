"""Write a table as an Excel workbook, in which text stays text."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from typing import IO, Any

import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from rarefind.errors import InvalidInputError

MOST_ROWS = 1_048_575
"""Below the header."""
_FIRST_YEAR = 1901  # Excel has no dates before 1900, and miscounts that year.
_COLUMN_WIDTH = 19  # A date that does not fit is shown as ####.
_OPTIONS = {
    "constant_memory": True,
    "default_date_format": "yyyy-mm-dd hh:mm:ss",
    "nan_inf_to_errors": True,
    "use_zip64": True,
}


def write_workbook(parts: Iterable[pa.Table], file: IO[bytes]) -> int:
    """Write the parts of a table without lists to one sheet, and count the rows."""
    table = _whole(parts)
    try:
        with Workbook(file, _OPTIONS) as workbook:
            sheet = workbook.add_worksheet()
            sheet.add_write_handler(str, _write_text)
            sheet.add_write_handler(datetime, _write_early_date)
            sheet.set_column(0, table.num_columns - 1, _COLUMN_WIDTH)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(table), table.num_columns - 1)
            rows = (row.values() for batch in table.to_batches() for row in batch.to_pylist())
            for number, cells in enumerate(chain([table.column_names], rows)):
                if sheet.write_row(number, 0, cells):
                    raise _too_large(f"all the text of row {number + 1:,}")
    except FileCreateError as error:
        raise error.args[0] from None
    return len(table)


def _whole(parts: Iterable[pa.Table]) -> pa.Table:
    kept, count = [], 0
    for part in parts:
        kept.append(part)
        if (count := count + len(part)) > MOST_ROWS:
            raise _too_large(f"more than {MOST_ROWS:,} rows")
    return pa.concat_tables(kept)


def _too_large(what: str) -> InvalidInputError:
    return InvalidInputError(f"An Excel sheet cannot hold {what}. Export CSV or Parquet instead.")


def _write_text(sheet: Any, row: int, column: int, text: str, *_: object) -> Any:
    """Left to itself, XlsxWriter makes formulas and links of some texts."""
    if text.startswith("<r>") and text.endswith("</r>"):  # Version 3.2 takes this for its own XML.
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text)


def _write_early_date(sheet: Any, row: int, column: int, moment: datetime, *_: object) -> Any:
    return sheet.write_string(row, column, str(moment)) if moment.year < _FIRST_YEAR else None
