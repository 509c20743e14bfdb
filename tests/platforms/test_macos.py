"""Against programs that are scripted from Apple's and Homebrew's manuals."""

import hashlib
import os
import plistlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from platforms.daemons import install, sh
from platforms.life_cycle import check_service

pytestmark = pytest.mark.bed("sandbox")

# The scripted .pkg is a shell script that writes its payload.
PACKAGE = """
mkdir -p /Library/LaunchDaemons
echo '<plist><dict><key>Label</key><string>com.example.tool</string><key>KeepAlive</key><true/></dict></plist>' \\
    >/Library/LaunchDaemons/tool.plist
echo com.example.tool.pkg >>/mac/receipts
"""
PROGRAMS = {
    "installer": '[ "$1 $3 $4" = "-pkg -target LocalSystem" ] && sh "$2"',
    "pkgutil": """
        case $1 in
        --pkgs) cat /mac/receipts ;;
        --expand) mkdir "$3" && echo '<pkg-info version="1" identifier="com.example.tool.pkg"/>' >"$3/PackageInfo" ;;
        *) exit 1 ;;
        esac
    """,
    "launchctl": """
        case "$1 $2" in
        "print system/com.example.tool") [ -e /mac/loaded ] || exit 113; echo "state = running" ;;
        "print-disabled system") [ ! -e /mac/disabled ] || echo '"com.example.tool" => disabled' ;;
        "bootstrap system") [ -e /mac/loaded -o -e /mac/disabled -o ! -f "$3" ] && exit 5; echo $$ >/mac/loaded ;;
        "bootout system/com.example.tool") (sleep 0.2; rm /mac/loaded) >/dev/null 2>&1 & ;;
        "enable system/com.example.tool") rm -f /mac/disabled ;;
        "disable system/com.example.tool") touch /mac/disabled ;;
        *) exit 64 ;;
        esac
    """,
    "hdiutil": """
        [ $1 = detach ] && exec rm -r "$2"
        mkdir -p /Volumes/Tool/Tool.app/Contents
        echo '<?xml version="1.0"?><plist><dict><key>system-entities</key><array><dict/>
            <dict><key>mount-point</key><string>/Volumes/Tool</string></dict></array></dict></plist>'
    """,
    "ditto": 'cp -R "$1" "$2"',
    "sysctl": "case $2 in hw.memsize) echo 17179869184 ;; hw.model) echo Mac14,2 ;; esac",
    "ifconfig": """
        printf 'en0: flags=8863<UP,BROADCAST> mtu 1500\\n\\tether 02:00:00:00:00:01\\n'
        printf '\\tinet6 fe80::1%%en0 prefixlen 64 scopeid 0x4\\n\\tinet 192.0.2.7 netmask 0xffffff00\\n'
    """,
    "createhomedir": 'mkdir -p "/Users/$3"',
}
DIRECTORY = """
import json, os, plistlib, sys
records = json.load(open("/mac/directory"))
words = [word for word in sys.argv[1:] if word not in ("-plist", ".", "-o")]
verb, path = words[:2]
if verb == "-readall":
    listed = [{"RecordName": [key.split("/")[2]], **each} for key, each in records.items() if key.startswith(path)]
    plistlib.dump([{f"dsAttrTypeStandard:{key}": each[key] for key in each} for each in listed], sys.stdout.buffer)
elif verb == "-create":
    records.setdefault(path, {}).update({words[2]: words[3:]} if words[2:] else {})
elif verb == "-delete":
    del records[path]
elif verb == "create":
    records[f"/Groups/{words[-1]}"] = {"PrimaryGroupID": [words[2]]}
else:
    members = records[f"/Groups/{words[-1]}"].setdefault("GroupMembership", [])
    {"-a": members.append, "-d": members.remove}[path](words[2])
json.dump(records, open("/mac/directory", "w"))
"""
BREW = """#!/bin/sh
[ $(id -u) != 0 -a "$HOMEBREW_NO_AUTO_UPDATE" = 1 ] || { echo Running Homebrew as root is not supported >&2; exit 1; }
cd /opt/homebrew
case "$*" in
update | "tap vendor/tools") echo "$*" >>log ;;
"install wget firefox")
    echo '{"name": "wget", "full_name": "wget", "installed": [{"version": "1.25.0_1"}]}' >formulae
    echo '{"token": "firefox", "full_token": "firefox", "installed": "133.0"}' >casks ;;
"uninstall firefox") : >casks ;;
"info --json=v2 --installed") echo "{\\"formulae\\": [$(cat formulae)], \\"casks\\": [$(cat casks)]}" ;;
*) exit 1 ;;
esac
"""


@pytest.fixture
def mac(box, monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: ("Darwin", "mac.example.com", "24.1.0", "Darwin Kernel", "arm64"))
    version = {"ProductName": "macOS", "ProductVersion": "15.1", "ProductBuildVersion": "24B83"}
    install("/System/Library/CoreServices/SystemVersion.plist", plistlib.dumps(version).decode())
    sh("rm -rf /mac /Library; mkdir -p /mac /Applications; touch /mac/receipts")
    for name, body in PROGRAMS.items():
        box.script(name, body)
    return box


def test_facts(mac):
    assert mac.call("grains.item", "os", "osfinger", "init", "mem_total", "osarch", "ip_interfaces") == {
        "os": "MacOS",
        "osfinger": "MacOS-15",
        "init": "launchd",
        "mem_total": 16384,
        "osarch": "arm64",
        "ip_interfaces": {"en0": ["192.0.2.7", "fe80::1"]},
    }


def test_a_tree_downloads_installs_configures_and_starts_a_package(mac):
    mac.write("tool.pkg", PACKAGE)
    mac.write("tool.pkg.md5", f"MD5 (tool.pkg) = {hashlib.md5(PACKAGE.encode()).hexdigest()}\n")
    sh("mkdir -p /private/config; ln -s private/config /config")  # as /etc is a link into /private
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=mac.path(""))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sls = f"""
            /var/tmp/tool.pkg:
              file.managed:
                - source: http://127.0.0.1:{server.server_port}/tool.pkg
                - source_hash: http://127.0.0.1:{server.server_port}/tool.pkg.md5
            package:
              macpackage.installed: [name: /var/tmp/tool.pkg, require: [file: /var/tmp/tool.pkg]]
            /config/tool.conf:
              file.managed: [contents: port=8080]
            com.example.tool:
              service.running: [enable: true, watch: [file: /config/tool.conf, macpackage: package]]
        """
        runs = [mac.apply(sls, test=True), mac.apply(sls), mac.apply(sls)]
        server.shutdown()
    predicted, first, second = ([(each["result"], bool(each["changes"])) for each in run.values()] for run in runs)
    assert [result for result, _ in predicted] == [None] * 4
    assert (first, second) == ([(True, True)] * 4, [(True, False)] * 4)
    assert sh("cat /mac/receipts /private/config/tool.conf") == "com.example.tool.pkg\nport=8080\n"
    assert os.path.exists("/mac/loaded")


def test_a_launchd_job_is_managed(mac):
    sh(f"{PACKAGE}\ntouch /mac/disabled")
    check_service(mac, "com.example.tool", lambda: sh("cat /mac/loaded"))


def test_an_application_is_copied_from_a_disk_image(mac):
    mac.converges("macpackage.installed", name=mac.write("tool.dmg", ""), app=True)
    assert (os.listdir("/Applications"), os.listdir("/Volumes")) == (["Tool.app"], [])


def test_accounts_are_in_the_directory_service(mac):
    install("/mac/directory", '{"/Groups/staff": {"PrimaryGroupID": ["20"]}}')
    for name in ("dscl", "dseditgroup"):
        mac.script(name, DIRECTORY, interpreter=None)
    assert "wheel" in mac.state("user.present", name="ada", gid="root")["comment"]
    mac.converges("group.present", name="crew")
    created = mac.converges("user.present", name="ada", fullname="Ada Byron", groups=["crew"])["changes"]
    assert (created["uid"], created["home"], created["groups"]) == (501, "/Users/ada", ["crew", "staff"])
    mac.converges("user.absent", name="ada", purge=True)
    assert (mac.call("group.info", "crew")["members"], os.listdir("/Users")) == ([], [])


def test_homebrew_runs_as_its_owner(mac):
    install("/opt/homebrew/bin/brew", BREW)
    sh("useradd -m brewer; touch /opt/homebrew/{formulae,casks}; chown -R brewer /opt/homebrew")
    changes = mac.converges("pkg.installed", name="tools", pkgs=["wget", "homebrew/cask/firefox"], taps="vendor/tools")[
        "changes"
    ]
    assert changes == {"wget": {"old": "", "new": "1.25.0_1"}, "firefox": {"old": "", "new": "133.0"}}
    assert sh("cat /opt/homebrew/log") == "update\ntap vendor/tools\n"
    mac.converges("pkg.removed", name="firefox")


def test_the_functions_for_packages(mac):
    mac.write("tool.pkg", PACKAGE)
    mac.write("Own.app/Contents/Info.plist", "")
    mac.check("""
        macpackage.get_pkg_id $W/tool.pkg => [com.example.tool.pkg]
        macpackage.installed_pkgs => []
        macpackage.install $W/tool.pkg => true
        macpackage.installed_pkgs => [com.example.tool.pkg]
        macpackage.install_app $W/Own.app => true
        $ ls /Applications/Own.app/Contents => Info.plist
    """)
