"""`external_auth`: which rules each user and group has."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from natron.errors import Error
from natron.fleet.rules import Rule, rules_of
from natron.util.data import Data, as_list


class Grant(NamedTuple):
    written: list[Data]  # as the configuration has it, which a login's answer repeats
    rules: list[Rule]


class Policy:
    def __init__(self, section: Data, nodegroups: Mapping[str, Data], *, permissive: bool = False) -> None:
        if not isinstance(section, Mapping):
            raise Error("external_auth:pam must be a mapping of users and groups")
        self._permissive = permissive
        self._grants: dict[str, Grant] = {}
        for who, entries in section.items():
            try:
                rules = [rule for entry in as_list(entries) for rule in rules_of(entry, nodegroups)]
            except Error as error:
                raise Error(f"external_auth:pam:{who}: {error.message}", hint=error.hint) from None
            self._grants[str(who)] = Grant(as_list(entries), rules)

    def grant(self, user: str, groups: Collection[str]) -> Grant:
        """Return all that is granted by name and by group. `*` is for those who have no entry of their own."""
        named = [user] if user in self._grants and not user.endswith("%") else []
        others = [f"{group}%" for group in groups] + ["*"] * (self._permissive or not named)
        found = [self._grants[who] for who in (*named, *others) if who in self._grants]
        written = [entry for grant in found for entry in grant.written]
        written.sort(key=lambda entry: (not isinstance(entry, str), str(entry)))
        return Grant(written, [rule for grant in found for rule in grant.rules])
