"""Lint as a master's own minions: one for each platform, environment and choice of the state top files."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from natron import match
from natron.host import Host
from natron.lint import top_files
from natron.remote.resolved import environments
from natron.util.data import Data

MOST_HOSTS = 100  # each costs a whole highstate; what they miss is still checked file by file


def representatives(host: Host, minions: Mapping[str, Data]) -> list[str]:
    """Return the commonest kinds first. `minions` has the grains of each."""
    targets = list(top_files.targets(host, host.tree))
    index = match.Index((each.expression, each.kind, each) for each in targets)
    kinds: dict[object, list[str]] = {}
    for name, grains in sorted(minions.items()):
        names = set()
        for target in index.candidates(name):
            with suppress(match.BadTarget):
                if match.matches(
                    target.expression, target.kind, match.Subject(name, grains, {}, host.options.nodegroups)
                ):
                    names.update(target.names)
        kind = str(grains.get("osfinger")), frozenset(names), *environments(host.options, grains).items()
        kinds.setdefault(kind, []).append(name)
    return [names[0] for names in sorted(kinds.values(), key=len, reverse=True)[:MOST_HOSTS]]
