"""Load the tree's own Python anew. It is used where it lies, so there is never anything to copy."""

from __future__ import annotations

from collections.abc import Callable

from natron.errors import Error
from natron.host import Host
from natron.plan import Note, Plan

__all__ = """
    sync_all sync_beacons sync_grains sync_modules sync_pillar sync_proxymodules sync_renderers sync_returners
    sync_states sync_utils sync_engines sync_sdb sync_thorium sync_clouds sync_executors sync_log_handlers
    sync_matchers sync_output sync_outputters sync_resources sync_serializers sync_tops sync_wrapper
""".split()


def sync_all(host: Host, name: str, *, refresh: bool = True) -> Plan:
    """Let the states that follow see the tree's Python as it is now.

    refresh: False leaves what is loaded as it is.
    Example: {name: sync}
    """
    if refresh:
        host.reload(modules=True)
    yield Note("The tree's modules are used where they lie")


sync_beacons = sync_proxymodules = sync_engines = sync_sdb = sync_tops = sync_all
sync_grains = sync_modules = sync_pillar = sync_renderers = sync_returners = sync_states = sync_utils = sync_all


def _not_loaded(kind: str) -> Callable[..., Plan]:
    def sync(host: Host, name: str, *, refresh: bool = True) -> Plan:
        for saltenv in host.tree.environments():
            for path in (path for path in host.tree.files(saltenv, f"_{kind}") if path.endswith(".py")):
                raise Error(f"natron does not load modules of this kind, and the tree has {path}")
        yield Note(f"The tree has nothing in _{kind}")

    sync.__doc__ = (
        f"Succeed if the tree has no modules in `_{kind}`, which natron does not load.\n\nExample: {{name: sync}}"
    )
    return sync


sync_clouds, sync_executors, sync_log_handlers = map(_not_loaded, ("clouds", "executors", "log_handlers"))
sync_matchers, sync_resources, sync_serializers = map(_not_loaded, ("matchers", "resources", "serializers"))
sync_thorium, sync_wrapper = map(_not_loaded, ("thorium", "wrapper"))
sync_output = sync_outputters = _not_loaded("output")
