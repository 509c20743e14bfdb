"""A master that copies its history to a real PostgreSQL, and the engines and runners of an extension."""

import json
import os
import signal
import subprocess
from glob import glob
from pathlib import Path

import acme_extension
import pytest
from rig import Rig, until

pytestmark = pytest.mark.bed("with-packages", "nats-server", "postgresql", "--")

TABLES = """
    CREATE TABLE jids (jid varchar(255) PRIMARY KEY, load {0} NOT NULL);
    CREATE TABLE salt_returns (fun varchar(50) NOT NULL, jid varchar(255) NOT NULL, return {0} NOT NULL,
        id varchar(255) NOT NULL, success varchar(10) NOT NULL, full_ret {0} NOT NULL,
        alter_time timestamptz DEFAULT now());
    CREATE TABLE salt_events (id serial, tag varchar(255) NOT NULL CHECK (tag <> 'own/refused'), data {0} NOT NULL,
        alter_time timestamptz DEFAULT now(), master_id varchar(255) NOT NULL);
"""
LOGIN = {"host": "127.0.0.1", "user": "salt", "pass": "tulip-7"}


def sql(statement, database="salt"):
    argv = ["runuser", "-u", "postgres", "--", "psql", "-At", "-v", "ON_ERROR_STOP=1", "-c", statement, database]
    return subprocess.run(argv, capture_output=True, text=True, check=True, cwd="/").stdout.splitlines()


def events(tag):
    return [json.loads(row) for row in sql(f"SELECT data FROM salt_events WHERE tag = '{tag}' ORDER BY id")]


@pytest.fixture(scope="module")
def fleet():
    version = Path(glob("/usr/lib/postgresql/*")[0]).name
    subprocess.run(["pg_createcluster", version, "main"], capture_output=True)
    subprocess.run(["pg_ctlcluster", version, "main", "start", "--", "-o", "-F"], check=True)
    sql("CREATE ROLE salt LOGIN PASSWORD 'tulip-7'", "postgres")
    for database, kind in (("salt", "jsonb"), ("plain", "text")):
        sql(f"CREATE DATABASE {database} OWNER salt ENCODING 'UTF8' TEMPLATE template0", "postgres")
        sql(f"SET ROLE salt; {TABLES.format(kind)}", database)
    sql("INSERT INTO salt_events (tag, data, alter_time, master_id) VALUES ('old', '{}', '2020-01-01', 'boss')")
    with Rig() as rig:
        both = {"extension_dir": str(rig.folder / "extensions"), "osenv": {"driver": "env"}}
        master = rig.add_master(id="boss", **both, peer_run={".*": ["acme.token"]}, keep_jobs_seconds=86400)
        added = master.natron("extension", "add", "acme", "--wheels", acme_extension.wheels(rig.folder / "wheels", "1"))
        assert not added.returncode, added.stderr
        master.environment["PASSWORD"] = LOGIN["pass"]
        master.configure(**{"returner.pgjsonb": {**LOGIN, "pass": "sdb://osenv/PASSWORD"}})
        master.configure(master_job_cache="pgjsonb", event_return="pgjsonb", engines=[{"acme": {"tag": "own/engine"}}])
        master.configure(event_return_whitelist=["own/*", "salt/job/*"], event_return_blacklist=["*/publish"])
        master.start()
        until((master.state / "socket").exists)
        rig.tree("_engines/own.py", "def start(tag):\n    __salt__['event.send'](tag)\n    raise ValueError('oh dear')")
        own = {f"other.returner.postgres.{key}": value for key, value in LOGIN.items()}
        rig.add_minion(
            "web1", **both, **own, engines=[{"second": {"engine_module": "own", "tag": "own/minion"}}]
        ).start()
        rig.await_up("web1")
        yield rig


def test_jobs_and_returns_are_stored_without_secrets(fleet):
    odd = "it's \\ é :x"
    fleet.master.json("exec", "web1", "test.arg", odd, "password=orchid-8", '"a\\0b"')
    query = "SELECT json_build_array(load, success, full_ret) FROM salt_returns JOIN jids USING (jid) WHERE fun = "
    ((load, success, full),) = map(json.loads, until(lambda: sql(f"{query}'test.arg'")))
    assert (load["tgt"], success, full["id"]) == ("web1", "true", "web1")
    assert full["return"] == {"args": [odd, "a\ufffdb"], "kwargs": {"password": "<hidden>"}}
    until(lambda: events(f"salt/job/{load['jid']}/ret/web1"))
    assert not sql(
        "SELECT FROM salt_events WHERE tag LIKE '%/publish' OR tag LIKE 'salt/run/%' OR data::text ~ 'orchid'"
    )
    until(lambda: sql(f"{query}'runner.manage.up'"))
    until(lambda: not events("old"))


def test_an_outage_loses_nothing_and_a_refused_event_blocks_nothing(fleet):
    sql("ALTER ROLE salt NOLOGIN")
    for tag in ("own/refused", "own/kept"):
        fleet.master.json("run", "event.send", tag)
    until(lambda: "event_return pgjsonb is held up" in fleet.master.log())
    sql("ALTER ROLE salt LOGIN")
    until(lambda: events("own/kept"))
    until(lambda: "keeps refusing is left out" in fleet.master.log())
    assert LOGIN["pass"] not in fleet.master.log()


def test_a_minion_returns_to_the_database_that_the_job_names(fleet):
    words = ["--return=postgres", "--return_config=other", "--return_kwargs={db: plain}"]
    assert fleet.master.json("exec", "web1", "test.ping", *words) == {"web1": True}
    assert sql("SELECT fun, id, return, success FROM salt_returns", "plain") == ["test.ping|web1|true|true"]


def test_a_runner_can_tell_which_minion_asks(fleet):
    minion = fleet.minions["web1"]
    assert [minion.json("call", "acme.token", claim)["local"] for claim in ("web1", "db1")] == [True, False]
    assert fleet.master.json("run", "acme.token", "web1", "minion") is False
    assert fleet.master.json("run", "sdb.get", "sdb://osenv/PASSWORD") == LOGIN["pass"]


def test_engines_are_started_again_and_end_with_their_daemon(fleet):
    def is_running(pid):
        return bool(subprocess.run(["grep", "-qs", "^State:.[^Z]", f"/proc/{pid}/status"]).returncode == 0)

    until(lambda: len(events("own/minion")) > 1)
    assert "own.py:3: error: ValueError: oh dear" in fleet.minions["web1"].log()
    first = until(lambda: events("own/engine"))[0]
    assert first["echo"] == "hi"
    os.kill(first["pid"], signal.SIGKILL)
    (second,) = until(lambda: {each["pid"] for each in events("own/engine")} - {first["pid"]})
    assert is_running(second)
    fleet.master.stop(signal.SIGKILL)
    until(lambda: not is_running(second))
