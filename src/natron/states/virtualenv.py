"""Python's virtual environments."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from natron.drivers.files.paths import AbsPath
from natron.drivers.pip import NONE, Manner, Pip, Several, Sources
from natron.drivers.requirements import Requirement
from natron.drivers.virtualenv import Recipe, create, interpreter
from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_id
from natron.host.shell import Variables
from natron.plan import Missing, Plan, Report, nested
from natron.states.file.steps import change, missing_user
from natron.states.pip import plan_install

__all__ = ["manage", "managed"]


def managed(
    host: Host,
    name: AbsPath,
    *,
    recipe: Recipe,
    requirements: Several = NONE,
    pip_pkgs: Several = NONE,
    user: str | None = None,
    cwd: str | None = None,
    env_vars: Variables | None = None,
    sources: Sources,
    no_deps: bool = False,
    pip_upgrade: bool = False,
    pip_ignore_installed: bool = False,
    pip_exists_action: str | None = None,
    pip_no_cache_dir: bool = False,
    pip_cache_dir: str | None = None,
) -> Plan:
    """Keep a virtual environment, with packages in it.

    requirements: Files of requirements, which may be salt:// URLs.
    pip_pkgs: Requirements.
    no_deps, pip_upgrade, pip_ignore_installed, pip_exists_action, pip_no_cache_dir, pip_cache_dir: As for pip.
    Example: {name: /srv/app/env, requirements: "salt://app/requirements.txt"}
    """
    python = interpreter(name)
    fresh = recipe.clear or not host.files.exists(python)
    pip = Pip(python, user, cwd, env_vars)
    if fresh:
        if user and user_id(host, user) is None:
            yield missing_user(user)
        if not host.which(program := recipe.command(host)[0]):
            yield Missing(f"the program {program}", hint="require the package that installs it")
        act = partial(create, host, name, recipe, user=user)
        lost: Report = {}
        if host.files.exists(python):
            lost = {"old": python, "cleared_packages": []}
            with suppress(Error, OSError):  # it may be cleared because it is broken
                lost["cleared_packages"] = _frozen(host, pip)
        yield change(f"create the environment {name}", act, {**lost, "new": python}, predicted=lost)
    if requirements or pip_pkgs:
        sources = sources._replace(
            no_cache_dir=sources.no_cache_dir or pip_no_cache_dir, cache_dir=sources.cache_dir or pip_cache_dir
        )
        manner = Manner(pip_upgrade, False, pip_ignore_installed, no_deps, pip_exists_action)
        have, wanted = {} if fresh else pip.versions(host), [Requirement.read(text) for text in pip_pkgs]
        moved = partial(_moved, host, pip)
        yield from nested("packages", plan_install(host, pip, have, wanted, requirements, NONE, sources, manner, moved))


manage = managed


def _frozen(host: Host, pip: Pip) -> list[str]:
    return sorted(pip.run(host, "freeze", "--all").stdout.splitlines())


def _moved(host: Host, pip: Pip, install: Callable[[], object]) -> Report:
    before = set(_frozen(host, pip))
    install()
    after = set(_frozen(host, pip))
    return {"new": sorted(after - before) or "", "old": sorted(before - after) or ""} if before != after else {}
