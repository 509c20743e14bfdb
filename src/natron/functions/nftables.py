"""The packet filter, through nft. Most functions answer with a `result` and a `comment`."""

from __future__ import annotations

from natron.drivers.firewall import nftables
from natron.drivers.firewall.nftables_rules import place, rule_text
from natron.errors import Error, on_failure
from natron.host import Host
from natron.util.data import Data

__all__ = """
    append build_rule check check_chain check_table delete delete_chain delete_table flush get_rule_handle get_rules
    insert new_chain new_table version
""".split()
PARTS = {"natron.drivers.firewall.nftables": "get_policy list_tables save set_policy"}

Answer = dict[str, Data]
_answers = on_failure(lambda error: _answer(False, error.message))


def version(host: Host) -> str:
    """Return the program's version."""
    return host.run(["nft", "--version"]).stdout.split()[1]


def get_rules(host: Host, family: str = "ipv4") -> list[str]:
    """Return the text of each table of a family."""
    tables = (place(family, each["name"]) for each in nftables.list_tables(host, family))
    return [nftables.nft(host, f"list table {table}", "--numeric").rstrip() for table in tables]


@_answers
def build_rule(
    host: Host,
    table: str = "",
    chain: str = "",
    command: str = "",
    position: str = "",
    full: bool = False,
    family: str = "ipv4",
    **options: Data,
) -> Answer:
    """Return the text of a rule as `rule`, from the arguments that a state takes.

    full: Return a whole command line, with `command` such as add or insert.
    Example: proto=tcp dport=22 jump=accept
    """
    rule = rule_text(family, options)
    if full:
        if not (table and chain and command):
            raise Error("a full rule needs a table, a chain and a command")
        before = f" position {position}" if position else ""
        rule = f"nft {command} rule {place(family, table, chain)}{before} {rule}"
    return {**_answer(True, "Successfully built rule"), "rule": rule}


def check_table(host: Host, table: str, family: str = "ipv4") -> Answer:
    """Tell whether a table exists.

    Example: filter
    """
    return _existence(nftables.check_table(host, table, family), f"Table {table} in family {family}")


def check_chain(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> Answer:
    """Tell whether a chain exists.

    Example: filter input
    """
    return _existence(nftables.check_chain(host, table, chain, family), f"Chain {_named(table, chain, family)}")


def check(host: Host, table: str = "filter", chain: str = "", rule: str = "", family: str = "ipv4") -> Answer:
    """Tell whether a chain has a rule.

    Example: filter input 'tcp dport 22 accept'
    """
    found = nftables.check(host, table, chain, rule, family)
    return _existence(found, f"Rule {rule} in chain {_named(table, chain, family)}")


def get_rule_handle(host: Host, table: str = "filter", chain: str = "", rule: str = "", family: str = "ipv4") -> Answer:
    """Return as `handle` the number that nft knows a rule by.

    Example: filter input 'tcp dport 22 accept'
    """
    if handle := nftables.get_rule_handle(host, table, chain, rule, family):
        return {"result": True, "handle": str(handle)}
    return _existence(False, f"Rule {rule} in chain {_named(table, chain, family)}")


@_answers
def new_table(host: Host, table: str, family: str = "ipv4") -> Answer:
    """Create a table, unless it exists.

    Example: filter
    """
    if (found := check_table(host, table, family))["result"]:
        return found
    nftables.new_table(host, table, family)
    return _answer(True, f"Table {table} in family {family} created")


@_answers
def delete_table(host: Host, table: str, family: str = "ipv4") -> Answer:
    """Delete a table and all that is in it.

    Example: filter
    """
    nftables.delete_table(host, table, family)
    return _answer(True, f"Table {table} in family {family} deleted")


@_answers
def new_chain(
    host: Host,
    table: str = "filter",
    chain: str = "",
    table_type: str | None = None,
    hook: str | None = None,
    priority: str | None = None,
    family: str = "ipv4",
) -> Answer:
    """Create a chain that does not exist; with a type, a hook and a priority, a base chain.

    Example: filter input filter input 0
    """
    if nftables.check_chain(host, table, chain, family):
        return _answer(False, f"Chain {_named(table, chain, family)} already exists")
    nftables.new_chain(host, table, chain, table_type, hook, priority, family)
    return _answer(True, f"Chain {_named(table, chain, family)} created")


@_answers
def delete_chain(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> Answer:
    """Delete a chain and its rules.

    Example: filter web
    """
    nftables.delete_chain(host, table, chain, family)
    return _answer(True, f"Chain {_named(table, chain, family)} deleted")


@_answers
def flush(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> Answer:
    """Delete the rules of a chain, or of a whole table.

    Example: filter input
    """
    nftables.flush(host, table, chain, family)
    what = f"chain {_named(table, chain, family)}" if chain else f"table {table} in family {family}"
    return _answer(True, f"Flushed rules from {what}.")


@_answers
def append(host: Host, table: str = "filter", chain: str = "", rule: str = "", family: str = "ipv4") -> Answer:
    """Add a rule at the end of a chain that lacks it.

    Example: filter input 'tcp dport 22 accept'
    """
    if is_new := not nftables.check(host, table, chain, rule, family):
        nftables.append(host, table, chain, rule, family)
    return _addition(is_new, rule, _named(table, chain, family))


@_answers
def insert(
    host: Host,
    table: str = "filter",
    chain: str = "",
    position: int | None = None,
    rule: str = "",
    family: str = "ipv4",
) -> Answer:
    """Add a rule at the start of a chain that lacks it, or before the rule whose handle is `position`.

    Example: filter input rule='iifname lo accept'
    """
    if is_new := not nftables.check(host, table, chain, rule, family):
        nftables.insert(host, table, chain, position, rule, family)
    return _addition(is_new, rule, _named(table, chain, family))


@_answers
def delete(
    host: Host, table: str, chain: str, position: int | None = None, rule: str = "", family: str = "ipv4"
) -> Answer:
    """Delete a rule, by its handle or its text.

    Example: filter input rule='tcp dport 22 accept'
    """
    nftables.delete(host, table, chain, position, rule, family)
    return _answer(True, f'Deleted rule "{rule or position}" in chain {_named(table, chain, family)}.')


def _answer(result: bool, comment: str) -> Answer:
    return {"comment": comment, "result": result}


def _existence(exists: bool, what: str) -> Answer:
    return _answer(exists, f"{what} {'exists' if exists else 'does not exist'}")


def _addition(is_new: bool, rule: str, chain: str) -> Answer:
    return _answer(
        is_new, f'Added rule "{rule}" chain {chain}.' if is_new else f"Rule {rule} chain {chain} already exists"
    )


def _named(table: str, chain: str, family: str) -> str:
    return f"{chain} in table {table} in family {family}"
