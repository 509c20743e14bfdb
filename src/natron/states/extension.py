"""Salt's extensions, as `natron extension` installs them."""

from __future__ import annotations

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from natron.drivers import extensions
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Diff, Plan, Report

__all__ = ["installed", "removed"]


def installed(
    host: Host,
    name: str,
    *,
    libraries: list[str] | None = None,
    constraint: str | None = None,
    wheels: str | None = None,
) -> Plan:
    """Have an extension, in a version that the name allows. With `reload_modules`, later states can name its own.

    libraries: Optional packages to install with it. One that is already there is not installed again for these.
    constraint: pip's file of pinned versions.
    wheels: A folder to install from, and from nowhere else.
    Example: {name: saltext-vault==1.8.0}
    """
    wanted, have = _wanted(host, name)

    def add() -> Report:
        added = extensions.add(host, name, extensions.Sources(libraries or (), constraint, wheels))
        host.reload(modules=True)
        return {wanted.name: Diff(have, added.version)}

    if not have or not wanted.specifier.contains(have, prereleases=True):
        yield Change(f"install {wanted}", add, {wanted.name: Diff(have, str(wanted.specifier) or "installed")})


def removed(host: Host, name: str) -> Plan:
    """Have no version of an extension.

    Example: {name: saltext-vault}
    """
    wanted, have = _wanted(host, name)

    def remove() -> None:
        extensions.remove(host, wanted.name)
        host.reload(modules=True)

    if have:
        yield Change(f"remove {wanted.name}", remove, {wanted.name: Diff(have, "")})


def _wanted(host: Host, name: str) -> tuple[Requirement, str]:
    """Return the requirement, and the version that is on this machine."""
    try:
        wanted = Requirement(extensions.full_name(name))
    except InvalidRequirement:
        raise Error(f"{name} is not the name of an extension", hint="as in saltext-vault==1.8.0") from None
    own = (each for each in host.installed if each.folder and each.name == canonicalize_name(wanted.name))
    return wanted, next((each.version for each in own), "")
