"""Read what iptables-save prints into Salt's structure."""

from __future__ import annotations

import re

from natron.util.data import Data

_WORD = r'"((?:\\.|[^"\\])*)"|(\S+)'
_NAMES = {
    "-p": "protocol",
    "-s": "source",
    "-d": "destination",
    "-j": "jump",
    "-g": "goto",
    "-i": "in-interface",
    "-o": "out-interface",
    "-f": "fragment",
    "-m": "match",
    "-c": "set-counters",
    "--sport": "source_port",
    "--dport": "destination_port",
    "--source-port": "source_port",
    "--destination-port": "destination_port",
    "--sports": "source-ports",
    "--dports": "destination-ports",
}


def tables_in(saved: str) -> dict[str, Data]:
    tables: dict[str, Data] = {}
    chains: dict[str, Data] = {}
    for line in map(str.strip, saved.splitlines()):
        if line.startswith("*"):
            chains = tables.setdefault(line[1:].strip(), {})
        elif found := re.match(r":(\S+)\s+(\S+)(?:\s+\[(\d+):(\d+)])?", line):
            name, policy, packets, size = found.groups("0")
            chains[name] = {"policy": policy, "packet count": packets, "byte count": size, **_no_rules()}
        elif found := re.match(r"(?:\[\d+:\d+]\s*)?(?:-A|--append)\s+(\S+)(.*)", line):
            chain, rule = chains.setdefault(found[1], _no_rules()), _options(found[2])
            chain["rules"].append(rule)
            if "comment" in rule:
                chain["rules_comment"][rule["comment"][0]] = rule
    return tables


def _no_rules() -> dict[str, Data]:
    return {"rules": [], "rules_comment": {}}


def _options(rule: str) -> dict[str, list[str]]:
    """Return a value for each use of an option. That of a negated one begins with `!`."""
    uses: list[tuple[str, list[str]]] = []
    negation: list[str] = []
    for quoted, bare in re.findall(_WORD, rule):
        is_text = uses[-1:] in ([("comment", [])], [("log-prefix", [])])  # it needs no quotes to begin with a dash
        if bare == "!":
            negation = ["!"]
        elif re.match(r"--?[a-zA-Z]", bare) and not is_text:
            uses.append((_NAMES.get(bare, bare.lstrip("-")), negation))
            negation = []
        elif uses:
            uses[-1][1].extend([*negation, bare or re.sub(r"\\(.)", r"\1", quoted)])
            negation = []
    options: dict[str, list[str]] = {}
    for name, words in uses:
        options.setdefault(name, []).append(" ".join(words))
    return options
