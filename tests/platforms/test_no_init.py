"""A container or an image that is being built: systemd may be installed, but nothing runs."""

import os
import shutil

import pytest
from platforms.daemons import install, sh

pytestmark = pytest.mark.bed("sandbox")


def test_a_link_to_systemd_and_a_shared_run_folder_prove_nothing(box):
    sh("ln -sf /lib/systemd/systemd /sbin/init; mkdir -p /run/systemd/system")
    init = box.call("grains.get", "init")
    sh("rmdir /run/systemd/system")
    assert init == "unknown"


@pytest.mark.skipif(not shutil.which("systemctl"), reason="needs systemd to be installed")
def test_a_unit_is_enabled_and_said_not_to_be_started(box):
    install(
        "/lib/systemd/system/ntd.service", "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"
    )
    assert "not started" in box.converges("service.running", name="ntd", enable=True)["comment"]
    assert os.path.islink("/etc/systemd/system/multi-user.target.wants/ntd.service")


def test_functions_answer_false_where_systemd_does_not_run(box):
    assert [box.call(f"service.{verb}", "absent") for verb in ("start", "stop", "restart", "reload")] == [False] * 4


def test_an_upstart_job_is_managed(box):
    """Against a scripted initctl."""
    from platforms.life_cycle import check_service

    box.options["providers"] = {"service": "upstart"}
    install("/etc/init/job.conf", "exec sleep 600\n")
    install("/etc/init/job.override", "nice 5\nmanual\n")
    box.script(
        "initctl",
        """
        case $1 in
        status) [ -e /run/job ] && echo "job start/running, process $(cat /run/job)" || echo job stop/waiting ;;
        start) [ ! -e /run/job ] && echo $$ >/run/job ;;
        stop) rm /run/job ;;
        *) exit 1 ;;
        esac
        """,
    )
    check_service(box, "job", lambda: sh("cat /run/job"))
    assert sh("cat /etc/init/job.override") == "nice 5\nmanual\n"
