"""A MySQL or MariaDB server, through its client. Statements go to standard input, the password to a private file."""

from __future__ import annotations

import os
import re
from functools import cached_property
from typing import NamedTuple

from natron.drivers.prerequisites import Ready, missing_program
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Missing, Report
from natron.util.data import Data

_ESCAPES = {"n": "\n", "t": "\t", "0": "\0"}
_UNREACHABLE = ("2002", "2003", "2005")
_DENIED = ("1045", "1698")

Row = dict[str, Data]


class Connection(NamedTuple):
    """How to connect. Each argument defaults to an option such as mysql.host or mysql.pass.

    connection_default_file: An option file to read. With no file, user or password, the client reads its usual ones.
    """

    connection_host: str | None = None
    connection_port: str | None = None
    connection_user: str | None = None
    connection_pass: str | None = None
    connection_db: str | None = None
    connection_unix_socket: str | None = None
    connection_charset: str | None = None
    connection_default_file: str | None = None
    connection_default_group: str | None = None


class Refused(Error):
    """The client's or the server's own error, with its number."""

    def __init__(self, output: str) -> None:
        found = re.search(r"(?ms)^ERROR (\d+).*", output)  # Before it, the client may quote the whole statement.
        super().__init__((found[0] if found else output).strip())
        self.number = found[1] if found else ""


def identifier(name: str) -> str:
    if "\0" in name:
        raise Error("a MySQL name cannot hold a null character")
    return "`" + name.replace("`", "``") + "`"


def literal(value: object) -> str:
    return "'" + str(value).replace("\\", "\\\\").replace("'", "''").replace("\0", "\\0") + "'"


def account(user: str, origin: str) -> str:
    return f"{literal(user)}@{literal(origin)}"


class Server:
    def __init__(self, host: Host, connection: Connection) -> None:
        option = host.functions["config.option"]
        given = {key.removeprefix("connection_"): value for key, value in connection._asdict().items()}
        self.settings = {key: str(option(f"mysql.{key}") if value is None else value) for key, value in given.items()}
        host.secrets.add(self.settings["pass"])
        self.host = host
        self._connection = connection
        self._client = host.which("mariadb") or host.which("mysql")

    def as_user(self, user: str, password: str) -> Server:
        connection = self._connection._replace(connection_user=user, connection_pass=password, connection_db="")
        return Server(self.host, connection)

    def admits(self) -> bool:
        try:
            self.script("DO 0")
        except Refused as refusal:
            if refusal.number not in _DENIED:
                raise
            return False
        return True

    def reached(self) -> Ready:
        if not self._client:
            yield missing_program("mysql")
            return False
        try:
            self.script("DO 0")
        except Refused as refusal:
            if refusal.number not in _UNREACHABLE + _DENIED:
                raise
            yield Missing("a connection to MySQL", hint=refusal.message)
            return False
        return True

    @cached_property
    def is_mariadb(self) -> bool:
        return "mariadb" in self.column("SELECT VERSION()")[0].lower()

    def table(self, *statements: str) -> list[list[Data]]:
        """Run statements of our own, in the mode that `literal` quotes for. The first row has the headings."""
        return self.script(";\n".join(["SET NAMES utf8mb4", "SET sql_mode = 'NO_ENGINE_SUBSTITUTION'", *statements]))

    def rows(self, query: str) -> list[Row]:
        headings, *rows = self.table(query) or [[]]
        return [dict(zip(headings, row)) for row in rows]

    def column(self, query: str) -> list[str]:
        return [row[0] for row in self.table(query)[1:]]

    def change(self, summary: str, statements: list[str], report: Report) -> Change:
        def act() -> Report:
            self.table(*statements)
            return report

        return Change(summary, act, {})

    def script(self, text: str, database: str | None = None) -> list[list[Data]]:
        from tempfile import TemporaryDirectory

        settings = {**self.settings, "db": database or self.settings["db"]}
        flags = {"host": "host", "port": "port", "user": "user", "db": "database", "unix_socket": "socket"}
        options = [f"--{flag}={settings[key]}" for key, flag in flags.items() if settings[key]]
        # Binary mode keeps the client from acting on commands of its own, such as `system`.
        options += ["--batch", "--binary-mode", f"--default-character-set={settings['charset'] or 'utf8mb4'}"]
        with TemporaryDirectory() as private:
            if settings["user"] or settings["pass"] or settings["default_file"]:
                path = os.path.join(private, "client.cnf")
                with open(path, "w", encoding="utf-8") as file:
                    file.write(self._option_file())
                options.insert(0, f"--defaults-file={path}")
            done = self.host.run([self._client or "mysql", *options], stdin=text, check=False)
        if done.retcode:
            raise Refused(done.stderr)
        return [[_value(cell) for cell in line.split("\t")] for line in done.stdout.split("\n")[:-1]]

    def _option_file(self) -> str:
        text = ""
        if path := self.settings["default_file"]:
            if (given := self.host.files.text(os.path.expanduser(path))) is None:
                raise Error(f"the option file {path} does not exist")
            group = self.settings["default_group"]
            text = given.replace(f"[{group}]", "[client]") if group else given
        if password := self.settings["pass"]:
            quoted = password.replace("\\", "\\\\").replace("\n", "\\n").replace('"', '\\"')
            text += f'\n[client]\npassword="{quoted}"\n'
        return text


def _value(cell: str) -> str | None:
    return None if cell == "NULL" else re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell)
