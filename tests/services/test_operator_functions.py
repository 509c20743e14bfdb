"""status, ps, disk and system. Whatever would restart the machine or set its clock is a stand-in."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from natron.errors import Error

pytestmark = pytest.mark.bed("sandbox")


def test_a_process_is_found_described_and_signalled(box):
    child = subprocess.Popen([shutil.copy("/bin/sleep", box.path("odd) name")), "60"])
    try:
        assert box.call("ps.pgrep", "odd) n") == [child.pid]
        assert box.call("ps.proc_info", child.pid, ["ppid", "name"]) == {"ppid": os.getpid(), "name": "odd) name"}
        assert box.call("status.pid", r"odd\) name 60$") == str(child.pid)
        assert box.call("ps.kill_pid", child.pid) is True
        assert child.wait() == -15
    finally:
        child.kill()
    with pytest.raises(Error, match="empty"):
        box.call("ps.pgrep", "")


def test_counters_agree_with_the_system(box):
    everything = box.call("status.all_status")
    assert int(everything["meminfo"]["MemTotal"]["value"]) * 1024 == box.call("ps.total_physical_memory")
    assert everything["uptime"]["seconds"] == pytest.approx(time.clock_gettime(time.CLOCK_BOOTTIME), abs=60)
    assert everything["netdev"]["lo"]["rx_bytes"] == box.call("ps.network_io_counters", "lo")["bytes_recv"]
    assert int(box.call("disk.usage")["/"]["1K-blocks"]) * 1024 == box.call("ps.disk_usage", "/")["total"]
    assert int(box.call("disk.inodeusage")["/"]["inodes"]) == os.statvfs("/").f_files
    assert 0 <= box.call("ps.cpu_percent") <= 100
    assert 0 < box.call("ps.virtual_memory")["percent"] < 100
    assert len(box.call("ps.top", 1, 0)) == 1


@pytest.mark.skipif(not shutil.which("mkfs.ext4"), reason="needs e2fsprogs")
def test_a_file_system_is_not_overwritten_by_accident(box):
    image = box.write("image", bytes(4 << 20))
    box.call("disk.format", image)
    with pytest.raises(Error, match="holds data: ext4"):
        box.call("disk.format", image)
    box.call("disk.wipe", image)
    assert box.call("disk.fstype", image) == ""


def test_rebooting_and_setting_the_clock(box):
    for program in ("shutdown", "date"):
        box.script(program, f'echo "$@" >>{box.path("calls")}')
    box.call("system.reboot", 5)
    box.call("system.shutdown")
    box.call("system.set_system_date_time", 2030, 1, 2, 3, 4, 5, "-0130")
    assert box.read("calls") == "-r +5\n-h now\n-u 010204342030.05\n"


def test_halting_and_describing_the_machine(box):
    for program in ("halt", "poweroff", "hostnamectl"):
        box.script(program, f'echo {program} "$@" >>{box.path("calls")}')
    box.script("who", "echo 'kim      pts/0        2030-01-02 03:04 (10.0.0.1)'")
    box.check(r"""
        system.halt
        system.poweroff
        system.set_computer_desc 'Web one' => true
        $ cat calls => halt poweroff hostnamectl set-hostname --pretty -- Web one
        $ echo 'PRETTY_HOSTNAME="Web \"one\""' >/etc/machine-info
        system.get_computer_desc => Web "one"
        status.w => [{user: kim, tty: pts/0, ...}]
        status.uptime => {users: 1, ...}
    """)


@pytest.mark.parametrize(
    ("call", "form"),
    [
        (("system.get_system_date_time", "+0530"), "%Y-%m-%d %H:%M:%S"),
        (("system.get_system_date", "+0530"), "%a %m/%d/%Y"),
        (("system.get_system_time", "+0530"), "%I:%M:%S %p"),
    ],
)
def test_the_time_at_an_offset(box, call, form):
    began, said, ended = int(time.time()), box.call(*call), int(time.time())
    assert said in [time.strftime(form, time.gmtime(now + 19800)) for now in range(began, ended + 1)]


def test_what_the_kernel_counts(box):
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    booted = re.search(r"btime (\d+)", Path("/proc/stat").read_text())[1]
    box.check(rf"""
        status.nproc => {os.cpu_count()}
        ps.num_cpus => {os.cpu_count()}
        ps.boot_time => {booted}
        status.cpustats => {{btime: {booted}, cpu: {{idle: '~ ^[1-9]', ...}}, ...}}
        ps.cpu_times => {{idle: '~ ^[1-9]', ...}}
        status.cpuinfo => {{processor: '{os.cpu_count() - 1}', ...}}
        status.loadavg => {{1-min: ~ \d, 5-min: ~ \d, 15-min: ~ \d}}
        status.meminfo => {{MemTotal: {{value: '{memory >> 10}', unit: kB}}, ...}}
        status.vmstats => {{pgfault: '~ ^[1-9]', ...}}
        status.netstats => {{TcpExt: {{SyncookiesSent: 0, ...}}, ...}}
        status.netdev => {{lo: {{iface: lo, rx_errs: 0, ...}}, ...}}
        status.version => ~ ^Linux version {re.escape(os.uname().release)}
        status.time %Z => '{time.strftime("%Z")}'
        status.procs => {{'{os.getpid()}': {{user: root, cmd: ~ pytest}}, ...}}
        ps.get_pid_list => [1, {os.getpid()}, ...]
        ps.status running => [{{pid: {os.getpid()}, ...}}, ...]
        file.open_files => {{/dev/null: [{os.getpid()}, ...], ...}}

        $ mount -t tmpfs -o size=1m small $W; head -c 256K /dev/zero >$W/f
        disk.percent $W => 25%
        status.diskusage $W => {{$W: {{total: 1048576, available: 786432}}}}
        ps.disk_partition_usage all=True => [{{device: small, mountpoint: $W, used: 262144, ...}}, ...]
    """)


@pytest.mark.skipif(not shutil.which("mkfs.ext4"), reason="needs e2fsprogs")
def test_a_file_system_is_described_and_grown(box):
    box.check("""
        $ truncate -s 4M image; mkfs.ext4 -q -b 1024 -L 'my data' image; truncate -s 8M image
        disk.blkid $W/image => {$W/image: {LABEL: my data, TYPE: ext4, ...}}
        disk.resize2fs $W/image => true
        $ dumpe2fs -h image | grep '^Block count' => Block count: 8192
    """)


def test_commands_and_terminals(box):
    program = shutil.copy("/bin/sleep", box.path("dozer"))
    pid = box.call("cmd.run_bg", f"{program} 600", python_shell=False)["pid"]
    assert box.call("ps.pkill", "dozer") == {"killed": [pid]}
    screen, terminal = os.openpty()
    box.script("powershell", """for last; do :; done; [ "$last" = 'Get-Thing | ConvertTo-Json' ] && echo '{"A": 1}'""")
    box.check(rf"""
        cmd.tty {os.ttyname(terminal).removeprefix("/dev/")} hello
        cmd.exec_code_all sh 'echo $1; exit 3' args=[one] => {{retcode: 3, stdout: one, ...}}
        cmd.powershell_all Get-Thing => {{retcode: 0, result: {{A: 1}}, ...}}
        cmd.shell_info bash => {{installed: true, version: ~ ^\d\.\d, ...}}
        $ printf '# comment\n\n/bin/sh\n' >/etc/shells
        cmd.shells => [/bin/sh]
    """)
    assert os.read(screen, 99) == b"hello"


def test_the_mode_of_selinux(box):
    box.script("getenforce", "cat /run/mode")
    box.script("setenforce", "case $1 in 0) echo Permissive ;; 1) echo Enforcing ;; esac >/run/mode")
    box.check(r"""
        $ setenforce 1; mkdir -p /etc/selinux; printf 'SELINUX=enforcing\nSELINUXTYPE=targeted\n' >/etc/selinux/config
        converges selinux.mode name=permissive
        selinux.getenforce => Permissive
        selinux.setenforce Disabled => Permissive
        selinux.getconfig => Disabled
        $ cat /etc/selinux/config => SELINUX=disabled SELINUXTYPE=targeted
    """)
