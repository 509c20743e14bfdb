"""Debian's PostgreSQL clusters."""

from __future__ import annotations

from functools import partial

from natron.drivers import prerequisites
from natron.drivers.postgres.clusters import Cluster, cluster_create, cluster_exists, cluster_list, cluster_remove
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan
from natron.states.file.steps import change

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, version: str, cluster: Cluster) -> Plan:
    """Keep a cluster. The settings apply when it is created.

    Example: {name: reports, version: 15, port: 5433}
    """
    if not (yield from prerequisites.installed(host, "pg_lsclusters")):
        return
    title = f"{version}/{name}"
    if not (have := cluster_list(host, verbose=True).get(title)):
        create = partial(cluster_create, host, version, name, cluster=cluster)
        yield change(f"create the cluster {title}", create, {title: "Present"}, predicted={})
    elif cluster.port not in (None, have["port"]) or cluster.datadir not in (None, have["datadir"]):
        port, datadir = have["port"], have["datadir"]
        raise Error(f"the cluster {title} has port {port} and its data in {datadir}, which stay as they are")


def absent(host: Host, name: str, *, version: str) -> Plan:
    """Stop a cluster, and remove it with its data.

    Example: {name: reports, version: 15}
    """
    if host.which("pg_lsclusters") and cluster_exists(host, version, name):
        remove = partial(cluster_remove, host, version, name, stop=True)
        yield change(f"remove the cluster {version}/{name}", remove, {name: "Absent"}, predicted={})
