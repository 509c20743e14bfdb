"""An authenticated user. While the master answers a request of theirs, `caller.get()` is that user."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import NamedTuple

from natron.fleet.rules import Call, Rule, Target, rules_of
from natron.util.data import Data, as_list

EVERYTHING = [".*", "@runner", "@wheel"]


class User(NamedTuple):
    name: str  # as jobs and the audit log have it: ann, sudo_ann or token:deploy@ann
    person: str  # ann, for each of those; no two ways in make two people of one
    eauth: str  # what vouches for the person: pam, ldap, local (the kernel, for publisher_acl) or root
    written: list[list[Data]]  # the person's rules, and a token's scope; each of them must allow a call
    groups: Sequence[str] = ()
    address: str = "local"
    token: str = ""  # the digest of the one that was shown
    grants: Sequence[Sequence[Rule]] = ()  # `written`, once `compiled`
    hosts: frozenset[str] | None = None  # those that the rules confine the user to; only the master knows them

    def compiled(self, nodegroups: Mapping[str, Data]) -> User:
        grants = [[rule for entry in entries for rule in rules_of(entry, nodegroups)] for entries in self.written]
        return self._replace(grants=grants)

    def portable(self) -> dict[str, Data]:
        return self._replace(grants=(), hosts=None)._asdict()

    @property
    def is_root(self) -> bool:
        """Root or the master's own user, to whom no rules apply."""
        return self.eauth == "root" and not self.token

    def may(self, family: str, call: Call) -> bool:
        """`family` is local, runner or wheel. For local, this says only that there are minions on which they may."""
        return bool(self.grants) and all(self.targets(family, call))

    def targets(self, family: str, call: Call) -> list[set[Target | None]]:
        """Return where each grant allows the call."""
        return [{rule.target for rule in rules if rule.allows(family, call)} for rules in self.grants]

    def sees(self, hosts: Collection[str]) -> bool:
        return self.hosts is None or self.hosts.issuperset(hosts)

    def sees_job(self, sender: Data, targets: Collection[str]) -> bool:
        """Of another's job they see their own hosts' part. A runner has no targets, and may tell of any host."""
        return self.hosts is None or sender == self.name or not self.hosts.isdisjoint(targets)

    def sees_event(self, data: Mapping[str, Data]) -> bool:
        if self.hosts is None:
            return True
        about = data.get("minions") or data.get("id")
        hosts = [str(name) for name in as_list(about)]
        return self.sees(hosts) if hosts else data.get("user") == self.name


def root(name: str = "root") -> User:
    return User(name, person_of(name.removeprefix("sudo_")), "root", [EVERYTHING]).compiled({})


def person_of(name: str) -> str:
    return name.casefold()


# What the master does by itself, for a schedule or a reaction, it does as root.
caller: ContextVar[User] = ContextVar("caller", default=root("master"))  # noqa: B039


def visible(hosts: Iterable[str]) -> list[str]:
    """Return those that the caller may know of."""
    allowed = caller.get().hosts
    return [name for name in hosts if allowed is None or name in allowed]
