"""The machines that `--as` can name: their facts, and the accounts that they are known to lack."""

from __future__ import annotations

from natron.errors import Error, did_you_mean
from natron.util.data import Data

_CODENAMES = {
    "debian": {"11": "bullseye", "12": "bookworm", "13": "trixie"},
    "ubuntu": {"20.04": "focal", "22.04": "jammy", "24.04": "noble"},
    "macos": {"13": "Ventura", "14": "Sonoma", "15": "Sequoia"},
}
# The grains os, os_family and osfullname, and the releases.
_SYSTEMS = {
    "debian": ("Debian", "Debian", "Debian", "11 12 13"),
    "ubuntu": ("Ubuntu", "Debian", "Ubuntu", "20.04 22.04 24.04"),
    "rocky": ("Rocky", "RedHat", "Rocky Linux", "8 9 10"),
    "almalinux": ("AlmaLinux", "RedHat", "AlmaLinux", "8 9 10"),
    "rhel": ("RedHat", "RedHat", "Red Hat Enterprise Linux", "8 9 10"),
    "fedora": ("Fedora", "RedHat", "Fedora Linux", "41 42"),
    "amazon": ("Amazon", "RedHat", "Amazon Linux", "2023"),
    "opensuse": ("SUSE", "Suse", "Leap", "15.6"),
    "alpine": ("Alpine", "Alpine", "Alpine Linux", "3.20"),
    "macos": ("MacOS", "MacOS", "macOS", "13 14 15"),
    "windows": ("Windows", "Windows", "Microsoft Windows Server", "2019 2022 2025"),
}
NAMES = [f"{system}-{release}" for system, (*_, releases) in _SYSTEMS.items() for release in releases.split()]

# By family and kind: each name with what that platform has in its place.
LACKING = {
    "MacOS": {
        "group": {"root": "wheel", "sudo": "admin", "adm": "admin", "www-data": "_www"},
        "user": {"www-data": "_www"},
    },
    "Windows": {"group": {"root": "Administrators", "wheel": "Administrators"}, "user": {"root": "Administrator"}},
    "RedHat": {"group": {"sudo": "wheel", "nogroup": "nobody", "www-data": "apache"}, "user": {"www-data": "apache"}},
    "Debian": {"group": {"wheel": "sudo", "nobody": "nogroup", "apache": "www-data"}, "user": {"apache": "www-data"}},
}


def facts_of(name: str) -> dict[str, Data]:
    if name.lower() not in NAMES:
        raise Error(f"{name} is not a known machine", hint=did_you_mean(name, NAMES) or f"use {', '.join(NAMES)}")
    system, _, release = name.lower().partition("-")
    os, family, full_name, _ = _SYSTEMS[system]
    numbers = [int(number) for number in release.split(".")]
    codename = _CODENAMES.get(system, {}).get(release, f"{full_name} {release}")
    facts = {"os": os, "os_family": family, "osfullname": full_name, "oscodename": codename, "osrelease": release}
    machine: dict[str, Data] = {"osmajorrelease": numbers[0], "osrelease_info": numbers, "cpuarch": "x86_64"}
    machine.update(osfinger=f"{full_name}-{release if system == 'ubuntu' else numbers[0]}", osarch="x86_64")
    machine.update(kernel="Linux", init="openrc" if system == "alpine" else "systemd", **facts)
    machine.update(lsb_distrib_id=os, lsb_distrib_release=release, lsb_distrib_codename=codename)
    if family == "Debian":
        machine.update(osarch="amd64")
    elif system == "macos":
        machine.update(kernel="Darwin", init="launchd", cpuarch="arm64", osarch="arm64", groupname="wheel")
    elif system == "windows":
        machine.update(kernel="Windows", init="Windows", cpuarch="AMD64", osarch="AMD64", osrelease=f"{release}Server")
        machine.update(osfinger=f"Windows-{release}Server")
    return machine
