"""Targets: whether an expression in a top file, or on a command line, means a given host."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice
from math import prod
from typing import Generic, NamedTuple, TypeVar

from natron.errors import Error, did_you_mean
from natron.util.data import LONGEST_NUMBER, Data

T = TypeVar("T")

MAX_NESTING = 100  # of parentheses and nodegroups
MAX_RANGE = 200_000
MAX_WORDS = 1_000_000  # of a compound target, with its nodegroups written out
_OPERATORS = frozenset(("and", "or", "not", "(", ")"))


class Subject(NamedTuple):
    id: str
    grains: Mapping[str, Data]
    pillar: Mapping[str, Data]
    nodegroups: Mapping[str, Data] = {}


class BadTarget(Error):
    """A target that cannot be read. In the top file of the states it matches nothing, as in Salt."""


class NoNodegroup(BadTarget):
    """A nodegroup that is not defined here, as when a master's tree is applied without it."""


def matches(target: Data, kind: str, subject: Subject, delimiter: str = ":") -> bool:
    if kind == "compound":
        return _Compound(_expand(_words(target), subject.nodegroups), subject).evaluate()
    if kind == "nodegroup":
        return matches([f"N@{target}"], "compound", subject)
    if kind == "list":
        return subject.id in (target if isinstance(target, list) else [name.strip() for name in str(target).split(",")])
    if kind == "glob":
        return fnmatchcase(subject.id, str(target))
    if kind == "pcre":
        return _pcre(subject.id, str(target))
    if kind == "range":
        return subject.id in expand_range(str(target))
    if kind == "ipcidr":
        return _in_network(str(target), subject)
    if kind in _BY_VALUE:
        field, compare = _BY_VALUE[kind]
        return _holds(getattr(subject, field), str(target).split(delimiter), delimiter, compare)
    raise BadTarget(f"{kind} is not a kind of match", hint=did_you_mean(kind, KINDS))


class Index(Generic[T]):
    """Targets by how the IDs that they can match begin: so a host need not try a top file's line for each other."""

    def __init__(self, targets: Iterable[tuple[Data, Data, T]]) -> None:
        """Each target is an expression, its kind, and what it stands for."""
        self._items: list[T] = []
        self._by_start: dict[str, list[int]] = {}
        for number, (target, kind, item) in enumerate(targets):
            self._items.append(item)
            for start in _starts(target, kind):
                self._by_start.setdefault(start, []).append(number)

    def candidates(self, host_id: str) -> list[T]:
        """Return, in their order, those that may match the host or cannot be read."""
        numbers = {number for end in range(len(host_id) + 1) for number in self._by_start.get(host_id[:end], ())}
        return [self._items[number] for number in sorted(numbers)]


def _starts(target: Data, kind: Data) -> list[str]:
    if not isinstance(target, str):
        return [""]
    if kind == "compound" and len(target.split()) == 1 and target.strip() not in _OPERATORS:
        target = target.strip()
        kind, target = ("list", target[2:]) if target[:2] == "L@" else (None if "@" in target else "glob", target)
    if kind == "list":
        return [name.strip() for name in target.split(",")]
    return [target.replace("?", "*").replace("[", "*").partition("*")[0] if kind == "glob" else ""]


def _pcre(value: str, pattern: str, flags: int = 0) -> bool:
    try:
        return re.match(pattern, value, flags) is not None
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise BadTarget(f"{pattern} is not a regular expression: {error}") from None


_Compare = Callable[[str, str], bool]
_BY_VALUE: dict[str, tuple[str, _Compare]] = {
    "grain": ("grains", lambda value, pattern: fnmatchcase(value.lower(), pattern.lower())),
    "grain_pcre": ("grains", lambda value, pattern: _pcre(value, pattern, re.IGNORECASE)),
    "pillar": ("pillar", lambda value, pattern: fnmatchcase(value.lower(), pattern.lower())),
    "pillar_pcre": ("pillar", lambda value, pattern: _pcre(value, pattern, re.IGNORECASE)),
    "pillar_exact": ("pillar", lambda value, pattern: value.lower() == pattern.lower()),
}
KINDS = ("compound", "nodegroup", "list", "glob", "pcre", "range", "ipcidr", *_BY_VALUE)
_LETTERS = {"G": "grain", "P": "grain_pcre", "I": "pillar", "J": "pillar_pcre", "L": "list", "S": "ipcidr", "E": "pcre"}


def _holds(data: Data, parts: list[str], delimiter: str, compare: _Compare, *, top: bool = True) -> bool:
    """Follow `parts` as keys while they lead somewhere; the rest is the pattern for the value, or a key, there."""
    if isinstance(data, (list, tuple)):
        indexed = len(parts) > 1 and _is_number(parts[0]) and int(parts[0]) < len(data)
        if indexed and _holds(data[int(parts[0])], parts[1:], delimiter, compare, top=False):
            return True
        items = (item for item in data if not isinstance(item, (list, tuple)))
        return any(_holds(item, parts, delimiter, compare, top=False) for item in items)
    pattern = delimiter.join(parts)
    if not isinstance(data, Mapping):
        return compare(str(data), pattern)
    if not top and _has_key(data, pattern.removeprefix(f"*{delimiter}"), compare):
        return True
    if len(parts) == 1:
        return False
    key: Data = int(parts[0]) if _is_number(parts[0]) and parts[0] not in data else parts[0]
    below = data.values() if key == "*" else [data[key]] if key in data else []
    return any(_holds(value, parts[1:], delimiter, compare, top=False) for value in below)


def _has_key(data: Mapping[Data, Data], pattern: str, compare: _Compare) -> bool:
    with suppress(BadTarget):  # `*`, or a path that goes on, need not be a regular expression
        return pattern in data or any(pattern == "*" or compare(str(key), pattern) for key in data)
    return False


def _is_number(word: str) -> bool:
    return word.isdecimal() and len(word) <= LONGEST_NUMBER


def _in_network(target: str, subject: Subject) -> bool:
    import ipaddress

    try:
        network = ipaddress.ip_network(target, strict=False)
    except ValueError:
        raise BadTarget(f"{target} is not an address or a network") from None
    if int(given := ipaddress.ip_interface(target).ip) != int(network.network_address):
        raise BadTarget(f"{target} has host bits set", hint=f"write {given} for the host, or {network} for its network")
    claimed = subject.grains.get(f"ipv{network.version}")
    for address in claimed if isinstance(claimed, (list, tuple)) else [claimed]:
        with suppress(ValueError):  # one minion's odd grain must not stop a job for all
            if ipaddress.ip_address(str(address)) in network:
                return True
    return False


@lru_cache(maxsize=32)
def expand_range(target: str) -> frozenset[str]:
    """Return the names that a range such as `web[01-20],db[1-2]` stands for."""
    try:
        from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetError
    except ImportError:
        raise BadTarget("a range target needs the package ClusterShell", hint="install natron[fleet]") from None
    if "%" in target:
        raise BadTarget(f"{target} asks a range server, and natron has none", hint="write the range, as in web[1-9]")
    if re.search(rf"\d{{{LONGEST_NUMBER + 1}}}", target):
        raise BadTarget(f"a number in the range has more than {LONGEST_NUMBER} digits")
    size = 0
    for pattern in re.findall(r"(?:\[[^\]]*\]|[^,!&^])+", target):
        spans = (re.findall(r"(\d+)(?:-(\d+))?", inside) for inside in re.findall(r"\[([^\]]*)\]", pattern))
        size += prod(sum(abs(int(last or first) - int(first)) + 1 for first, last in each) for each in spans)
    if size > MAX_RANGE:
        raise BadTarget(f"the range has more than {MAX_RANGE:,} names")
    try:
        return frozenset(NodeSet(target, resolver=RESOLVER_NOGROUP))
    except NodeSetError as error:
        raise BadTarget(f"{target} is not a range: {error}") from None


def _words(target: Data) -> list[str]:
    return [str(word) for word in target] if isinstance(target, (list, tuple)) else str(target).split()


def _expand(words: list[str], nodegroups: Mapping[str, Data], above: tuple[str, ...] = ()) -> Iterator[str]:
    for word in words:
        if not word.startswith("N@"):
            yield word
            continue
        name = word[2:]
        if name not in nodegroups:
            raise NoNodegroup(f"there is no nodegroup {name}", hint=did_you_mean(name, nodegroups))
        if name in above or len(above) > MAX_NESTING:
            raise BadTarget(f"the nodegroup {name} contains itself")
        yield "("
        yield from _expand(nodegroup_words(nodegroups[name]), nodegroups, (*above, name))
        yield ")"


def nodegroup_words(nodegroup: Data) -> list[str]:
    """Return a nodegroup as the words of a compound target. One with no operator is a list of hosts, or a regex."""
    members = _words("" if nodegroup is None else nodegroup)
    if _OPERATORS.intersection(members):
        return members
    if len(members) == 1 and re.fullmatch(r"[^*@\s]+", members[0]) and set(members[0]) & set("()[]{}?\\"):
        return [f"E@{members[0]}"]
    words: list[str] = []
    for member in members:
        if _OPERATORS.intersection(member.split()):
            words += ["or", *member.split()]
        else:
            words += ["or", f"L@{member}" if "," in member and "@" not in member else member]
    return words[1:] or [""]  # which is no host's ID


class _Compound:
    """`or` binds loosest, then `and`, then `not`. `a not b` is short for `a and not b`."""

    def __init__(self, words: Iterator[str], subject: Subject) -> None:
        self._words = list(islice(words, MAX_WORDS + 1))[::-1]
        if len(self._words) > MAX_WORDS:
            raise BadTarget(f"the target has more than {MAX_WORDS:,} words, with its nodegroups written out")
        self._subject = subject

    def evaluate(self) -> bool:
        value = self._any(0)
        if self._words:
            raise BadTarget(f"expected `and` or `or` before {self._words[-1]}")
        return value

    def _take(self, word: str) -> bool:
        return self._words[-1:] == [word] and bool(self._words.pop())

    def _any(self, depth: int) -> bool:
        value = self._all(depth)
        while self._take("or"):
            value |= self._all(depth)
        return value

    def _all(self, depth: int) -> bool:
        value = self._term(depth)
        while self._take("and") or self._words[-1:] == ["not"]:
            value &= self._term(depth)
        return value

    def _term(self, depth: int) -> bool:
        if depth > MAX_NESTING:
            raise BadTarget(f"the target is nested more than {MAX_NESTING} deep")
        if self._take("not"):
            return not self._term(depth + 1)
        if self._take("("):
            value = self._any(depth + 1)
            if not self._take(")"):
                raise BadTarget("a parenthesis is not closed", hint="parentheses need a space on each side")
            return value
        if not self._words or self._words[-1] in ("and", "or", ")"):
            raise BadTarget("the target is incomplete")
        word = self._words.pop()
        if "@" in word[1:3] and (found := re.fullmatch(r"([GPIJ])([^@])?@(.+)|([LSE])@(.+)", word)):
            return matches(found[3] or found[5], _LETTERS[found[1] or found[4]], self._subject, found[2] or ":")
        if word.startswith("R@"):
            return matches(word[2:], "range", self._subject)
        return fnmatchcase(self._subject.id, word)
