"""What `master_tops` assigns to a host, beside the top files."""

from __future__ import annotations

from collections.abc import Mapping

from natron.compile import top
from natron.compile.declarations import Place
from natron.compile.top import Assignment
from natron.errors import Error, Where
from natron.host import Host
from natron.render.source import Document
from natron.render.text import Text
from natron.util.data import Data, as_list, kind_of

Tops = dict[str, list[str]]  # SLS names by environment
_ORIGIN = "master_tops"


def assignments(host: Host, top_file: str | None = None, *, to_show: bool = False) -> list[Assignment]:
    """Return what the top files and `master_tops` assign, each SLS once, grouped by environment."""
    options, place = host.options, Place(Document(None, lambda _: Where(f"<{_ORIGIN}>")))
    external = [
        Assignment(saltenv, sls, _ORIGIN, place)
        for saltenv, names in host.master_tops().items()
        for sls in names
        if options.saltenv in (None, saltenv)
    ]
    if not external:
        return top.assignments(host, top_file, to_show=to_show)
    path = options.state_top.removeprefix("salt://").lstrip("/")
    chosen = options.saltenv or options.state_top_saltenv
    has_top = top_file or any(host.tree.find(path, each) for each in ([chosen] if chosen else host.tree.environments()))
    own = top.assignments(host, top_file, to_show=to_show) if has_top else []
    grouped: dict[str, dict[str, Assignment]] = {each.saltenv: {} for each in own}
    for each in [*external, *own] if options.master_tops_first else [*own, *external]:
        grouped.setdefault(each.saltenv, {}).setdefault(each.sls, each)
    return [each for assigned in grouped.values() for each in assigned.values()]


def ask(host: Host) -> Tops:
    """Ask each source. One that fails is an error, since the host would lack its states."""
    tops: Tops = {}
    for name, settings in host.options.master_tops.items():
        try:
            if custom := host.extension("tops", f"{name}.top"):
                found = custom(opts=host.options, grains=host.grains)
            elif name == "ext_nodes":
                found = _classified(host, str(settings))
            else:
                raise Error("there is no such source", hint="use ext_nodes, or a module of the tree's _tops")
            if not isinstance(found or {}, Mapping):
                raise Error(f"it gave {kind_of(found)}, not a mapping")
        except Error as error:
            error.message = f"master_tops {name}: {error.message}"
            raise
        for saltenv, names in (found or {}).items():
            tops.setdefault(str(saltenv), []).extend(map(str, as_list(names or [])))
    return tops


def _classified(host: Host, command: str) -> Tops:
    """Read what an external node classifier prints: `classes`, and perhaps `environment`."""
    import shlex

    from natron.host.shell import run_shell

    done = run_shell(host, f"{command} {shlex.quote(host.options['id'])}", harmless=True)
    if done.retcode:
        raise Error(f"{command} exited with {done.retcode}: {done.stderr.strip()}")
    node: Data = Text.written(f"<output of {command}>", done.stdout).as_yaml(host.cache) or {}
    if not isinstance(node, Mapping) or not isinstance(node.get("classes") or [], (list, Mapping)):
        raise Error(f"{command} must print a mapping whose `classes` are a list or a mapping")
    return {node.get("environment") or "base": list(node["classes"])} if node.get("classes") else {}
