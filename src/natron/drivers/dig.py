"""DNS look-ups with dig."""

from __future__ import annotations

import re

from natron.errors import Error
from natron.host import Host


def operand(name: str) -> str:
    """Return a machine's name or address, if no program could take it for an option."""
    if not re.fullmatch(r"[\w.:*][\w.:%*/-]*", name):
        raise Error(f"{name!r} is not a host name or address")
    return name


def records(host: Host, name: str, kind: str, nameserver: str | None) -> list[str]:
    """Return the data of a name's records of one type, past any aliases."""
    if not host.which("dig"):
        raise Error("the program dig is not installed", hint="it comes with bind9-dnsutils or bind-utils")
    question = ["-x", operand(name)] if kind == "PTR" else ["-q", operand(name), "-t", kind]
    server = [f"@{operand(nameserver)}"] if nameserver else []
    printed = host.run(["dig", *server, *question, "+noall", "+answer"]).stdout
    answers = (line.split(None, 4) for line in printed.splitlines() if not line.startswith(";"))
    return [answer[4] for answer in answers if len(answer) == 5 and answer[3] == kind]
