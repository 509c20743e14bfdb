"""Turn what a user wrote into words of a command line or a system file, where each stays what it is."""

from __future__ import annotations

import re
from collections.abc import Mapping

from natron.arguments.values import text
from natron.errors import Error
from natron.util.data import Data, as_list


def operand(word: str) -> str:
    """Return a name for a program that has no `--`, and would take one with a dash first for an option."""
    if not word or word.startswith("-"):
        raise Error(f"{word!r} is not a name: it is empty, or begins with a dash")
    return word


def filled(what: str, value: Data) -> str:
    """Return a field for a system file. What a template leaves for an unset variable is refused."""
    word = text(value).strip()
    if word in ("", "None", "False", "True"):
        raise Error(f"{what} cannot be {word or 'empty'}", hint="a template's variable may be unset")
    return word


def long_options(options: Mapping[str, Data]) -> list[str]:
    """True gives a bare flag, false and null give nothing, and a list repeats its option."""
    words = []
    for key, values in options.items():
        if not re.fullmatch(r"[a-zA-Z][\w-]+", key):
            raise Error(f"{key!r} is not the name of an option")
        given = [value for value in as_list(values) if value is not None and value is not False]
        words += [f"--{key.replace('_', '-')}{'' if value is True else f'={value}'}" for value in given]
    return words


def listed(value: Data) -> list[str]:
    """Return the words of a list, or of a text that has commas or spaces between them."""
    return [word for each in as_list(value or []) for word in str(each).replace(",", " ").split()]
