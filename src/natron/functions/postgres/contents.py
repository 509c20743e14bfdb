"""Schemas, extensions and languages."""

from __future__ import annotations

from typing import NamedTuple

from natron.drivers.postgres import Connection, Login, Row, Server, identifier, objects
from natron.errors import false_on_failure
from natron.host import Host


class InDatabase(NamedTuple):
    """A connection whose database comes first."""

    maintenance_db: str
    user: str | None = None
    host: str | None = None
    port: str | None = None
    password: str | None = None
    runas: str | None = None

    def server(self, host: Host) -> Server:
        return Server(host, Connection(**self._asdict()))


def schema_list(host: Host, dbname: str, login: Login) -> dict[str, Row]:
    """Return each schema's owner and privileges.

    Example: shop
    """
    return login.to(host, dbname).by_name(objects.SCHEMAS)


def schema_get(host: Host, dbname: str, name: str, login: Login) -> Row | None:
    """Return a schema's owner and privileges.

    Example: shop sales
    """
    return schema_list(host, dbname, login).get(name)


@false_on_failure
def schema_exists(host: Host, dbname: str, name: str, login: Login) -> bool:
    """Return whether a schema exists.

    Example: shop sales
    """
    return name in schema_list(host, dbname, login)


@false_on_failure
def schema_create(host: Host, dbname: str, name: str, owner: str | None = None, *, login: Login) -> bool:
    """Create a schema.

    Example: shop sales
    """
    login.to(host, dbname).run(objects.schema_creation(name, owner))
    return True


@false_on_failure
def schema_remove(host: Host, dbname: str, name: str, login: Login) -> bool:
    """Drop an empty schema.

    Example: shop sales
    """
    login.to(host, dbname).run(objects.removal("SCHEMA", name))
    return True


def available_extensions(host: Host, via: Connection) -> dict[str, Row]:
    """Return the extensions that the server has files for."""
    return Server(host, via).by_name(objects.AVAILABLE_EXTENSIONS)


def installed_extensions(host: Host, via: Connection) -> dict[str, Row]:
    """Return a database's extensions."""
    return Server(host, via).by_name(objects.EXTENSIONS)


def get_available_extension(host: Host, name: str, via: Connection) -> Row | None:
    """Describe an extension that the server has files for.

    Example: hstore
    """
    return available_extensions(host, via).get(name)


def get_installed_extension(host: Host, name: str, via: Connection) -> Row | None:
    """Describe an extension of a database.

    Example: hstore maintenance_db=shop
    """
    return installed_extensions(host, via).get(name)


@false_on_failure
def is_available_extension(host: Host, name: str, via: Connection) -> bool:
    """Return whether the server has the files for an extension.

    Example: hstore
    """
    return name in available_extensions(host, via)


@false_on_failure
def is_installed_extension(host: Host, name: str, via: Connection) -> bool:
    """Return whether a database has an extension.

    Example: hstore maintenance_db=shop
    """
    return name in installed_extensions(host, via)


@false_on_failure
def create_extension(
    host: Host,
    name: str,
    if_not_exists: bool = True,
    schema: str | None = None,
    ext_version: str | None = None,
    from_version: str | None = None,
    *,
    via: Connection,
) -> bool:
    """Install an extension in a database, or move or update it.

    Example: hstore maintenance_db=shop
    """
    server = Server(host, via)
    server.run(*objects.extension_statements(server, name, schema, ext_version, from_version, if_not_exists))
    return True


@false_on_failure
def drop_extension(
    host: Host, name: str, if_exists: bool = True, restrict: bool = False, cascade: bool = False, *, via: Connection
) -> bool:
    """Drop an extension.

    cascade: Drop what depends on it too, unless `restrict` is set.
    Example: hstore maintenance_db=shop
    """
    Server(host, via).run(objects.removal("EXTENSION", name, if_exists=if_exists, cascade=cascade and not restrict))
    return True


def language_list(host: Host, via: InDatabase) -> dict[str, str]:
    """Return a database's languages.

    Example: shop
    """
    return {name: name for name in via.server(host).by_name(objects.LANGUAGES)}


@false_on_failure
def language_exists(host: Host, name: str, via: InDatabase) -> bool:
    """Return whether a database has a language.

    Example: plpgsql shop
    """
    return name in language_list(host, via)


@false_on_failure
def language_create(host: Host, name: str, via: InDatabase) -> bool:
    """Install a language in a database.

    Example: plperl shop
    """
    via.server(host).run(f"CREATE EXTENSION {identifier(name)}")
    return True


@false_on_failure
def language_remove(host: Host, name: str, via: InDatabase) -> bool:
    """Drop a language from a database.

    Example: plperl shop
    """
    via.server(host).run(objects.removal("EXTENSION", name))
    return True
