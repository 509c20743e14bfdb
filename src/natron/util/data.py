"""Reading, copying and merging nested mappings and lists, by Salt's rules."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping
from fnmatch import fnmatchcase
from typing import Any

from natron.errors import Error, did_you_mean

Data = Any  # what users write or are given: pillar, grains, arguments and returns
ABSENT: Data = object()
LONGEST_NUMBER = 100  # digits; a longer word is text, since Python refuses to convert very long ones
STRATEGIES = ("smart", "recurse", "overwrite", "aggregate", "list", "none")
_SINGLE = frozenset([str, int, float, bool, type(None)])
_WORDS = {"true": True, "false": False, "yes": True, "no": False, "on": True, "off": False, "null": None, "none": None}


class Ordered(dict):  # type: ignore[type-arg]
    """A mapping that the `yaml` filter writes in its own order, as Salt does with what an SLS file held."""

    def copy(self) -> Ordered:
        return Ordered(self)


def traverse(data: Data, key: Data, default: Data = None, delimiter: str = ":") -> Data:
    """Return what a path such as `db:hosts:0` leads to. A name is also looked for in the mappings of a list."""
    steps = key.split(delimiter) if isinstance(key, str) else key if isinstance(key, (list, tuple)) else [key]
    for step in steps:
        data = _child(data, step)
        if data is ABSENT:
            return default
    return data


def _child(data: Data, step: Data) -> Data:
    if isinstance(step, (dict, list)):  # which no key is
        return ABSENT
    if isinstance(data, Mapping):
        found = data.get(step, ABSENT)
        return data.get(_typed(step), ABSENT) if found is ABSENT else found
    if not isinstance(data, (list, tuple)):
        return ABSENT
    index = _typed(step)
    key = index if type(index) is int else step
    for item in data:
        if isinstance(item, Mapping) and key in item:
            return item[key]
    return data[index] if type(index) is int and -len(data) <= index < len(data) else ABSENT


def _typed(step: Data) -> Data:
    """Return the key that YAML would have made of a word."""
    if not isinstance(step, str):
        return step
    digits = step.removeprefix("-")
    if digits.replace(".", "", 1).isdecimal() and len(digits) <= LONGEST_NUMBER:
        return float(step) if "." in step else int(step)
    return _WORDS.get(step.lower(), step)


def plain(data: Data) -> Data:
    """Return a deep copy in which every mapping is a dict."""
    if isinstance(data, list):
        return [item if type(item) in _SINGLE else plain(item) for item in data]
    if isinstance(data, (dict, Mapping)):
        copy = {key: value if type(value) in _SINGLE else plain(value) for key, value in data.items()}
        return Ordered(copy) if isinstance(data, Ordered) else copy
    return data


def ordered(data: Data) -> Data:
    """Return a deep copy in which every mapping is `Ordered`."""
    if isinstance(data, dict):
        return Ordered({key: value if type(value) in _SINGLE else ordered(value) for key, value in data.items()})
    return [item if type(item) in _SINGLE else ordered(item) for item in data] if isinstance(data, list) else data


def depth(data: Data) -> int:
    """Return how many lists and mappings lie inside each other."""
    count, level = 0, [data]
    while level := [each for each in level if isinstance(each, (dict, list))]:
        count, level = (
            count + 1,
            [item for each in level for item in (each.values() if isinstance(each, dict) else each)],
        )
    return count


def as_list(value: Data) -> list[Data]:
    """Read a value that may be a list, a lone item or null."""
    return value if isinstance(value, list) else [] if value is None else [value]


def nest(keys: list[Data], value: Data) -> Data:
    """Return `value` below the given keys."""
    for key in reversed(keys):
        value = {key: value}
    return value


def update(target: MutableMapping[Data, Data], new: Mapping[Data, Data], merge_lists: bool = False) -> Data:
    """Merge `new` into `target` at every depth, and return `target`. What it takes from `new` is not copied."""
    for key, value in list(new.items()):
        old = target.get(key)
        if old is not None and isinstance(old, MutableMapping) and isinstance(value, Mapping):
            update(old, value, merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(value, list):
            target[key] = joined(old, value)
        else:
            target[key] = value
    return target


def joined(old: list[Data], new: list[Data]) -> list[Data]:
    """Return `old`, followed by the items of `new` that it lacks."""
    try:
        known = set(old)
        return old + [item for item in new if item not in known]
    except TypeError:  # Mappings and lists have no hash.
        return old + [item for item in new if item not in old]


def merge(old: Data, new: Data, strategy: str = "smart", merge_lists: bool = False) -> Data:
    """Return two mappings merged into one that shares nothing with them. Of other values, the new one wins."""
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return plain(new)
    return merge_into(plain(old), new, strategy, merge_lists)


def merge_into(
    target: dict[Data, Data], new: Mapping[Data, Data], strategy: str, merge_lists: bool
) -> dict[Data, Data]:
    """Merge a copy of `new` into `target`, and return `target`."""
    if strategy not in STRATEGIES:
        hint = did_you_mean(strategy, STRATEGIES) or f"use one of {', '.join(STRATEGIES)}"
        raise Error(f"{strategy} is not a merge strategy", hint=hint)
    new = plain(new)
    if strategy in ("overwrite", "aggregate"):
        target.update(new)
    elif strategy == "list":
        target.update({key: [value, new[key]] for key, value in target.items() if key in new})
    else:
        update(target, new, merge_lists)
    return target


def filter_by(choices: Data, value: Data, overrides: Data = None, default: Data = "default", base: Data = None) -> Data:
    """Return the choice whose key, a glob, matches `value` or one of its items, on top of the choice `base`."""
    if not isinstance(choices, Mapping):
        raise Error(f"filter_by chooses from a mapping, not from {kind_of(choices)}")
    wanted = value if isinstance(value, list) else [value]
    matching = (choices[key] for each in wanted for key in choices if fnmatchcase(str(each), str(key)))
    chosen = next((choice for choice in matching if choice is not None), None)
    if chosen is None:
        chosen = choices.get(default)
    if base and base in choices:
        if chosen is None:
            chosen = choices[base]
        elif isinstance(choices[base], Mapping):
            if not isinstance(chosen, Mapping):
                raise Error(f"filter_by cannot lay {kind_of(chosen)} over the mapping {base}")
            chosen = update(plain(choices[base]), chosen)
    if not overrides:
        return chosen
    if not isinstance(overrides, Mapping):
        raise Error(f"filter_by merges a mapping, not {kind_of(overrides)}")
    # In place, since map files rely on seeing the overrides in the mapping that they passed.
    return overrides if chosen is None else update(chosen, plain(overrides))


def kind_of(value: Data) -> str:
    """Name a value's type as the author of a YAML file would."""
    kinds = {Mapping: "a mapping", list: "a list", str: "text", bool: "a boolean", (int, float): "a number"}
    other = "nothing" if value is None else f"a {type(value).__name__}"
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), other)  # type: ignore[arg-type]
