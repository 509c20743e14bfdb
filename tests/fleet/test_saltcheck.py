"""saltcheck on a minion and over SSH, where the tests and the pillar come from another machine."""

import json
import sys
from pathlib import Path

import pytest
from rig import Rig

sys.path.insert(0, str(Path(__file__).parent.parent / "ssh"))
import sshd

pytestmark = pytest.mark.bed("with-packages", "nats-server", *sshd.PACKAGES, "--")
TREE = {
    "top.sls": "base: {'*': [app]}",
    "app/init.sls": "app: test.nop",
    "app/fixture.sls": "/tmp/saltcheck: {file.managed: [contents: '{{ pillar.word }} {{ grains.role }}']}",
    "app/saltcheck-tests/init.tst": """
set-up: {module_and_function: saltcheck.state_apply, args: [app.fixture], pillar_data: {word: a}, grain_data: {role: b}}
{% for number in range(4) %}
read-{{ number }}: {module_and_function: file.read, args: [/tmp/saltcheck], assertion: assertIn, expected_return: a b}
fetch-{{ number }}:
  module_and_function: cp.get_file_str
  args: ["salt://app/{{ number }}"]
  assertion: assertEqual
  expected_return: {{ number }}
{% endfor %}
leaks: {module_and_function: pillar.get, args: [password], assertion: assertEmpty}
invalid: {}
""",
    **{f"app/{number}": str(number) for number in range(4)},
}
PILLAR = {"top.sls": "base: {'*': [data]}", "data.sls": "password: orchid-77"}


def check(done):
    assert done.returncode != 0
    tests, summary = json.loads(done.stdout)["web1"]
    assert (summary["TEST RESULTS"]["Passed"], summary["TEST RESULTS"]["Failed"]) == (9, 2), tests
    assert tests["app"]["leaks"]["status"] == "Fail: <hidden> is not empty"
    assert "app/saltcheck-tests/init.tst:12: error: the test has no" in tests["app"]["invalid"]["reason"]


@pytest.mark.parametrize("parallel", [False, True])
def test_on_a_minion(parallel):
    with Rig() as rig:
        for name, text in TREE.items():
            rig.tree(name, text)
        for name, text in PILLAR.items():
            rig.pillar(name, text)
        rig.start().add_minion("web1", saltcheck_parallel=parallel, saltcheck_processes=4).start()
        rig.await_up("web1")
        check(rig.master.natron("exec", "--out=json", "--static", "web1", "saltcheck.run_highstate_tests"))


@pytest.fixture(scope="module")
def server():
    sshd.start()


@pytest.mark.parametrize("parallel", [False, True])
def test_over_ssh(server, tmp_path, parallel):
    at = sshd.Controller(tmp_path, user="root")
    at.roster(web1={"minion_opts": {"saltcheck_parallel": parallel, "saltcheck_processes": 4}})
    for folder, files in (("file_roots", TREE), ("pillar_roots", PILLAR)):
        for name, text in files.items():
            at.write(f"{folder}/{name}", text)
    check(at.run("--out=json", "--static", "web1", "saltcheck.run_state_tests", "app"))
