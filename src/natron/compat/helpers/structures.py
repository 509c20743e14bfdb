"""Salt's helpers for mappings, lists and arguments."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping
from contextlib import nullcontext

from natron.compat.helpers.exceptions import SaltInvocationError
from natron.compat.helpers.formats import decode
from natron.engine.keywords import KEYWORDS
from natron.render.filters import formats as filters
from natron.render.filters import structures
from natron.util import data
from natron.util.data import Data

_NULL = "<_null_>"
_EDITORS = [f"{verb}_dict_key_value" for verb in ("set", "append", "extend", "update")]


def update(dest: Data, upd: Data, recursive_update: bool = True, merge_lists: bool = False) -> Data:
    if recursive_update:
        return data.update(dest, upd, merge_lists)
    dest.update(upd)
    return dest


def merge(obj_a: Data, obj_b: Data, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False) -> Data:
    return data.merge(obj_a, obj_b, strategy, merge_lists)


def is_true(value: Data = None) -> bool:
    if isinstance(value, str):
        return int(value) > 0 if value.lstrip("-").isdecimal() else value.lower() == "true"
    return value > 0 if isinstance(value, (int, float)) else bool(value)


def is_dictlist(value: Data) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) and len(item) == 1 for item in value)


def repack_dictlist(value: Data) -> dict[Data, Data]:
    items = [item if isinstance(item, Mapping) else {item: None} for item in structures.sequence(value)]
    return dict(value) if isinstance(value, Mapping) else {key: item[key] for item in items for key in item}


def clean_kwargs(**keywords: Data) -> dict[str, Data]:
    return {key: value for key, value in keywords.items() if not key.startswith("__")}


def invalid_kwargs(invalid: Data, raise_exc: bool = True) -> str:
    message = f"these keyword arguments are not valid: {', '.join(invalid)}"
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def shlex_split(text: Data, **options: Data) -> Data:
    import shlex

    return shlex.split(text, **options) if isinstance(text, str) else text


class DictDiffer:
    def __init__(self, current_dict: Mapping[Data, Data], past_dict: Mapping[Data, Data]) -> None:
        self.current_dict, self.past_dict = current_dict, past_dict

    def added(self) -> set[Data]:
        return self.current_dict.keys() - self.past_dict.keys()

    def removed(self) -> set[Data]:
        return self.past_dict.keys() - self.current_dict.keys()

    def changed(self) -> set[Data]:
        return (self.current_dict.keys() & self.past_dict.keys()) - self.unchanged()

    def unchanged(self) -> set[Data]:
        return {key for key, value in self.current_dict.items() if self.past_dict.get(key, data.ABSENT) == value}


class RecursiveDictDiffer:
    """Keys within keys are named with dots between."""

    def __init__(self, past_dict: Data, current_dict: Data, ignore_missing_keys: bool = True) -> None:
        every = _differences(past_dict, current_dict, ())
        self._found = [each for each in every if each[2] != _NULL or not ignore_missing_keys]
        self.diffs: dict[Data, Data] = {}
        self.old_values: dict[Data, Data] = {}
        self.new_values: dict[Data, Data] = {}
        for path, old, new in self._found:
            for into, value in ((self.diffs, {"new": new, "old": old}), (self.old_values, old), (self.new_values, new)):
                data.update(into, data.nest([*path], value))

    def added(self) -> list[str]:
        return sorted(".".join(map(str, path)) for path, old, _ in self._found if old == _NULL)

    def removed(self) -> list[str]:
        return sorted(".".join(map(str, path)) for path, _, new in self._found if new == _NULL)

    def changed(self) -> list[str]:
        return sorted(".".join(map(str, path)) for path, *sides in self._found if _NULL not in sides)


def _differences(old: Data, new: Data, path: tuple[Data, ...]) -> Iterator[tuple[tuple[Data, ...], Data, Data]]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**new, **old}:
            yield from _differences(old.get(key, _NULL), new.get(key, _NULL), (*path, key))
    elif old != new:
        yield path, old, new


def deep_diff(old: Data, new: Data, ignore: Data = ()) -> dict[str, Data]:
    def own(side: Mapping[Data, Data], other: Mapping[Data, Data]) -> dict[Data, Data]:
        differing = {key: value for key, value in side.items() if other.get(key, data.ABSENT) != value}
        return {
            key: own(value, other[key]) if isinstance(value, Mapping) and isinstance(other.get(key), Mapping) else value
            for key, value in differing.items()
            if key not in (ignore or ())
        }

    sides = {"old": own(old or {}, new or {}), "new": own(new or {}, old or {})}
    return {name: side for name, side in sides.items() if side}


MODULES: dict[str, dict[str, Data]] = {
    "salt.defaults": {"DEFAULT_TARGET_DELIM": ":", "NOT_SET": object()},
    "salt.state": {"STATE_INTERNAL_KEYWORDS": frozenset(KEYWORDS - {"name", "saltenv", "test"})},
    "salt.utils.beacons": {"list_to_dict": lambda config: {key: item[key] for item in config for key in item}},
    "salt.utils.context": {"func_globals_inject": lambda function, **dunders: nullcontext()},  # ours have their host
    "salt.utils.functools": {},
    "salt.utils.immutabletypes": {"freeze": lambda obj: obj, "ImmutableDict": dict, "ImmutableList": list},
    "salt.utils.odict": {"OrderedDict": collections.OrderedDict},
    "salt.utils.dictupdate": {
        **{name: structures.FILTERS[name] for name in _EDITORS},
        "update": update,
        "merge": merge,
        "merge_recurse": lambda obj_a, obj_b, merge_lists=False: data.merge(obj_a, obj_b, "recurse", merge_lists),
    },
    "salt.utils.dictdiffer": {
        "DictDiffer": DictDiffer,
        "diff": DictDiffer,
        "deep_diff": deep_diff,
        **dict.fromkeys(("RecursiveDictDiffer", "recursive_diff"), RecursiveDictDiffer),
    },
    "salt.utils.data": {
        **{name: structures.FILTERS[name] for name in ("compare_dicts", "compare_lists", "is_list", "is_iter")},
        **{name: structures.FILTERS[name] for name in ("sorted_ignorecase", "flatten")},
        **{each.__name__: each for each in (decode, is_true, is_dictlist, repack_dictlist)},
        "exactly_one": structures.exactly_n_true,
        "exactly_n": structures.exactly_n_true,
        "traverse_dict": data.traverse,
        "traverse_dict_and_list": data.traverse,
        "encode": filters.encoded,
    },
    "salt.utils.args": {each.__name__: each for each in (clean_kwargs, invalid_kwargs, shlex_split)},
    "salt.utils.itertools": {"split": lambda text, sep=None: iter(text.split(sep))},
}
