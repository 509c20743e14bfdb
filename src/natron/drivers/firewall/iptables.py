"""The chains and rules of iptables and ip6tables."""

from __future__ import annotations

import os

from natron.drivers.firewall.iptables_rules import program, run, split
from natron.errors import Error, on_failure
from natron.host import Host
from natron.host.files import Blob


@on_failure(lambda error: None)
def get_policy(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> str | None:
    """Return a built-in chain's policy.

    Example: filter INPUT
    """
    first = run(host, family, table, "--list-rules", chain).stdout.split()
    return first[2] if first[0] == "-P" else None


def set_policy(host: Host, table: str = "filter", chain: str = "", policy: str = "", family: str = "ipv4") -> str:
    """Set a built-in chain's policy.

    Example: filter FORWARD DROP
    """
    return run(host, family, table, "--policy", chain, policy).stdout


def save(host: Host, filename: str | None = None, family: str = "ipv4") -> str:
    """Write the running rules to the file that is loaded at boot."""
    path = host.files.follow(filename or saved_file(host, family))
    host.files.make_folders(os.path.dirname(path))
    host.files.replace(path, Blob.of(host.run([f"{program(family)}-save"]).stdout))
    return f"Wrote the rules to {path}"


def check(host: Host, table: str = "filter", chain: str = "", rule: str = "", family: str = "ipv4") -> bool:
    """Return whether a chain has a rule.

    Example: filter INPUT '-p tcp --dport 22 -j ACCEPT'
    """
    done = run(host, family, table, "--check", chain, *split(rule), check=False)
    if done.retcode > 2:  # Up to 2, the rule, its chain or its target is not there. Beyond, we could not look.
        raise Error(done.stderr.strip())
    return not done.retcode


def check_chain(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> bool:
    """Return whether a chain exists.

    Example: filter web
    """
    lines = run(host, family, table, "--list-rules").stdout.splitlines()
    return any(line.split()[:2] in (["-P", chain], ["-N", chain]) for line in lines)


def new_chain(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> bool:
    """Create a chain.

    Example: filter web
    """
    run(host, family, table, "--new-chain", chain)
    return True


def delete_chain(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> bool:
    """Delete an empty chain.

    Example: filter web
    """
    run(host, family, table, "--delete-chain", chain)
    return True


def insert(
    host: Host, table: str = "filter", chain: str = "", position: int = 1, rule: str = "", family: str = "ipv4"
) -> str:
    """Add a rule at a position, unless the chain has it.

    position: 1 is the first, and -1 the last.
    Example: filter INPUT 1 '-i lo -j ACCEPT'
    """
    if check(host, table, chain, rule, family):
        return ""
    if position < 0:
        position = max(1, position + 1 + len(run(host, family, table, "--list-rules", chain).stdout.splitlines()))
    return run(host, family, table, "--insert", chain, str(position), *split(rule)).stdout


def delete(
    host: Host, table: str, chain: str, position: int | None = None, rule: str = "", family: str = "ipv4"
) -> str:
    """Delete a rule, by its position or its text.

    Example: filter INPUT 3
    """
    if bool(position) == bool(rule):
        raise Error("give either a position or a rule")
    return run(host, family, table, "--delete", chain, *([str(position)] if position else split(rule))).stdout


def flush(host: Host, table: str = "filter", chain: str = "", family: str = "ipv4") -> str:
    """Delete the rules of a chain, or of a whole table.

    Example: filter INPUT
    """
    return run(host, family, table, "--flush", *filter(None, [chain])).stdout


def saved_file(host: Host, family: str) -> str:
    name = program(family)
    files = {
        "Debian": f"/etc/iptables/rules.{family[2:]}",
        "Arch": f"/etc/iptables/{name}.rules",
        "Gentoo": f"/var/lib/{name}/rules-save",
        "Alpine": "/etc/iptables/rules-save" if family == "ipv4" else "/etc/iptables/rules6-save",
    }
    return files.get(host.grains["os_family"], f"/etc/sysconfig/{name}")
