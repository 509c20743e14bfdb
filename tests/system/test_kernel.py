"""sysctl, kmod and mount, on a kernel of their own."""

import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.bed("booted", "systemd")


def shell(script):
    return subprocess.run(["sh", "-ec", script], check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def scratch(box):
    """A folder that can hold images."""
    shell(f"mkdir {box.folder}/scratch; mount -t tmpfs scratch {box.folder}/scratch")
    return box.folder / "scratch"


def test_sysctl(box):
    config = box.write("sysctl.conf", "# vm.swappiness = 1\nvm/swappiness=5\nkernel.panic = 0\nvm.swappiness = 6")
    assert box.converges("sysctl.present", name="vm.swappiness", value=7, config=config)["changes"] == {
        "vm.swappiness": 7
    }
    after = "# vm.swappiness = 1\nvm.swappiness = 7\nkernel.panic = 0\n"
    assert (box.read("sysctl.conf"), shell("sysctl -n vm.swappiness")) == (after, "7")
    refused = box.state("sysctl.present", name="vm.swappiness", value="many", config=config)
    assert (refused["result"], box.read("sysctl.conf")) == (False, after)
    box.converges("sysctl.present", name="net.ipv4.ip_local_port_range", value="20000 30000")
    assert box.call("sysctl.show", box.call("sysctl.default_config")) == {"net.ipv4.ip_local_port_range": "20000 30000"}
    assert box.call("sysctl.show")["vm.swappiness"] == "7"
    box.check("""
        sysctl.assign vm.swappiness 8 => {vm.swappiness: '8'}
        sysctl.get vm.swappiness => '8'
        sysctl.persist vm.swappiness 9 $W/own.conf => Updated
        sysctl.persist vm.swappiness 9 $W/own.conf => Already set
        $ cat own.conf /proc/sys/vm/swappiness => vm.swappiness = 9 9
    """)


def test_kmod(box):
    shell("mkdir -p /lib/modules; ln -sfn /usr/lib/uml/modules/$(uname -r) /lib/modules/")
    assert box.call("kmod.check_available", "crc-itu-t")
    box.converges("kmod.present", name="crc-itu-t", persist=True)
    assert "crc_itu_t" in shell("lsmod")
    box.converges("kmod.absent", name="crc_itu_t", persist=True)
    assert "crc_itu_t" not in shell("lsmod")
    assert Path("/etc/modules-load.d/salt_managed.conf").read_text() == "#crc-itu-t\n"
    assert box.state("kmod.present", name="nt_none")["result"] is False
    box.check("""
        kmod.available => [crc_itu_t, ...]
        kmod.load crc-itu-t => [crc_itu_t]
        kmod.lsmod => [{module: crc_itu_t, depcount: '0', deps: [], ...}, ...]
        kmod.mod_list => [crc_itu_t, overlay]
        kmod.remove crc-itu-t => [crc_itu_t]
        kmod.is_loaded crc-itu-t => false
    """)


def test_options_change_in_place(box, scratch):
    place = {"name": f"{scratch}/a b", "config": box.write("fstab", "")}
    tmpfs = {"device": "tmpfs", "fstype": "tmpfs", "mkmnt": True, **place}
    assert box.converges("mount.mounted", opts="size=1m,mode=0755", **tmpfs)["changes"] == {
        "mount": True,
        "persist": "new",
    }
    (scratch / "a b/kept").touch()
    box.converges("mount.mounted", opts=["size=2m", "noexec", "nofail"], **tmpfs)
    assert {"size=2048k", "noexec"} <= set(shell(f"findmnt -no OPTIONS '{scratch}/a b'").split(","))
    assert box.state("mount.mounted", **{**tmpfs, "device": "/dev/shm"}, persist=False)["changes"] == {}
    assert (scratch / "a b/kept").exists()
    box.converges(
        "mount.mounted", **{**tmpfs, "name": f"{scratch}/b", "device": place["name"], "fstype": "none"}, opts="bind"
    )
    box.converges("mount.unmounted", name=f"{scratch}/b", device=place["name"], config=place["config"], persist=True)
    assert box.converges("mount.unmounted", persist=True, **place)["changes"] == {"umount": True, "persist": "purged"}
    assert box.read("fstab") == ""


def test_devices_and_swap(box, scratch):
    shell("mkdir -p /lib/modules; ln -sfn /usr/lib/uml/modules/$(uname -r) /lib/modules/; modprobe loop")
    shell(f"cd {scratch}; for n in 1 2 3; do truncate -s 4M $n; done; mkfs.ext4 -qL one 1; mkfs.ext4 -q 2; mkswap 3")
    first, swap = (shell(f"losetup -f --show {scratch}/{n}") for n in (1, 3))
    config = box.write("fstab", "")
    place = {"name": f"{scratch}/m", "fstype": "ext4", "mkmnt": True, "config": config}
    box.converges("mount.mounted", device="LABEL=one", **place)
    assert box.state("mount.mounted", device=first, persist=False, **place)["changes"] == {}
    assert box.state("mount.mounted", device="LABEL=absent", **place)["result"] is False
    assert box.call("mount.get_device_from_path", f"{scratch}/m/lost+found") == first
    assert "umount" in box.converges("mount.mounted", device=f"{scratch}/2", **place)["changes"]
    box.converges("mount.swap", name=swap, config=config)
    assert swap in shell("swapon --show")
    assert box.call("mount.swapoff", swap) is True
    box.check(f"""
        mount.swapon {swap} priority=3 => {{new: true, ...}}
        mount.swaps => {{{swap}: {{priority: '3', ...}}}}
        ps.swap_memory => {{total: {(4 << 20) - 4096}, ...}}
        mount.mount {scratch}/own {first} mkmnt=True => true
        mount.remount {scratch}/own {first} opts=ro => true
        mount.active => {{{scratch}/own: {{device: {first}, fstype: ext4, opts: [ro, ...], ...}}, ...}}
        mount.get_mount_from_path {scratch}/own/lost+found => {scratch}/own
        ps.disk_partitions => [{{device: {first}, mountpoint: {scratch}/own, ...}}, ...]
        status.diskstats => {{{Path(first).name}: {{major: 7, ...}}, ...}}
        mount.umount {scratch}/own => true
        mount.get_mount_from_path {scratch}/own => {scratch}
    """)
    entry = {"name": first, "fs_file": f"{scratch}/n", "mount_by": "label", "config": config}
    box.converges("mount.fstab_present", fs_vfstype="ext4", **entry)
    assert [each["device"] for each in box.call("mount.fstab", config).values()] == [f"{scratch}/2", swap, "LABEL=one"]
    assert box.call("mount.is_mounted", f"{scratch}/n")
    box.converges("mount.fstab_absent", **entry)


def test_device_files_and_attributes(box, scratch):
    box.check(f"""
        file.mknod_chrdev {scratch}/c 1 3 mode=600
        file.mknod_blkdev {scratch}/b 7 9 group=disk
        $ cd {scratch}; stat -c '%A %t %T %G' c b => crw------- 1 3 root brw-rw---- 7 9 disk
        file.get_devmm {scratch}/b => [7, 9]
        $ touch {scratch}/f
        file.chattr {scratch}/f operator=add attributes=i => true
        $ ! rm {scratch}/f
        file.chattr {scratch}/f operator=remove attributes=i => true
        $ rm {scratch}/f
    """)
