"""Filters on lists and mappings."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from typing import Any

from natron.errors import Error
from natron.util.data import Data, Ordered, kind_of, traverse


def unique(values: Iterable[Data]) -> list[Data]:
    items = list(values)
    with suppress(TypeError):  # Mappings and lists have no hash.
        return list(dict.fromkeys(items))
    return [item for index, item in enumerate(items) if items.index(item) == index]


def _holder(values: Iterable[Data]) -> Callable[[Data], bool]:
    items = list(values)
    with suppress(TypeError):
        known = set(items)
        return lambda item: isinstance(item, Hashable) and item in known
    return items.__contains__


def union(lst1: Iterable[Data], lst2: Iterable[Data]) -> list[Data]:
    return unique([*lst1, *lst2])


def intersect(lst1: Iterable[Data], lst2: Iterable[Data]) -> list[Data]:
    return unique(filter(_holder(lst2), lst1))


def difference(lst1: Iterable[Data], lst2: Iterable[Data]) -> list[Data]:
    return unique(itertools.filterfalse(_holder(lst2), lst1))


def symmetric_difference(lst1: Iterable[Data], lst2: Iterable[Data]) -> list[Data]:
    first, second = list(lst1), list(lst2)
    return difference(first, second) + difference(second, first)


def avg(lst: Data) -> float:
    numbers = list(lst) if is_iter(lst) else [lst]
    return sum(map(float, numbers)) / len(numbers)


def flatten(data: Iterable[Data], levels: int | None = None, preserve_nulls: bool = False) -> list[Data]:
    flat = []
    for item in data:
        if isinstance(item, (list, tuple)) and (levels is None or int(levels) > 0):
            flat += flatten(item, None if levels is None else int(levels) - 1, preserve_nulls)
        elif preserve_nulls or item not in (None, "None", "null"):
            flat.append(item)
    return flat


def sequence(data: Data) -> Data:
    return data if isinstance(data, (list, tuple, set, Mapping)) else [data]


def is_list(value: Data) -> bool:
    return isinstance(value, list)


def is_iter(thing: Data) -> bool:
    return isinstance(thing, Iterable) and not isinstance(thing, str)


def sorted_ignorecase(to_sort: Iterable[str]) -> list[str]:
    return sorted(to_sort, key=str.lower)


def substring_in_list(string_to_search_for: str, list_to_search: Iterable[str]) -> bool:
    return any(string_to_search_for in item for item in list_to_search)


def exactly_n_true(iterable: Iterable[Data], amount: int = 1) -> bool:
    return sum(map(bool, iterable)) == amount


def compare_lists(old: Data = None, new: Data = None) -> dict[str, list[Data]]:
    sides = {"new": difference(new or [], old or []), "old": difference(old or [], new or [])}
    return {side: items for side, items in sides.items() if items}


def compare_dicts(old: Data = None, new: Data = None) -> dict[Data, dict[str, Data]]:
    old, new = old or {}, new or {}
    changed = [key for key in {**new, **old} if key not in old or key not in new or old[key] != new[key]]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in changed}


def check_whitelist_blacklist(value: str, whitelist: Data = None, blacklist: Data = None) -> bool:
    def listed(patterns: Data) -> bool:
        return any(fnmatch(value, each) or _matches_whole(each, value) for each in sequence(patterns or []))

    return not listed(blacklist) and (not whitelist or listed(whitelist))


def _matches_whole(pattern: str, value: str) -> bool:
    with suppress(re.error):  # A glob need not be a regular expression too.
        return bool(re.fullmatch(pattern, value))
    return False


def to_entries(data: Data) -> list[dict[str, Data]]:
    if not isinstance(data, (Mapping, list)):
        raise Error(f"to_entries takes a mapping or a list, not {kind_of(data)}")
    pairs = data.items() if isinstance(data, Mapping) else enumerate(data)
    return [{"key": key, "value": value} for key, value in pairs]


def from_entries(entries: Iterable[Mapping[str, Data]]) -> dict[Data, Data]:
    lowered = [{str(key).lower(): value for key, value in entry.items()} for entry in entries]
    return {entry["key" if "key" in entry else "name"]: entry.get("value") for entry in lowered}


def _editor(edit: Callable[[Data, Data], Data]) -> Callable[..., Any]:
    """Return a filter that replaces, in place, what a path leads to by `edit(old, value)`."""

    def apply(in_dict: Data, keys: str, value: Data, delimiter: str = ":", ordered_dict: bool = False) -> Data:
        *parents, last = str(keys).split(delimiter)
        inner = in_dict
        for key in parents:
            if not isinstance(inner.get(key), Mapping):
                inner[key] = Ordered() if ordered_dict else {}
            inner = inner[key]
        inner[last] = edit(inner.get(last), value)
        return in_dict

    return apply


def _by_method(name: str, empty: type) -> Callable[[Data, Data], Data]:
    def edit(old: Data, value: Data) -> Data:
        target = empty() if old is None else old
        if not hasattr(target, name):
            raise Error(f"cannot {name} {kind_of(target)}")
        getattr(target, name)(value)
        return target

    return edit


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (unique, union, intersect, difference, symmetric_difference, avg, flatten)},
    **{each.__name__: each for each in (sequence, is_list, is_iter, sorted_ignorecase, substring_in_list, traverse)},
    **{each.__name__: each for each in (compare_lists, compare_dicts, check_whitelist_blacklist)},
    **{each.__name__: each for each in (to_entries, from_entries, exactly_n_true)},
    **{name: getattr(itertools, name) for name in ("product", "permutations", "compress", "zip_longest")},
    **{name: getattr(itertools, name) for name in ("combinations", "combinations_with_replacement")},
    "zip": zip,
    "exactly_one_true": exactly_n_true,
    "set_dict_key_value": _editor(lambda old, value: value),
    "append_dict_key_value": _editor(_by_method("append", list)),
    "extend_dict_key_value": _editor(_by_method("extend", list)),
    "update_dict_key_value": _editor(_by_method("update", dict)),
}
