"""Times as schedules spell them: `5:00pm`, `Monday 17:00`, `12/31/2026 11:59pm` or `2026-12-31T23:59:00Z`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple

from natron.arguments.values import flag
from natron.errors import Error
from natron.util.data import Data

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%m-%d-%Y", "%d/%m/%Y"),
    *("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y", "%Y %b %d"),
)
_CLOCK = re.compile(
    r"""(?<![\d:/-])(?P<hour>\d\d?)(?=:|\s*[ap]m\b)
    (:(?P<minute>\d\d)(:(?P<second>\d\d)(\.\d+)?)?)?
    \s*(?P<half>[ap]m\b)?
    \s*(?P<zone>z\b|utc\b|gmt\b|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d))?""",
    re.VERBOSE | re.ASCII,
)


class Moment(NamedTuple):
    """Without a date it comes back every day, or every week. Times are seconds since 1970."""

    clock: time  # local, unless it has a zone
    day: date | None = None
    weekday: int | None = None

    @classmethod
    def parse(cls, value: Data) -> Moment:
        text = re.sub(r"(?<=\d)t(?=\d)|(?<=\d)(st|nd|rd|th)\b|,|\b(at|on)\b", " ", str(value).lower())
        found = _CLOCK.search(text)
        words = _CLOCK.sub(" ", text, 1).split()
        named = [number for word in words[:1] for number, day in enumerate(_DAYS) if word[2:] and day.startswith(word)]
        with suppress(ValueError):
            rest = " ".join(words[len(named) :])
            if found or words:
                return cls(_clock(found) if found else time(), _day(rest) if rest else None, next(iter(named), None))
        hint = "write it like '5:00pm', 'Monday 17:00' or '2026-12-31 23:59', in quotes"
        raise Error(f"{value!r} is not a time", hint=hint)

    def next(self, now: float) -> float | None:
        return min((each for each in self._around(now) if each > now), default=None)

    def last(self, now: float) -> float | None:
        return max((each for each in self._around(now) if each <= now), default=None)

    def seen_from(self, now: float) -> float:
        """Return it with today for a missing date, or the first such weekday from today on."""
        return self._around(now, since=0)[0]

    def _around(self, now: float, since: int = -8) -> list[float]:
        today = datetime.fromtimestamp(now, self.clock.tzinfo).date()
        near = (today + timedelta(offset) for offset in range(since, 9))
        days = [self.day] if self.day else [day for day in near if self.weekday in (None, day.weekday())]
        return [datetime.combine(day, self.clock).timestamp() for day in days]


class Span(NamedTuple):
    start: Moment
    end: Moment
    invert: bool = False

    @classmethod
    def parse(cls, value: Data) -> Span:
        if not isinstance(value, Mapping) or value.keys() - {"invert"} != {"start", "end"}:
            raise Error("expected a mapping with start, end and perhaps invert")
        return cls(Moment.parse(value["start"]), Moment.parse(value["end"]), flag(value.get("invert")))

    def holds(self, now: float) -> bool:
        opened, closed = self.start.last(now), self.end.last(now)
        return (opened is not None and (closed is None or closed < opened)) != self.invert

    def closes(self, now: float) -> float | None:
        return (self.start if self.invert else self.end).next(now)


class Local(tzinfo):
    """The machine's zone with its changes of the clocks, for which the standard library has no object."""

    def utcoffset(self, moment: datetime | None) -> timedelta:
        assert moment
        return timedelta(seconds=round(_as_utc(moment) - moment.replace(tzinfo=None).timestamp()))

    def fromutc(self, moment: datetime) -> datetime:
        return datetime.fromtimestamp(_as_utc(moment)).replace(tzinfo=self)

    def dst(self, moment: datetime | None) -> None: ...

    def tzname(self, moment: datetime | None) -> None: ...


def _as_utc(moment: datetime) -> float:
    return moment.replace(tzinfo=timezone.utc).timestamp()


def _clock(found: re.Match[str]) -> time:
    hour, minute, second, hours, minutes = (
        int(part or 0) for part in found.group("hour", "minute", "second", "hours", "minutes")
    )
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    elif found["half"] == "am":
        raise ValueError(hour)
    offset = timedelta(hours=hours, minutes=minutes) * (-1 if found["sign"] == "-" else 1)
    return time(hour, minute, second, tzinfo=timezone(offset) if found["zone"] else None)


def _day(text: str) -> date:
    for form in _DATES:
        with suppress(ValueError):
            if 1970 < (day := datetime.strptime(text, form).date()).year < 9999:
                return day
    raise ValueError(text)
