"""Which of several programs a common name stands for."""

from __future__ import annotations

import os
from functools import partial

from natron.drivers import alternatives
from natron.drivers.files.paths import AbsPath
from natron.host import Host
from natron.plan import Missing, Note, Plan
from natron.states.file.steps import change

__all__ = ["auto", "install", "remove", "set_"]


def install(host: Host, name: str, *, link: AbsPath, path: AbsPath, priority: int) -> Plan:
    """Keep `path` among the choices of the group `name`.

    priority: Counts only when the choice is added.
    link: The common name, which becomes a link to the chosen path.
    Example: {name: editor, link: /usr/bin/editor, path: /usr/bin/vim.basic, priority: 50}
    """
    group = alternatives.read(host, name)
    path = _choice(host, group, path)
    if group and path in group.priorities and host.files.exists(link, follow=False):
        if group.priorities[path] != priority:
            yield Note(f"{path} is a choice already, and keeps its priority of {group.priorities[path]}")
        return
    if not host.files.exists(path):
        yield Missing(path, hint="require the state that installs it")
    followers = group.followers.get(path, []) if group else []
    act = partial(alternatives.run, host, "--install", link, name, path, str(priority), *followers)
    report = {"name": name, "link": link, "path": path, "priority": priority}
    yield change(f"offer {path} as {name}", act, report, predicted={})


def remove(host: Host, name: str, *, path: AbsPath) -> Plan:
    """Keep `path` out of the choices of a group.

    Example: {name: editor, path: /bin/nano}
    """
    group = alternatives.read(host, name)
    if group and path in group.priorities:
        act = partial(alternatives.run, host, "--remove", name, path)
        yield change(f"withdraw {path} as {name}", act, {"path": path}, predicted={})


def auto(host: Host, name: str) -> Plan:
    """Let the highest priority decide in a group.

    Example: {name: editor}
    """
    group = alternatives.read(host, name)
    if not group:
        yield Missing(f"the group of alternatives {name}", hint="require the state that installs one of them")
    if not group or not group.automatic:
        act = partial(alternatives.run, host, "--auto", name)
        yield change(f"choose {name} by priority", act, {"result": "auto"}, predicted={})


def set_(host: Host, name: str, *, path: AbsPath) -> Plan:
    """Keep `path` as the chosen one of a group.

    Example: {name: editor, path: /usr/bin/vim.basic}
    """
    group = alternatives.read(host, name)
    path = _choice(host, group, path)
    if alternatives.current(host, name) == path:
        return
    if not group or path not in group.priorities:
        yield Missing(f"the alternative {path} for {name}", hint="require its package, or an alternatives.install")
    act = partial(alternatives.run, host, "--set", name, path)
    yield change(f"choose {path} as {name}", act, {"path": path}, predicted={})


def _choice(host: Host, group: alternatives.Group | None, path: AbsPath) -> AbsPath:
    """Another group's common name, such as /usr/bin/vim, stands for the choice that it leads to."""
    if group and path not in group.priorities and "/alternatives/" in (host.files.link_target(path) or ""):
        real = os.path.realpath(path)
        return next((AbsPath(each) for each in group.priorities if os.path.realpath(each) == real), path)
    return path
