"""The packet filter, through nft."""

from __future__ import annotations

from natron.drivers.firewall.nftables import list_tables, nft
from natron.drivers.firewall.nftables_rules import place
from natron.host import Host

__all__ = ["get_rules", "version"]
PARTS = {
    "natron.drivers.firewall.nftables": """
        append build_rule check check_chain check_table delete delete_chain delete_table flush get_policy
        get_rule_handle insert list_tables new_chain new_table save set_policy
    """,
}


def version(host: Host) -> str:
    """Return the program's version."""
    return host.run(["nft", "--version"]).stdout.split()[1]


def get_rules(host: Host, family: str = "ipv4") -> list[str]:
    """Return the text of each table of a family."""
    return [nft(host, f"list table {place(family, each['name'])}") for each in list_tables(host, family)]
