"""An inventory in INI form."""

from __future__ import annotations

import ast
import re
import shlex
import warnings

from natron.errors import Error, Where, did_you_mean
from natron.ssh.rosters.ansible.inventory import Inventory
from natron.util.data import Data


def parse(inventory: Inventory, path: str, text: str) -> None:
    group, kind, declared = "ungrouped", "hosts", set(inventory.groups)
    wanted: dict[str, Where] = {}  # the groups that must be declared somewhere in the file
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith(("#", ";")):
            continue
        where = Where(path, number, "" if "pass" in line else line)
        try:
            if header := re.fullmatch(r"\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?", line):
                group, kind = header[1], header[2] or "hosts"
                if kind not in ("hosts", "vars", "children"):
                    raise Error(f"{kind} is not a kind of section", hint="use :vars or :children")
                inventory.add_group(group)
                declared |= set() if kind == "vars" else {group}
                wanted.setdefault(group, where)
            elif line.startswith("[") and line.endswith("]"):
                raise Error("this is not a section", hint="write [group], with no spaces")
            elif kind == "vars":
                inventory.groups[group].written.update([_assignment(line)])
            elif kind == "hosts":
                pattern, *assignments = _words(line)
                inventory.add_pattern(pattern, group, dict(map(_assignment, assignments)))
            elif child := re.fullmatch(r"([^:\]\s]+)\s*(?:#.*)?", line):
                inventory.add_group(child[1], group)
                wanted.setdefault(child[1], where)
            else:
                raise Error("expected the name of a group")
        except Error as error:
            error.where = where
            raise
    for name, where in wanted.items():
        if name not in declared:
            raise Error(f"there is no group {name}", hint=did_you_mean(name, declared), where=where)


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line, comments=True)
    except ValueError:
        raise Error("a quote is not closed") from None


def _assignment(text: str) -> tuple[str, Data]:
    """A value is a Python literal if it can be, and else text."""
    key, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise Error("expected key=value")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return key, ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return key, value
