"""The managers that cannot run here, against programs that are scripted from their manuals.

The stand-ins for apk and dnf5 repeat what apk 3.0.6 and dnf5 5.4 printed.
"""

import sys

import pytest
from platforms.life_cycle import check_packages

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")

APK = """
have=$(cat "$0.state" 2>/dev/null)
case "$*" in
update) echo 'OK: 6 distinct packages available' ;;
"info -v") echo bare-3.1; [ -z "$have" ] || echo "tiny-$have" ;;
"policy tiny") printf '%s\\n' 'tiny policy:' '  1.0_rc1-r0:' '    /srv/main' '  1.0-r0:' '    /srv/main' \\
    '  2.0-r0:' '    @edge /srv/edge' ;;
"upgrade --simulate"*) [ "$have" != 1.0_rc1-r0 ] || echo "(1/1) Upgrading tiny ($have -> 1.0-r0)" ;;
"add tiny=1."* | "add tiny@edge="*) echo "${2#*=}" >"$0.state" ;;
"add tiny" | "add tiny@edge") ;;
upgrade | "add /"*.apk) echo 1.0-r0 >"$0.state" ;;
"adbdump --allow-untrusted "*) printf '%s\\n' '#%SCHEMA: 676B6370' info: '  name: tiny' '  version: 1.0-r0' ;;
"del tiny") rm "$0.state" ;;
*) echo "ERROR: unable to select packages: $*" >&2; exit 1 ;;
esac
"""
DNF5 = """
have=$(cat "${0%/*}/state" 2>/dev/null)
shift 2
listed() {
    [ -z "$have" ] || printf 'Installed packages\\ntiny.noarch %s  local\\n\\n' $have
    printf '%s\\n' 'Available packages' "$@"
}
case "$*" in
"clean expire-cache"* | "makecache "* | "versionlock list") ;;
"list --showduplicates tiny") listed 'tiny.noarch 1.9-1  local' 'tiny.noarch 1.10-1 local' 'tiny.noarch 2.0-1  low' ;;
"list tiny") listed 'tiny.noarch 1.10-1 local' ;;
check-update) [ "$have" != 1.9-1 ] || { printf 'Upgrades\\ntiny.noarch 1.10-1 local\\n'; exit 100; } ;;
"install tiny-"* | "downgrade tiny-"*) echo "${2#tiny-}" >"${0%/*}/state" ;;
upgrade | "install --setopt=disable_excludes=* tiny") echo 1.10-1 >"${0%/*}/state" ;;
"remove tiny") rm "${0%/*}/state" ;;
"group info "*tools) printf '%s\\n' 'Id                   : tools' 'Default packages     : spare' \\
    '                     : tiny' 'Optional packages    : opt' ;;
*) echo "Unknown argument: $*" >&2; exit 2 ;;
esac
"""
RPM = """[ "$1" = -qa ] && [ -e "${0%/*}/state" ] && echo tiny noarch $(cat "${0%/*}/state"); exit 0"""
CHOCO = """
have=$(cat "$0.state" 2>/dev/null)
printf '%s\\n' "$*" >>"$0.log"
case "$*" in
"list --local-only --limit-output") printf 'chocolatey|2.4.1\\r\\n'; [ -z "$have" ] || printf 'Tiny|%s\\r\\n' $have ;;
"search tiny --exact --all-versions --limit-output") printf 'Tiny|1.10.0\\r\\nTiny|1.9.0\\r\\n' ;;
"outdated --limit-output") [ "$have" != 1.9.0 ] || echo 'Tiny|1.9.0|1.10.0|false' ;;
"pin list --limit-output") ;;
*" tiny --version="*" --allow-downgrade --yes --no-progress"*) echo "${3#--version=}" >"$0.state" ;;
"upgrade all --yes --no-progress" | "install tiny --yes"*) echo 1.10.0 >"$0.state" ;;
"uninstall tiny --yes --no-progress"*) rm "$0.state" ;;
*) echo "$2 not installed. The package was not found with the source(s) listed."; exit 1 ;;
esac
"""


def test_apk(box):
    box.options["providers"] = {"pkg": "apkpkg"}
    box.script("apk", APK)
    check_packages(box, "1.0_rc1-r0", "1.0-r0")
    assert "cannot download" in box.state("pkg.installed", name="tiny", downloadonly=True)["comment"]
    assert box.state("pkg.installed", name="tiny", version="1.0-r0", only_upgrade=True)["changes"] == {}
    assert box.converges("pkg.latest", name="tiny@edge")["changes"] == {"tiny": {"old": "", "new": "2.0-r0"}}
    box.converges("pkg.installed", name="file", sources=[{"tiny": box.write("tiny.apk", "ADBd")}])
    assert box.call("pkg.list_pkgs") == {"bare": "3.1", "tiny": "1.0-r0"}


def test_dnf5(box):
    box.options["providers"] = {"pkg": "yumpkg"}
    box.script("dnf5", DNF5)
    box.script("rpm", RPM)
    (box.folder / "bin/dnf").symlink_to("dnf5")
    check_packages(box, "1.9-1", "1.10-1")
    box.converges("pkg.group_installed", name="tools", skip=["spare"], disableexcludes="all")


def test_chocolatey_behind_pkg(box):
    box.options["providers"] = {"pkg": "chocolatey"}
    box.script("choco", CHOCO)
    check_packages(box, "1.9.0", "1.10.0")


def test_chocolateys_own_states(box):
    box.script("choco", CHOCO)
    box.converges("chocolatey.installed", name="Tiny", version="1.9", package_args="/NoIcon /Dir:C:\\a b")
    assert "--package-parameters=/NoIcon /Dir:C:\\a b" in (box.folder / "bin/choco.log").read_text()
    assert box.converges("chocolatey.upgraded", name="tiny")["changes"]["tiny"]["new"] == "1.10.0"
    box.converges("chocolatey.uninstalled", name="tiny")
