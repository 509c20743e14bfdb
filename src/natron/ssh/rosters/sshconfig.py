"""The hosts that an OpenSSH configuration names. How to reach each one is left to OpenSSH."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from glob import glob

from natron.config.master import MasterOptions
from natron.errors import Error, Where
from natron.saltyaml import read_text
from natron.ssh.rosters import Request, Roster

_MAX_INCLUDES = 16  # within each other, as in OpenSSH


def read(request: Request, paths: Sequence[str]) -> Roster:
    named = paths or [*filter(None, [MasterOptions(request.host.options).ssh_config_file])]
    hosts: dict[str, dict[str, list[str]]] = {}
    for path in map(os.path.expanduser, named or ["~/.ssh/config"]):
        for name in _names(path, set(), 0):
            hosts.setdefault(name, {"ssh_args": ["-F", path]} if named else {})
    return Roster(hosts)


def _names(path: str, seen: set[str], depth: int) -> Iterator[str]:
    seen.add(os.path.realpath(path))
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (found := re.match(r"(?i)\s*(host|include)[\s=]+(.*)", line)):
            continue
        try:
            words = shlex.split(found[2], comments=True)
        except ValueError:
            raise Error("a quote is not closed", where=Where(path, number, line)) from None
        if found[1].lower() == "host":
            yield from (word for word in words if not set("*?!") & set(word))
            continue
        if depth >= _MAX_INCLUDES:
            raise Error(f"includes are nested more than {_MAX_INCLUDES} deep", where=Where(path, number, line))
        for word in words:
            for other in sorted(glob(os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(word)))):
                if os.path.isfile(other) and os.path.realpath(other) not in seen:
                    yield from _names(other, seen, depth + 1)
