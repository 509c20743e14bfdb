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
