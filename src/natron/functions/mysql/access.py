"""Accounts and grants."""

from __future__ import annotations

from natron.drivers.mysql import Connection, Row, Server, account, grants, users
from natron.drivers.mysql.grants import Grant
from natron.drivers.mysql.users import Proof
from natron.errors import Error, false_on_failure
from natron.host import Host
from natron.util.data import Data

_NO_PROOF = Proof()


def user_list(host: Host, *, via: Connection) -> list[Row]:
    """Return each account's user and host."""
    return Server(host, via).rows("SELECT User, Host FROM mysql.user")


@false_on_failure
def user_info(host: Host, user: str, host_: str = "localhost", *, via: Connection) -> Row | bool:
    """Return an account's row of mysql.user, or False.

    Example: shop
    """
    return users.find(Server(host, via), user, host_) or False


@false_on_failure
def user_exists(
    host: Host,
    user: str,
    host_: str = "localhost",
    password: str | None = None,
    password_hash: str | None = None,
    passwordless: bool = False,
    unix_socket: bool = False,
    password_column: str | None = None,
    *,
    via: Connection,
) -> bool:
    """Return whether an account exists, with the password if one is given.

    Example: shop localhost
    """
    server, proof = Server(host, via), Proof(password, password_hash, passwordless, unix_socket, password_column)
    row = users.find(server, user, host_)
    return row is not None and (not (password or password_hash or passwordless) or proof.holds(server, row))


@false_on_failure
def user_create(host: Host, user: str, host_: str = "localhost", proof: Proof = _NO_PROOF, *, via: Connection) -> bool:
    """Create an account.

    Example: shop localhost unix_socket=True
    """
    return _identify(host, via, "CREATE", user, host_, proof)


@false_on_failure
def user_chpass(host: Host, user: str, host_: str = "localhost", proof: Proof = _NO_PROOF, *, via: Connection) -> bool:
    """Change how an account logs in.

    Example: shop localhost unix_socket=True
    """
    return _identify(host, via, "ALTER", user, host_, proof)


@false_on_failure
def user_remove(host: Host, user: str, host_: str = "localhost", *, via: Connection) -> bool:
    """Drop an account.

    Example: shop localhost
    """
    Server(host, via).table(f"DROP USER {account(user, host_)}")
    return True


@false_on_failure
def verify_login(host: Host, user: str, password: str = "", *, via: Connection) -> bool:
    """Return whether a user can log in.

    Example: shop
    """
    return Server(host, via).as_user(user, password).admits()


@false_on_failure
def user_grants(host: Host, user: str, host_: str = "localhost", *, via: Connection) -> list[str] | bool:
    """Return an account's grants, or False if it does not exist.

    Example: shop
    """
    return grants.listing(Server(host, via), user, host_) or False


@false_on_failure
def grant_exists(host: Host, wanted: Grant, *, via: Connection) -> bool:
    """Return whether an account has privileges.

    Example: select,insert 'shop.*' shop
    """
    lines = grants.listing(Server(host, via), wanted.user, wanted.host)
    return lines is not None and wanted.is_in(lines)


@false_on_failure
def grant_add(host: Host, wanted: Grant, ssl_option: Data = False, *, via: Connection) -> bool:
    """Grant privileges.

    Example: select,insert 'shop.*' shop
    """
    server = Server(host, via)
    if not users.find(server, wanted.user, wanted.host):  # MariaDB would make one, with no password.
        raise Error(f"the account {wanted.user}@{wanted.host} does not exist")
    server.table(*wanted.granting(ssl_option))
    return True


@false_on_failure
def grant_revoke(host: Host, unwanted: Grant, *, via: Connection) -> bool:
    """Revoke privileges.

    Example: insert 'shop.*' shop
    """
    server = Server(host, via)
    server.table(*unwanted.revoking(grants.listing(server, unwanted.user, unwanted.host) or []))
    return True


def _identify(host: Host, via: Connection, verb: str, user: str, origin: str, proof: Proof) -> bool:
    proof.check(host.secrets)
    server = Server(host, via)
    server.table(proof.statement(server, verb, user, origin))
    return True
