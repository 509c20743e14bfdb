"""Plans: see what a run would do, and then do exactly that."""

from __future__ import annotations

import os

from natron.compile.nodes import Node
from natron.engine.apply import Names, Request, execute, named_or_top
from natron.engine.disabled import list_disabled
from natron.engine.plan_run import PlanRun, ReviewedRun
from natron.engine.run import Run
from natron.errors import Error, Errors
from natron.host import Host
from natron.host.files import Blob, Files
from natron.plan.result import Outcome
from natron.util.data import Data
from natron.util.folders import private


def plan(host: Host, mods: Names | None = None, *, request: Request) -> Data:
    """Say what `state.apply` would change, with each state seeing the files that the earlier ones would leave.

    Example: nginx
    """
    return execute(host, request._replace(test=False), named_or_top(request, mods), _planning)


def apply_plan(host: Host, reviewed: dict[str, Data], mods: Names | None = None, *, request: Request) -> Data:
    """Apply, if a new plan is the same as the reviewed one; otherwise say what has moved.

    reviewed: What `state.plan` returned on this host, for the same arguments.
    Example: "$(natron call --out=json state.plan | jq .local)"
    """

    def checked(host: Host, nodes: list[Node], request: Request) -> Run:
        current = _planning(host, nodes, request).complete()
        now, then = map(host.secrets.hide_within, (current, reviewed))
        prints = [[(tag, outcome.get("fingerprint")) for tag, outcome in each.items()] for each in (now, then)]
        if prints[0] != prints[1]:
            moved = [tag for tag, _ in sorted(set(prints[0]) ^ set(prints[1]))]
            errors = [Error(_movement(then.get(tag), now.get(tag))) for tag in dict.fromkeys(moved)]
            raise Errors(errors or [Error("the states have another order than in the plan")])
        unchanged = {tag for tag, each in current.items() if each["result"] is not None and not each["unknown"]}
        return ReviewedRun(host, nodes, unchanged, list_disabled(host))

    return execute(host, request._replace(test=False), named_or_top(request, mods), checked)


def _planning(host: Host, nodes: list[Node], request: Request) -> Run:
    # Keyed, since a plain hash of a file would let whoever reads the plan guess at a password in it.
    files, path = Files(), os.path.join(private(host.folders.state), "plan-1.key")
    if not files.exists(path):
        files.replace(path, Blob(os.urandom(32)), mode=0o600)
    return PlanRun(host, nodes, Blob(path=path).read(), list_disabled(host))


def _movement(then: Outcome | None, now: Outcome | None) -> str:
    if not then or not now:
        return f"{(then or now or {})['__id__']} {'is no longer in' if then else 'was not in'} the plan"
    if then["comment"] == now["comment"]:
        return f"{now['__id__']} has moved since the plan: its arguments, its source or its target differ"
    return f"{now['__id__']} has moved since the plan.\n  planned: {then['comment']}\n  now:     {now['comment']}"
