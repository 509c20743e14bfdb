"""Python packages."""

from __future__ import annotations

import re

from natron.drivers import requirements as specs
from natron.drivers.pip import NONE, Manner, Pip, Several, Sources
from natron.host import Host
from natron.host.shell import Variables
from natron.util.data import Data

__all__ = ["freeze", "install", "is_installed", "list_", "list_all_versions", "list_upgrades", "normalize"]
__all__ += ["uninstall", "upgrade", "upgrade_available", "version"]


def install(
    host: Host,
    pkgs: Several = NONE,
    requirements: Several = NONE,
    bin_env: str | None = None,
    *,
    editable: Several = NONE,
    user: str | None = None,
    cwd: str | None = None,
    env_vars: Variables | None = None,
    sources: Sources,
    manner: Manner,
    **ignored: Data,
) -> dict[str, Data]:
    """Install packages, and return pip's output.

    requirements: Files of requirements, which may be salt:// URLs.
    bin_env: A virtual environment, a pip or a Python; by default, the pip on the PATH.
    Example: 'django>=4.2,gunicorn' bin_env=/srv/app/env
    """
    return Pip(bin_env, user, cwd, env_vars).install(host, pkgs, requirements, editable, sources, manner)._asdict()


def uninstall(
    host: Host,
    pkgs: Several = NONE,
    requirements: Several = NONE,
    bin_env: str | None = None,
    log: str | None = None,
    *,
    user: str | None = None,
    cwd: str | None = None,
    extra_args: Data = None,
    **ignored: Data,
) -> dict[str, Data]:
    """Remove packages, and return pip's output.

    Example: django bin_env=/srv/app/env
    """
    return Pip(bin_env, user, cwd).uninstall(host, pkgs, requirements, Manner(log=log, extra_args=extra_args))._asdict()


def freeze(host: Host, pip: Pip) -> list[str]:
    """Return the installed packages as requirements.

    Example: /srv/app/env
    """
    return pip.run(host, "freeze", "--all").stdout.splitlines()


def list_(host: Host, prefix: str | None = None, pip: Pip = Pip()) -> dict[str, str]:  # noqa: B008
    """Return the installed packages with their versions.

    prefix: Only those whose names begin so.
    Example: django bin_env=/srv/app/env
    """
    start = specs.normalize(prefix or "")
    versions = {each["name"]: each["version"] for each in pip.listed(host)}
    return {name: number for name, number in versions.items() if specs.normalize(name).startswith(start)}


def is_installed(host: Host, pkgname: str, pip: Pip) -> bool:
    """Tell whether a package is installed.

    Example: django
    """
    return specs.normalize(pkgname) in pip.versions(host)


def version(host: Host, bin_env: str | None = None, cwd: str | None = None, user: str | None = None) -> str:
    """Return the version of pip.

    Example: /srv/app/env
    """
    return Pip(bin_env, user, cwd).run(host, "--version").stdout.split()[1]


def list_upgrades(host: Host, pip: Pip) -> dict[str, str]:
    """Return the packages that have a newer version.

    Example: /srv/app/env
    """
    outdated = pip.listed(host, "--outdated")
    return {each["name"]: f"{each['latest_version']} [{each['latest_filetype']}]" for each in outdated}


def upgrade_available(host: Host, pkg: str, pip: Pip) -> bool:
    """Tell whether a package has a newer version.

    Example: django
    """
    return specs.normalize(pkg) in map(specs.normalize, list_upgrades(host, pip))


def upgrade(host: Host, pip: Pip) -> dict[str, Data]:
    """Upgrade every package, and return a result, a comment and the changes.

    Example: /srv/app/env
    """
    before = pip.versions(host)
    if outdated := list(list_upgrades(host, pip)):
        pip.install(host, outdated, (), (), Sources(), Manner(upgrade=True))
    moved = {name: new for name, new in pip.versions(host).items() if before.get(name) != new}
    changes = {name: {"old": before.get(name, ""), "new": new} for name, new in moved.items()}
    return {"changes": changes, "result": True, "comment": ""}


def list_all_versions(
    host: Host,
    pkg: str,
    bin_env: str | None = None,
    include_alpha: bool = False,
    include_beta: bool = False,
    include_rc: bool = False,
    user: str | None = None,
    cwd: str | None = None,
    index_url: str | None = None,
    extra_index_url: list[str] | None = None,
) -> list[str]:
    """Return the versions of a package that can be installed, oldest first. It needs pip 21.2.

    Example: django
    """
    sources = Sources(index_url, extra_index_url, pre_releases=True)
    printed = Pip(bin_env, user, cwd).run(host, "index", "versions", "--", pkg, sources=sources).stdout
    phases = {"a": include_alpha, "b": include_beta, "rc": include_rc}
    offered = "".join(re.findall(r"Available versions: (.*)", printed)).replace(",", " ").split()
    versions = ((text, specs.version_of(text)) for text in reversed(offered))
    return [text for text, each in versions if not each or not each.pre or phases[each.pre[0]]]


def normalize(host: Host, name: str) -> str:
    """Return a package's name as indexes spell it.

    Example: Zope.Interface
    """
    return specs.normalize(name)
