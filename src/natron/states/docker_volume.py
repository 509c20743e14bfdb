"""Docker's volumes."""

from __future__ import annotations

from functools import partial

from natron.drivers import docker
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, driver: str | None = None, driver_opts: Data = None, force: bool = False) -> Plan:
    """Keep a volume.

    force: Replace a volume that has another driver, and lose what is in it.
    Example: {name: uploads}
    """
    if not (yield from docker.reached(host)):
        return
    if old := docker.find(host, "volume", name):
        if driver in (None, old["Driver"]):
            return
        if not force:
            hint = "`force: True` replaces it, with an empty one"
            raise Error(f"the volume {name} has the driver {old['Driver']}", hint=hint)
        yield from absent(host, name)
    flags = [f"--driver={driver or 'local'}", *docker.repeated("opt", driver_opts)]
    create = partial(host.run, ["docker", "volume", "create", *flags, "--", name], label="docker volume create")
    yield change(f"create the volume {name}", create, {"created": name})


def absent(host: Host, name: str, *, driver: str | None = None) -> Plan:
    """Remove a volume and what is in it.

    driver: Only if it has this driver.
    Example: {name: uploads}
    """
    if not (yield from docker.reached(host)):
        return
    if (old := docker.find(host, "volume", name)) and driver in (None, old["Driver"]):
        remove = partial(docker.run, host, "volume", "rm", "--", name)
        yield change(f"remove the volume {name}", remove, {"removed": name})
