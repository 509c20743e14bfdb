"""initdb's data folders, and Debian's clusters."""

from __future__ import annotations

import os
from collections.abc import Mapping
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from natron.drivers.postgres import owner_account, program
from natron.host import Host
from natron.host.owners import ids
from natron.util.data import Data


class Cluster(NamedTuple):
    """How a cluster is created."""

    port: int | None = None
    locale: str | None = None
    encoding: str | None = None
    datadir: str | None = None
    allow_group_access: bool = False
    data_checksums: bool = False
    wal_segsize: int | None = None


class DataFolder(NamedTuple):
    """How a data folder is created.

    auth: The method for local connections.
    user, password: The first superuser's.
    runas: The account that runs initdb; by default postgres.
    """

    auth: str = "password"
    user: str | None = None
    password: str | None = None
    encoding: str = "UTF8"
    locale: str | None = None
    waldir: str | None = None
    checksums: bool = False
    runas: str | None = None


def cluster_list(host: Host, verbose: bool = False) -> Data:
    """Return Debian's clusters as version/name.

    verbose: Return a mapping with each one's port, status, user, data folder and log.
    """
    rows = [line.split() for line in host.run(["pg_lsclusters", "--no-header"]).stdout.splitlines()]
    found = {
        f"{row[0]}/{row[1]}": {**dict(zip(("status", "user", "datadir", "log"), row[3:])), "port": int(row[2])}
        for row in rows
    }
    return found if verbose else list(found)


def cluster_exists(host: Host, version: str, name: str = "main") -> bool:
    """Return whether a cluster exists.

    Example: 15 main
    """
    return f"{version}/{name}" in cluster_list(host)


def cluster_create(host: Host, version: str, name: str = "main", *, cluster: Cluster) -> str:
    """Create a cluster.

    Example: 15 reports port=5433
    """
    ours = {"port": cluster.port, "locale": cluster.locale, "encoding": cluster.encoding, "datadir": cluster.datadir}
    initdb = ["--allow-group-access"] * cluster.allow_group_access + ["--data-checksums"] * cluster.data_checksums
    initdb += _options({"wal-segsize": cluster.wal_segsize})
    return host.run(["pg_createcluster", *_options(ours), "--", version, name, *initdb]).stdout


def cluster_remove(host: Host, version: str, name: str = "main", stop: bool = False) -> str:
    """Remove a cluster and its data.

    Example: 15 reports stop=True
    """
    return host.run(["pg_dropcluster", *["--stop"] * stop, "--", version, name]).stdout


def datadir_exists(host: Host, name: str) -> bool:
    """Return whether a folder holds a server's data.

    Example: /var/lib/pgsql/data
    """
    return host.files.is_file(os.path.join(name, "PG_VERSION"))


def datadir_init(host: Host, name: str, settings: DataFolder) -> bool:
    """Make a folder ready for a server.

    Example: /var/lib/pgsql/data auth=peer
    """
    host.secrets.add(settings.password)
    runas = settings.runas or owner_account(host)
    options = {
        "pgdata": name,
        "auth": settings.auth,
        "username": settings.user,
        "encoding": settings.encoding,
        "locale": settings.locale,
        "waldir": settings.waldir,
    }
    argv = [program(host, "initdb") or "initdb", *_options(options), *["--data-checksums"] * settings.checksums]
    with NamedTemporaryFile("w", encoding="utf-8") as secret:
        if settings.password:
            print(settings.password, file=secret, flush=True)
            if runas:
                os.chown(secret.name, *ids(host, runas, None))
            argv.append(f"--pwfile={secret.name}")
        host.run(argv, user=runas, cwd=os.sep)
    return True


def _options(values: Mapping[str, Data]) -> list[str]:
    return [f"--{key}={value}" for key, value in values.items() if value]
