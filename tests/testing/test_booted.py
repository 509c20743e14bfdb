"""`natron test` on a machine that runs systemd. The bed has a kernel of its own, so a leak would harm nothing."""

import subprocess
import time
from glob import glob
from pathlib import Path

import pytest

pytestmark = pytest.mark.bed("booted", "systemd")
UNIT = "[Service]\nExecStart=/bin/sleep 9999\nPrivateTmp=yes\nProtectSystem=full\n[Install]\nWantedBy={}\n"


def sh(script):
    return subprocess.run(script, shell=True, check=True, capture_output=True, text=True).stdout


def test_services_run_in_the_copy_and_the_machine_is_out_of_reach(checkout):
    Path("/etc/systemd/system/real.service").write_text(UNIT.format("basic.target"))
    Path("/etc/tmpfiles.d/tmp.conf").unlink()  # so that a boot would empty /tmp, where the formula is
    modules = "/usr/lib/uml/modules/*/kernel"
    sh(f"systemctl enable --now real; mknod /srv/zero c 1 5; insmod {modules}/drivers/net/veth.ko")
    look = """sysctl vm.swappiness kernel.domainname net.ipv4.ip_forward; hostname
              ip -brief link; cut -d' ' -f1 /proc/modules
              systemctl show -p MainPID real; cat /sys/kernel/rcu_expedited; stat -c %a /proc/cpuinfo /dev/null"""
    before = sh(look)
    checkout.write("app/app.service", UNIT.format("multi-user.target"))
    checkout.write(
        "app/init.sls",
        """
        /etc/systemd/system/app.service: {file.managed: [source: salt://app/app.service]}
        app: {service.running: [enable: true, watch: [file: /etc/systemd/system/app.service]]}
        net.ipv4.ip_forward: {sysctl.present: [value: 1]}
        """,
    )
    own = ["systemctl is-active app", "systemctl restart real", "hostname other", "ip link add one type veth peer two"]
    own += ["chmod 600 /dev/null", "busctl list | grep systemd1"]
    refused = [
        "echo 7 >/proc/sys/vm/swappiness",
        "echo 1 >/sys/kernel/rcu_expedited",
        "chmod 400 /proc/cpuinfo",
        "date -s 2001-01-01",
        f"insmod {modules}/drivers/net/dummy.ko",
        "mknod /dev/disk b 7 0",
        "head -c1 /srv/zero",
        "umount /proc/sys",
        "mount -o remount,bind,rw /proc/sys",
        "mount -o remount,rw /sys",
        "unshare --pid --fork --mount-proc true",
        "unshare --cgroup true",
    ]
    checkout.asserts(["! systemctl is-active real", *own], refused)
    said = checkout.test("--no-network")
    assert "with systemd\n  apply        3 applied\n  apply again  3 unchanged\n  saltcheck    19 passed" in said
    assert sh(look) == before
    assert time.gmtime().tm_year > 2001
    assert not glob("/sys/fs/cgroup/**/natron-test-*", recursive=True)
    assert not Path("/etc/systemd/system/app.service").exists()


def test_a_service_that_fails_is_shown_with_its_log(checkout):
    unit = "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo the port is $((40 + 2)); sleep 1; false'"
    Path("/etc/systemd/system/broken.service").write_text(unit.replace("$", "$$"))
    checkout.write("app/init.sls", "broken: service.running")
    assert "the port is 42" in checkout.test("--no-network", status=2)
