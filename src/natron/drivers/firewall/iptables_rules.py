"""Rules for iptables and ip6tables, from a state's arguments to the program's words."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING

from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host.process import Completed

_RENAMED = {"if": "in-interface", "of": "out-interface", "proto": "protocol", "i": "in-interface", "o": "out-interface"}
_NEEDS_MATCH = {"comment": "comment", "dports": "multiport", "sports": "multiport", "match-set": "set"}
_NEEDS_MATCH |= {"connstate": "state", "ctstate": "conntrack"}
_FIRST = ("in-interface", "out-interface", "protocol", "source", "destination")
_NARROWING = (
    *(*_FIRST, *_RENAMED, "s", "d", "p", "src", "saddr", "daddr", "src-range", "dst-range", "match-set"),
    *("sport", "dport", "sports", "dports", "connstate", "ctstate", "state"),
)
_TEXTS = ("comment", "log-prefix", "nflog-prefix", "ulog-prefix", "string", "hex-string")
# What belongs to a target must follow it.
_OF_TARGETS = (
    *("log-", "nflog-", "ulog-", "reject-with", "to-destination", "to-ports", "to-port", "to-source", "random"),
    *("set-", "and-", "or-", "xor-", "save-mark", "restore-mark", "nfmask", "ctmask", "clamp-mss", "queue-", "on-"),
    *("tproxy-", "ttl-set", "ttl-dec", "ttl-inc", "hl-set", "checksum-fill", "persistent", "notrack", "add-set"),
    *("del-set", "gateway", "zone", "selctx", "strip-options", "sack-perm", "wscale", "timestamp", "ecn-tcp-remove"),
)


def program(family: str) -> str:
    if family not in ("ipv4", "ipv6"):
        raise Error(f"family: {family} is not ipv4 or ipv6")
    return "iptables" if family == "ipv4" else "ip6tables"


def run(host: Host, family: str, table: str, *words: str, check: bool = True) -> Completed:
    return host.run([program(family), "--wait", "--table", table, *words], check=check)


def split(rule: str) -> list[str]:
    try:
        return shlex.split(rule)
    except ValueError as error:
        raise Error(f"{rule}: {error}") from None


def refuse_false(arguments: Mapping[str, Data]) -> None:
    """False leaves a flag out, but a rule without its source or port would apply to all."""
    if key := next((key for key in _NARROWING if arguments.get(key) is False), None):
        raise Error(f"{key} cannot be false", hint="for a rule that applies to all, leave it out")


def rule_words(arguments: Mapping[str, Data]) -> list[str]:
    """Each argument is a long option. A value that begins with `!` or `not` is negated, and "" is a bare option."""
    refuse_false(arguments)
    options = {_RENAMED.get(key, key): value for key, value in arguments.items() if value is not False}
    listed = options.pop("match", None) or []
    matches = [name.strip() for name in (listed if isinstance(listed, list) else str(listed).split(","))]
    for key, match in _NEEDS_MATCH.items():
        if key in options and match not in matches and not (key == "connstate" and "conntrack" in matches):
            matches.append(match)
    if "connstate" in options:
        options["state" if "state" in matches else "ctstate"] = options.pop("connstate")
    if "name_" in options:  # The state's own name is in the way.
        options["name"] = options.pop("name_")
    words = [word for key in _FIRST if key in options for word in _option(key, options.pop(key))]
    words += [word for match in matches for word in ("--match", match)]
    has_target = "jump" in options

    def place(key: str) -> int:
        if key in ("jump", "goto"):
            return 1
        return 2 if has_target and key.startswith(_OF_TARGETS) else 0

    return words + [word for key in sorted(options, key=place) for word in _option(key, options[key])]


def _option(key: str, value: Data) -> list[str]:
    flag = f"-{key}" if len(key) == 1 else f"--{key}"
    if value is None or value is True or value == "":
        return [flag]
    if key in _TEXTS:
        text = str(value)
        return [flag, text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text]
    if key == "match-set" and isinstance(value, list):
        return [word for each in value for word in ("--match", "set", *_option(key, each))][2:]
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    plain = text.removeprefix("!").removeprefix("not ")
    return ["!"] * (plain != text) + [flag, *split(plain.replace(", ", ","))]
