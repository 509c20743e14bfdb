"""The rules of `external_auth`, `publisher_acl` and `peer`: which function, with which arguments, on which minions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from natron.errors import Error
from natron.match import Subject, matches
from natron.util.data import Data, as_list

Pattern = re.Pattern[str]


class Call(NamedTuple):
    function: str
    positionals: Sequence[Data] = ()
    keywords: Mapping[str, Data] = {}


class Target(NamedTuple):
    expression: str
    kind: str
    delimiter: str = ":"


class Rule(NamedTuple):
    families: tuple[str, ...]  # of local, runner and wheel
    function: Pattern
    positionals: Sequence[Pattern | None] = ()  # None allows anything in that place
    keywords: Mapping[str, Pattern | None] = {}
    target: Target | None = None  # None is every minion
    needs_approval: bool = False  # then all the rollouts of those who have the rule do

    def allows(self, family: str, call: Call) -> bool:
        """A pattern must match the whole: `uptime` does not allow `uptime; reboot`."""
        if family not in self.families or not self.function.fullmatch(call.function):
            return False
        wanted: dict[Data, Pattern | None] = {**dict(enumerate(self.positionals)), **self.keywords}
        given: dict[Data, Data] = {**dict(enumerate(call.positionals)), **call.keywords}
        return all(key in given and (not it or it.fullmatch(str(given[key]))) for key, it in wanted.items())


def key_call(verb: str, minion_id: str, state: str) -> Call:
    """Return the wheel's call that would accept, reject or delete a key which is in that state."""
    included = {} if state == "pending" or verb == "delete" else {f"include_{state}": True}
    return Call(f"key.{verb}", (), {"match": minion_id, **included})


def rules_of(entry: Data, nodegroups: Mapping[str, Data]) -> Iterator[Rule]:
    if isinstance(entry, str) and not entry.startswith("@"):
        yield Rule(("local",), pattern(entry))
        return
    if not isinstance(entry, (str, Mapping)):
        raise Error(f"{entry!r} is neither a function nor a target with its functions")
    for where, functions in {entry: [".*"]}.items() if isinstance(entry, str) else entry.items():
        for function, positionals, keywords, approval in _functions(functions):
            if not str(where).startswith("@"):
                rule = Rule(("local",), pattern(function), positionals, keywords, _target(str(where), nodegroups))
            elif (family := where[1:].removesuffix("s")) in ("runner", "wheel"):
                rule = Rule((family,), pattern(function), positionals, keywords)
            else:  # one module of either, such as @jobs or @key
                within = pattern(rf"{re.escape(where[1:])}\.(?:{pattern(function).pattern.removeprefix('^')})")
                rule = Rule(("runner", "wheel"), within, positionals, keywords)
            if approval and not ("runner" in rule.families and rule.function.fullmatch("rollout.start")):
                raise Error(f"{function} cannot wait for approval", hint="only the runner rollout.start can")
            yield rule._replace(needs_approval=approval)


def _functions(entries: Data) -> Iterator[tuple[Data, list[Pattern | None], dict[str, Pattern | None], bool]]:
    for entry in as_list(entries):
        limited: Mapping[Data, Data] = entry if isinstance(entry, Mapping) else {str(entry): {}}
        for function, limits in limited.items():
            known = isinstance(limits, Mapping) and limits.keys() <= {"args", "kwargs", "approval"}
            if not known or not isinstance(keywords := limits.get("kwargs") or {}, Mapping):
                raise Error(f"the limits of {function} must be `args`, a list, and `kwargs`, a mapping")
            positionals = [None if each is None else pattern(each) for each in as_list(limits.get("args"))]
            if not isinstance(approval := limits.get("approval", False), bool):
                raise Error(f"the approval of {function} must be true or false")
            named = {str(key): None if it is None else pattern(it) for key, it in keywords.items()}
            yield function, positionals, named, approval


def _target(expression: str, nodegroups: Mapping[str, Data]) -> Target | None:
    target = Target(expression, "list" if re.fullmatch(r"[\w.-]+(,[\w.-]+)+", expression) else "compound")
    matches(expression, target.kind, Subject("", {}, {}, nodegroups))  # so that a mistake shows at the start
    return None if expression == "*" else target


def pattern(written: Data) -> Pattern:
    try:
        return re.compile(str(written), re.DOTALL)
    except re.error as error:
        raise Error(f"{written} is not a regular expression: {error}", hint="`.*` allows anything") from None
