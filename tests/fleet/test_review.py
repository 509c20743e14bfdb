"""`diff`, `lint` and `why` on a master whose tree and pillar are in git, from an edit to a rollout."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")

STATES = """\
{{ grains.home }}/app.conf:
  file.managed:
    - source: salt://app/conf
    - template: jinja
"""


def git(folder, *words):
    subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words], cwd=folder, check=True)


def begin(origin, files):
    for path, text in files.items():
        (origin / path).parent.mkdir(parents=True, exist_ok=True)
        (origin / path).write_text(text)
    git(origin, "init", "-qb", "main")
    git(origin, "add", "-A")
    git(origin, "commit", "-qm", "first")


def test_a_change_is_reviewed_by_the_masters_own_configuration(rig):
    origin, clone = rig.folder / "origin", rig.folder / "clone"
    files = {"states/top.sls": "base: {front: [{match: nodegroup}, app]}", "states/app/init.sls": STATES}
    files["states/app/conf"] = "port {{ pillar.port }}\nrack {{ pillar.rack }} of {{ grains.os }}\n"
    files.update({"pillar/top.sls": "base: {'*': [app]}", "pillar/app.sls": "port: 80\napp: {user: www}\n"})
    begin(origin, files)
    sources = [
        {"git": [{f"main file://{origin}": [{"root": "pillar"}]}]},
        {"cmd_yaml": "echo rack: of-%s # --password"},
        {"cmd_yaml": "echo 'app: {tls: true}'"},
    ]
    remotes = [{f"file://{origin}": [{"root": "states"}]}]
    rig.start(gitfs_remotes=remotes, fileserver_backend=["gitfs"], ext_pillar=sources, nodegroups={"front": "web*"})
    for name in ("web1", "web2", "db1"):
        rig.add_minion(name, grains={"home": str(rig.folder / name), "api_token": "tulip-1234"}).start()
    rig.await_up("web1", "web2", "db1")
    master = rig.master

    linted = master.natron("lint")
    assert (linted.returncode, linted.stdout.split("\n")[0]) == (0, "0 errors, 0 warnings, 0 things unchecked")
    why = master.natron("why", "--id", "web2", f"{rig.folder}/web2/app.conf")
    assert ("matched by    front" in why.stdout, "only its own journal" in why.stdout) == (True, True), why.stderr
    assert "= 80" in master.natron("why", "--id", "db1", "pillar:port").stdout
    assert "did you mean web2?" in master.natron("why", "--id", "webb2", "pillar:port").stderr

    git(rig.folder, "clone", "-q", "origin", "clone")
    (clone / "pillar/app.sls").write_text("port: 81\napp: {user: www}\n")
    shown = master.natron("diff", cwd=clone)
    assert "-port 80\n      +port 81\n       rack of-web2 of Debian" in shown.stdout, shown.stderr
    assert "(states/app/init.sls:2)" in shown.stdout
    (clone / "states/app/conf").write_text("{% if %}")
    assert [master.natron("lint", *words, cwd=clone).returncode for words in ([], ["."])] == [1, 1]
    git(clone, "checkout", "-q", "states")
    targets = master.natron("diff", "--targets", cwd=clone).stdout.strip()
    assert targets == "web1,web2"

    exported = master.natron("hosts", "export").stdout
    assert ("tulip" in exported, json.loads(exported)["options"]) == (False, {"nodegroups": {"front": "web*"}})
    (rig.folder / "hosts.json").write_text(exported)
    elsewhere = rig.minions["db1"].natron("diff", "--json", "--hosts", "../hosts.json", cwd=clone)
    assert json.loads(exported)["pillar_keys"]["web1"] == ["app", "port", "rack"]
    assert json.loads(exported)["merged_keys"]["web1"] == ["app"]
    assert json.loads(exported)["hosts"]["web1"]["configured_options"]["grains"] is None
    assert [json.loads(elsewhere.stdout)[key] for key in ("hosts", "affected")] == [3, ["web1", "web2"]]

    git(clone, "commit", "-qam", "second")
    git(origin, "pull", "-q", str(clone), "main")
    rolled = master.natron("rollout", "-L", targets)
    assert rolled.returncode == 0, rolled.stdout + rolled.stderr
    assert (rig.folder / "web2/app.conf").read_text() == "port 81\nrack of-web2 of Debian\n"

    (origin / "states/app/conf").write_text("{{ pillar.prot }}")
    git(origin, "commit", "-qam", "third")
    linted = master.natron("lint")
    assert (linted.returncode, "the pillar has no key prot (as web1)" in linted.stdout) == (1, True), linted.stdout


def test_lint_and_why_take_a_minion_in_its_own_environments(rig):
    origin = rig.folder / "origin"
    files = {"salt/top.sls": "{{ saltenv }}: {'*': [app]}", "salt/app.sls": "a: {test.nop: [name: x{{ pillar.port }}]}"}
    files.update({"pillar/top.sls": "{{ saltenv }}: {'*': [app]}", "pillar/app.sls": "port: 80"})
    begin(origin, files)
    git(origin, "checkout", "-qb", "staging")
    (origin / "pillar/app.sls").write_text("port: 81\ntrial: true")
    (origin / "salt/app.sls").write_text(files["salt/app.sls"] + "{{ salt.cmd.run('true') }}")
    git(origin, "commit", "-qam", "second")
    remotes, pillar = [{f"file://{origin}": [{"root": "salt"}]}], [{f"__env__ file://{origin}": [{"root": "pillar"}]}]
    rig.start(gitfs_remotes=remotes, fileserver_backend=["gitfs"], ext_pillar=[{"git": pillar}])
    for name, saltenv in {"web1": "base", "web2": "staging"}.items():
        rig.add_minion(name, saltenv=saltenv, pillarenv_from_saltenv=True).start()
    rig.await_up("web1", "web2")
    master = rig.master

    linted = master.natron("lint")
    assert (linted.returncode, "0 errors, 0 warnings" in linted.stdout) == (0, True), linted.stdout
    one, other = (master.natron("why", "--id", name, "a") for name in ("web1", "web2"))
    assert ("test.nop  x80" in one.stdout, "test.nop  x81" in other.stdout) == (True, True), one.stderr + other.stderr
    assert f"file://{origin} staging:salt/app.sls:1: warning: not run" in other.stderr
    keys = json.loads(master.natron("hosts", "export").stdout)["pillar_keys"]
    assert keys == {"web1": ["port"], "web2": ["port", "trial"]}
