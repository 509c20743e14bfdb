"""Package managers: one module each, and the choice among them."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module

from natron.drivers.packages.manager import Manager
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

# By the names of Salt's modules, which `providers` in the configuration uses.
MANAGERS = {
    "aptpkg": "apt.Apt",
    "yumpkg": "dnf.Dnf",
    "zypperpkg": "zypper.Zypper",
    "pacmanpkg": "pacman.Pacman",
    "apkpkg": "apk.Apk",
    "mac_brew_pkg": "homebrew.Homebrew",
    "chocolatey": "chocolatey.Chocolatey",
    "win_pkg": "winrepo.Winrepo",
}
ALIASES = {
    **dict.fromkeys(("Debian", "apt"), "aptpkg"),
    **dict.fromkeys(("RedHat", "yum", "dnf"), "yumpkg"),
    **dict.fromkeys(("Suse", "zypper"), "zypperpkg"),
    **dict.fromkeys(("Arch", "pacman"), "pacmanpkg"),
    **dict.fromkeys(("Alpine", "apk"), "apkpkg"),
    **dict.fromkeys(("MacOS", "brew", "mac_brew"), "mac_brew_pkg"),
    "winrepo": "win_pkg",
}


def provider_name(host: Host) -> str:
    choice = str(host.providers.get("pkg") or host.grains["os_family"])
    if choice == "Windows":
        return host.fact(_of_windows)
    if ALIASES.get(choice, choice) not in MANAGERS:
        hint = f"name one of {', '.join(MANAGERS)} in the configuration: `providers: {{pkg: aptpkg}}`"
        raise Error(f"no package manager is known for {choice}", hint=hint)
    return ALIASES.get(choice, choice)


def _of_windows(host: Host) -> str:
    from natron.drivers.packages.chocolatey import find_program
    from natron.drivers.packages.winrepo_definitions import files

    has_definitions = any(files(host, saltenv) for saltenv in host.tree.environments())
    return "chocolatey" if not has_definitions and find_program(host) else "win_pkg"


def choose(host: Host) -> Manager:
    module, _, name = MANAGERS[provider_name(host)].partition(".")
    found: Manager = host.once(getattr(import_module(f"natron.drivers.packages.{module}"), name))
    return found


class Listing(dict[str, str]):
    """`pkgs` or `sources`: a list of names, or of mappings from a name to its version or file."""

    @classmethod
    def parse(cls, value: Data) -> Listing:
        if isinstance(value, str) and value.lstrip().startswith("["):
            from natron.saltyaml import load

            value = load(value, "pkgs")
        listing = cls()
        for item in value if isinstance(value, (list, tuple, set)) else [value]:
            for name, detail in item.items() if isinstance(item, Mapping) else [(item, None)]:
                if isinstance(name, list) or isinstance(detail, (list, Mapping)):
                    raise Error("each entry must be a name, or `name: version`")
                listing[package_name(name)] = "" if detail is None else str(detail).strip()
        return listing


def package_name(name: Data) -> str:
    text = "" if name is None else str(name).strip()
    if not text or text.startswith("-"):
        raise Error(f"{name!r} is not the name of a package")
    return text
