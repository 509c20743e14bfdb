"""Python packages."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import partial

from natron.drivers.pip import NONE, Manner, Pip, Several, Sources
from natron.drivers.requirements import Requirement, normalize
from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_id
from natron.host.urls import shown
from natron.plan import Change, Missing, Plan, Report, Step
from natron.states.file.steps import missing_user
from natron.util.data import Data

__all__ = ["installed", "removed", "uptodate"]


def installed(
    host: Host,
    name: str,
    *,
    pkgs: Several | None = None,
    requirements: Several = NONE,
    editable: Several = NONE,
    pip_bin: str | None = None,
    pip: Pip,
    sources: Sources,
    manner: Manner,
) -> Plan:
    """Keep a package installed. `name` is a requirement, such as `django >= 4.2, < 5`, a URL or a path.

    pkgs: Several requirements, in place of `name`.
    requirements: Files of requirements, in place of `name`; they may be salt:// URLs.
    editable: Projects to install in development mode, in place of `name`.
    pip_bin: An older name for `bin_env`.
    Example: {name: "django >= 4.2, < 5", bin_env: /srv/app/env}
    """
    pip = pip._replace(bin_env=pip.bin_env or pip_bin)
    texts = pkgs if pkgs is not None else () if requirements or editable else (name,)
    if texts or requirements or editable:
        have = yield from _read(host, pip, manner.target)
        wanted = [Requirement.read(text) for text in texts]
        yield from plan_install(host, pip, have, wanted, requirements, editable, sources, manner)


def plan_install(
    host: Host,
    pip: Pip,
    have: dict[str, str],
    wanted: list[Requirement],
    files: Several,
    editable: Several,
    sources: Sources,
    manner: Manner,
    reporting: Callable[[Callable[[], object]], Report] | None = None,
) -> Plan:
    """Only pip can tell what files and projects need, so it always runs for those, and reports what moved."""
    again = manner.force_reinstall or manner.ignore_installed
    newer = {}
    if manner.upgrade and any(each.met_by(have) and not each.is_pinned() for each in wanted):
        place = ["--path", manner.target] if manner.target else []
        outdated = pip.listed(host, "--outdated", *place, sources=sources)
        newer = {normalize(each["name"]): each["latest_version"] for each in outdated}

    def is_due(each: Requirement) -> bool:
        may_move = manner.upgrade and not each.is_pinned() and (each.name in newer or "/" in each.text)
        if again or may_move:
            return True
        if not each.met_by(have):  # its marker may rule it out
            return not (have and each.has_marker() and pip.lacks_nothing(host, each.text))
        return bool(each.extras()) and not manner.no_deps and not pip.lacks_nothing(host, each.extras())

    due = [each.text for each in wanted if is_due(each)]
    if due or files or editable:
        install = partial(pip.install, host, [each.text for each in wanted], files, editable, sources, manner)
        named = [each.name for each in wanted if again and each.name]
        summary = f"install {shown(', '.join([*due, *files, *editable]))}"
        action = partial(reporting, install) if reporting else partial(_moved, host, pip, manner.target, install, named)
        yield Change(summary, action, {})


def removed(
    host: Host, name: str, *, requirements: Several = NONE, pip: Pip, log: str | None = None, extra_args: Data = None
) -> Plan:
    """Keep a package uninstalled.

    requirements: Files of more packages to remove with it.
    Example: {name: nose, bin_env: /srv/app/env}
    """
    unwanted = Requirement.read(name)
    if pip.command(host) and unwanted.met_by(pip.versions(host)):
        manner = Manner(log=log, extra_args=extra_args)
        uninstall = partial(pip.uninstall, host, [unwanted.name or name], requirements, manner)

        def remove() -> Report:
            report = _moved(host, pip, None, uninstall, [])
            if unwanted.name not in report:
                raise Error(f"pip left {name} in place", hint="it may belong to the system's packages", report=report)
            return report

        yield Change(f"remove {name}", remove, {})


def uptodate(host: Host, name: str, *, pip: Pip, sources: Sources) -> Plan:
    """Keep every package at its newest version.

    Example: {name: app, bin_env: /srv/app/env}
    """
    if (yield from _read(host, pip, None)):
        outdated = [each["name"] for each in pip.listed(host, "--outdated", sources=sources)]
        if outdated:
            install = partial(pip.install, host, outdated, (), (), sources, Manner(upgrade=True))
            yield Change(f"upgrade {', '.join(outdated)}", partial(_moved, host, pip, None, install, []), {})


def _read(host: Host, pip: Pip, target: str | None) -> Generator[Step, None, dict[str, str]]:
    if pip.user and user_id(host, pip.user) is None:
        yield missing_user(pip.user)
    elif pip.cwd and not host.files.is_dir(pip.cwd):
        yield Missing(f"the folder {pip.cwd}", hint="require the state that makes it")
    elif not pip.command(host):
        yield Missing(pip.described(), hint="require the state that provides it")
    else:
        return pip.versions(host, target)
    return {}


def _moved(host: Host, pip: Pip, target: str | None, action: Callable[[], object], anyway: list[str]) -> Report:
    before = pip.versions(host, target)
    action()
    after = pip.versions(host, target)
    report = {f"{name}=={new}": "Installed" for name, new in after.items() if before.get(name) != new or name in anyway}
    return {**report, **dict.fromkeys(sorted(before.keys() - after.keys()), "Removed")}
