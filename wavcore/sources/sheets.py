"""A manifest's header and rows as text, from a CSV file or an Excel workbook."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from wavcore.errors import WavdexError
from wavcore.sources.columns import COLUMNS, column_names

type Row = tuple[int, list[str]]
"""Its line number, and its cells."""

_SEPARATORS = ",;\t|"
_WORKBOOKS, _OTHER_BOOKS = (".xlsx", ".xlsm"), (".xls", ".xlsb", ".ods", ".numbers")


def read_rows(path: Path) -> list[Row]:
    """The header, which is the first row with a `left` cell, and all below it."""
    if path.suffix.lower() in _OTHER_BOOKS:
        raise WavdexError(f"Wavdex does not read {path.suffix} files. Save {path} as .xlsx or as CSV UTF-8.")
    rows = _from_workbook(path) if path.suffix.lower() in _WORKBOOKS else _from_text(path)
    if not rows:
        raise WavdexError(f"{path} has no `left` column. It may also have {', '.join(COLUMNS[1:])}.")
    return rows


def _is_header(cells: list[str]) -> bool:
    return "left" in column_names(cells)


def _from_text(path: Path) -> list[Row]:
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        for skipped, line in enumerate(lines):
            for separator in _SEPARATORS if "left" in line.lower() else ():
                if _is_header(next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])):
                    return list(_records(lines, skipped, separator, path))
    except (UnicodeDecodeError, csv.Error) as error:
        raise WavdexError(
            f"{path} is not a folder or a CSV file in UTF-8 ({error}). "
            'Save a manifest as "CSV UTF-8" or as .xlsx.'
        ) from None
    return []


def _records(lines: list[str], skipped: int, separator: str, path: Path) -> Iterator[Row]:
    # Unless strict, a quote that is never closed swallows the rest of the file.
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise WavdexError(f"{path}, line {line}: a quote is out of place ({error}).") from None


def _from_workbook(path: Path) -> list[Row]:
    """From the one visible sheet that has such a header."""
    from openpyxl import load_workbook  # slow to import, and most manifests are text

    content, tables = path.read_bytes(), {}
    try:
        values, formulas = (
            load_workbook(io.BytesIO(content), True, data_only=each) for each in (True, False)
        )
        for sheet in (sheet for sheet in values.worksheets if sheet.sheet_state == "visible"):
            rows = list(_sheet_rows(sheet, formulas[sheet.title], path))
            if headers := [place for place, (_, cells) in enumerate(rows[:1000]) if _is_header(cells)]:
                tables[sheet.title] = rows[headers[0] :]
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise WavdexError(f"{path} is not a whole .xlsx workbook ({error}).") from None
    if len(tables) > 1:
        raise WavdexError(f"{path} has a `left` column in the sheets {' and '.join(tables)}. Keep one.")
    return next(iter(tables.values()), [])


def _sheet_rows(values: Any, formulas: Any, path: Path) -> Iterable[Row]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some writers understate them, which would cut the list short
    for line, (cells, written) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        for cell, source in zip(cells, written, strict=True):
            if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                raise WavdexError(
                    f"{path}: the formula in {source.coordinate} has no value yet. Open the file and save it."
                )
        yield line, list(map(_as_text, cells))


def _as_text(cell: Any) -> str:
    """Much as the spreadsheet shows it, but with dates year first and numbers unrounded."""
    value = cell.value
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    if "%" in cell.number_format:
        return f"{100 * value:.12g}%"
    width = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
    return f"{value:.15g}".zfill(width)
