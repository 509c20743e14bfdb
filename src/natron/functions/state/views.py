"""The functions that show what would run, and run nothing."""

from __future__ import annotations

from natron.compile.highstate import Highstate
from natron.compile.master_tops import assignments
from natron.compile.nodes import Node
from natron.engine.apply import REFUSED, Names, Request, answer, compiled, from_names, from_top, named_or_top, sound
from natron.errors import Error
from natron.host import Host
from natron.plan.result import Low
from natron.report.graphs import dot
from natron.tree import sls_names
from natron.util.data import Data

_MIRRORED = ("prediction", "prereq")  # another link stands for these


def show_top(host: Host, request: Request, **ignored: Data) -> Data:
    """Return the SLS files that the top file assigns to this host, by environment."""

    def show(host: Host) -> dict[str, list[str]]:
        by_environment: dict[str, list[str]] = {}
        for assignment in assignments(host, to_show=True):
            by_environment.setdefault(assignment.saltenv, []).append(assignment.sls)
        return by_environment

    return answer(host, request, show)


def show_highstate(host: Host, request: Request, **ignored: Data) -> Data:
    """Return the declarations of the highstate."""
    return answer(host, request, lambda host: sound(from_top(host)).as_data())


def show_sls(host: Host, mods: Names, request: Request, **ignored: Data) -> Data:
    """Return the declarations of the named SLS files.

    Example: nginx
    """
    return answer(host, request, lambda host: sound(from_names(host, mods)).as_data())


def show_lowstate(host: Host, request: Request, **ignored: Data) -> Data:
    """Return the compiled states of the highstate."""
    return answer(host, request, lambda host: _lows(compiled(host, request, from_top(host))))


def show_low_sls(host: Host, mods: Names, request: Request, **ignored: Data) -> Data:
    """Return the compiled states of the named SLS files.

    Example: nginx
    """
    return answer(host, request, lambda host: _lows(compiled(host, request, from_names(host, mods))))


def show_states(host: Host, request: Request, **ignored: Data) -> Data:
    """Return the SLS files that contribute a state to the highstate."""

    def show(host: Host) -> list[str]:
        return list(dict.fromkeys(low["__sls__"] for low in _lows(compiled(host, request, from_top(host)))))

    return answer(host, request, show)


def show_state_usage(host: Host, request: Request, **ignored: Data) -> Data:
    """Return, for each environment, which SLS files the highstate uses and which it does not."""

    def usage(host: Host, high: Highstate, saltenv: str) -> dict[str, Data]:
        names = list(sls_names(host.tree, saltenv))
        used = [name for name in names if (saltenv, name) in high.includes]
        unused = [name for name in names if (saltenv, name) not in high.includes]
        counts = {"count_all": len(names), "count_used": len(used), "count_unused": len(unused)}
        return {"used": used, "unused": unused, **counts}

    def show(host: Host) -> dict[str, Data]:
        high = sound(from_top(host)) if assignments(host) else Highstate(host)
        return {saltenv: usage(host, high, saltenv) for saltenv in host.tree.environments()}

    return answer(host, request, show)


def sls_exists(host: Host, mods: Names, request: Request, **ignored: Data) -> Data:
    """Tell whether the named SLS files exist and render.

    Example: nginx
    """

    def exists(host: Host) -> bool:
        host.retcode = REFUSED if from_names(host, mods).errors else 0
        return not host.retcode

    return answer(host, request, exists)


def id_exists(host: Host, ids: Names, mods: Names, request: Request, **ignored: Data) -> Data:
    """Tell whether the named SLS files declare all of these IDs.

    Example: nginx-config nginx
    """

    def exists(host: Host) -> bool:
        try:
            return set(ids) <= sound(from_names(host, mods)).declarations.keys()
        except Error:
            return False

    return answer(host, request, exists)


def show_graph(host: Host, mods: Names | None = None, *, request: Request) -> Data:
    """Return the states of the highstate, or of the named SLS files, and the requisites between them, as data."""
    return answer(host, request, lambda host: _graph(host, named_or_top(request, mods)(host)))


def graph(host: Host, mods: Names, request: Request, **ignored: Data) -> Data:
    """Return the states of the named SLS files and their requisites, in the DOT language.

    Example: nginx
    """
    return answer(host, request, lambda host: dot(_graph(host, compiled(host, request, from_names(host, mods))), {}))


def graph_highstate(host: Host, request: Request, **ignored: Data) -> Data:
    """Return the states of the highstate and their requisites, in the DOT language."""
    return answer(host, request, lambda host: dot(_graph(host, compiled(host, request, from_top(host))), {}))


def _lows(nodes: list[Node]) -> list[Low]:
    return [node.low for node in sorted(nodes, key=lambda node: node.position)]


def _graph(host: Host, nodes: list[Node]) -> Data:
    states = [{"tag": node.tag, "id": node.low["__id__"], "function": node.function} for node in nodes]
    pairs = ((target, node, kind) for node in nodes for kind, targets in node.needs.items() for target in targets)
    links = [{"from": a.tag, "to": b.tag, "kind": kind} for a, b, kind in dict.fromkeys(pairs) if kind not in _MIRRORED]
    return host.secrets.hide_within({"states": states, "links": links})
