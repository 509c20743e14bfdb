"""Hosts, groups, and the order in which their variables override each other."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import product
from string import ascii_letters

from natron.errors import Error
from natron.util.data import Data

MAX_HOSTS = 200_000
Variables = dict[str, Data]


class Node:
    """A host or a group."""

    def __init__(self) -> None:
        self.parents: dict[str, None] = {}
        self.written: Variables = {}  # in the inventory itself
        self.beside: list[Variables] = []  # in host_vars or group_vars, for each folder that has them


class Inventory:
    def __init__(self) -> None:
        self.hosts: dict[str, Node] = {}
        self.groups: dict[str, Node] = {"all": Node(), "ungrouped": Node()}

    def add_group(self, name: str, parent: str | None = None) -> Node:
        group = self.groups.setdefault(name, Node())
        if parent is not None:
            group.parents[parent] = None
        return group

    def add_host(self, name: str, group: str, variables: Mapping[str, Data] = {}, port: int | None = None) -> None:
        if name not in self.hosts:
            if len(self.hosts) >= MAX_HOSTS:
                raise Error(f"the inventory has more than {MAX_HOSTS:,} hosts")
            self.hosts[name] = Node()
            if port:  # as in Ansible, only where the host first appears
                self.hosts[name].written["ansible_port"] = port
        if group not in ("all", "ungrouped"):
            self.hosts[name].parents[group] = None
        self.hosts[name].written.update(variables)

    def add_pattern(self, pattern: str, group: str, variables: Mapping[str, Data]) -> None:
        """A pattern is a name that may have ranges and a port, such as `web[01:20].example.com:2222`."""
        found = re.fullmatch(r"\[([\da-fA-F:.]*:[\da-fA-F.]*:[\da-fA-F:.]*)\]:(\d{1,9})", pattern)
        found = found or re.fullmatch(r"((?:[^:\[\]]|\[[^\]]*\])+):(\d{1,9})", pattern)
        if not found and re.fullmatch(r"[^:]*:[^:]*", re.sub(r"\[[^\[\]]*\]", "", pattern)):
            raise Error(f"{pattern} is not a host", hint="a colon is followed by a port")
        for name in _expand(found[1] if found else pattern):
            self.add_host(name, group, variables, int(found[2]) if found else None)

    def members(self) -> dict[str, list[str]]:
        """Return the hosts of each group, with those of the groups below it."""
        found: dict[str, list[str]] = {name: [] for name in self.groups}
        for name in self.hosts:
            for group in self._groups_of(name):
                found[group].append(name)
        return found

    def variables(self, name: str) -> Variables:
        host, (everyone, *groups) = self.hosts[name], (self.groups[each] for each in self._groups_of(name))
        layers = [everyone.written, *(group.written for group in groups), *everyone.beside]
        layers += [layer for folder in zip(*(group.beside for group in groups)) for layer in folder]
        merged = {key: value for layer in (*layers, host.written, *host.beside) for key, value in layer.items()}
        merged.pop("ansible_group_priority", None)
        return merged

    def _groups_of(self, name: str) -> list[str]:
        """The weakest comes first."""
        found, todo = {"all"}, list(self.hosts[name].parents) or ["ungrouped"]
        while todo:
            if (group := todo.pop()) not in found:
                found.add(group)
                todo += self.groups[group].parents
        return sorted(found, key=self._ranks.__getitem__)

    @cached_property
    def _ranks(self) -> dict[str, tuple[int, int, str]]:
        parents = {name: list(group.parents) or ["all"] * (name != "all") for name, group in self.groups.items()}
        ranks: dict[str, tuple[int, int, str]] = {}
        try:
            for name in TopologicalSorter(parents).static_order():
                depth = max((ranks[parent][0] + 1 for parent in parents[name]), default=0)
                ranks[name] = depth, int(self.groups[name].written.get("ansible_group_priority", 1)), name
        except CycleError as error:
            raise Error(f"groups contain each other: {' > '.join(error.args[1])}") from None
        except (TypeError, ValueError, OverflowError):
            raise Error(f"the ansible_group_priority of {name} is not a whole number") from None
        return ranks


def _expand(pattern: str) -> Iterator[str]:
    parts = re.split(r"\[([^\[\]]*)\]", pattern)
    if any("[" in part or "]" in part for part in parts):
        raise Error(f"a bracket in {pattern} is not closed")
    choices, count = [], 1
    for index, part in enumerate(parts):
        choices.append(_span(part) if index % 2 else [part])
        if (count := count * len(choices[-1])) > MAX_HOSTS:
            raise Error(f"{pattern} stands for more than {MAX_HOSTS:,} hosts")
    return map("".join, product(*choices))


def _span(text: str) -> list[str]:
    found = re.fullmatch(r"(?:(\d{0,20}):(\d{1,20})|([a-zA-Z]):([a-zA-Z]))(?::([1-9]\d{0,8}))?", text)
    if not found:
        raise Error(f"[{text}] is not a range", hint="write it as [1:9], [01:20:2] or [a:f]")
    first, last, step = found[1] or "0", found[2], int(found[5] or 1)
    if last is None:
        names = list(ascii_letters[ascii_letters.index(found[3]) : ascii_letters.index(found[4]) + 1 : step])
    else:
        width = len(first) if first.startswith("0") else 1
        if width > 1 and len(last) != width:
            raise Error(f"the ends of [{text}] differ in length")
        names = [f"{number:0{width}}" for number in range(int(first), int(last) + 1, step)[: MAX_HOSTS + 1]]
    if not names:
        raise Error(f"[{text}] ends before it begins")
    return names
