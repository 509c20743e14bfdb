"""The `postgres` and `pgjsonb` returners. They fill Salt's three tables through psql, in one transaction."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from natron.drivers.postgres import literal, program
from natron.drivers.returners import Request, setting
from natron.errors import Error
from natron.host import Host
from natron.host.secrets import with_texts
from natron.render.filters.formats import jsonable
from natron.util.data import Data

_TIMEOUT_S = 120
_SSL = {name: f"PG{name.upper()}" for name in ("sslmode", "sslcert", "sslkey", "sslrootcert", "sslcrl")}
_VARIABLES = {"host": "PGHOST", "port": "PGPORT", "user": "PGUSER", "db": "PGDATABASE", **_SSL}
_VARIABLES |= {"pass": "PGPASSWORD", "passwd": "PGPASSWORD", "connect_timeout": "PGCONNECT_TIMEOUT"}
_DEFAULTS = {"PGPORT": "5432", "PGCONNECT_TIMEOUT": "10", "PGCLIENTENCODING": "UTF8"}
_DEFAULTS |= dict.fromkeys(("PGHOST", "PGUSER", "PGDATABASE", "PGPASSWORD"), "salt")


def store(host: Host, name: str, requests: Sequence[Request]) -> None:
    job = requests[0][1][0] if requests[0][0] == "returner" else {}
    environment = _environment(host, name, job)
    script = "".join(f"{statement};\n" for request in requests for statement in _statements(host, name, request))
    if not (psql := program(host, "psql")):
        raise Error(f"the returner {name} needs psql", hint="install PostgreSQL's client")
    argv = [psql, "--no-psqlrc", "--no-password", "--quiet", "--single-transaction", "--file=-"]
    argv += ["--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]
    done = host.run(argv, stdin=script, env=environment, timeout=_TIMEOUT_S, check=False)
    if done.retcode:
        raise Error(f"the returner {name} failed: {done.stderr.strip()}")


def _environment(host: Host, name: str, job: Mapping[str, Data]) -> dict[str, str]:
    """Salt's manual spells the alternative both with and without `returner`."""
    found, given = dict(_DEFAULTS), job.get("ret_kwargs") or {}
    if unknown := sorted(map(str, given.keys() - _VARIABLES.keys())):
        raise Error(f"the returner {name} has no setting {unknown[0]}", hint=f"use {', '.join(_VARIABLES)}")
    for key, variable in _VARIABLES.items():
        short = setting(host, f"{job['ret_config']}.{name}", key, {}) if job.get("ret_config") else None
        for value in (setting(host, f"returner.{name}", key, job), short, given.get(key)):
            if value not in (None, "None"):
                found[variable] = str(value)
    return found


def _statements(host: Host, name: str, request: Request) -> Iterator[str]:
    verb, arguments = request
    if verb == "returner":
        job = {key: value for key, value in arguments[0].items() if key != "ret_kwargs"}  # which may hold a password
        job = host.secrets.hide_within(job)
        row = {"fun": _text(job["fun"], 50), "jid": _text(job.get("jid", "req")), "id": _text(job["id"])}
        row |= {"return": _json(job["return"]), "full_ret": _json(job)}
        yield _insert("salt_returns", {**row, "success": _text(str(bool(job.get("success"))).lower())})
    elif verb == "save_load":
        yield f"{_insert('jids', {'jid': _text(arguments[0]), 'load': _json(arguments[1])})} ON CONFLICT DO NOTHING"
    elif verb == "event_return":
        for event in arguments[0]:
            row = {"tag": _text(event["tag"]), "data": _json(event["data"]), "master_id": _text(host.options.id)}
            yield _insert("salt_events", row)
    elif (
        name == "pgjsonb"
        and (seconds := host.options.get("keep_jobs_seconds"))
        and not host.options.get("archive_jobs")
    ):
        old = f"alter_time < now() - make_interval(secs => {float(seconds)})"
        kept = f"SELECT FROM salt_returns r WHERE r.jid = jids.jid AND NOT {old}"
        yield f"DELETE FROM jids WHERE jid IN (SELECT jid FROM salt_returns WHERE {old}) AND NOT EXISTS ({kept})"
        yield from (f"DELETE FROM {table} WHERE {old}" for table in ("salt_returns", "salt_events"))


def _insert(table: str, row: Mapping[str, str]) -> str:
    columns = ", ".join(f'"{column}"' for column in row)
    return f"INSERT INTO {table} ({columns}) VALUES ({', '.join(row.values())})"


def _text(value: Data, width: int = 255) -> str:
    """The JSON beside it has the whole of a value that its column is too narrow for."""
    return literal(_storable(",".join(value) if isinstance(value, list) else str(value))[:width])


def _json(value: Data) -> str:
    """PostgreSQL takes neither NaN nor a null character."""
    plain = json.loads(json.dumps(value, default=jsonable, skipkeys=True), parse_constant=str)
    return literal(json.dumps(with_texts(plain, _storable)))


def _storable(text: str) -> str:
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)
