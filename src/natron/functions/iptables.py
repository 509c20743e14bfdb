"""The packet filter, through iptables and ip6tables."""

from __future__ import annotations

import shlex

from natron.drivers.firewall.iptables import check, saved_file
from natron.drivers.firewall.iptables_rules import program, rule_words, run, split
from natron.drivers.firewall.iptables_saved import tables_in
from natron.errors import Error, false_on_failure
from natron.host import Host
from natron.util.data import Data

__all__ = ["append", "build_rule", "get_rules", "get_saved_policy", "get_saved_rules", "version"]
PARTS = {
    "natron.drivers.firewall.iptables": """
        check check_chain delete delete_chain flush get_policy insert new_chain save set_policy
    """,
}


def version(host: Host, family: str = "ipv4") -> str:
    """Return the program's version."""
    return host.run([program(family), "--version"]).stdout.split()[1]


def build_rule(
    host: Host,
    table: str = "filter",
    chain: str = "",
    command: str | None = None,
    position: str = "",
    full: bool = False,
    family: str = "ipv4",
    **options: Data,
) -> str:
    """Return the text of a rule, from the arguments that a state takes.

    full: Return a whole command line, with `command` such as A or I.
    Example: protocol=tcp dport=22 jump=ACCEPT
    """
    if full and not (chain and command):
        raise Error("a full rule needs a chain and a command")
    start = [program(family), "--wait", "-t", table, f"-{command}", chain, *filter(None, [position])] if full else []
    return shlex.join(start + rule_words(options))


def get_rules(host: Host, family: str = "ipv4") -> dict[str, Data]:
    """Return the policy, the counters and the rules of each chain of each table. A rule maps options to lists."""
    return tables_in(host.run([f"{program(family)}-save"]).stdout)


def get_saved_rules(host: Host, conf_file: str | None = None, family: str = "ipv4") -> dict[str, Data]:
    """Return the tables that are loaded at boot."""
    return tables_in(host.files.text(conf_file or saved_file(host, family)) or "")


def get_saved_policy(
    host: Host, table: str = "filter", chain: str = "", conf_file: str | None = None, family: str = "ipv4"
) -> Data:
    """Return the policy that a chain gets at boot.

    Example: filter INPUT
    """
    return get_saved_rules(host, conf_file, family).get(table, {}).get(chain, {}).get("policy")


@false_on_failure
def append(host: Host, table: str = "filter", chain: str = "", rule: str = "", family: str = "ipv4") -> bool:
    """Add a rule at the end of a chain, unless it has it.

    Example: filter INPUT '-p tcp --dport 22 -j ACCEPT'
    """
    if is_new := not check(host, table, chain, rule, family):
        run(host, family, table, "--append", chain, *split(rule))
    return is_new
