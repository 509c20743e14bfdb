"""MySQL and MariaDB accounts."""

from __future__ import annotations

from natron.drivers.mysql import Connection, Server, account, users
from natron.drivers.mysql.users import Proof
from natron.host import Host
from natron.plan import Plan

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, host_: str = "localhost", proof: Proof, via: Connection) -> Plan:
    """Keep an account, and how it logs in.

    Example: {name: shop, host: "%", password: tulip}
    """
    proof.check(host.secrets)
    server = Server(host, via)
    if list(server.reached()) and proof.password and server.settings["user"] == name:
        # An earlier run may have changed the password that we connect with.
        server = server.as_user(name, proof.password)
    if not (yield from server.reached()):
        return
    if not (row := users.find(server, name, host_)):
        statement = proof.statement(server, "CREATE", name, host_)
        yield server.change(f"create the account {name}@{host_}", [statement], {name: "Present"})
    elif not proof.holds(server, row):
        statement = proof.statement(server, "ALTER", name, host_)
        yield server.change(f"change how {name}@{host_} logs in", [statement], {name: "Updated"})


def absent(host: Host, name: str, *, host_: str = "localhost", via: Connection) -> Plan:
    """Drop an account.

    Example: {name: shop, host: "%"}
    """
    server = Server(host, via)
    if (yield from server.reached()) and users.find(server, name, host_):
        yield server.change(f"drop the account {name}@{host_}", [f"DROP USER {account(name, host_)}"], {name: "Absent"})
