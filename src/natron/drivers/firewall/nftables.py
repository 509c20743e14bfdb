"""nft's tables, chains and rules."""

from __future__ import annotations

import json
import re

from natron.drivers.firewall.nftables_rules import gist, one_rule, place, safe_name
from natron.errors import Error, false_on_failure
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import Data


def list_tables(host: Host, family: str = "ipv4") -> list[dict[str, Data]]:
    """Return a family's tables."""
    return _objects(host, "table", family)


def check_table(host: Host, table: str, family: str = "ipv4") -> bool:
    """Return whether a table exists."""
    return any(each["name"] == table for each in list_tables(host, family))


def check_chain(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> bool:
    """Return whether a chain exists."""
    return any((each["table"], each["name"]) == (table, chain) for each in _objects(host, "chain", family))


def get_policy(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> str | None:
    """Return a base chain's policy.

    Example: filter input
    """
    chains = _objects(host, "chain", family)
    return next((each.get("policy") for each in chains if (each["table"], each["name"]) == (table, chain)), None)


@false_on_failure
def set_policy(host: Host, table: str = "filter", chain: str = "", policy: str = "", family: str = "ipv4") -> bool:
    """Set a base chain's policy.

    Example: filter forward drop
    """
    return not nft(host, f"chain {place(family, table, chain)} {{ policy {safe_name(policy.lower())}; }}")


def new_table(host: Host, table: str, family: str = "ipv4") -> bool:
    """Create a table."""
    return not nft(host, f"add table {place(family, table)}")


def delete_table(host: Host, table: str, family: str = "ipv4") -> bool:
    """Delete a table and all that is in it."""
    return not nft(host, f"delete table {place(family, table)}")


def new_chain(
    host: Host,
    table: str = "filter",
    chain: str = "",
    table_type: str | None = None,
    hook: str | None = None,
    priority: str | None = None,
    family: str = "ipv4",
) -> bool:
    """Create a chain; with a type, a hook and a priority, a base chain."""
    if any((table_type, hook, priority)) != all((table_type, hook, priority)):
        raise Error("a base chain needs table_type, hook and priority")
    base = " {{ type {} hook {} priority {}; }}".format(*map(safe_name, (table_type, hook, priority))) if hook else ""
    return not nft(host, f"add chain {place(family, table, chain)}{base}")


def delete_chain(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> bool:
    """Delete a chain and its rules."""
    return flush(host, table, chain, family) and not nft(host, f"delete chain {place(family, table, chain)}")


def flush(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> bool:
    """Delete the rules of a chain, or of a whole table."""
    what = f"chain {place(family, table, chain)}" if chain else f"table {place(family, table)}"
    return not nft(host, f"flush {what}")


def get_rule_handle(
    host: Host, table: str = "filter", chain: str = "", rule: str = "", family: str = "ipv4"
) -> int | None:
    """Return the number that nft knows a rule by, if the chain has it."""
    if not check_chain(host, table, chain, family):
        return None
    named = place(family, table, chain)
    lines = re.findall(r"(?m)^\t\t(.*) # handle (\d+)$", nft(host, f"list chain {named}", "--handle", "--stateless"))
    handles = {tuple(gist(text)): int(handle) for text, handle in reversed(lines)}
    if not handles or tuple(gist(rule)) in handles:
        return handles.get(tuple(gist(rule)))
    return handles.get(tuple(gist(_as_printed(host, family, table, chain, rule))))


def check(host: Host, table: str = "filter", chain: str = "", rule: str = "", family: str = "ipv4") -> bool:
    """Return whether a chain has a rule."""
    return get_rule_handle(host, table, chain, rule, family) is not None


def append(host: Host, table: str = "filter", chain: str = "", rule: str = "", family: str = "ipv4") -> bool:
    """Add a rule at the end of a chain."""
    return not nft(host, f"add rule {place(family, table, chain)} {one_rule(rule)}")


def insert(
    host: Host,
    table: str = "filter",
    chain: str = "",
    position: int | None = None,
    rule: str = "",
    family: str = "ipv4",
) -> bool:
    """Add a rule at the start of a chain, or before the rule whose handle is `position`."""
    before = f" position {position}" if position else ""
    return not nft(host, f"insert rule {place(family, table, chain)}{before} {one_rule(rule)}")


def delete(
    host: Host, table: str, chain: str, position: int | None = None, rule: str = "", family: str = "ipv4"
) -> bool:
    """Delete a rule, by its handle or its text."""
    if not (handle := position or get_rule_handle(host, table, chain, rule, family)):
        raise Error(f"the chain {chain} has no such rule")
    return not nft(host, f"delete rule {place(family, table, chain)} handle {handle}")


def save(host: Host, filename: str | None = None) -> str:
    """Write the running rules of every family to the file that is loaded at boot."""
    path = host.files.follow(filename or saved_file(host))
    rules = f"#!/usr/sbin/nft -f\nflush ruleset\n{nft(host, 'list ruleset', '--stateless')}"
    host.files.replace(path, Blob.of(rules))
    return rules


def _as_printed(host: Host, family: str, table: str, chain: str, rule: str) -> str:
    """Return a rule in nft's own words, such as 22 for ssh, by adding it to a copy in a network namespace."""
    if not host.which("unshare"):
        return rule
    named = place(family, table, chain)
    copy = nft(host, f"list table {place(family, table)}", "--terse")
    script = 'nft -f - && nft flush chain $1 && nft -- "add rule $1 $2" && nft --stateless list chain $1'
    done = host.run(["unshare", "--net", "sh", "-c", script, "sh", named, one_rule(rule)], stdin=copy, check=False)
    return rule if done.retcode else str([rule, *re.findall(r"(?m)^\t\t(.*)$", done.stdout)][-1])


def _objects(host: Host, kind: str, family: str) -> list[dict[str, Data]]:
    listing = json.loads(host.run(["nft", "--json", "list", f"{kind}s", place(family)]).stdout or "{}")
    return [each[kind] for each in listing.get("nftables", ()) if kind in each]


def nft(host: Host, command: str, *options: str) -> str:
    return host.run(["nft", *options, "--", command]).stdout


def saved_file(host: Host) -> str:
    return "/etc/sysconfig/nftables.conf" if host.grains["os_family"] == "RedHat" else "/etc/nftables.conf"
