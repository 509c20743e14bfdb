"""Slots: arguments such as `__slot__:salt:grains.get(os)`, which are filled when the state's turn comes."""

from __future__ import annotations

import re
from collections.abc import Iterable

from natron.arguments.command_line import parse_words
from natron.compile.declarations import REQUISITES
from natron.errors import Error
from natron.host import Host
from natron.plan.result import Low
from natron.util.data import Data, traverse

MARK = "__slot__:"
_NEVER_SLOTTED = REQUISITES | {"__env__", "__id__", "__sls__", "fun", "order", "state"}
_DEPTH = 2  # a value, or an item of one, or an item of that
_SLOT = (
    r"(?s)__slot__:\s*salt:\s*(?P<function>[\w.]+)\((?P<words>.*)\)(?P<keys>(?:\.[^\s.~]+)*)\s*(?:~\s*(?P<more>.*))?"
)
_WORD = r"""(?:"[^"]*"|'[^']*'|\[[^\]]*\]|\{[^}]*\}|[^,])+"""


def any_in(low: Low) -> bool:
    return _any_slot(map(low.get, low.keys() - _NEVER_SLOTTED), _DEPTH)


def fill(host: Host, low: Low, keys: Iterable[str]) -> Low:
    """Return `low` with the slots of these arguments filled, in the order in which they are written."""
    wanted = set(keys) - _NEVER_SLOTTED
    return {key: _filled(host, value, _DEPTH) if key in wanted else value for key, value in low.items()}


def _any_slot(values: Iterable[Data], depth: int) -> bool:
    for value in values:
        if isinstance(value, str):
            if value.startswith(MARK):
                return True
        elif depth and isinstance(value, (dict, list)):
            items = value.values() if isinstance(value, dict) else value
            if _any_slot(items, depth - 1):
                return True
    return False


def _filled(host: Host, value: Data, depth: int) -> Data:
    if not _any_slot([value], depth):
        return value
    if isinstance(value, dict):
        return {key: _filled(host, item, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(host, item, depth - 1) for item in value]
    slot = re.fullmatch(_SLOT, value.strip())
    if not slot:
        raise Error(f"{value} is not a slot", hint="write `__slot__:salt:module.function(arguments)`")
    positionals, keywords = parse_words(word.strip() for word in re.findall(_WORD, slot["words"]))
    result = host.functions[slot["function"]](*positionals, **keywords)
    if slot["keys"]:
        result = traverse(result, slot["keys"][1:], None, ".")
    return result if slot["more"] is None else f"{result}{slot['more'].strip().strip(chr(34) + chr(39))}"
