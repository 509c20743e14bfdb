"""update-alternatives. Red Hat's has no --query, but both kinds keep the same records."""

from __future__ import annotations

import re
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host

RECORDS = ("/var/lib/dpkg/alternatives", "/var/lib/alternatives", "/var/lib/rpm/alternatives")
LINKS = "/etc/alternatives"


class Group(NamedTuple):
    automatic: bool
    link: str
    priorities: dict[str, int]  # by path
    followers: dict[str, list[str]]  # by path, the --slave options that it was installed with


def run(host: Host, *words: str) -> str:
    program = "alternatives" if host.which("alternatives") else "update-alternatives"
    return host.run([program, *words]).stdout.strip()


def current(host: Host, name: str) -> str | None:
    return host.files.link_target(f"{LINKS}/{_checked(name)}")


def read(host: Host, name: str) -> Group | None:
    text = next(filter(None, (host.files.text(f"{folder}/{_checked(name)}") for folder in RECORDS)), None)
    return parse(text) if text else None


def parse(text: str) -> Group:
    """Read the mode, the link, each follower's name and link, a blank line, and then the choices."""
    head, _, body = text.partition("\n\n")
    mode, link, *named = head.split("\n")
    followers = list(zip(named[1::2], named[::2]))
    group, lines = Group(mode == "auto", link, {}, {}), body.split("\n")
    for at in range(0, len(lines) - 1, 2 + len(followers)):
        if path := lines[at]:
            priority = re.match(r"(?:@.*@)?(-?\d+)", lines[at + 1])  # Red Hat's may begin with a family
            group.priorities[path] = int(priority[1]) if priority else 0
            targets = zip(followers, lines[at + 2 :])
            group.followers[path] = [word for pair, target in targets if target for word in ("--slave", *pair, target)]
    return group


def _checked(name: str) -> str:
    if not re.fullmatch(r"[^\s/.-][^\s/]*", name):
        raise Error(f"{name!r} is not the name of a group of alternatives", hint="use a word such as editor")
    return name
