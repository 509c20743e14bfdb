"""Track what is wrong with a host, state by state. A finding stands until a run shows that state to be in order."""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import blake2b
from typing import Literal, NamedTuple

from msgspec import Struct

from natron.arguments.command_line import parted
from natron.fleet import wire
from natron.fleet.master.storage.history import Returned
from natron.report import is_state_run
from natron.runtime.job import is_state_function
from natron.util.data import Data

TABLE = "conditions1"  # with the version of its format
Verdict = Literal["failing", "drifted"]
HIGHSTATE = ""
_MOST = 50  # findings of one verdict; the rest of a run's are one more
_WHOLE_RUNS = ("state.apply", "state.highstate", "state.sls", "state.test", "state.plan")
_WHAT_IF = ("pillar", "saltenv", "pillarenv", "localconfig")
# These refusals say nothing about the host's states.
_NOT_TRIED = (
    "error: another state run is in progress",
    "error: the minion is in blackout",
    "error: nothing was applied, since the rollout",
    "error: there is no SLS",
)


class Finding(Struct, array_like=True, gc=False):
    verdict: Verdict
    what: str
    scope: str  # the SLS that the run was given
    jid: str
    at: float


class Run(NamedTuple):
    scope: str
    is_whole: bool  # it has all the states of its scope
    is_what_if: bool

    @classmethod
    def of(cls, job: wire.Job) -> Run:
        function, positionals, keywords = job.calls[0]
        if function not in _WHOLE_RUNS:
            return cls(function, False, False)
        names = None if function == "state.highstate" else next(iter(positionals), keywords.get("mods"))
        listed = parted([str(name) for name in (names if isinstance(names, list) else [names]) if name])
        is_dry = function in ("state.test", "state.plan") or bool(keywords.get("test"))
        is_what_if = bool(keywords.get("mock")) or (is_dry and any(keywords.get(key) for key in _WHAT_IF))
        return cls(",".join(sorted(listed)), not (keywords.get("exclude") or keywords.get("whitelist")), is_what_if)


Findings = dict[str, Finding]


def after_run(old: Findings, job: wire.Job, returned: Returned, kept_s: float) -> Findings | None:
    """Return a host's findings after a job, or None if the job tells nothing about its states."""
    function, value = job.calls[0][0], returned.value
    if job.calls[1:] or not function.startswith("state.") or not is_state_function(function):
        return None
    run, found = Run.of(job), dict(old)
    if run.is_what_if or str(value[0] if isinstance(value, list) and value else value).startswith(_NOT_TRIED):
        return None

    def add(verdict: Verdict, name: str, what: str) -> None:
        if _key(verdict, name) not in found and counts[verdict] >= _MOST:
            name, what = f"more {run.scope}", "more states"
        counts[verdict] += 1
        found[_key(verdict, name)] = Finding(verdict, what[:120], run.scope, job.jid, returned.at)

    outcomes = {tag: each for tag, each in value.items() if _is_outcome(each)} if is_state_run(value) else {}
    counts = {verdict: sum(each.verdict == verdict for each in old.values()) for verdict in ("failing", "drifted")}
    if not outcomes and returned.retcode:
        add("failing", f"run {run.scope}", f"{run.scope or 'the highstate'} did not run to its end")
        return found
    found.pop(_key("failing", f"run {run.scope}"), None)
    if run.is_whole and not returned.retcode:
        # States that the run no longer has, and for a highstate, what was once tried by hand.
        judged = {_key(verdict, str(tag)) for tag in outcomes for verdict in counts}
        for key, each in list(found.items()):
            is_stale = run.scope == HIGHSTATE and (key.endswith("undone") or each.at < returned.at - kept_s)
            if key not in judged and (each.scope == run.scope or is_stale):
                del found[key]
    for tag, outcome in outcomes.items():
        if outcome["result"] is True and not outcome.get("unknown"):
            for verdict in counts if found else ():
                found.pop(_key(verdict, str(tag)), None)
        elif outcome["result"] is not True:
            what = ": ".join(str(outcome[key]) for key in ("__sls__", "__id__") if outcome.get(key))
            add("drifted" if outcome["result"] is None else "failing", str(tag), what or str(outcome.get("name")))
    return found


def after_undo(old: Findings, job: wire.Job, returned: Returned, undone: wire.Job | None) -> Findings | None:
    """A host whose run has been taken back no longer has what the tree declares."""
    outcomes = returned.value.values() if is_state_run(returned.value) else ()
    if not any(_is_outcome(each) and each["result"] and each.get("changes") for each in outcomes):
        return None
    scope = Run.of(undone).scope if undone else HIGHSTATE
    what = f"{scope or 'a run'} was undone"
    return {**old, _key("drifted", scope) + "undone": Finding("drifted", what[:120], scope, job.jid, returned.at)}


def verdicts(findings: Mapping[str, Finding] | None) -> list[str]:
    """Return the host's conditions, the worst first."""
    if findings is None:
        return ["unknown"]
    found = {each.verdict for each in findings.values()}
    return [verdict for verdict in ("failing", "drifted") if verdict in found] or ["converged"]


def _key(verdict: str, name: str) -> str:
    return blake2b(f"{verdict} {name}".encode(errors="replace"), digest_size=6).hexdigest()


def _is_outcome(value: Data) -> bool:
    return isinstance(value, dict) and "result" in value
