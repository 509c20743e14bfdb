"""What the results of a state's targets mean for it."""

from __future__ import annotations

from collections.abc import Mapping

from natron.compile.graph import PREREQUIRED
from natron.compile.nodes import Node
from natron.plan.result import Result

Results = Mapping[Node, Result]
_MUST_SUCCEED = ("require", "watch", PREREQUIRED, "require_any", "watch_any")


def failure(node: Node, results: Results) -> Result | None:
    """Return the result of a state that needs one which has failed."""
    failed = []
    for kind in _MUST_SUCCEED:
        if kind in node.needs:
            targets = _settled(node, kind, results)
            fallen = [target for target in targets if results[target].result is False]
            failed += [] if kind.endswith("_any") and len(fallen) < len(targets) else fallen
    return blocked_by(failed) if failed else None


def obstacle(node: Node, results: Results) -> Result | None:
    """Return the result of a state that its requisites keep from running."""
    if blocked := failure(node, results):
        return blocked
    for kind, enough in (("onfail", any), ("onfail_any", any), ("onfail_all", all)):
        targets = kind in node.needs and _settled(node, kind, results)
        if targets and not enough(_may_fail(results[target]) for target in targets):
            return not_run("State was not run because onfail req did not change")
    awaited = [node.needs[kind] for kind in ("onchanges", "onchanges_any") if kind in node.needs and node.low.get(kind)]
    if awaited and not any(changed(targets, results) for targets in awaited):
        return not_run("State was not run because none of the onchanges reqs changed")
    return None


def changed(targets: list[Node], results: Results, *, even_if_failed: bool = False) -> list[Node]:
    return [
        target
        for target in dict.fromkeys(targets)
        if target in results and _triggers(results[target]) and (even_if_failed or results[target].result is not False)
    ]


def _settled(node: Node, kind: str, results: Results) -> list[Node]:
    """Targets that are yet to run do not count."""
    return [target for target in node.needs[kind] if target in results]


def _triggers(result: Result) -> bool:
    # Salt's dry run names no changes for some states, and so fires nothing. A plan knows better.
    pending = result.result is None and "planned" in result.extra
    return bool(result.changes or pending) and "skip_req" not in result.extra


def _may_fail(result: Result) -> bool:
    """In Salt's dry run, a state that would change might also fail."""
    return result.result is False or (result.result is None and "planned" not in result.extra)


def blocked_by(failed: list[Node]) -> Result:
    names = dict.fromkeys(".".join(filter(None, (node.low["__sls__"], node.low["__id__"]))) for node in failed)
    return not_run(f"One or more requisite failed: {', '.join(names)}", result=False)


def not_run(reason: str, *, result: bool | None = True) -> Result:
    return Result(result, reason, extra={"__state_ran__": False})
