"""Dates as people write them in a manifest or a filter."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from typing import NamedTuple

from wavcore.errors import WavdexError

_MONTHS = "january february march april may june july august september october november december"
_TIME = (
    r"(?:(?:[t_ ]|, )?(?P<hour>\d\d?)(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,]\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?:(?P<utc>z|utc|gmt)|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<year>\d{{4}})(?P<mark>[-/.:])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d){_TIME}",
        r"(?P<year>\d{4})[-/](?P<month>\d\d?)",
        rf"(?P<year>(?:19|20)\d\d)(?:(?P<month>\d\d)(?P<day>\d\d){_TIME})?",
        rf"(?P<either>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{{4}}|\d\d)(?!\d){_TIME}",
        rf"(?:(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ]?)?{_NAME},?[- ]?(?P<year>\d{{4}}|\d\d)(?!\d){_TIME}",
        rf"{_NAME} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}}){_TIME}",
    )
]
_FIELDS = ("year", "month", "day", "hour", "minute", "second")


class Period(NamedTuple):
    """A year, a month, a day, a minute or a second."""

    start: datetime
    """As written, in its own time zone."""
    fields: int
    """How many were given, from the year down."""
    zone: timedelta | None
    """Its lead on UTC, if it names one."""

    def key(self, like: Period) -> tuple[int, ...]:
        """To compare with another's. Days are those on the page, and times of day are in UTC."""
        moment = self.start - self.zone if self.zone and min(self.fields, like.fields) > 3 else self.start
        return tuple(moment.timetuple()[: self.fields])


def looks_like_date(text: str) -> bool:
    """Whether it is written as one, be it impossible or ambiguous."""
    return _fields(text) is not None


def period(text: str) -> Period:
    """Of a text that `looks_like_date`."""
    found = _fields(text)
    assert found is not None
    if len(found["year"]) < 4:
        raise WavdexError(f"The date {text!r} is ambiguous. Write it year first and in full, as 2021-03-04.")
    if "either" in found:
        month, day = sorted([int(found["either"]), int(found["other"])])
        if 0 < month < day <= 12:
            raise WavdexError(
                f"The date {text!r} is ambiguous: its day or its month may come first. "
                "Write it year first, as 2021-03-04."
            )
        found |= {"month": str(month), "day": str(day)}
    numbers = [int(found[name]) for name in _FIELDS if name in found]
    if "half" in found:
        numbers[3] = numbers[3] % 12 + 12 * (found["half"] == "pm")
    zone = timedelta(hours=int(found.get("hours", 0)), minutes=int(found.get("minutes", 0)))
    with suppress(ValueError):
        year, month, day, hour, minute, second = [*numbers, *(1, 1, 1, 0, 0, 0)[len(numbers) :]]
        start = datetime(year, month, day, hour, minute, second)
        lead = -zone if found.get("sign") == "-" else zone
        return Period(start, len(numbers), lead if found.keys() & {"utc", "sign"} else None)
    raise WavdexError(f"There is no such date as {text!r}.")


def moment(when: str | date) -> datetime:
    """The start of a date or time, in UTC. One that names no zone is read by this machine's clock."""
    text = when.isoformat() if isinstance(when, date) else str(when).strip()
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text).astimezone(UTC)  # which keeps fractions of a second
    with suppress(ValueError, OverflowError):
        if looks_like_date(text):
            start, _, zone = period(text)
            return start.replace(tzinfo=None if zone is None else timezone(zone)).astimezone(UTC)
    raise WavdexError(f"{text!r} is no date such as 2021-03-04, nor a time such as 2021-03-04T18:30.")


def _fields(text: str) -> dict[str, str] | None:
    for form in _FORMS:
        if match := form.fullmatch(text.lower()):
            found = {name: part for name, part in match.groupdict().items() if part}
            if not found.get("month", "").isalpha():
                return found
            for number, name in enumerate(_MONTHS.split(), 1):
                if name.startswith(found["month"]):
                    return found | {"month": str(number)}
    return None
