"""Filters on text, numbers and dates."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sized
from contextlib import suppress
from typing import Any

from natron.errors import Error
from natron.util.data import Data

_DATE_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%m/%d/%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")


def flags(ignorecase: bool, multiline: bool) -> int:
    return (re.IGNORECASE if ignorecase else 0) | (re.MULTILINE if multiline else 0)


def regex_search(txt: str, rgx: str, ignorecase: bool = False, multiline: bool = False) -> tuple[Data, ...] | None:
    return _groups(re.search(rgx, str(txt), flags(ignorecase, multiline)))


def regex_match(txt: str, rgx: str, ignorecase: bool = False, multiline: bool = False) -> tuple[Data, ...] | None:
    return _groups(re.match(rgx, str(txt), flags(ignorecase, multiline)))


def _groups(found: re.Match[str] | None) -> tuple[Data, ...] | None:
    return (found.groups() or (found[0],)) if found else None


def regex_replace(txt: str, rgx: str, val: str, ignorecase: bool = False, multiline: bool = False) -> str:
    return re.sub(rgx, val, str(txt), flags=flags(ignorecase, multiline))


def regex_escape(value: str) -> str:
    return re.escape(str(value))


def to_bool(val: Data) -> bool:
    if isinstance(val, str):
        return val.lower() in ("yes", "1", "true")
    return val > 0 if isinstance(val, int) else isinstance(val, Sized) and len(val) > 0


def to_num(text: Data) -> Data:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def is_hex(value: Data) -> bool:
    with suppress(TypeError, ValueError):
        int(value, 16)
        return True
    return False


def contains_whitespace(text: str) -> bool:
    return any(character.isspace() for character in text)


def to_snake_case(camel_input: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", camel_input).lower()


def to_camelcase(snake_input: str, uppercamel: bool = False) -> str:
    first, *rest = snake_input.split("_")
    return (first.capitalize() if uppercamel else first) + "".join(word.capitalize() for word in rest)


def human_to_bytes(size: Data, default_unit: str = "B", handle_metric: bool = False) -> int:
    found = re.fullmatch(r"(\d*\.?\d+)\s*([A-Z]*)", str(size).strip().upper())
    unit = found and re.fullmatch(r"([KMGTPEZY]?)(I?B?)", found[2] or default_unit.upper())
    if not found or not unit:
        return 0
    base = 1000 if handle_metric and unit[2] == "B" else 1024
    return int(float(found[1]) * base ** " KMGTPEZY".index(unit[1] or " "))


def path_join(*parts: Data) -> str:
    """Unlike in Python, a later part that starts with a slash does not start again."""
    first, *rest = map(str, parts)
    return os.path.normpath(os.path.join(first, *(part.lstrip(os.sep) for part in rest)))


def method_call(obj: Data, f_name: str, *f_args: Data, **f_kwargs: Data) -> Data:
    if f_name.startswith("_") or f_name in ("format", "format_map"):
        raise Error(f"method_call may not call {f_name}, which would leave the sandbox")
    return getattr(obj, f_name)(*f_args, **f_kwargs) if hasattr(obj, f_name) else None


def indent(s: Data, width: int | str = 4, first: bool = False, blank: bool = False, indentfirst: Data = None) -> str:
    margin = width if isinstance(width, str) else " " * width
    head, *rest = f"{s}\n".splitlines()
    indented = "\n".join([head, *(margin + line if line or blank else line for line in rest)])
    return margin + indented if (first if indentfirst is None else indentfirst) else indented


def strftime(date: Data = None, format: str = "%Y-%m-%d") -> str:
    return str((date if hasattr(date, "strftime") else _moment(date)).strftime(format))


def _moment(date: Data) -> Data:
    from datetime import datetime

    if date is None or date == "now":
        return datetime.now()
    if not isinstance(seconds := to_num(date), str):
        return datetime.fromtimestamp(seconds)
    with suppress(ValueError):
        return datetime.fromisoformat(date.replace("Z", "+00:00"))
    for form in (day + time for day in _DATE_FORMS for time in ("", " %H:%M", " %H:%M:%S")):
        with suppress(ValueError):
            return datetime.strptime(date, form)
    raise Error(f"{date!r} is not a date", hint="write it as 2024-02-29 13:14:15, or as seconds since 1970")


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (regex_search, regex_match, regex_replace, regex_escape, to_bool, to_num)},
    **{each.__name__: each for each in (is_hex, contains_whitespace, to_snake_case, to_camelcase, human_to_bytes)},
    **{each.__name__: each for each in (path_join, method_call, indent, strftime)},
    "str_to_num": to_num,
    "date_format": strftime,
    "skip": lambda data: "",
}
