"""The examples for GitHub and GitLab, run with the variables that each service documents."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


def github():
    steps = yaml.safe_load((ROOT / "example/ci/github.yml").read_text())["jobs"]["review"]["steps"]
    return next(step["run"] for step in steps if step.get("name") == "Compare"), "../report.md"


def gitlab():
    script = yaml.safe_load((ROOT / "example/ci/gitlab.yml").read_text())["natron"]["script"][1:]  # all but pip
    return "\n".join(script).replace("/tmp/natron/bin/", "").replace("/tmp/", "../"), "natron-diff.md"


@pytest.mark.parametrize("service", [github, gitlab])
def test_a_pull_request_is_judged_by_the_hosts_that_the_first_release_exported(repository, service):
    shutil.copy(ROOT / "tests/formats/hosts-1.json", repository.folder / "hosts.json")
    top = "base: {first: [match: nodegroup, main]}"
    repository.begin({"salt/top.sls": top, "salt/main.sls": "{{ grains.ipv4[0] }}: test.nop\nb: test.nop"})
    repository.git("update-ref", "refs/remotes/origin/main", "main")
    repository.write({"salt/main.sls": "b: test.nop", "hosts.json": '{"hosts": {"other": {}}}'})
    repository.git("commit", "-qam", "Remove a state, and hide its host")
    script, report = service()
    variables = {"GITHUB_BASE_REF": "main", "CI_MERGE_REQUEST_DIFF_BASE_SHA": "main", "RUNNER_TEMP": repository.outside}
    variables.update(
        PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}", NATRON_HOME=repository.outside / "home"
    )
    done = subprocess.run(["bash", "-ec", script], cwd=repository.folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    text = (repository.folder / report).read_text()
    assert "1 of 2 hosts affected" in text
    assert "10.0.0.0" in text


def test_as_a_hook_for_a_first_commit_and_in_a_worktree_with_a_submodule(repository):
    said, hook = repository.outside / "said", repository.folder / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    words = f"diff HEAD --fail-on errors -c {repository.outside}/etc --hosts {repository.outside}/hosts.json"
    hook.write_text(f"#!/bin/sh\nNATRON_HOME={repository.outside}/home {sys.executable} -m natron {words} >{said}\n")
    hook.chmod(0o755)
    repository.begin({"salt/main.sls": "a: test.nop"})
    assert "so all its states are applied" in said.read_text()
    repository.git("init", "-q", "../formula")
    repository.git("-C", "../formula", "commit", "-qm", "other", "--allow-empty")
    repository.git("submodule", "add", str(repository.outside / "formula"), "salt/formula")
    repository.git("commit", "-qm", "second")
    repository.git("worktree", "add", "../apart")
    repository.folder = repository.outside / "apart"
    repository.git("submodule", "update", "--init")
    repository.write({"salt/main.sls": ""})
    repository.git("commit", "-qam", "third")
    assert said.read_text().startswith("3 hosts: 1 state removed")
