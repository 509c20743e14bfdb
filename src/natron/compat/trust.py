"""What the tree's own states may be trusted with in a dry run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from natron.compat.calls import SOURCE
from natron.host import read_only
from natron.util.data import Data

# Our functions that only ask, but start a program or fill a cache to do so. Those that need neither need no mention.
_QUERIES = {
    "alternatives": "check_exists|check_installed|display|show_current|show_link",
    "cp": "cache_(dir|files?|master)|get_file_str|hash_file|is_cached|stat_file",
    "cron": "get_entry|list_tab|ls|raw_cron",
    "disk": "blkid|fstype|inodeusage|percent|usage",
    "file": "get_diff|get_source_sum|lsattr|source_list",
    "group": "getent|info",
    "kmod": "available|check_available|is_loaded|lsmod|mod_list",
    "locale": "avail|get_locale|list_avail",
    "mine": "get",
    "mount": "active|is_mounted|swaps",
    "network": "default_route|hw_?addr|in_subnet|interface(s|_ip)?|ip_?addrs6?|routes|subnets6?",
    "pillar": "get|item|items",
    "pip": "freeze|is_installed|list|version",
    "pkg": "(available_|latest_)?version|version_cmp|file_(dict|list)|get_\\w+|info_installed|list_\\w+|owner",
    "service": "available|disabled|enabled|get_\\w+|masked|missing|show|status",
    "shadow": "info",
    "sysctl": "get|show",
    "timezone": "get_\\w+|zone_compare",
    "user": "getent|info|list_\\w+|primary_group",
}


def as_query(dotted: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a built-in function so that a dry run lets it through, if it is known to change nothing."""
    module, _, name = dotted.partition(".")
    return read_only.trusted()(function) if module in _QUERIES and re.fullmatch(_QUERIES[module], name) else function


def knows_test_mode(function: Callable[..., Any]) -> bool:
    """Tell whether a state, or the tree's code that it names, looks up "test" or leaves the work to other states."""
    pending: list[Data] = [function]
    seen: set[CodeType] = set()
    while pending:
        each = pending.pop()
        if isinstance(each, type):
            members = (getattr(member, "__func__", member) for member in vars(each).values())
            pending += [member for member in members if isinstance(member, FunctionType)]
        elif isinstance(each, FunctionType) and each.__code__ not in seen:
            seen.add(each.__code__)
            pending += _enclosed(each)
            if SOURCE in each.__globals__:
                codes = list(_with_inner(each.__code__))
                names = {name for code in codes for name in code.co_names}
                if "__states__" in names or any("test" in code.co_consts for code in codes):
                    return True
                pending += _named(each.__globals__, names)
        elif isinstance(each, partial):
            pending.append(each.func)
    return False


def _enclosed(function: FunctionType) -> Iterator[Data]:
    """Yield what a decorator's wrapper holds."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            if isinstance(cell.cell_contents, FunctionType):
                yield cell.cell_contents


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _named(scope: dict[str, Data], names: set[str]) -> Iterator[Data]:
    for name in names & scope.keys():
        member = scope[name]
        if isinstance(member, ModuleType):
            yield from (vars(member)[inner] for inner in names & vars(member).keys() if SOURCE in vars(member))
        else:
            yield member
