"""The keys of the pillar that change what a minion does, though no state names them."""

from __future__ import annotations

from collections.abc import Iterator

from natron.host import Host, restrictions
from natron.util.data import Data

_KEYS = frozenset((
    *("beacons", "mine_functions", "proxy", "schedule", "whens", "ssh_signing_policies", "x509_signing_policies"),
    *restrictions.NAMES,
))  # fmt: skip
_PREFIXES = ("mysql.", "postgres.", "pyenv.", "returner.")


def settings(host: Host) -> Iterator[tuple[str, Data]]:
    # Not through the pillar's own methods, by which every host would seem to read all of it.
    for key, value in dict.items(host.pillar):
        if key in _KEYS or str(key).startswith(_PREFIXES):
            yield key, value
