"""A function's arguments as they are typed on a command line: `word`, `key=value`, each read as YAML."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping

from natron import saltyaml
from natron.errors import Error
from natron.util.data import Data

_CONSTANTS = {
    **dict.fromkeys(("true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"), True),
    **dict.fromkeys(("false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"), False),
    **dict.fromkeys(("null", "Null", "NULL", "None", "~"), None),
}
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_words(words: Iterable[str], verbatim: Collection[str] = ()) -> tuple[list[Data], dict[str, Data]]:
    """Return the positional and the keyword arguments. Keywords named in `verbatim` stay text."""
    positionals, keywords = [], {}
    for word in words:
        if pair := re.fullmatch(r"(?s)([^\d\W][\w.-]*)=(?!=)(.*)", word):
            keywords[pair[1]] = pair[2] if pair[1] in verbatim else parse_value(pair[2])
        else:
            positionals.append(parse_value(word))
    return positionals, keywords


def parse_value(word: str) -> Data:
    """Read constants, numbers, quoted text, `[lists]` and `{mappings}`. All else stays as it was typed."""
    if word in _CONSTANTS:
        return _CONSTANTS[word]
    numeric = re.fullmatch(r"[-+.\d][-+.:\da-fA-FxX]*", word)
    if not numeric and not word.startswith(("[", "{", '"', "'")):
        return word
    try:
        value = saltyaml.load(word)
    except Error:
        return word
    expected = (int, float) if numeric else {"[": list, "{": dict}.get(word[0], str)
    return value if isinstance(value, expected) else word


def split_arguments(arg: Data, kwarg: Mapping[str, Data] | None) -> tuple[list[Data], dict[str, Data]]:
    """Read the `arg` and `kwarg` of Salt's clients. In `arg`, `key=value` and a `__kwarg__` mapping are keywords."""
    if not isinstance(kwarg or {}, Mapping):
        raise Error("kwarg must be a mapping")
    positionals: list[Data] = []
    keywords: dict[str, Data] = {}
    for item in arg if isinstance(arg, (list, tuple)) else [] if arg is None else [arg]:
        if isinstance(item, Mapping) and item.get("__kwarg__"):
            keywords.update((key, value) for key, value in item.items() if key != "__kwarg__")
        elif isinstance(item, str) and (named := parse_words([item])[1]):
            keywords.update(named)
        else:
            positionals.append(item)
    return positionals, {**keywords, **(kwarg or {})}


def parted(items: Iterable[str] | None) -> list[str]:
    """Read a list whose items may each be several, with commas between."""
    return [part.strip() for item in items or () for part in item.split(",") if part.strip()]


def parse_duration(word: str) -> float:
    if found := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd]?)", word.lower()):
        return float(found[1]) * _UNITS[found[2]]
    raise Error(f"{word} is not a duration", hint="write a number and s, m, h or d, such as 30m")


def parse_share(word: str, total: int) -> float:
    """Read a number of hosts, or a percentage of all."""
    number = word.removesuffix("%")
    if not number.replace(".", "", 1).isdecimal():
        raise Error(f"{word} is not a number of hosts", hint="give a number, or a share such as 10%")
    return float(number) * total / 100 if word.endswith("%") else float(number)


def batch_size(word: str | None, total: int) -> int | None:
    if word is not None and not parse_share(word, 100):
        raise Error(f"{word} is not a batch size", hint="give a number of hosts, or a share such as 10%")
    return None if word is None else math.ceil(parse_share(word, total))
