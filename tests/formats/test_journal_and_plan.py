"""A journal and a saved plan that commit 067e63b wrote. They hold absolute paths, hence the sandbox."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from natron.host.files import Files

pytestmark = pytest.mark.bed("sandbox")
HERE = Path(__file__).parent
STATE = Path("/srv/home/state")


def natron(*words):
    env = {**os.environ, "NATRON_HOME": str(STATE.parent)}
    done = subprocess.run([sys.executable, "-m", "natron", *words], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done
    return done.stdout


def picture():
    files = Files()
    return {
        path: (info.st_mode, info.st_uid, info.st_gid, files.link_target(path) or files.text(path))
        for path, info in files.walk("/srv/shop")
    }


@pytest.fixture(autouse=True)
def machine():
    for folder in ("/srv/shop", STATE.parent):
        shutil.rmtree(folder, ignore_errors=True)
    subprocess.run(["sh", HERE / "journal-1/machine.sh"], check=True)
    STATE.mkdir(parents=True)
    Path("/etc/natron").mkdir(exist_ok=True)
    Path("/etc/natron/minion").write_text("id: shop1\n")


def test_the_journal_opens_whole_and_is_undone_after_later_runs():
    before = picture()
    natron("apply", "shop")
    shutil.rmtree(STATE / "journal")
    shutil.copytree(HERE / "journal-1/journal", STATE / "journal")
    (old,) = json.loads(natron("history", "--json"))
    shown = json.loads(natron("history", "--json", old["run"]))
    assert (shown["what"], shown["outcome"], shown["changed"]) == ("apply shop", "succeeded", 5)
    assert shown["paths"] == sorted({*before, *picture()})

    natron("call", "--local", "state.single", "file.absent", "name=/srv/shop/conf")
    natron("undo", "-y")
    natron("undo", "-y")
    assert picture() == before


def test_the_plan_is_applied():
    shutil.copy(HERE / "plan-1/plan-1.key", STATE)
    natron("apply", "--plan", str(HERE / "plan-1/plan.json"))
    assert Path("/srv/shop/current/notes").read_text() == "fresh\n"
