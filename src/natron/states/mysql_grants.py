"""What MySQL and MariaDB accounts may do."""

from __future__ import annotations

from natron.drivers.mysql import Connection, Server, account, grants
from natron.drivers.mysql.grants import Grant
from natron.host import Host
from natron.plan import Missing, Plan
from natron.util.data import Data

__all__ = ["absent", "present"]


def present(
    host: Host, name: str, *, wanted: Grant, revoke_first: bool = False, ssl_option: Data = False, via: Connection
) -> Plan:
    """Grant privileges.

    revoke_first: Take away the account's other privileges on the same tables.
    ssl_option: What connections need: a list such as `[{SSL: true}]`, of SSL, X509, CIPHER, ISSUER, SUBJECT.
    Example: {name: shop reads, grant: select, database: "shop.*", user: shop}
    """
    server, statements = Server(host, via), wanted.granting(ssl_option)
    if not (yield from server.reached()):
        return
    if (lines := grants.listing(server, wanted.user, wanted.host)) is None:
        yield Missing(f"the account {wanted.user}@{wanted.host}", hint="require its mysql_user state")
        return
    shown = server.column(f"SHOW CREATE USER {account(wanted.user, wanted.host)}")[0] if ssl_option else ""
    is_secure = not ssl_option or all(each in shown or each == "NONE" for each in grants.requirements(ssl_option))
    if not (is_secure and wanted.is_in(lines, exactly=revoke_first)):
        clearing = wanted.revoking(lines, everything=True) if revoke_first else []
        yield server.change(f"grant {wanted}", clearing + statements, {name: "Present"})


def absent(host: Host, name: str, *, unwanted: Grant, via: Connection) -> Plan:
    """Revoke privileges.

    Example: {name: shop writes, grant: "insert, update", database: "shop.*", user: shop}
    """
    server = Server(host, via)
    if (yield from server.reached()) and (
        statements := unwanted.revoking(grants.listing(server, unwanted.user, unwanted.host) or [])
    ):
        yield server.change(f"revoke {unwanted}", statements, {name: "Absent"})
