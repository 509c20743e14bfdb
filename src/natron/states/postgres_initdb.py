"""PostgreSQL's data folders."""

from __future__ import annotations

from functools import partial

from natron.drivers import prerequisites
from natron.drivers.postgres import program
from natron.drivers.postgres.clusters import DataFolder, datadir_exists, datadir_init
from natron.host import Host
from natron.plan import Plan
from natron.states.file.steps import change

__all__ = ["present"]


def present(host: Host, name: str, *, settings: DataFolder) -> Plan:
    """Make the folder `name` ready for a server, unless it is.

    Example: {name: /var/lib/pgsql/data, auth: peer}
    """
    if not datadir_exists(host, name):
        if not program(host, "initdb"):
            yield prerequisites.missing_program("initdb")
        yield change(f"initialise {name}", partial(datadir_init, host, name, settings), {name: "Present"}, predicted={})
