"""The grains, the pillar, the options and trees, in forms that tell a tracer what is read from them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache
from typing import TYPE_CHECKING, Any

from natron.config import Options
from natron.host import Tree
from natron.util.data import ABSENT, Data, Ordered

if TYPE_CHECKING:
    from natron.sharing.tracer import Tracer

_BY_KEY = "__getitem__ __contains__ get".split()
_AS_A_WHOLE = "__iter__ __reversed__ __len__ __repr__ __eq__ __ne__ __or__ __ror__ copy items keys values".split()
_CHANGES = "__setitem__ __delitem__ __ior__ clear pop popitem setdefault update".split()


class Watched(dict[str, Data]):
    """A real dict, since templates and functions treat those differently. Keys count at the top level only."""

    # With an underscore, which Jinja's sandbox refuses: so no template takes one for a key.
    _tracer: Tracer
    _name: str

    def __bool__(self) -> bool:
        return dict.__len__(self) > 0  # it is part of every key

    def __reduce_ex__(self, protocol: object) -> tuple[Data, ...]:
        return dict, (dict(self),)


def _by_key(method: Callable[..., Data]) -> Callable[..., Data]:
    def read(self: Watched, key: Data, /, *default: Data) -> Data:
        self._tracer.note_read((self._name, key), dict.get(self, key))
        return method(self, key, *default)

    return read


def _as_a_whole(method: Callable[..., Data]) -> Callable[..., Data]:
    def read(self: Watched, /, *others: Data) -> Data:
        self._tracer.note_whole_read(self._name)
        return method(self, *others)

    return read


def _changing(method: Callable[..., Data]) -> Callable[..., Data]:
    def change(self: Watched, /, *values: Data, **keywords: Data) -> Data:
        self._tracer.note_change()
        return method(self, *values, **keywords)

    return change


for _names, _wrap in ((_BY_KEY, _by_key), (_AS_A_WHOLE, _as_a_whole), (_CHANGES, _changing)):
    for _each in _names:
        setattr(Watched, _each, _method := _wrap(getattr(dict, _each)))
        _method.__name__ = _each


class WatchedPillar(Watched, Ordered):
    def copy(self) -> Ordered:
        return Ordered(self)


class _WatchedOptions(Watched):
    """Between `Options` and `dict`."""


class WatchedOptions(Options, _WatchedOptions):
    pass


def watch(mapping: Any, name: str, tracer: Tracer) -> Any:
    """Have `tracer` hear of the reads of a `Watched`, and answer questions about it under `name`."""

    def look_up(key: Data = ABSENT) -> Hashable:
        if key is ABSENT:
            return frozen(list(dict.items(mapping)))
        return frozen(dict.get(mapping, key)) if dict.__contains__(mapping, key) else None

    vars(mapping).update(_tracer=tracer, _name=name)
    tracer.add_source(name, look_up)
    return mapping


def frozen(value: Data) -> Hashable:
    """Return what is equal only for values that no template could tell apart. A `repr` may leave things out."""
    import hashlib
    import io
    import pickle

    if type(value) in (str, bool, type(None)):
        return (value,)
    pickler = pickle.Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # or equal values would differ by which of their parts are the same object
    try:
        pickler.dump(value)
    except Exception:  # an object of the tree's own Python, which then equals nothing
        return object()
    return hashlib.blake2b(stream.getvalue(), digest_size=20).digest()


def name_or_value(variable: Data) -> Hashable:
    """What is watched is known by its name, since all that is read from it counts anyway."""
    return variable._name if isinstance(variable, (Watched, WatchedTree)) else (frozen(variable),)


class WatchedTree:
    def __init__(self, open_tree: Callable[[], Tree], name: str, tracer: Tracer) -> None:
        self._tree, self._name, self._tracer = cache(open_tree), name, tracer
        tracer.add_source(name, self._look_up)

    def environments(self) -> list[str]:
        return list(self._ask("environments"))

    def find(self, path: str, saltenv: str) -> str | None:
        """Who finds a file is taken to read it."""
        found = self._ask("find", path, saltenv)
        return found and found[0]  # type: ignore[no-any-return]

    def files(self, saltenv: str, below: str = "") -> list[str]:
        return list(self._ask("files", saltenv, below))

    def folders(self, saltenv: str, below: str = "") -> list[str]:
        return list(self._ask("folders", saltenv, below))

    def links(self, saltenv: str, below: str = "") -> dict[str, str]:
        return dict(self._ask("links", saltenv, below))

    def _ask(self, *question: str) -> Data:
        return self._tracer.ask((self._name, *question))

    def _look_up(self, method: str, *arguments: str) -> Hashable:
        found = getattr(self._tree(), method)(*arguments)
        if method == "find":
            return found and (found, self._tracer.version_of(found))
        return tuple(found.items() if isinstance(found, dict) else found)
