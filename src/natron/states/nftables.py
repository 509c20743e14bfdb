"""Tables, chains and rules of nftables."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from natron.arguments.values import flag
from natron.drivers.firewall import nftables
from natron.drivers.firewall.nftables_rules import rule_text
from natron.drivers.prerequisites import installed
from natron.host import Host
from natron.plan import Missing, Plan
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = """
    append chain_absent chain_present delete flush insert set_policy table_absent table_present
""".split()


def table_present(host: Host, name: str, *, family: str = "ipv4") -> Plan:
    """Keep a table.

    Example: {name: filter}
    """
    if (yield from installed(host, "nft")) and not nftables.check_table(host, name, family):
        yield from _plan(host, f"create the table {name}", partial(nftables.new_table, host, name, family), name)


def table_absent(host: Host, name: str, *, family: str = "ipv4") -> Plan:
    """Remove a table and all that is in it.

    Example: {name: filter}
    """
    if (yield from installed(host, "nft")) and nftables.check_table(host, name, family):
        yield from _plan(host, f"delete the table {name}", partial(nftables.delete_table, host, name, family), name)


def chain_present(
    host: Host,
    name: str,
    *,
    table: str = "filter",
    table_type: str | None = None,
    hook: str | None = None,
    priority: str | None = None,
    family: str = "ipv4",
) -> Plan:
    """Keep a chain; with a type, a hook and a priority, a base chain.

    Example: {name: input, table_type: filter, hook: input, priority: 0}
    """
    if (yield from installed(host, "nft")) and not nftables.check_chain(host, table, name, family):
        action = partial(nftables.new_chain, host, table, name, table_type, hook, priority, family)
        yield from _plan(host, f"create the chain {name}", action, name)


def chain_absent(host: Host, name: str, *, table: str = "filter", family: str = "ipv4") -> Plan:
    """Remove a chain and its rules.

    Example: {name: web}
    """
    if (yield from installed(host, "nft")) and nftables.check_chain(host, table, name, family):
        action = partial(nftables.delete_chain, host, table, name, family)
        yield from _plan(host, f"delete the chain {name}", action, name)


def append(
    host: Host,
    name: str,
    *,
    chain: str,
    table: str = "filter",
    family: str = "ipv4",
    save: Data = False,
    **options: Data,
) -> Plan:
    """Keep a rule, added at the end of its chain.

    Any other argument is a part of the rule: if, of, connstate, source, destination, proto, sport, dport, icmp-type,
    icmpv6-type, counter, log-prefix, to-source, to-destination, to-port, jump, comment.
    Example: {name: ssh, chain: input, proto: tcp, dport: 22, jump: accept}
    """
    rule = rule_text(family, options)
    if (yield from installed(host, "nft")) and not nftables.check(host, table, chain, rule, family):
        action = partial(nftables.append, host, table, chain, rule, family)
        yield from _plan(host, f"add to {chain}: {rule}", action, name, save)


def insert(
    host: Host,
    name: str,
    *,
    chain: str,
    table: str = "filter",
    family: str = "ipv4",
    save: Data = False,
    position: int | None = None,
    **options: Data,
) -> Plan:
    """Keep a rule, added at the start of its chain, or before the rule whose handle is `position`.

    Any other argument is a part of the rule: if, of, connstate, source, destination, proto, sport, dport, icmp-type,
    icmpv6-type, counter, log-prefix, to-source, to-destination, to-port, jump, comment.
    Example: {name: loopback, chain: input, if: lo, jump: accept}
    """
    rule = rule_text(family, options)
    if (yield from installed(host, "nft")) and not nftables.check(host, table, chain, rule, family):
        action = partial(nftables.insert, host, table, chain, position, rule, family)
        yield from _plan(host, f"add to {chain}: {rule}", action, name, save)


def delete(
    host: Host,
    name: str,
    *,
    chain: str,
    table: str = "filter",
    family: str = "ipv4",
    save: Data = False,
    **options: Data,
) -> Plan:
    """Remove a rule.

    Any other argument is a part of the rule: if, of, connstate, source, destination, proto, sport, dport, icmp-type,
    icmpv6-type, counter, log-prefix, to-source, to-destination, to-port, jump, comment.
    Example: {name: telnet, chain: input, proto: tcp, dport: 23, jump: accept}
    """
    rule = rule_text(family, options)
    if (yield from installed(host, "nft")) and (handle := nftables.get_rule_handle(host, table, chain, rule, family)):
        action = partial(nftables.delete, host, table, chain, handle, family=family)
        yield from _plan(host, f"delete from {chain}: {rule}", action, name, save)


def set_policy(
    host: Host, name: str, *, chain: str, policy: str, table: str = "filter", family: str = "ipv4", save: Data = False
) -> Plan:
    """Keep a base chain's policy.

    Example: {name: no forwarding, chain: forward, policy: drop}
    """
    if (yield from installed(host, "nft")) and nftables.get_policy(host, table, chain, family) != policy.lower():
        action = partial(nftables.set_policy, host, table, chain, policy, family)
        yield from _plan(host, f"set the policy of {chain} to {policy}", action, name, save)


def flush(
    host: Host,
    name: str,
    *,
    table: str = "filter",
    chain: str = "",
    family: str = "ipv4",
    ignore_absence: bool = False,
    save: Data = False,
) -> Plan:
    """Remove the rules of a chain, or of a whole table, in every run.

    Example: {name: start afresh, chain: input}
    """
    if not (yield from installed(host, "nft")):
        return
    if nftables.check_chain(host, table, chain, family) if chain else nftables.check_table(host, table, family):
        action = partial(nftables.flush, host, table, chain, family)
        yield from _plan(host, f"flush {chain or table}", action, name, save)
    elif not ignore_absence:
        yield Missing(f"the chain {chain}" if chain else f"the table {table}")


def _plan(host: Host, summary: str, action: Callable[[], object], name: str, save: Data = False) -> Plan:
    yield change(summary, action, {"locale": name}, predicted={})  # Salt's key
    if save:
        path = save if str(save).startswith("/") or not flag(save) else nftables.saved_file(host)
        yield change(f"save the rules in {path}", partial(nftables.save, host, path), {}, path)
