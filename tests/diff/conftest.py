import json
import os
import subprocess
import sys
from textwrap import dedent

import pytest

HOSTS = {"web1": {"role": "web"}, "web2": {"role": "web"}, "db1": {"role": "db"}}


class Repository:
    """A tree in git, with its main branch committed and a branch for the change checked out."""

    def __init__(self, folder):
        self.outside, self.folder = folder, folder / "site"
        (folder / "etc").mkdir()
        self.folder.mkdir()
        self.git("init", "-qb", "main")
        self.hosts(HOSTS)

    def git(self, *words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"]
        subprocess.run(["git", *identity, *words], cwd=self.folder, check=True, capture_output=True)

    def hosts(self, hosts, pillar_keys=(), merged_keys=(), **options):
        exported = {"format": 1, "hosts": hosts, "options": options, "pillar_keys": dict(pillar_keys)}
        exported["merged_keys"] = dict(merged_keys)
        (self.outside / "hosts.json").write_text(json.dumps(exported))

    def write(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(dedent(text))

    def replace(self, path, old, new):
        text = (self.folder / path).read_text()
        assert old in text
        (self.folder / path).write_text(text.replace(old, new))

    def begin(self, files):
        self.write({"salt/top.sls": "base: {'*': [main]}", "pillar/top.sls": "base: {'*': [data]}"})
        self.write({"pillar/data.sls": "", **files})
        self.git("add", "-A")
        self.git("commit", "-qm", "first")
        self.git("checkout", "-qb", "change")

    def diff(self, *words, hosts=True):
        command = [sys.executable, "-I", "-m", "natron", "diff", "-c", str(self.outside / "etc"), *words]
        command += ["--hosts", str(self.outside / "hosts.json")] * hosts
        env = {**os.environ, "NATRON_HOME": str(self.outside / "home"), "CI_TOKEN": "token-of-the-reviewer"}
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)

    def report(self, *words):
        done = self.diff("--json", *words)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def summaries(self, *words):
        return {" ".join(group["hosts"]): group["summary"] for group in self.report(*words)["groups"]}


@pytest.fixture
def repository(tmp_path, sandbox):
    """Where there can be no sandbox, there is no isolation either."""
    return Repository(tmp_path)
