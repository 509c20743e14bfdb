"""A rollout whose step fails on the master itself."""

import json
import subprocess

import pytest
from exchanges import add_user
from rig import Rig, until, written
from served import Api

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
FULL_STORE = """
import os
from natron.errors import Error
from natron.fleet.master.storage.history import History

add_job = History.add_job

async def unless_full(self, job, *more):
    if "rollout" in job.extras and os.path.exists("{flag}"):
        raise Error("the store is <full>")
    return await add_job(self, job, *more)

History.add_job = unless_full
"""


def test_those_who_wait_see_why_it_is_held_up(tmp_path):
    add_user("admin")
    (flag := tmp_path / "full").touch()
    with Rig() as rig, open(tmp_path / "said", "w") as said:
        rig.tree("app.sls", "a: test.succeed_with_changes")
        master = rig.add_master().preload(FULL_STORE.format(flag=flag)).start()
        rig.add_minion("web1").start()
        rig.await_up("web1")
        api = Api(rig, {"admin": ["@runner"]}).start()
        command = master.command("rollout", "--json", "web1", "app")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=said) as watcher:
            try:
                until(lambda: "held up: the store is <full>" in written(tmp_path / "said"))
                (name,) = master.json("run", "rollout.list")
                assert "planning, held up: the store is <full>" in master.natron("rollout").stdout
                assert "held up" in api.send("GET", "/dashboard/rollouts", user="admin").text
                assert "the store is &lt;full&gt;" in api.send("GET", f"/dashboard/rollouts/{name}", user="admin").text
            finally:
                flag.unlink()
            status = json.loads(watcher.communicate(timeout=120)[0])
        assert (watcher.returncode, status["phase"], status["held_up"]) == (0, "done", "")
