"""A PostgreSQL server, through psql. Statements go to its standard input, and the password to its environment."""

from __future__ import annotations

import json
import os
import sys
from typing import TYPE_CHECKING, NamedTuple

from natron.drivers.prerequisites import Ready, missing_program
from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_id
from natron.plan import Change, Missing, Note, Report
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host.process import Completed

_NO_CONNECTION = 2  # psql's status
_LONGEST_NAME = 63  # bytes; the server would cut a longer name short, and we would never find it again

Row = dict[str, Data]


class Connection(NamedTuple):
    """The arguments of functions that say how to connect.

    user: The role to connect as; by default the option postgres.user.
    maintenance_db: The database to connect to; by default postgres.
    runas: The account that runs psql; by default postgres, for a local server.
    """

    user: str | None = None
    host: str | None = None
    port: str | None = None
    maintenance_db: str | None = None
    password: str | None = None
    runas: str | None = None


class Login(NamedTuple):
    """The arguments of states that say how to connect.

    user: The account that runs psql; by default postgres, for a local server.
    db_user: The role to connect as.
    """

    user: str | None = None
    db_user: str | None = None
    db_password: str | None = None
    db_host: str | None = None
    db_port: str | None = None

    def to(self, host: Host, database: str | None) -> Server:
        return Server(host, Connection(self.db_user, self.db_host, self.db_port, database, self.db_password, self.user))


def identifier(name: str) -> str:
    if not name or "\0" in name or len(name.encode()) > _LONGEST_NAME:
        raise Error(f"{name!r} is not a PostgreSQL name", hint=f"a name has 1 to {_LONGEST_NAME} bytes")
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    if "\0" in str(value):
        raise Error("PostgreSQL text cannot hold a null character")
    return "E'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"


def program(host: Host, name: str) -> str | None:
    from glob import glob

    folders = [host.functions["config.option"]("postgres.bins_dir")]
    folders += sorted(glob("/usr/lib/postgresql/*/bin"), key=lambda folder: (len(folder), folder), reverse=True)
    return host.which(name) or next(filter(None, (host.which(f"{each}/{name}") for each in folders if each)), None)


def owner_account(host: Host) -> str | None:
    """Return the account that a local server trusts, if we can become it."""
    if sys.platform == "win32" or os.geteuid():
        return None
    return next((name for name in ("postgres", "pgsql", "_postgresql") if user_id(host, name) is not None), None)


class Server:
    def __init__(self, host: Host, connection: Connection) -> None:
        option = host.functions["config.option"]
        settings = {
            "PGUSER": connection.user or option("postgres.user"),
            "PGHOST": connection.host or option("postgres.host"),
            "PGPORT": connection.port or option("postgres.port"),
            "PGDATABASE": connection.maintenance_db or option("postgres.maintenance_db") or "postgres",
            "PGPASSWORD": connection.password or option("postgres.pass"),
            "PGCLIENTENCODING": "UTF8",
        }
        host.secrets.add(settings["PGPASSWORD"])
        self.host = host
        self._connection = connection
        self._env = {key: str(value) for key, value in settings.items() if value}
        self._is_local = self._env.get("PGHOST", "/").startswith("/")
        self._runas = connection.runas or (owner_account(host) if self._is_local else None)

    def within(self, database: str) -> Server:
        return Server(self.host, self._connection._replace(maintenance_db=database))

    def may_hold_anything(self) -> Ready:
        """For removals: a machine without psql has no server of its own, so nothing is left to remove."""
        if self._is_local and not program(self.host, "psql"):
            yield Note("PostgreSQL is not installed")
            return False
        return (yield from self.reached())

    def reached(self) -> Ready:
        if not program(self.host, "psql"):
            yield missing_program("psql")
        elif self._runas and user_id(self.host, self._runas) is None:
            yield Missing(f"user {self._runas}", hint="require the package of the server")
        elif (done := self._psql("")).retcode == _NO_CONNECTION:
            yield Missing(f"a connection to the database {self._env['PGDATABASE']}", hint=done.stderr.strip())
        else:
            return True
        return False

    def run(self, *statements: str, csv: bool = False) -> str:
        done = self._psql("".join(f"{each}\n;\n" for each in statements), "--csv" if csv else "--tuples-only")
        if done.retcode:
            raise Error(done.stderr.strip().replace("psql:<stdin>:", "psql:line ") or "psql failed")
        return done.stdout

    def rows(self, query: str) -> list[Row]:
        found: list[Row] = json.loads(self.run(f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) q"))
        return found

    def by_name(self, query: str) -> dict[str, Row]:
        return {row.pop("name"): row for row in self.rows(query)}

    def change(self, summary: str, statements: list[str], report: Report) -> Change:
        def act() -> Report:
            self.run(*statements)
            return report

        return Change(summary, act, {})

    def _psql(self, script: str, *options: str) -> Completed:
        argv = [program(self.host, "psql") or "psql", "--no-psqlrc", "--no-password", "--quiet", "--no-align"]
        argv += ["--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse", *options, "--file=-"]  # Terse quotes no statement.
        return self.host.run(argv, stdin=script, env=self._env, user=self._runas, cwd=os.sep, check=False)
