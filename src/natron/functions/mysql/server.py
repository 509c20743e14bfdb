"""Queries, status and plugins."""

from __future__ import annotations

from natron.drivers.mysql import Connection, Refused, Row, Server, identifier, literal
from natron.drivers.mysql.queries import query
from natron.errors import false_on_failure
from natron.host import Host
from natron.host.files import Blob
from natron.tree.fetch import fetch
from natron.util.data import Data


def file_query(host: Host, database: str, file_name: str, *, via: Connection) -> dict[str, Data]:
    """Run the SQL of a file, which may be a salt:// source.

    Example: shop salt://shop/schema.sql
    """
    return query(host, database, Blob(path=fetch(host, file_name)).text().removeprefix("\ufeff"), via=via)


def version(host: Host, *, via: Connection) -> str:
    """Return the server's version."""
    return Server(host, via).column("SELECT VERSION()")[0]


def status(host: Host, *, via: Connection) -> dict[str, str]:
    """Return the server's status counters."""
    return {row[0]: row[1] for row in Server(host, via).table("SHOW STATUS")[1:]}


def showvariables(host: Host, *, via: Connection) -> list[Row]:
    """Return a session's variables."""
    return Server(host, via).rows("SHOW VARIABLES")


def showglobal(host: Host, *, via: Connection) -> list[Row]:
    """Return the global variables."""
    return Server(host, via).rows("SHOW GLOBAL VARIABLES")


def processlist(host: Host, *, via: Connection) -> list[Row]:
    """Return what each connection is doing."""
    return Server(host, via).rows("SHOW FULL PROCESSLIST")


def get_master_status(host: Host, *, via: Connection) -> Data:
    """Return the position of the binary log, or an empty list if there is none."""
    return _replication(host, via, "SHOW MASTER STATUS", "SHOW BINARY LOG STATUS")


def get_slave_status(host: Host, *, via: Connection) -> Data:
    """Return a replica's status, or an empty list on another server."""
    return _replication(host, via, "SHOW SLAVE STATUS", "SHOW REPLICA STATUS")


def slave_lag(host: Host, *, via: Connection) -> int:
    """Return how many seconds a replica is behind: -1 on another server, and -2 if it is not replicating."""
    if not (found := get_slave_status(host, via=via)):
        return -1
    return int(found.get("Seconds_Behind_Master") or found.get("Seconds_Behind_Source") or -2)


def plugins_list(host: Host, *, via: Connection) -> list[dict[str, str]]:
    """Return each plugin's name and status."""
    return [{"name": row["Name"], "status": row["Status"]} for row in Server(host, via).rows("SHOW PLUGINS")]


def plugin_status(host: Host, name: str, *, via: Connection) -> str:
    """Return a plugin's status, or "" if it is not installed.

    Example: ed25519
    """
    return next((each["status"] for each in plugins_list(host, via=via) if each["name"].lower() == name.lower()), "")


@false_on_failure
def plugin_add(host: Host, name: str, soname: str | None = None, *, via: Connection) -> bool:
    """Install a plugin.

    Example: ed25519 auth_ed25519
    """
    Server(host, via).table(f"INSTALL PLUGIN {identifier(name)} SONAME {literal(soname or name + '.so')}")
    return True


@false_on_failure
def plugin_remove(host: Host, name: str, *, via: Connection) -> bool:
    """Uninstall a plugin.

    Example: ed25519
    """
    Server(host, via).table(f"UNINSTALL PLUGIN {identifier(name)}")
    return True


def _replication(host: Host, via: Connection, old: str, new: str) -> Data:
    server = Server(host, via)
    try:
        rows = server.rows(old)
    except Refused as refusal:
        if refusal.number != "1064":  # MySQL 8.4 knows only the new words.
            raise
        rows = server.rows(new)
    return rows[0] if rows else []
