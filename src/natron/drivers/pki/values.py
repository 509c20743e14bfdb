"""Times, serial numbers and other small values, as users write them and as Salt shows them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from typing import TypeVar

from cryptography.exceptions import UnsupportedAlgorithm

from natron.errors import Error, did_you_mean
from natron.util.data import Data

T = TypeVar("T")
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


def now() -> datetime:
    return datetime.now(timezone.utc).replace(microsecond=0)


def moment(value: Data) -> datetime:
    try:
        found = datetime.fromisoformat(str(value).removesuffix("Z"))
    except ValueError:
        raise Error(f"{value} is not a time", hint="write it like 2030-01-31 12:00:00, in UTC") from None
    return found.astimezone(timezone.utc) if found.tzinfo else found.replace(tzinfo=timezone.utc)


def shown_time(time: datetime) -> str:
    return time.strftime(TIME_FORMAT)


def is_due(start: datetime, end: datetime, margin: timedelta | None, default: timedelta) -> bool:
    """Tell whether it is time to renew. What lives no longer than the default margin is renewed in its last third."""
    if margin is None:
        margin = default if end - start > default else (end - start) / 3
    return end - now() < margin


def serial(value: Data) -> int:
    """A number is decimal, and text is hexadecimal."""
    if type(value) is int:
        return value
    if not re.fullmatch(r"(0x)?[\da-f:]*[\da-f]", str(value), re.IGNORECASE):
        raise Error(f"{value} is not a serial number", hint="give a number, or hexadecimal digits such as 0A:1B")
    return int(str(value).replace(":", ""), 16)


def colons(value: bytes | int) -> str:
    raw = value if isinstance(value, bytes) else abs(value).to_bytes((value.bit_length() + 7) // 8 or 1, "big")
    return raw.hex(":").upper()


def one_of(what: str, word: object, choices: Mapping[str, T]) -> T:
    """Look a word up, in any case."""
    for name, found in choices.items():
        if name.lower() == str(word).strip().lower():
            return found
    raise Error(f"{word} is not {what}", hint=did_you_mean(word, choices) or f"use {', '.join(choices)}")


def differences(old: Mapping[str, object], new: Mapping[str, object]) -> dict[str, list[str]]:
    """Return the keys that are added, changed and removed, or nothing if there are none."""
    found = {
        "added": [key for key in new if key not in old],
        "changed": [key for key in new if key in old and old[key] != new[key]],
        "removed": [key for key in old if key not in new],
    }
    return found if any(found.values()) else {}


@contextmanager
def refusals(what: str) -> Iterator[None]:
    """Turn the library's refusal of a user's value into an error."""
    try:
        yield
    except Error as error:
        raise Error(f"{what}: {error.message}", hint=error.hint) from None
    except (ValueError, TypeError, OverflowError, UnsupportedAlgorithm) as error:
        raise Error(f"{what}: {str(error) or 'it is malformed'}") from None
