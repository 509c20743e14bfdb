"""The keys of the pillar that change what a minion does, though no state names them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from natron.diff.contents import Content, named_files, own_python, plain
from natron.host import Host, restrictions
from natron.host.secrets import texts_in
from natron.util.data import Data

_KEYS = frozenset((
    *("beacons", "mine_functions", "proxy", "schedule", "whens", "ssh_signing_policies", "x509_signing_policies"),
    *restrictions.NAMES,
))  # fmt: skip
_PREFIXES = ("mysql.", "postgres.", "pyenv.", "returner.")
_CALLS = {
    "beacons": ("beacons",),
    "mine_functions": ("modules",),
    "proxy": ("proxy",),
    "schedule": ("modules", "returners"),
}


def of(host: Host) -> Iterator[tuple[str, Data]]:
    # Not through the pillar's own methods, by which every host would seem to read all of it.
    for key, value in dict.items(host.pillar):
        if key in _KEYS or str(key).startswith(_PREFIXES):
            yield key, value


def inputs(host: Host, key: str, value: Data) -> Iterator[tuple[str, Content]]:
    """Yield the files of the tree that a setting names, and the Python of each kind that it calls a module of."""
    yield from ((f"salt://{path}", plain(blob)) for path, blob in named_files(host, value))
    words = {word for text in texts_in(value, keys=True) for word in re.findall(r"\w+", text)}
    python = {kind: dict(own_python(host, (kind,))) for kind in _CALLS.get(key, ())}
    called = [files for files in python.values() if any(words & _names(*each) for each in files.items())]
    for files in called:
        yield from files.items()
    yield from own_python(host, ("utils",)) if called else ()


def _names(url: str, module: Content) -> set[str]:
    """Return those by which a module may be called."""
    own = url.split("/")[3].partition(".")[0]
    return {own, *re.findall(r"""(?:__virtualname__\s*=|return)\s*['"](\w+)['"]""", module.text or "")}
