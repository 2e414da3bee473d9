"""Conditions on a manifest's columns, whose cells are dates, numbers or text."""

import math
import re
from collections.abc import Callable, Collection, Mapping

import numpy as np

from wavcore.errors import WavdexError, look_up
from wavcore.kernels import Array
from wavcore.search.dates import Period, looks_like_date, period
from wavcore.sources.columns import column_name

type Test = Callable[[str], bool]

_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*([%°]|[a-z]{1,7})?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3}|([., ])\d{3}(\2\d{3}|[.,]\d+)+)")
_SEASON = re.compile(r"\d{4}[-/](?!0?[1-9]$|1[012]$)\d\d?")  # such as 2021-22, which is no month


def matching(columns: Mapping[str, list[str]], condition: str) -> Array:
    """The scenes for which `COLUMN=VALUE` or `COLUMN=LOW..HIGH` holds."""
    name, equals, wanted = (part.strip() for part in condition.partition("="))
    if not equals or name.endswith(("<", ">", "!")):
        raise WavdexError(f"--where takes COLUMN=VALUE or COLUMN=LOW..HIGH, not {condition!r}.")
    cells = look_up("column", column_name(name), columns)
    distinct = dict.fromkeys(cells)
    try:
        holds = _test(wanted, distinct)
        verdicts = {cell: holds(cell) for cell in distinct}
    except WavdexError as error:
        raise WavdexError(f"--where {condition} cannot be applied. {error}") from None
    return np.array([verdicts[cell] for cell in cells], bool)


def _test(wanted: str, cells: Collection[str]) -> Test:
    low, dots, high = (part.strip() for part in wanted.partition(".."))
    bounds = [bound for bound in (low, high) if bound]
    if any(map(looks_like_date, bounds)) and _is_of_dates(bounds, cells, bool(dots)):
        return _between_dates(low, high if dots else low, cells)
    if dots:
        return _between_numbers(low, high, cells)
    return lambda cell: cell.casefold() == wanted.casefold() or _are_equal_numbers(cell, wanted)


def _is_of_dates(bounds: list[str], cells: Collection[str], is_range: bool) -> bool:
    """Digits alone, such as 2021 or 20210304, are dates only among dates."""
    dates = [cell for cell in cells if looks_like_date(cell) and not _SEASON.fullmatch(cell)]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    if any(not cell.isdecimal() for cell in dates):
        return True
    if any(not bound.isdecimal() for bound in bounds if looks_like_date(bound)):
        return is_range or bool(dates) or not set(bounds) <= set(cells)
    return len(dates) == len(numbers) and any(len(cell) > 4 for cell in dates)


def _between_dates(low: str, high: str, cells: Collection[str]) -> Test:
    """The bounds may be coarser than a cell: 2021..2021-06 ends with June. A word matches nothing."""
    for text in filter(None, (low, high, *(cell for cell in cells if re.match(r"[-+]?\d", cell)))):
        if not looks_like_date(text):  # such as 44259, a spreadsheet's day number
            raise WavdexError(f"It needs dates such as 2021-03-04, not {text!r}.")
    first, last = (period(bound) if bound else None for bound in (low, high))

    def holds(date: Period) -> bool:
        after = not first or first.key(date) <= date.key(first)
        return after and (not last or date.key(last)[: last.fields] <= last.key(date))

    return lambda cell: looks_like_date(cell) and holds(period(cell))


def _between_numbers(low: str, high: str, cells: Collection[str]) -> Test:
    """A cell may end in a unit, as 5% does. One with no number, such as `n/a`, matches nothing."""
    found = {text: _NUMBER.fullmatch(text) for text in (*cells, low, high) if text}
    for text, match in found.items():
        if _THOUSANDS.fullmatch(text):
            raise WavdexError(f"{text!r} may hold a thousands mark. Write it without one.")
        if not match and (text in (low, high) or not any(map(found.get, cells))):
            raise WavdexError(f"It needs numbers or dates such as 2021-03-04, not {text!r}.")
    units = {match[2].lower(): text for text, match in found.items() if match and match[2]}
    if len(units) > 1:
        raise WavdexError("{!r} and {!r} are in different units.".format(*units.values()))
    values = {text: _value(match) for text, match in found.items() if match}
    return lambda cell: values.get(low, -math.inf) <= values.get(cell, math.nan) <= values.get(high, math.inf)


def _are_equal_numbers(cell: str, wanted: str) -> bool:
    """As 5, 5.0 and 5% are. Codes such as 007, 5A or 2E1 stay text."""
    own, other = (re.fullmatch(r"(-?(?:0|[1-9]\d{0,14})(?:[.,]\d+)?) ?%?", text) for text in (cell, wanted))
    return bool(own and other and _value(own) == _value(other) and not _THOUSANDS.fullmatch(cell))


def _value(number: re.Match[str]) -> float:
    return float(number[1].replace(",", "."))
