"""Where this machine has the keys with which a minion or master in a copy would take its place in the fleet."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import product

from natron import config
from natron.config import Options
from natron.util.cache import Cache
from natron.util.folders import own_folders

_USUAL = ("/etc/salt/pki", "/var/cache/salt", "/var/lib/natron", "/var/lib/natron-master", "/var/cache/natron")
_ROLES = ("minion", "master", "proxy")


def identities(config_dir: str | None) -> list[str]:
    """Return the folders, by the machine's own configuration and by one that is named."""
    found = [*_USUAL, *_below(os.environ.get("NATRON_HOME"))]
    for named, role in product(dict.fromkeys(["/etc/natron", None, config_dir]), _ROLES):
        options = config.read(config.folders(named), role, Options, Cache(None))
        found += [*_below(options.natron_home), *options.config_paths("pki")]
        for salts in filter(None, ["/etc/salt/pki", options.get("pki_dir")]):
            found += [str(salts), f"{options.root_dir}/{salts}"]
    return sorted(set(map(os.path.realpath, found)))


def _below(home: str | None) -> Iterator[str]:
    """The rest of a home, such as its extensions, is no secret."""
    if home:
        yield from own_folders(home)
        yield os.path.join(home, "master")  # of one that runs as another user
