"""Refresh what a run has read."""

from __future__ import annotations

from collections.abc import Callable

from natron.host import Host
from natron.schedule.stored import ask_daemon
from natron.util.data import Data

_KINDS = (
    "beacons",
    "proxy",
    "grains",
    "modules",
    "pillar",
    "renderers",
    "returners",
    "states",
    "utils",
    "sdb",
    "engines",
)
_NAMES = {"proxy": "proxymodules"}


def refresh_grains(host: Host, refresh_pillar: bool = True, **ignored: Data) -> bool:
    """Collect the grains anew."""
    host.reload(grains=True, pillar=refresh_pillar)
    if refresh_pillar:
        refresh_beacons(host)
    return True


def refresh_modules(host: Host, **ignored: Data) -> bool:
    """Load the tree's own modules anew."""
    host.reload(modules=True)
    return True


def refresh_pillar(host: Host, wait: bool = False, timeout: float = 30, clean_cache: bool = True) -> bool:
    """Compile the pillar anew, and have the minion take up its schedule and beacons.

    The pillar is never cached, and this always waits, so the arguments make no difference.
    """
    host.reload(pillar=True)
    return refresh_beacons(host)


def refresh_beacons(host: Host) -> bool:
    """Have the minion take up the pillar's schedule and beacons, and load the tree's own beacons anew."""
    # A pillar file may call this, while it is being rendered for that very purpose.
    if host.options["__role"] != "master" and not host.options.get("__surveying__"):
        ask_daemon(host, "review")
    return True


pillar_refresh = refresh_pillar


def sync_all(host: Host, saltenv: str | None = None, refresh: bool = True, **ignored: Data) -> dict[str, list[str]]:
    """Reload the tree's own Python, and return its modules by kind."""
    host.reload(grains=refresh, modules=True)
    if refresh:
        refresh_beacons(host)
    found = {kind: [f"{kind}.{name}" for name in _modules(host, kind, saltenv)] for kind in _KINDS}
    return {_NAMES.get(kind, kind): names for kind, names in found.items()}


def _sync(kind: str) -> Callable[..., list[str]]:
    def sync(host: Host, saltenv: str | None = None, refresh: bool = True, **ignored: Data) -> list[str]:
        return sync_all(host, saltenv, refresh)[_NAMES.get(kind, kind)]

    sync.__doc__ = f"Reload the tree's own Python, and return the modules in `_{kind}`."
    return sync


sync_beacons, sync_proxymodules, sync_grains, sync_modules, sync_pillar = map(_sync, _KINDS[:5])
sync_renderers, sync_returners, sync_states, sync_utils, sync_sdb, sync_engines = map(_sync, _KINDS[5:])


def list_extmods(host: Host) -> dict[str, list[str]]:
    """Return the tree's own modules by kind."""
    return {kind: names for kind in _KINDS if (names := _modules(host, kind, None))}


def clear_cache(host: Host) -> bool:
    """Delete natron's cache folder, which only ever saves time."""
    if host.files.is_dir(host.folders.cache):
        host.files.remove(host.folders.cache)
    return True


def _modules(host: Host, kind: str, saltenv: str | None) -> list[str]:
    environments = saltenv.split(",") if saltenv else host.tree.environments()
    paths = (path for name in environments for path in host.tree.files(name, f"_{kind}") if path.endswith(".py"))
    return sorted({path.split("/", 1)[1].removesuffix(".py").replace("/", ".") for path in paths})
