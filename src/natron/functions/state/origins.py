"""Where a state or a pillar value comes from."""

from __future__ import annotations

import os
import time

from natron.compile.highstate import Highstate
from natron.compile.master_tops import assignments
from natron.compile.nodes import Node
from natron.engine.apply import Names, Request, answer, compiled, from_names, from_top
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.host.secrets import HIDDEN
from natron.host.secrets.recognise import names_a_secret
from natron.journal.reader import past_runs
from natron.pillar.files import layers
from natron.tree import expand_sls
from natron.util.data import ABSENT, Data, traverse


def why(host: Host, subject: str, mods: Names | None = None, *, request: Request) -> Data:
    """Say which states manage a path or have an ID, or which files set `pillar:KEY`.

    Example: /etc/nginx/nginx.conf
    """

    def explain(host: Host) -> dict[str, Data]:
        if subject.startswith("pillar:"):
            return {"pillar": _pillar_key(host, subject.removeprefix("pillar:"))}
        high = from_names(host, mods) if mods else from_top(host)
        nodes = compiled(host, request, high)
        found = [node for node in nodes if subject in (node.low["__id__"], str(node.low["name"]))]
        found = found or _managing(nodes, subject)
        if not found:
            known = [word for node in nodes for word in (node.low["__id__"], node.low["name"])]
            raise Error(f"no state of this host has the ID or name {subject}", hint=did_you_mean(subject, known))
        return {"states": host.secrets.hide_within([_state(host, node, nodes, high, mods) for node in found])}

    return answer(host, request, explain)


def _managing(nodes: list[Node], path: str) -> list[Node]:
    """Return the states that name this place by another spelling, or fill a folder above it."""
    place, found = os.path.realpath(path), []
    for node in nodes:
        name = str(node.low.get("target") if node.low["state"] == "git" else node.low["name"])
        fills = node.function in ("file.recurse", "archive.extracted") or node.low["state"] == "git"
        real = os.path.realpath(name) if os.path.isabs(name) else None
        if real and (place == real or (fills and place.startswith(real + os.sep))):
            found.append(node)
    return found


def _state(host: Host, node: Node, nodes: list[Node], high: Highstate, mods: Names | None) -> dict[str, Data]:
    tag, declaration = host.secrets.hide(node.tag), node.declaration
    last = next((run for run in past_runs(host) if tag in run.changed), None)
    extended = [each for each in high.extensions if each is not declaration and each.blocks[0] in declaration.blocks]
    needed_by = [_link(kind, other) for other in nodes for kind, target in _needs(other) if target is node]
    when = last and time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(last.started))
    return {
        "id": node.low["__id__"],
        "function": node.function,
        "name": str(node.low["name"]),
        "declared": str(declaration.where()),
        **_route(host, high, (declaration.saltenv, declaration.sls), mods),
        "extended": [str(each.where()) for each in extended],
        "needs": [_link(kind, target) for kind, target in _needs(node)],
        "needed_by": needed_by,
        "last_changed": last and f"{when}, in run {last.id}",
    }


def _needs(node: Node) -> list[tuple[str, Node]]:
    return [(kind, target) for kind, targets in node.needs.items() if kind != "prediction" for target in targets]


def _link(kind: str, node: Node) -> str:
    return f"{kind}: {node} ({node.declaration.where()})"


def _route(host: Host, high: Highstate, goal: tuple[str, str], mods: Names | None) -> dict[str, Data]:
    """Return the shortest chain of includes to an SLS, and the match that it starts from."""
    tops = [] if mods else assignments(host)
    starts = [(each.saltenv, each.sls, f"{each.target} ({each.place.where()})") for each in tops]
    starts += [(host.current.saltenv, name, "the command line") for name in mods or ()]
    roots = ((env, sls, match) for env, glob, match in reversed(starts) for sls in expand_sls(host.tree, glob, env))
    chains = {(env, sls): (match, [sls]) for env, sls, match in roots}
    pending = list(reversed(chains))
    for current in pending:
        for included in high.includes.get(current, ()):
            if included not in chains:
                chains[included] = chains[current][0], [*chains[current][1], included[1]]
                pending.append(included)
    match, chain = chains.get(goal, ("", [goal[1]]))
    return {"matched": match, "included": chain}


def _pillar_key(host: Host, key: str) -> dict[str, Data]:
    value = traverse(host.pillar, key, ABSENT)
    setters = []
    for keys, _, document, own in layers(host):
        path = key.split(":")[len(keys) :]
        if key.split(":")[: len(keys)] == keys and (given := traverse(own, path, ABSENT)) is not ABSENT:
            host.secrets.learn({key.rpartition(":")[2]: given})
            setters.append({"where": str(document.locate(path)), "value": given})
    if value is ABSENT and not setters:
        raise Error(f"the pillar has no key {key}", hint=did_you_mean(key.rpartition(":")[2], _siblings(host, key)))
    winner = next((each["where"] for each in reversed(setters) if each["value"] == value), None)
    if isinstance(value, (dict, list)) and len(setters) > 1 and setters[-1]["value"] != value:
        winner = "all of these, merged"
    is_secret = any(map(names_a_secret, key.split(":")))
    return {
        "key": key,
        "value": None if value is ABSENT else _masked(host, value, is_secret),
        "set_in": [{**each, "value": _masked(host, each["value"], is_secret)} for each in setters],
        "won": winner or "an external source, the override, or a later merge",
    }


def _masked(host: Host, value: Data, is_secret: bool) -> Data:
    """Below a key that names a secret, numbers and short texts are hidden too."""
    if isinstance(value, dict):
        return {key: _masked(host, item, is_secret or names_a_secret(str(key))) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(host, item, is_secret) for item in value]
    if is_secret and value is not None and not isinstance(value, bool):
        return HIDDEN
    return host.secrets.hide_within(value)


def _siblings(host: Host, key: str) -> list[Data]:
    parent = traverse(host.pillar, key.split(":")[:-1])
    return list(parent) if isinstance(parent, dict) else []
