"""`natron test` in a copy of the machine. What concerns the kernel as a whole is in test_booted.py."""

import os
import signal
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = [
    pytest.mark.bed("with-packages", "slirp4netns", "systemd", "--"),
    pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root for a copy of the machine"),
]


def sh(script):
    subprocess.run(script, shell=True, check=True)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pattern):
    return subprocess.run(["pgrep", "-f", pattern], capture_output=True).returncode == 0


def test_each_pillar_gets_a_fresh_copy_and_the_machine_stays_as_it_is(checkout):
    Path("/etc/precious").write_text("kept")
    checkout.write(
        "app/init.sls",
        """
        include: [base]
        /etc/app/{{ pillar.name }}: {file.managed: [makedirs: true, user: daemon]}
        /etc/precious: file.absent
        tester: user.present
        """,
    )
    checkout.write("FORMULA", "dependencies: base")
    checkout.write("../base-formula/base/init.sls", "base: test.nop")
    checkout.write("test/salt/pillar/one.sls", "name: one")
    checkout.write("test/salt/pillar/two.sls", "name: {{ 'TWO' | lower }}")
    only = "{module_and_function: cmd.run, args: [ls /etc/app], assertion: assertEqual, expected_return: %s}"
    checkout.write("app/saltcheck-tests/init.tst", "only: " + only % "{{ pillar.name }}")
    checkout.write("app/saltcheck-tests/free.tst", "free: {module_and_function: test.true, assertion: assertTrue}")
    checkout.write("app/clean.sls", "clean: test.nop")
    checkout.write(
        "app/saltcheck-tests/clean.tst", "unapplied: {module_and_function: test.false, assertion: assertTrue}"
    )
    said = checkout.test("--no-network", "--junit", "out/report.xml")
    assert said.count("  apply        4 applied\n  apply again  4 unchanged\n  saltcheck    2 passed\n") == 2
    suites = ElementTree.parse(checkout.folder / "out/report.xml").getroot()
    found = [(suite.get("name"), suite.get("tests"), suite.get("failures")) for suite in suites]
    assert found == [(f"test/salt/pillar/{name}.sls", "10", "0") for name in ("one", "two")]
    assert (Path("/etc/precious").read_text(), Path("/etc/app").exists()) == ("kept", False)
    assert "tester" not in Path("/etc/passwd").read_text()


def test_a_second_change_and_a_failed_test_are_shown_without_secrets(checkout):
    checkout.write("pillar.example", "password: orchid-77")
    checkout.write("app/init.sls", "restless: {cmd.run: [name: 'echo {{ pillar.password }}']}")
    test = "{module_and_function: pillar.get, args: [password], assertion: assertEmpty}"
    checkout.write("app/saltcheck-tests/init.tst", f"leaks: {test}")
    said = checkout.test("--no-network", "--junit", "report.xml", status=2)
    assert "x restless (cmd.run echo <hidden>)\n        it changed again" in said
    assert "x leaks\n        Fail: <hidden> is not empty" in said
    assert said.endswith("Failed with pillar.example\n")
    written = (checkout.folder / "report.xml").read_text()
    assert ("orchid" in said + written, ElementTree.fromstring(written).get("failures")) == (False, "2")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("app/init.sls", "broken: test.fail_without_changes", "apply        1 failed"),
        ("app/init.sls", "\n{{ nothing }}", "app/init.sls:2: error"),
        ("app/init.sls", "", "there are no states"),
        ("pillar.example", "\na: {{ nothing }}", "app-formula/pillar.example:2: error"),
        ("app/saltcheck-tests/init.tst", "\na: {{ nothing }}", "init.tst:2: error"),
    ],
)
def test_a_faulty_formula_fails(checkout, name, text, words):
    checkout.write(name, text)
    assert words in checkout.test("--no-network", status=2)


def test_a_run_that_breaks_off_does_not_pass(checkout):
    checkout.write("app/init.sls", "#!py\nimport os\ndef run():\n    os._exit(0)")
    assert "the test did not finish" in checkout.test("--no-network", "--junit", "report.xml", status=1)
    assert ElementTree.parse(checkout.folder / "report.xml").getroot().get("errors") == "1"


def test_other_file_systems_are_copied_but_not_sockets_keys_or_variables(checkout):
    sh("mkdir -p '/srv/a b' /etc/salt/pki; mount -t tmpfs x '/srv/a b'; touch '/srv/a b/f' /etc/salt/pki/key")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("/srv/a b/socket")
        server.listen()
        connect = f"{sys.executable} -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"/srv/a b/socket\")'"
        sh(connect)
        checkout.asserts(
            ["rm '/srv/a b/f'", "hostname other"], [connect, "test -e /etc/salt/pki/key", "printenv TOKEN"]
        )
        assert "5 passed" in checkout.test("--no-network", env={**os.environ, "TOKEN": "x"})
    assert (Path("/srv/a b/f").exists(), socket.gethostname()) == (True, "web1")


def test_it_downloads_from_another_machine_and_cannot_connect_to_this_one(checkout):
    os.makedirs("/dev/net", exist_ok=True)
    os.mknod("/dev/net/tun", stat.S_IFCHR | 0o666, os.makedev(10, 200))
    sh("""ip netns add mirror && ip link add here type veth peer there netns mirror
          ip address add 198.51.100.1/24 dev here && ip link set here up
          ip -n mirror address add 198.51.100.2/24 dev there && ip -n mirror link set there up""")
    serve = [sys.executable, "-m", "http.server", "8000", "--directory", checkout.folder]
    servers = [subprocess.Popen([*where, *serve]) for where in ([], ["ip", "netns", "exec", "mirror"])]
    fetch = "curl -sf --noproxy '*' -m 20 http://{}:8000/app/init.sls".format
    Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\nsearch example.com")
    try:
        for address in ("198.51.100.1", "198.51.100.2"):
            until(lambda address=address: subprocess.run(fetch(address), shell=True).returncode == 0)
        own = [fetch(address) for address in ("198.51.100.1", "127.0.0.1", "10.0.2.2")]
        settings = ["ip route | grep 'prohibit 169.254.0.0/16'", "grep 'search example.com' /etc/resolv.conf"]
        checkout.asserts([fetch("198.51.100.2"), *settings], own)
        assert "6 passed" in checkout.test()
        assert not is_running("^slirp4netns")
        checkout.asserts(fail=[fetch("198.51.100.2")])
        assert "1 passed" in checkout.test("--no-network")
    finally:
        for server in servers:
            server.kill()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_nothing_is_left_after_an_interruption(checkout, number, status):
    checkout.write("app/init.sls", "'setsid -f sleep 7771; sleep 7772': cmd.run")
    command = checkout.command("--no-network", "--junit", "report.xml")
    mounts = Path("/proc/self/mounts").read_text()
    process = subprocess.Popen(
        command, cwd=checkout.folder, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    until(lambda: is_running("^sleep 7772"))
    process.send_signal(number)
    assert process.wait(60) == status
    until(lambda: not is_running("^sleep 777|natron.testing"))
    assert Path("/proc/self/mounts").read_text() == mounts
    assert ElementTree.parse(checkout.folder / "report.xml").getroot().get("errors") == "1"


def test_without_isolation_nothing_is_run(checkout):
    checkout.write("app/init.sls", "/etc/reached: file.managed")
    said = checkout.test("--no-network", status=1, before=["setpriv", "--bounding-set", "-sys_admin"])
    assert "the copy cannot be isolated, so nothing was run" in said
    assert "needs slirp4netns" in checkout.test(status=1, env={**os.environ, "PATH": "/nowhere"})
    assert not Path("/etc/reached").exists()


def test_with_no_init_system_a_unit_is_said_not_to_run(checkout):
    checkout.write("app/idle.service", "[Service]\nExecStart=/bin/sleep 9999")
    unit = "/etc/systemd/system/idle.service: {file.managed: [source: salt://app/idle.service]}"
    checkout.write("app/init.sls", f"{unit}\nidle: service.running")
    test = "{module_and_function: service.status, args: [idle], assertion: assertTrue}"
    checkout.write("app/saltcheck-tests/init.tst", f"runs: {test}")
    said = checkout.test("--no-network", status=2)
    assert "warning: systemd is not running" in said
    assert "x runs" in said


@pytest.mark.parametrize(
    ("role", "option", "key"),
    [
        ("minion", "natron_home: /srv/own", "/srv/own/state/minion/minion.key"),
        ("master", "natron_home: /srv/own", "/srv/own/master/state/master/key"),
        ("master", "user: daemon", "/var/lib/natron-master/state/master/key"),
        ("minion", "pki_dir: /srv/pki", "/srv/pki/minion.pem"),
    ],
)
def test_keys_are_hidden_where_the_machines_configuration_has_them(checkout, role, option, key):
    sh(f"mkdir -p /etc/natron {os.path.dirname(key)} /srv/own/extensions; touch {key}")
    (config := Path("/etc/natron", role)).write_text(option)
    try:
        checkout.asserts(["test -d /srv/own/extensions"], [f"test -e {key}"])
        assert "2 passed" in checkout.test("--no-network")
    finally:
        config.unlink()
        os.unlink(key)


def test_a_test_file_that_no_run_finds_is_named(checkout):
    paths = ["app/saltcheck_tests/init.tst", "app/saltcheck-tests/a.TST", "saltcheck-tests/init.tst", "test/app.tst"]
    for path in paths:
        checkout.write(path, "")
    said = checkout.test("--no-network")
    assert [path for path in paths if f"formula/{path}: warning: these tests are not run" not in said] == []


def test_an_included_formula_has_the_tests_that_are_named_after_no_sls(checkout):
    checkout.write("app/init.sls", "include: [base]")
    checkout.write("base/init.sls", "a: test.nop")
    checkout.write("base/saltcheck-tests/ports.tst", "a: {module_and_function: test.true, assertion: assertTrue}")
    assert "1 passed" in checkout.test("--no-network")


def test_only_a_named_configuration_is_used(checkout):
    checkout.write("app/init.sls", "include: [base]")
    base = checkout.write("../more/base.sls", "'{{ grains.role }} on {{ grains.id }}': test.nop")
    config = checkout.write(
        "etc/minion", f"{{grains: {{role: web}}, test: true, file_roots: {{base: [{base.parent}]}}}}"
    )
    assert "web on db1 (test.nop)" in checkout.test("--no-network", "-v", "-c", "etc", "--id", "db1")
    sh(f"mkdir -p /etc/natron; cp {config} /etc/natron/")
    try:
        assert "there is no SLS base" in checkout.test("--no-network", status=2)
    finally:
        os.unlink("/etc/natron/minion")
