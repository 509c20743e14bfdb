"""`natron test --image`, with real podman and an image made from this machine's Python. Docker is scripted."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.bed("with-packages", "podman", "crun", "python3", "--"),
    pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root for podman in a sandbox"),
]
# The sandbox has no control groups, and no file system that podman could overlay.
SETTINGS = {
    "containers.conf": '[containers]\ncgroups="disabled"\ndefault_ulimits=[]\ndefault_sysctls=[]\n'
    '[engine]\nruntime="crun"\ncgroup_manager="cgroupfs"\nevents_logger="none"\n',
    "storage.conf": '[storage]\ndriver="vfs"\ngraphroot="/var/lib/containers/storage"\nrunroot="/run/containers"\n',
}
OPTIONS = ("--image", "localhost/small", "--no-network")


def sh(script):
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module", autouse=True)
def image():
    for name, text in SETTINGS.items():
        Path("/etc/containers", name).write_text(text)
    sh(r"""mount -t tmpfs none /sys/fs/cgroup
        programs=$(echo /usr/bin/{sh,dash,sleep,python3,python3.*[0-9]})
        libraries=$(ldd $programs /usr/lib/python3.*/lib-dynload/*.so | grep -oE '\s/\S+' | sort -u)
        tar -ch --hard-dereference --exclude 'config-3*' /bin/sh /etc/{passwd,group,os-release} $programs $libraries \
            /usr/lib/python3.* --no-recursion /var/lib /tmp /root 2>/dev/null | podman import - localhost/small""")


def test_the_formula_runs_in_the_image_and_nothing_is_left(checkout):
    checkout.write("pillar.example", "name: one")
    checkout.write("app/init.sls", "{include: [base], '/etc/{{ pillar.name }}': file.managed}")
    checkout.write("../other/base/init.sls", "base: test.nop")
    checkout.write(".git/config", "")
    checkout.asserts(["test -e /etc/one"], ["test -e /usr/bin/podman", f"test -e {checkout.folder}/.git"])
    said = checkout.test(*OPTIONS, "--with", "../other")
    assert "localhost/small, with no init system\n  apply        2 applied\n  apply again  2 unchanged" in said
    assert "3 passed" in said
    assert (sh("podman ps -aq"), Path("/etc/one").exists()) == ("", False)


def test_an_interruption_removes_the_container(checkout):
    checkout.write("app/init.sls", "sleep 7773: cmd.run")
    process = subprocess.Popen(checkout.command(*OPTIONS), cwd=checkout.folder)
    while subprocess.run(["pgrep", "-f", "^sleep 7773"], capture_output=True).returncode:
        assert process.poll() is None
        time.sleep(0.1)
    process.send_signal(signal.SIGTERM)
    assert (process.wait(60), sh("podman ps -aq")) == (130, "")


def test_an_image_without_python_does_not_pass(checkout):
    sh("tar -ch /bin/sh $(ldd /bin/sh | grep -oE '\\s/\\S+') 2>/dev/null | podman import - localhost/bare")
    assert "python3: not found" in checkout.test("--image", "localhost/bare", "--no-network", status=1)


def test_docker_is_given_only_its_own_options(checkout, tmp_path):
    (docker := tmp_path / "docker").write_text(
        f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]), file=open('{tmp_path}/log', 'a'))\n"
        "sys.exit('Cannot connect to the Docker daemon')"
    )
    docker.chmod(0o755)
    options, only_docker = ("--image", "debian:12", "--no-network"), {"PATH": str(tmp_path)}
    assert "Cannot connect to the Docker daemon" in checkout.test(*options, status=1, env=only_docker)
    run, remove = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert remove[:-1] == ["rm", "--force", "--volumes"]
    flags = f"run --rm --interactive --name={remove[-1]} --user=0 --workdir=/ --entrypoint=/bin/sh --network=none"
    assert run[: run.index("debian:12")] == [*flags.split(), "--log-driver=none"]
    assert "use podman" in checkout.test(*options, "--init", "systemd", status=1, env=only_docker)
