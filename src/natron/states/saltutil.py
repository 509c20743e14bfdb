"""Load the tree's own Python anew. It is used where it lies, so there is never anything to copy."""

from __future__ import annotations

from natron.host import Host
from natron.plan import Note, Plan

__all__ = """
    sync_all sync_beacons sync_grains sync_modules sync_pillar sync_proxymodules sync_renderers sync_returners
    sync_states sync_utils
""".split()


def sync_all(host: Host, name: str, *, refresh: bool = True) -> Plan:
    """Let the states that follow see the tree's Python as it is now.

    refresh: False leaves what is loaded as it is.
    Example: {name: sync}
    """
    if refresh:
        host.reload(modules=True)
    yield Note("The tree's modules are used where they lie")


sync_beacons = sync_proxymodules = sync_all
sync_grains = sync_modules = sync_pillar = sync_renderers = sync_returners = sync_states = sync_utils = sync_all
