"""`external_auth` and `publisher_acl`: which rules each user and group has, and what the blacklist forbids."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

from natron.errors import Error
from natron.fleet.rules import pattern, rules_of
from natron.util.data import Data, as_list


class Policy:
    """A section of `external_auth`, whose names are plain."""

    def __init__(self, option: str, section: Data, nodegroups: Mapping[str, Data], *, permissive: bool = False) -> None:
        if not isinstance(section, Mapping):
            raise Error(f"{option} must be a mapping of users and groups")
        self._permissive = permissive
        self._entries = {str(who): as_list(entries) for who, entries in section.items()}
        for who, entries in self._entries.items():
            check(entries, nodegroups, f"{option}:{who}")

    def __bool__(self) -> bool:
        return bool(self._entries)

    def written(self, user: str, groups: Collection[str]) -> list[Data]:
        """Return all that is granted by name and by group, as the configuration has it."""
        holders = [*self._named(user), *(f"{group}%" for group in groups)]
        found = [entry for who in holders for entry in self._entries.get(who, ())]
        return sorted(found, key=lambda entry: (not isinstance(entry, str), str(entry)))

    def _named(self, user: str) -> list[str]:
        """`*` is for those who have no entry of their own."""
        named = [user] if user in self._entries and not user.endswith("%") else []
        return named + ["*"] * (self._permissive or not named)


class PublisherAcl(Policy):
    """Here a name may be a glob or a regular expression, and all that match count."""

    def _named(self, user: str) -> list[str]:
        return [who for who in self._entries if not who.endswith("%") and _fits(user, who)]


class Blacklist:
    def __init__(self, section: Mapping[str, Data]) -> None:
        for key in section.keys() - {"users", "modules"}:
            raise Error(f"publisher_acl_blacklist has {key}", hint="it takes `users` and `modules`")
        self._users, self._functions = (list(map(str, as_list(section.get(key)))) for key in ("users", "modules"))
        for written in (*self._users, *self._functions):
            try:
                pattern(written.lstrip("*?"))  # a mistake would forbid nothing
            except Error as error:
                raise Error(f"publisher_acl_blacklist: {error.message}") from None

    def has_user(self, name: str) -> bool:
        return any(_fits(name, written) for written in self._users)

    def has_function(self, function: str) -> bool:
        module = function.partition(".")[0]
        return any(_fits(function, written) or module == written for written in self._functions)

    def require(self, functions: Iterable[str]) -> None:
        """This is for the jobs that pass no gate, such as an orchestration's."""
        for function in filter(self.has_function, functions):
            raise Error(f"publisher_acl_blacklist has {function}")


def check(entries: list[Data], nodegroups: Mapping[str, Data], where: str) -> None:
    try:
        for entry in entries:
            list(rules_of(entry, nodegroups))
    except Error as error:
        raise Error(f"{where}: {error.message}", hint=error.hint) from None


def _fits(name: str, written: str) -> bool:
    with suppress(re.error):
        if re.fullmatch(written, name):
            return True
    return fnmatchcase(name, written)
