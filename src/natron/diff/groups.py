"""The hosts that a change does the same to."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from natron.diff.changes import FileChange, StateChange
from natron.diff.effects import Effect


class Group(NamedTuple):
    """Hosts whose effects differ in nothing but the values."""

    hosts: list[str]
    variants: list[tuple[Effect, list[str]]]


def groups(effects: Iterable[tuple[str, Effect]]) -> list[Group]:
    """Return the largest first, after those that do not compile."""
    found: dict[Effect, dict[Effect, tuple[Effect, list[str]]]] = {}
    for name, effect in effects:
        if effect != Effect():
            variants = found.setdefault(_reduced(effect, values=False), {})
            variants.setdefault(_reduced(effect, values=True), (effect, []))[1].append(name)
    made = [
        Group(sorted(name for _, names in each.values() for name in names), sorted(each.values(), key=_largest))
        for each in found.values()
    ]
    return sorted(made, key=lambda group: (not group.variants[0][0].errors, -len(group.hosts), group.hosts))


def _largest(variant: tuple[Effect, list[str]]) -> int:
    return -len(variant[1])


def _reduced(effect: Effect, *, values: bool) -> Effect:
    """Leave out the lines around a change, which may name the host; and without `values`, those too."""

    def file(change: FileChange) -> FileChange:
        lines = (line for line in (change.diff or "").splitlines(keepends=True) if line.startswith(("+", "-")))
        return change._replace(diff="".join(lines)) if values else change._replace(diff=None, lines=None)

    def state(change: StateChange) -> StateChange:
        arguments = change.arguments if values else tuple((key, None, None) for key, _, _ in change.arguments)
        files, inputs = tuple(map(file, change.files)), tuple(map(file, change.inputs))
        return change._replace(arguments=arguments, files=files, inputs=inputs, where="")

    return effect._replace(states=tuple(map(state, effect.states)))
