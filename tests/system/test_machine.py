"""Processes, checks, kernels, the keyboard, pyenv and repositories by their short names."""

import socket
import subprocess
from pathlib import Path

import pytest
from platforms.daemons import sh

pytestmark = pytest.mark.bed("sandbox")


def test_process_absent_spares_its_callers(box):
    sleeper = subprocess.Popen(["sleep", "98765"])
    box.check("""
        state status.process name='sleep 98+765' => {result: true, ...}
        state process.absent name='sleep 98765' user=daemon => {changes: {}, ...}
        state process.absent name=' ' => {result: false, ...}
        state process.absent name='sleep 98765' signal=SOON => {result: false, ...}
    """)
    command = box.command("call", "--local", "state.single", "process.absent", "name=sleep 98765", "signal=9")
    done = subprocess.run(["sh", "-c", '"$@" && echo survived', "sh", *command], capture_output=True, text=True)
    assert (sleeper.wait(60), done.stdout.split()[-1]) == (-9, "survived")
    assert box.state("status.process", name="sleep 98765")["result"] is False


def test_checks(box):
    with socket.create_server(("127.0.0.1", 0)) as listening, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        box.check(f"""
            state firewall.check name=127.0.0.1 port={listening.getsockname()[1]} => {{result: true, ...}}
            state firewall.check name=127.0.0.1 port={deaf.getsockname()[1]} => {{result: false, ...}}
        """)
    box.check("""
        $ mkdir m; mount -t tmpfs -o size=1m m m; head -c 256K /dev/zero >m/f
        state disk.status name=$W/m maximum=25% minimum=25 => {result: true, ...}
        state disk.status name=$W/m/f maximum=24% => {result: false, comment: ~ 25 % used, ...}
        state disk.status name=$W/m minimum='769 KB' absolute=True free=True => {result: false, comment: ~ 768, ...}
        state disk.status name=$W/m maximum='1 KB' => {result: false, comment: ~ not a limit, ...}
        disk.get_fstype_from_path $W/m/f => tmpfs
        state status.loadavg name=1-min maximum=9999 => {result: true, ...}
        state status.loadavg name=15-min minimum=9999 => {result: false, ...}
    """)


def test_an_image_is_formatted_once(box):
    box.check("""
        $ truncate -s 8M image
        converges blockdev.formatted name=$W/image fs_type=swap
        state blockdev.formatted name=$W/image fs_type=ext2 test=True => {result: false, comment: ~ holds data, ...}
        converges blockdev.formatted name=$W/image fs_type=ext2 force=True => {old: swap, new: ext2}
        state blockdev.formatted name=$W/image fs_type=ntfs-3g force=True => {result: false, comment: ~ blkid, ...}
    """)


def test_sysfs_on_plain_files(box):
    box.check("""
        $ mount -t tmpfs sys /sys/kernel; cd /sys/kernel; echo 'a [b]' >choice; echo Y >flag; echo 1 >n; ln -s n link
        state sysfs.present name=kernel/choice value=b => {result: true, changes: {}, ...}
        state sysfs.present name=kernel/flag value=True => {result: true, changes: {}, ...}
        converges sysfs.present name=kernel/n value=2 => {kernel/n: 2}
        history.undo confirm=True
        sysfs.read kernel => {choice: b, flag: Y, n: 1}
        sysfs.write kernel/none 1 => ! did not take
    """)


def test_kernels_and_what_needs_a_restart(box):
    sh("""
        deb() {
            mkdir -p /tmp/$1/DEBIAN
            printf '%s\\n' "Package: $1" "Version: 1" 'Architecture: all' 'Maintainer: n <n@example.com>' \\
                'Description: test' "$2" >/tmp/$1/DEBIAN/control
            dpkg-deb -Znone -b /tmp/$1 /srv/repo/$1.deb
        }
        mkdir -p /srv/repo /tmp/linux-image-6.1.0-8-test/opt && cd /srv/repo
        cp /bin/sleep /tmp/linux-image-6.1.0-8-test/opt/nap
        for each in 8-test 9-test 10-test 11-rt-test; do deb linux-image-6.1.0-$each; done
        deb linux-image-test 'Depends: linux-image-6.1.0-10-test'
        dpkg-scanpackages -m . >Packages
        rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/*
        echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
        dpkg -i *-8-test.deb *-9-test.deb *-rt-test.deb
    """)
    box.options["grains"] = {"kernelrelease": "6.1.0-9-test"}
    box.script("shutdown", f'echo "$*" >>{box.folder}/shutdown')
    napping = subprocess.Popen(["/opt/nap", "900"])
    box.check(f"""
        restartcheck.restartcheck => No packages seem to need to be restarted.
        $ cp /opt/nap /opt/new; mv /opt/new /opt/nap
        restartcheck.restartcheck => ~ linux-image-6.1.0-8-test:\\s+{napping.pid} /opt/nap
        restartcheck.restartcheck excludepid={napping.pid} => ~ ^No packages
        state kernelpkg.latest_active name=k => {{changes: {{}}, ...}}
        converges kernelpkg.latest_installed name=k => {{linux-image-6.1.0-10-test: {{...}}, ...}}
        kernelpkg.list_installed => [6.1.0-8-test, 6.1.0-9-test, 6.1.0-10-test]
        kernelpkg.active => 6.1.0-9-test
        kernelpkg.latest_available => 6.1.0-10-test
        kernelpkg.upgrade_available => false
        kernelpkg.upgrade => {{upgrades: {{}}, reboot_required: true, ...}}
        kernelpkg.needs_reboot => true
        restartcheck.restartcheck verbose=False => ~ ^System restart required.\\s+linux-image-6.1.0-8-test$
        state kernelpkg.latest_wait name=k => {{changes: {{}}, ...}}
        state kernelpkg.latest_active name=k test=True => {{result: null, ...}}
        state kernelpkg.latest_active name=k at_time=2 => {{changes: {{kernel: {{new: 6.1.0-10-test, ...}}}}, ...}}
        $ cat ../shutdown => -r +2
        kernelpkg.remove 6.1.0-9-test => ! is running
        kernelpkg.cleanup => {{removed: [linux-image-6.1.0-8-test]}}
    """)
    napping.kill()
    napping.wait()


def test_keyboard(box):
    box.script("setxkbmap", f'cd {box.folder}; if [ $1 = -query ]; then cat x; else echo "layout:  $2" >x; fi')
    box.check("""
        $ printf 'XKBMODEL="pc105"\\nXKBLAYOUT=us\\n' >/etc/default/keyboard
        converges keyboard.system name=de => {layout: de}
        $ cat /etc/default/keyboard => XKBMODEL="pc105" XKBLAYOUT="de"
        keyboard.set_sys 'a"b' => ! not a keyboard layout
        keyboard.get_sys => de
        keyboard.set_x us
        converges keyboard.xorg name=de
        history.undo confirm=True
        keyboard.get_x => us
    """)


def test_pyenv(box):
    box.options["pyenv.root"] = box.path("root")
    box.script("git", f'[ $1 = pull ] || {{ mkdir -p "$4/bin" "$4/versions"; cp {box.folder}/bin/pyenv "$4/bin"; }}')
    box.script("pyenv", """
        cd $PYENV_ROOT
        case "$1 $2" in
        "versions --bare") ls versions ;;
        "install --list") printf 'Available versions:\\n  3.12.4\\n' ;;
        "install --skip-existing") touch versions/$(echo $3 | sed 's/^3.12$/3.12.4/') ;;
        "uninstall --force") rm versions/$3 ;;
        "global ") cat version 2>/dev/null || echo system ;;
        global*) echo $2 >version ;;
        "rehash ") ;;
        *) exit 1 ;;
        esac
    """)  # fmt: skip
    box.check("""
        pyenv.is_installed => false
        converges pyenv.install_pyenv name=p
        converges pyenv.installed name=python-3.12 default=True => {'3.12': Installed, default: '3.12'}
        pyenv.install
        pyenv.update
        pyenv.rehash
        pyenv.list => [3.12.4]
        pyenv.install_python 3.9.1
        pyenv.default 3.9.1
        pyenv.do 'pyenv global' => 3.9.1
        pyenv.do_with_python 3.12.4 'printenv PYENV_VERSION' => 3.12.4
        pyenv.uninstall_python 3.9.1
        converges pyenv.absent name=python-3.12.4
        pyenv.versions => []
    """)


def test_a_ppa_and_a_key_that_is_not_for_every_source(box):
    box.options["grains"] = {"os": "Ubuntu", "oscodename": "noble"}
    key = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmAEE\n-----END PGP PUBLIC KEY BLOCK-----\n"
    box.converges("pkgrepo.managed", name="tools", ppa="ada/tools", key_text=key, refresh=False)
    listed = Path("/etc/apt/sources.list.d/ada-ubuntu-tools-noble.list")
    assert listed.read_text() == "deb https://ppa.launchpadcontent.net/ada/tools/ubuntu noble main\n"
    box.converges("pkgrepo.absent", name="tools", ppa="ada/tools")
    own = {"name": "deb https://example.com/apt stable main", "key_text": key, "aptkey": "false", "refresh": False}
    assert "signedby" in box.state("pkgrepo.managed", **own)["comment"]
    box.converges("pkgrepo.managed", signedby=box.path("key.gpg"), **own)
    assert (box.work / "key.gpg").read_bytes() == b"\x98\x01\x04"


def test_copr(box):
    box.options.update(providers={"pkg": "yumpkg"}, grains={"os": "Fedora"})
    box.converges("pkgrepo.managed", name="tools", copr="@ada/tools")
    text = Path("/etc/yum.repos.d/copr:copr.fedorainfracloud.org:group_ada:tools.repo").read_text()
    assert "/results/@ada/tools/fedora-$releasever-$basearch/\ngpgcheck=1\n" in text
    box.converges("pkgrepo.absent", name="tools", copr="@ada/tools")


def test_apache_config_keeps_numbers_and_flags(box):
    config = [{"Listen": 80}, {"Else": {"this": None, "KeepAlive": True}}]
    assert box.call("apache.config", box.path("c"), config) == "Listen 80\n<Else >\nKeepAlive On\n</Else>\n"
    assert box.state("apache.configfile", name=box.path("c"), config=config)["changes"] == {}
