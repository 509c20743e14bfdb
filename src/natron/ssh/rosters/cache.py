"""The master's minions, by their IDs or at an address from the grains that they last sent."""

from __future__ import annotations

import ipaddress
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from natron.config.master import MasterOptions
from natron.ssh.rosters import Request, Roster
from natron.util.data import Data, as_list, traverse


def read(request: Request, paths: Sequence[str]) -> Roster:
    # By default, no grain: a minion that claims another machine's address would have its states applied there.
    rules = [str(rule) for rule in as_list(MasterOptions(request.host.options).roster_order.get("host") or "id")]
    known = request.known_minions()
    claims = {
        name: [found for rule in rules for found in _candidates(rule, name, grains)] for name, grains in known.items()
    }
    claimants = Counter(address for name, addresses in claims.items() for address in {name, *addresses})
    hosts = {
        name: {"host": next((each for each in addresses if claimants[each] == 1 or each == name), name)}
        for name, addresses in claims.items()
    }
    return Roster(hosts, grains=known)


def _candidates(rule: str, name: str, grains: Mapping[str, Data]) -> Iterator[str]:
    """A rule is `id`, a kind of address, a network, or a grain."""
    if rule == "id":
        yield name
    elif rule.startswith(("ipv4-", "ipv6-")) or "/" in rule:
        for text in _texts(grains.get("ipv4")) + _texts(grains.get("ipv6")):
            with suppress(ValueError):
                address = ipaddress.ip_address(text)
                if address in ipaddress.ip_network(rule, strict=False) if "/" in rule else rule in _kinds(address):
                    yield text
    else:
        yield from _texts(traverse(grains, rule))


def _kinds(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> list[str]:
    special = "local" if address.is_loopback else "link_local" if address.is_link_local else None
    kinds = [special] if special else ["private"] if address.is_private else ["public", "global"]
    return [f"ipv{address.version}-{kind}" for kind in kinds]


def _texts(value: Data) -> list[str]:
    return [each for each in as_list(value) if isinstance(each, str) and each]
