"""Rules and chains of iptables and ip6tables."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Generator
from functools import partial
from typing import NamedTuple

from natron.arguments.values import flag, flag_or
from natron.drivers import prerequisites
from natron.drivers.firewall import iptables
from natron.drivers.firewall.iptables_rules import program, rule_words, run
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Plan, Step
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = ["append", "chain_absent", "chain_present", "delete", "flush", "insert", "set_policy"]


class Rules(NamedTuple):
    """Where rules go.

    save: Then write the running rules to the file that is loaded at boot, or to this one.
    rules: Several rules, each a mapping of these arguments.
    """

    table: str = "filter"
    chain: str = ""
    family: str = "ipv4"
    save: Data = False
    rules: list[Data] | None = None


def append(host: Host, name: str, *, common: Rules, **options: Data) -> Plan:
    """Keep a rule, added at the end of its chain.

    Any other argument is an option of the rule, such as `dport: 22`; `!` before a value negates it.
    Example: {name: ssh, chain: INPUT, protocol: tcp, dport: 22, jump: ACCEPT, save: true}
    """
    yield from _plan(host, name, common, {**options, "position": -1}, wanted=True)


def insert(host: Host, name: str, *, common: Rules, position: int = 1, **options: Data) -> Plan:
    """Keep a rule, added at a position of its chain.

    Any other argument is an option of the rule, such as `dport: 22`; `!` before a value negates it.
    position: 1 is the first, and -1 the last.
    Example: {name: loopback, chain: INPUT, position: 1, if: lo, jump: ACCEPT}
    """
    yield from _plan(host, name, common, {**options, "position": position}, wanted=True)


def delete(host: Host, name: str, *, common: Rules, position: int | None = None, **options: Data) -> Plan:
    """Remove a rule.

    Any other argument is an option of the rule, such as `dport: 22`; `!` before a value negates it.
    position: Remove whichever rule is at this position, in every run.
    Example: {name: telnet, chain: INPUT, protocol: tcp, dport: 23, jump: ACCEPT}
    """
    yield from _plan(host, name, common, {**options, "position": position}, wanted=False)


def chain_present(host: Host, name: str, *, table: str = "filter", family: str = "ipv4") -> Plan:
    """Keep a chain.

    Example: {name: web}
    """
    if (yield from _installed(host, family)) and not iptables.check_chain(host, table, name, family):
        yield _change(f"create the chain {name}", partial(iptables.new_chain, host, table, name, family), name)


def chain_absent(host: Host, name: str, *, table: str = "filter", family: str = "ipv4") -> Plan:
    """Remove a chain and its rules.

    Example: {name: web}
    """
    if (yield from _installed(host, family)) and iptables.check_chain(host, table, name, family):
        yield from flush(host, name, table=table, chain=name, family=family)
        yield _change(f"delete the chain {name}", partial(iptables.delete_chain, host, table, name, family), name)


def set_policy(
    host: Host, name: str, *, chain: str, policy: str, table: str = "filter", family: str = "ipv4", save: Data = False
) -> Plan:
    """Keep a built-in chain's policy.

    Example: {name: no forwarding, chain: FORWARD, policy: DROP}
    """
    if (yield from _installed(host, family)) and iptables.get_policy(host, table, chain, family) != policy:
        action = partial(iptables.set_policy, host, table, chain, policy, family)
        yield _change(f"set the policy of {chain} to {policy}", action, name)
        yield from _saving(host, save, family)


def flush(
    host: Host, name: str, *, table: str = "filter", chain: str = "", family: str = "ipv4", save: Data = False
) -> Plan:
    """Remove the rules of a chain, or of a whole table.

    Example: {name: start afresh, chain: INPUT}
    """
    listing = partial(run, host, family, table, "--list-rules", *filter(None, [chain]))
    if (yield from _installed(host, family)) and "\n-A " in listing().stdout:
        yield _change(f"flush {chain or table}", partial(iptables.flush, host, table, chain, family), name)
        yield from _saving(host, save, family)


def _plan(host: Host, name: str, common: Rules, given: dict[str, Data], *, wanted: bool) -> Plan:
    if not all(isinstance(rule, dict) for rule in common.rules or ()):
        raise Error("rules: expected a list of mappings")
    savings: dict[str, Data] = {}
    for own in common.rules or [{}]:
        options = {"table": common.table, "chain": common.chain, "family": common.family, **given, **own}
        title, saving = options.pop("name", name), flag_or(options.pop("save", common.save))
        table, chain, family, position = map(options.pop, ("table", "chain", "family", "position"))
        if not chain:
            raise Error("the argument chain is missing")
        if not (yield from _installed(host, family)):
            return
        rule = shlex.join(rule_words(options))
        if wanted and not iptables.check(host, table, chain, rule, family):
            add = partial(iptables.insert, host, table, chain, int(position), rule, family)
            yield _change(f"add to {chain}: {rule}", add, title)
        elif not wanted and (iptables.check(host, table, chain, rule, family) if rule else position):
            remove = partial(iptables.delete, host, table, chain, None if rule else position, rule, family)
            yield _change(f"delete from {chain}: {rule or position}", remove, title)
        else:
            continue
        savings[family] = saving or savings.get(family)
    for family, saving in savings.items():
        yield from _saving(host, saving, family)


def _installed(host: Host, family: str) -> Generator[Step, None, bool]:
    return prerequisites.installed(host, program(family))


def _saving(host: Host, save: Data, family: str) -> Plan:
    if save:
        path = save if str(save).startswith("/") or not flag(save) else iptables.saved_file(host, family)
        yield change(f"save the rules in {path}", partial(iptables.save, host, path, family), {}, path)


def _change(summary: str, action: Callable[[], object], name: str) -> Change:
    return change(summary, action, {"locale": name}, predicted={})  # Salt's key
