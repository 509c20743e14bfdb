"""Queries, databases and tablespaces."""

from __future__ import annotations

from natron.drivers.postgres import Connection, Row, Server, identifier, literal, objects
from natron.drivers.postgres.objects import Database
from natron.errors import false_on_failure
from natron.host import Host
from natron.util.data import Data


def version(host: Host, via: Connection) -> str:
    """Return the server's version."""
    return Server(host, via).run("SHOW server_version").split()[0]


def psql_query(host: Host, query: str, via: Connection, write: bool = False) -> list[dict[str, str]]:
    """Run a query, and return its rows as mappings of text.

    write: Allow the query to change data.
    Example: 'select * from pg_stat_activity'
    """
    import csv
    import io

    as_sql = f"SELECT {literal(query)} \\gexec"  # so that psql takes nothing in it for a command of its own
    begin = f"BEGIN READ {'WRITE' if write else 'ONLY'}"
    text = Server(host, via).run(begin, "SET datestyle TO ISO, MDY", as_sql, "COMMIT", csv=True)
    return list(csv.DictReader(io.StringIO(text)))


def db_list(host: Host, via: Connection) -> dict[str, Row]:
    """Return each database's owner, encoding, locale, privileges and tablespace."""
    return Server(host, via).by_name(objects.DATABASES)


@false_on_failure
def db_exists(host: Host, name: str, via: Connection) -> bool:
    """Return whether a database exists.

    Example: shop
    """
    return name in db_list(host, via)


@false_on_failure
def db_create(host: Host, name: str, via: Connection, database: Database) -> bool:
    """Create a database.

    Example: shop owner=shop
    """
    Server(host, via).run(database.creation(name))
    return True


@false_on_failure
def db_alter(
    host: Host,
    name: str,
    via: Connection,
    tablespace: str | None = None,
    owner: str | None = None,
    owner_recurse: bool = False,
) -> bool:
    """Change a database's tablespace or owner.

    owner_recurse: Give the owner what is in the database too.
    Example: shop owner=kim
    """
    Server(host, via).run(*objects.alteration("DATABASE", name, {"OWNER TO": owner, "SET TABLESPACE": tablespace}))
    return owner_to(host, name, owner, via) if owner and owner_recurse else True


@false_on_failure
def db_remove(host: Host, name: str, via: Connection) -> bool:
    """Drop a database.

    Example: shop
    """
    Server(host, via).run(objects.removal("DATABASE", name))
    return True


@false_on_failure
def owner_to(host: Host, dbname: str, ownername: str, via: Connection) -> bool:
    """Give a role the schemas, tables, views, sequences and routines of a database.

    Example: shop kim
    """
    server = Server(host, via).within(dbname)
    server.run("BEGIN", *objects.handover(server, ownername), "COMMIT")
    return True


def tablespace_list(host: Host, via: Connection) -> dict[str, Row]:
    """Return each tablespace's owner, privileges, options and location."""
    return Server(host, via).by_name(objects.TABLESPACES)


@false_on_failure
def tablespace_exists(host: Host, name: str, via: Connection) -> bool:
    """Return whether a tablespace exists.

    Example: fast
    """
    return name in tablespace_list(host, via)


@false_on_failure
def tablespace_create(
    host: Host,
    name: str,
    location: str,
    options: dict[str, Data] | None = None,
    owner: str | None = None,
    *,
    via: Connection,
) -> bool:
    """Create a tablespace.

    Example: fast /srv/fast
    """
    Server(host, via).run(objects.tablespace_creation(name, location, options, owner))
    return True


@false_on_failure
def tablespace_alter(
    host: Host,
    name: str,
    via: Connection,
    new_name: str | None = None,
    new_owner: str | None = None,
    set_option: dict[str, Data] | None = None,
    reset_option: str | None = None,
) -> bool:
    """Change a tablespace's name, owner or options.

    Example: fast new_owner=kim
    """
    start = f"ALTER TABLESPACE {identifier(name)}"
    statements = [f"{start} SET {objects.tablespace_options(set_option)}"] if set_option else []
    statements += [f"{start} RESET ({identifier(reset_option)})"] if reset_option else []
    statements += objects.alteration("TABLESPACE", name, {"OWNER TO": new_owner, "RENAME TO": new_name})
    Server(host, via).run(*statements)
    return True


@false_on_failure
def tablespace_remove(host: Host, name: str, via: Connection) -> bool:
    """Drop a tablespace.

    Example: fast
    """
    Server(host, via).run(objects.removal("TABLESPACE", name))
    return True
