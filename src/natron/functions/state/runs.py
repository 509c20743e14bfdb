"""The functions that run states."""

from __future__ import annotations

import os

from natron import render
from natron.compile import graph
from natron.compile.highstate import Highstate
from natron.compile.nodes import Node
from natron.engine import lock
from natron.engine.apply import Names, Request, compiled, execute, from_names, from_top, named_or_top
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.render.source import Source
from natron.util.data import Data


def apply(
    host: Host, mods: Names | None = None, *, request: Request, whitelist: Names | None = None, **ignored: Data
) -> Data:
    """Apply the named SLS files or, with none named, what the top file assigns to this host.

    Example: nginx,users test=True
    """
    return execute(host, request, named_or_top(request, mods, whitelist))


def test(host: Host, mods: Names | None = None, *, request: Request, **ignored: Data) -> Data:
    """Do as `state.apply` does with `test=True`."""
    return apply(host, mods, request=request._replace(test=True))


def highstate(host: Host, request: Request, *, whitelist: Names | None = None, **ignored: Data) -> Data:
    """Apply what the top file assigns to this host.

    whitelist: Of the SLS files assigned, apply only these.
    """
    return execute(host, request, named_or_top(request, None, whitelist))


def top(host: Host, topfn: str, request: Request, **ignored: Data) -> Data:
    """Apply what another top file assigns to this host.

    Example: rescue.sls
    """
    return execute(host, request, lambda host: compiled(host, request, from_top(host, topfn)))


def sls(host: Host, mods: Names, request: Request, **ignored: Data) -> Data:
    """Apply the named SLS files.

    Example: nginx,users
    """
    return execute(host, request, named_or_top(request, mods))


def sls_id(host: Host, id_: Names, mods: Names, request: Request, **ignored: Data) -> Data:
    """Apply one ID of the named SLS files, after the states that it needs.

    Example: nginx-config nginx
    """

    def select(host: Host) -> list[Node]:
        nodes = compiled(host, request, from_names(host, mods))
        known = {node.low["__id__"] for node in nodes}
        wanted = [",".join(id_)] if ",".join(id_) in known else id_
        for missing in set(wanted) - known:
            raise Error(f"there is no ID {missing} in {', '.join(mods)}", hint=did_you_mean(missing, known))
        return graph.with_requisites(nodes, [node for node in nodes if node.low["__id__"] in wanted])

    return execute(host, request, select)


def high(host: Host, data: Data, request: Request, **ignored: Data) -> Data:
    """Apply states that are given as data.

    Example: '{vim: {pkg: [installed]}}'
    """
    return execute(host, request, lambda host: _from_data(host, request, data))


def single(host: Host, /, fun: str, name: str, request: Request, **arguments: Data) -> Data:
    """Apply one state.

    exclude: The state's own argument, as `rsync.synchronized` has.
    Example: pkg.installed name=vim
    """
    if request.exclude is not None:
        arguments["exclude"], request = request.exclude, request._replace(exclude=None)

    def select(host: Host) -> list[Node]:
        _ = host.states[fun]
        return _from_data(host, request, {name: {fun: [{key: value} for key, value in arguments.items()]}})

    return execute(host, request, select)


def low(host: Host, data: Data, request: Request, **ignored: Data) -> Data:
    """Apply one state that is given as low data, and return its outcome alone.

    Example: '{state: pkg, fun: installed, name: vim}'
    """

    def select(host: Host) -> list[Node]:
        if missing := [key for key in ("state", "fun", "name") if not isinstance(data, dict) or key not in data]:
            raise Error(f"the low data lacks {' and '.join(missing)}")
        body = {f"{data['state']}.{data['fun']}": [{key: value} for key, value in data.items()]}
        return _from_data(host, request, {str(data.get("__id__", data["name"])): body})

    outcomes = execute(host, request, select)
    return next(iter(outcomes.values()), {}) if isinstance(outcomes, dict) else outcomes


def template(host: Host, tem: str, request: Request, **ignored: Data) -> Data:
    """Apply an SLS file that lies outside the tree.

    Example: /root/adhoc.sls
    """
    file = os.path.abspath(tem if os.path.isfile(tem) or tem.endswith(".sls") else f"{tem}.sls")
    return execute(host, request, lambda host: _from_file(host, request, file, None))


def template_str(host: Host, tem: str, request: Request, **ignored: Data) -> Data:
    """Apply the text of an SLS file.

    Example: 'vim: pkg.installed'
    """
    return execute(host, request, lambda host: _from_file(host, request, "<argument>", tem))


def running(host: Host, concurrent: bool = False) -> list[str]:
    """Describe the state run in progress, if there is one."""
    return [] if concurrent else lock.running(host)


def _from_data(host: Host, request: Request, data: Data) -> list[Node]:
    high = Highstate(host)
    high.add_data(data, host.current.saltenv)
    return compiled(host, request, high)


def _from_file(host: Host, request: Request, file: str, text: str | None) -> list[Node]:
    if text is None and not os.path.isfile(file):
        raise Error(f"there is no file {file}")
    high, saltenv = Highstate(host), host.current.saltenv
    high.add_document(render.document(host, Source(file, host.tree, saltenv, text=text)), file, saltenv)
    return compiled(host, request, high)
