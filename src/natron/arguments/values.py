"""Read one value that a user wrote as the type that is wanted. One that is not plainly of that type is refused."""

from __future__ import annotations

from collections.abc import Callable

from natron.errors import Error
from natron.util.data import Data, kind_of

_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "none", "null", "")


def text(value: Data) -> str:
    if type(value) is str:
        return value
    if isinstance(value, (list, dict)):
        raise Error(f"expected text, not a {'list' if isinstance(value, list) else 'mapping'}")
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def texts(value: Data) -> list[str]:
    return [text(item) for item in (value if isinstance(value, (list, tuple, set)) else [value])]


def items(value: Data) -> list[str]:
    """Like `texts`, but a null item, which `- {{ unset }}` leaves, does not become the word None."""
    if isinstance(value, (list, tuple, set)) and None in value:
        raise Error("an item of the list is empty", hint="a template's variable may be unset")
    return texts(value)


def text_or_false(value: Data) -> str | None:
    """For text that trees turn off with false, as in `pillar.get("password", False)`."""
    if value is True:
        raise Error("expected text, not true", hint="put it in quotes")
    return None if value is False or value in ([], {}) else text(value)


def flag(value: Data) -> bool:
    """Quotes make no difference, so `"false"` is false."""
    if value is True or not value:
        return bool(value)
    if (word := str(value).strip().lower()) in _TRUE or word in _FALSE:
        return word in _TRUE
    raise Error(f"{_shown(value)} is neither true nor false", hint="write true or false")


def flag_or(value: Data) -> Data:
    """For what may be a flag or something else, such as a path: a word that is plainly a flag becomes one."""
    word = value.strip().lower() if isinstance(value, str) else None
    return True if word in _TRUE[:3] else False if word in _FALSE[:3] else value


def whole(value: Data) -> int:
    try:
        if not isinstance(value, bool) and (not isinstance(value, float) or value.is_integer()):
            return int(value)
    except (TypeError, ValueError):
        pass
    raise Error(f"{_shown(value)} is not a whole number")


def number(value: Data) -> float:
    try:
        if value is not True and (found := float(value)) == found:  # false stands for 0, as in `timeout: false`
            return found
    except (TypeError, ValueError, OverflowError):
        pass
    raise Error(f"{_shown(value)} is not a number")


def _shown(value: Data) -> str:
    return kind_of(value) if isinstance(value, (list, dict)) else ascii(value)


# By the text of an annotation.
CONVERTERS: dict[str, Callable[[Data], Data]] = {
    "str": text,
    "TextOrFalse": text_or_false,
    "list[str]": items,
    "bool": flag,
    "int": whole,
    "float": number,
}
