"""Rules for nft, from a state's arguments to the program's words."""

from __future__ import annotations

import re
from collections.abc import Mapping

from natron.drivers.firewall.iptables_rules import refuse_false
from natron.errors import Error
from natron.util.data import Data

_RENAMED = {"protocol": "proto", "src": "source", "saddr": "source", "daddr": "destination"}
_VERDICTS = ("accept", "drop", "reject", "return", "continue", "queue", "masquerade", "log")
_PHRASES = {
    "if": "iifname {0}",
    "of": "oifname {0}",
    "connstate": "ct state {{ {0} }}",
    "source": "{ip} saddr {{ {0} }}",
    "destination": "{ip} daddr {{ {0} }}",
    "proto": "meta l4proto {0}",
    "sport": "{ports} sport {{ {0} }}",
    "dport": "{ports} dport {{ {0} }}",
    "icmp-type": "icmp type {{ {0} }}",
    "icmpv6-type": "icmpv6 type {{ {0} }}",
    "counter": "counter",
    "log-prefix": 'log prefix "{0}"',
    "to-source": "snat to {0}",
    "to-destination": "dnat to {0}",
    "to-port": "redirect to :{0}",
    "jump": "{0}",
    "comment": 'comment "{0}"',
}


def rule_text(family: str, options: Mapping[str, Data]) -> str:
    refuse_false(options)
    given = {_RENAMED.get(key, key): value for key, value in options.items() if value is not False and key != "match"}
    if unknown := given.keys() - _PHRASES.keys():
        raise Error(f"a rule has no option {min(unknown)}", hint=f"use {', '.join(_PHRASES)}")
    ports = given.pop("proto", "th") if given.keys() & {"sport", "dport"} else ""
    if given.keys() & {"to-source", "to-destination", "to-port"}:
        given.pop("jump", None)
    elif (jump := str(given.get("jump", ""))).lower() in _VERDICTS:
        given["jump"] = jump.lower()
    elif jump and " " not in jump:
        given["jump"] = f"jump {jump}"
    ip = "ip6" if family in ("ipv6", "ip6") else "ip"
    values = {
        key: ", ".join(map(str, value)) if isinstance(value, list) else str(value) for key, value in given.items()
    }
    phrases = (
        phrase.format(values[key].lower() if key == "connstate" else values[key], ip=ip, ports=ports)
        for key, phrase in _PHRASES.items()
        if key in values
    )
    return " ".join(phrases)


def place(family: str, *names: str) -> str:
    return " ".join(map(safe_name, ({"ipv4": "ip", "ip4": "ip", "ipv6": "ip6"}.get(family, family), *names)))


def safe_name(text: str | None) -> str:
    if not re.fullmatch(r"[\w./-]+", text or ""):
        raise Error(f"{text!r} is not a name that nft takes")
    return str(text)


def one_rule(rule: str) -> str:
    if re.search(r"[;\n]", re.sub(r'"[^"]*"', "", rule)):
        raise Error(f"{rule!r} is more than one rule")
    return rule


def gist(rule: str) -> list[str]:
    """Return a rule's words without what nft changes in printing it: quotes, braces and the order within a set."""
    plain = re.sub(r"/32\b(?!:)|/128\b|\"", "", rule).replace("ipv6-icmp", "icmpv6")
    words = re.sub(r"\s*,\s*", ",", re.sub("[{}]", " ", plain)).split()
    return [",".join(sorted(word.split(","))) for word in words]
