"""SQL that a state run sends to MySQL or MariaDB."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from natron.drivers.mysql import Connection, Server
from natron.drivers.mysql import queries as server
from natron.drivers.mysql.databases import db_exists
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.plan import Change, Missing, Plan, Report
from natron.tree.fetch import fetch
from natron.util.data import Data

__all__ = ["run", "run_file"]


class Output(NamedTuple):
    """Where a result goes.

    output: A file, or `grain`.
    grain, key: The grain to set, and the key within it.
    overwrite: False runs the SQL only while the output does not exist.
    """

    output: str | None = None
    grain: str | None = None
    key: str | None = None
    overwrite: bool = True

    def exists(self, host: Host) -> bool:
        if self.output != "grain":
            return bool(self.output and host.files.exists(self.output))
        return self.grain in host.grains and (not self.key or self.key in host.grains[str(self.grain)])

    def save(self, host: Host, result: Mapping[str, Data]) -> None:
        rows = [dict(zip(result["columns"], row)) for row in result.get("results", ())]
        if self.output == "grain":
            value: Data = rows if "results" in result else dict(result)
            whole = {**host.grains.get(str(self.grain), {}), self.key: value} if self.key else value
            host.functions["grains.setval"](self.grain, whole)
        elif self.output:
            lines = [f"{column}:{cell}\n" for row in rows or [dict(result)] for column, cell in row.items()]
            host.files.replace(self.output, Blob.of("".join(lines)))


def run(
    host: Host, name: str, *, database: str, query: str, keep: Output, check_db_exists: bool = True, via: Connection
) -> Plan:
    """Run SQL.

    check_db_exists: False runs it outside any database if `database` does not exist.
    Example: {name: count, database: shop, query: "select count(*) from orders", output: /root/orders.txt}
    """
    if keep.output == "grain" and not keep.grain:
        raise Error("`output: grain` needs the argument grain")
    if (not keep.overwrite and keep.exists(host)) or not (yield from Server(host, via).reached()):
        return
    exists = db_exists(host, database, via=via)
    if check_db_exists and not exists:
        yield Missing(f"the database {database}", hint="require its mysql_database state")

    def act() -> Report:
        keep.save(host, server.query(host, database if exists else "", query, via=via))
        return {"query": "Executed"}

    yield Change(f"run the SQL of {name}", act, {}, (keep.output,) if keep.output and keep.output != "grain" else ())


def run_file(
    host: Host,
    name: str,
    *,
    database: str,
    query_file: str,
    keep: Output,
    check_db_exists: bool = True,
    via: Connection,
) -> Plan:
    """Run the SQL of a file, which may be a salt:// source.

    Example: {name: schema, database: shop, query_file: "salt://shop/schema.sql"}
    """
    if not query_file.startswith("/") or host.files.exists(query_file):
        text = Blob(path=fetch(host, query_file)).text().removeprefix("\ufeff")
        yield from run(host, name, database=database, query=text, keep=keep, check_db_exists=check_db_exists, via=via)
    else:
        yield Missing(query_file, hint="require the state that writes it")
