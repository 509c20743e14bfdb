"""`lint` and `why` under a master's configuration whose tree and pillar are in git."""

import json
import os
import subprocess
import sys

import pytest

FILES = {
    "states/top.sls": "base: {'*': [app]}",
    "states/app/init.sls": "include: [.part, lib.tool]\n'{{ pillar.port }}': test.nop",
    "states/app/part.sls": "part: test.nop",
    "shared/tool.sls": "tool: test.nop",
    "pillar/top.sls": "base: {'*': [app]}",
    "pillar/app.sls": "port: 80",
}


@pytest.fixture
def natron(tmp_path):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words], cwd=origin, check=True)

    def run(*words, cwd=tmp_path):
        env = {**os.environ, "NATRON_HOME": str(tmp_path / "home"), "NATRON_CONFIG_DIR": str(tmp_path / "etc")}
        done = subprocess.run([sys.executable, "-m", "natron", *words], cwd=cwd, env=env, capture_output=True)
        return (done.stdout + done.stderr).decode()

    origin = tmp_path / "origin"
    url = f"file://{origin}"
    master = {
        "fileserver_backend": ["gitfs"],
        "gitfs_remotes": [{url: [{"root": "states"}]}, {url: [{"root": "shared"}, {"mountpoint": "salt://lib"}]}],
        "pillar_roots": {"base": [str(tmp_path / "local")]},
        "ext_pillar": [{"git": [{f"main {url}": [{"root": "pillar"}]}]}],
    }
    files = {f"origin/{path}": text for path, text in FILES.items()}
    files.update(
        {"etc/master": json.dumps(master), "local/top.sls": FILES["pillar/top.sls"], "local/app.sls": "port: 1"}
    )
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    for words in ("init -qb main", "add -A", "commit -qm first", "clone -q . ../clone"):
        git(*words.split())
    return run


@pytest.mark.parametrize(
    ("path", "text", "finding"),
    [
        ("states/app/part.sls", None, "states/app/init.sls:1: error[missing-sls]: there is no SLS app.part"),
        ("shared/tool.sls", None, "states/app/init.sls:1: error[missing-sls]: there is no SLS lib.tool"),
        ("shared/tool.sls", "{% if %}", "shared/tool.sls:1: error[render-error]"),
        ("pillar/app.sls", "other: 1", "states/app/init.sls:2: error[render-error]"),
    ],
)
def test_a_clone_takes_the_place_of_its_remote(natron, tmp_path, path, text, finding):
    clone = tmp_path / "clone"
    assert natron("lint", cwd=clone).startswith("0 errors")
    (clone / path).write_text(text) if text else (clone / path).unlink()
    assert natron("lint", cwd=clone).startswith(finding)
    assert natron("lint").startswith("0 errors")


def test_a_remotes_files_are_named_by_branch_and_path(natron, tmp_path):
    remote = f"file://{tmp_path}/origin main"
    assert f"declared at   {remote}:shared/tool.sls:1" in natron("why", "tool")
    assert "declared at   " + str(tmp_path / "clone/shared/tool.sls:1") in natron("why", "tool", cwd=tmp_path / "clone")
    setters = json.loads(natron("why", "pillar:port", "--json"))["pillar"]["set_in"]
    assert [each["where"] for each in setters] == [f"{tmp_path}/local/app.sls:1", f"{remote}:pillar/app.sls:1"]
    (tmp_path / "origin/states/app/part.sls").write_text("{% if %}")
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, "commit", "-qam", "second"], cwd=tmp_path / "origin", check=True)
    assert natron("lint").startswith(f"{remote}:states/app/part.sls:1: error")
    assert f"{remote}:states/app/part.sls:1: error" in natron("why", "tool")
