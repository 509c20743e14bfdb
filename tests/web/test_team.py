"""A change goes from a merge to the whole fleet as docs/team.md tells it; `-s` prints that page's output."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from exchanges import PASSWORD, add_user
from rig import NATRON, Rig, until
from served import Api

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
HOSTS = ("web1", "web2", "web3")
TREE = Path("/srv/git/states")
APP = """\
/etc/app/{{ grains.id }}.conf:
  file.managed:
    - contents: port = %s
    - makedirs: true
"""
CHECK = ("--check-function", "app.healthy")
LOOKING = ["release.list", "rollout.list", "rollout.status", "jobs.lookup_jid"]
PROPOSING = {"rollout.start": {"approval": True}}
RULES = {
    "junior": [{"@runner": [*LOOKING, PROPOSING]}, {"web*": ["state.apply", "cp.get_file_str"]}],
    "senior": [".*", "@runner"],
    "eager": ["@runner", {"@runner": [PROPOSING]}],  # may call any runner, and still needs approval
    "peer": [{"@runner": [*LOOKING, PROPOSING, "rollout.approve"]}],
}


def git(*words):
    who = ["-c", "user.name=Junior", "-c", "user.email=junior@example.com"]
    subprocess.run(["git", "-C", TREE, *who, *words], check=True, capture_output=True)


def merge(port):
    git("checkout", "-b", f"port-{port}")
    (TREE / "app.sls").write_text(APP % port)
    git("commit", "-am", f"Listen on {port}")
    git("checkout", "main")
    git("merge", "--no-ff", "-m", "Merge", f"port-{port}")
    git("branch", "-d", f"port-{port}")


def ports():
    return [Path(f"/etc/app/{name}.conf").read_text().split()[-1] for name in HOSTS]


class Team:
    def __init__(self, rig, api):
        self.master, self.api = rig.master, api
        self._folder = rig.folder

    def __call__(self, user, *words, status=0, **environment):
        """Run a command as from the user's own laptop."""
        environment = {**os.environ, "XDG_STATE_HOME": str(self._folder / user), **environment}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "input": PASSWORD}
        done = subprocess.run([*NATRON, *words], env=environment, text=True, timeout=180, **streams)
        print(f"{user}$ natron {shlex.join(words)}\n{done.stdout}")
        assert done.returncode == status, done.stdout
        return done.stdout

    def propose(self, user, *words, **environment):
        shown = self(user, "rollout", *words, status=4, **environment)
        return re.search(r"Rollout (\d+)", shown)[1], shown

    def hosts(self):
        return {name: it["hosts"] for name, it in self.master.json("run", "release.list").items() if it["hosts"]}


@pytest.fixture(scope="module")
def team():
    files = {
        "top.sls": "base: {'web*': [app]}",
        "app.sls": APP % 8080,
        "_modules/app.py": "def healthy():\n    return 'O' not in open(f'/etc/app/{__grains__[\"id\"]}.conf').read()",
        "orch/start.sls": "rollout.start: {salt.runner: [tgt: web1, to: r1]}",
        "orch/nested.sls": "state.orchestrate: {salt.runner: [mods: orch.start]}",
        "orch/approve.sls": "rollout.approve: {salt.runner: [id_: '{{ pillar.id }}']}",
    }
    for name, text in files.items():
        (TREE / name).parent.mkdir(parents=True, exist_ok=True)
        (TREE / name).write_text(text)
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Begin"]):
        git(*words)
    for name in RULES:
        add_user(name)
    with Rig() as rig:
        rig.start(
            *HOSTS, releases="pinned", file_roots={}, gitfs_remotes=[f"file://{TREE}"], fileserver_backend=["git"]
        )
        team = Team(rig, api := Api(rig, RULES).start())
        for name in RULES:
            team(name, "login", api.url, "--ca", str(api.state / "api.crt"), "--username", name)
        assert rig.master.natron("exec", "*", "state.apply").returncode == 0
        yield team
        assert "Traceback" not in rig.master.log() + api.log()


def test_from_a_merge_to_the_whole_fleet(team):
    def scheduled_highstate():
        now = team.master.json("exec", "*", "schedule.add", "tick", "function=state.apply", "seconds=1")
        assert all(each["result"] for each in now.values())
        words = ("run", "state.event", "salt/job/*/ret/*", "since=1h", "follow=False")

        def returns():
            events = [json.loads(line.partition("\t")[2]) for line in team.master.natron(*words).stdout.splitlines()]
            return {each["id"] for each in events if each.get("schedule") == "tick" and not each["retcode"]}

        until(lambda: returns() == set(HOSTS))
        assert team.master.natron("exec", "*", "schedule.delete", "tick").returncode == 0

    merge("8O81")
    team("junior", "exec", "web*", "state.apply", "--out=quiet")
    assert "8080" in team("junior", "exec", "web1", "cp.get_file_str", "salt://app.sls")
    team("junior", "release")
    assert (ports(), team.hosts()) == (["8080"] * 3, {"r1": list(HOSTS)})

    first, shown = team.propose("junior", "web*", *CHECK)
    assert "file.managed /etc/app/web1.conf (1 host)" in shown
    assert "may not run rollout.approve" in team("junior", "rollout", "--approve", first, status=1)
    merge("9999")  # which nobody has proposed
    assert "junior proposes the release r2" in team("senior", "rollout", "--watch", first, status=4)
    assert "failed, as the canary failed" in team("senior", "rollout", "--approve", first, status=1)
    assert (ports(), team.hosts()) == (["8O81", "8080", "8080"], {"r1": list(HOSTS)})

    assert f"1 host: the check of the rollout {first} failed" in team("senior", "status", status=2)

    scheduled_highstate()
    assert ports() == ["8080"] * 3
    team("senior", "status")
    team("junior", "release")

    merge("8081")
    second, _ = team.propose("junior", "web*", *CHECK)
    page = team.api.send("GET", f"/dashboard/rollouts/{second}", user="senior").text
    assert all(text in page for text in ('value="approve"', "junior proposes the release r3", "app.healthy"))
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert team.api.send("POST", f"/dashboard/rollouts/{second}", "verb=approve", form, user="senior").status == 303
    assert "done (3 done)" in team("junior", "rollout", "--watch", second)
    team("junior", "release")
    assert (ports(), team.hosts()) == (["8081"] * 3, {"r3": list(HOSTS)})
    approvals = [each for each in team.api.audit() if each["action"] == "approve"]
    print(json.dumps(approvals[-1]))
    named = [(each["proposer"], each["approver"], each["release"]) for each in approvals]
    assert named[-2:] == [("junior", "senior", "r2"), ("junior", "senior", "r3")]


def test_nobody_gets_round_an_approval(team):
    def refused(user, *words, **environment):
        return team(user, *words, status=1, **environment)

    def with_token(user):
        token = team(user, "run", "--out=json", "token.create", user, "scope=['@runner']", "expires=1h")
        return {"NATRON_URL": team.api.url, "NATRON_TOKEN": json.loads(token), "NATRON_CA": str(api_ca)}

    api_ca, before = team.api.state / "api.crt", team.hosts()
    own, _ = team.propose("eager", "web1", "--to=r1", **(token := with_token("eager")))
    assert "is proposed" in refused("eager", "rollout", "--resume", own)
    assert "nobody approves their own" in refused("eager", "rollout", "--approve", own)
    assert "nobody approves their own" in refused("eager", "rollout", "--approve", own, **token)
    through_sudo = team.master.natron("rollout", "--approve", own, env={**os.environ, "SUDO_USER": "Eager"})
    assert "nobody approves their own" in through_sudo.stderr
    by_orchestration = refused("senior", "run", "state.orchestrate", "orch.approve", f"pillar={{id: '{own}'}}")
    assert ("only a person" in by_orchestration, " salt://orch/approve.sls:1" in by_orchestration) == (True, True)
    assert "may not run salt.cmd" in refused("eager", "run", "salt.cmd", "cmd.run", "true")
    assert "may not run salt.execute" in refused("eager", "run", "salt.execute", "web1", "test.ping")
    audited = [(each["action"], each["user"]) for each in team.api.audit() if each.get("rollout") == own]
    assert audited == [("refused", name) for name in ("eager", "token:eager@eager", "sudo_Eager", "senior")]
    assert "may not run http.query" in refused("eager", "run", "http.query", f"{team.api.url}/healthz")
    assert "no pillar=" in refused("eager", "rollout", "web2", "pillar={port: 1}")
    team("eager", "rollout", "--abort", own)
    team("eager", "run", "token.revoke", "eager")
    assert "put a valid token into NATRON_TOKEN" in refused("eager", "rollout", **token)

    assert "proposed" in refused("eager", "run", "state.orchestrate", "orch.nested")  # so no later step may count on it
    nested = max(team.master.json("run", "rollout.list"))
    assert "eager proposes" in team("peer", "rollout", "--watch", nested, status=4)
    assert team.hosts() == before
    team("peer", "rollout", "--approve", nested)
    assert "may not undo" in refused("eager", "rollout", "--abort", nested, "--undo")
    assert "may not lift" in refused("eager", "rollout", "--unhold", nested)

    paused, _ = team.propose("senior", "web2", "--to=r1", "--pause-after=plan", "--propose")
    assert "a rule names rollout.approve" in refused("eager", "rollout", "--approve", paused)
    assert "nobody approves their own" in refused("senior", "rollout", "--approve", paused, **with_token("senior"))
