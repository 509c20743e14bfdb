"""Track what is wrong with a host, state by state. A finding stands until a run shows that state to be in order."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from natron.arguments.command_line import parted
from natron.fleet import wire
from natron.fleet.master.jobs.redaction import typed_secrets
from natron.fleet.master.storage.history import Returned
from natron.fleet.master.tree.snapshots import RELEASE
from natron.host.secrets import Secrets
from natron.report import is_state_function, is_state_run
from natron.util.data import Data

TABLE = "conditions1"  # with the version of its format
Verdict = Literal["failing", "drifted"]
HIGHSTATE = ""
DISMISSED = "natron/status/dismiss"  # the tag of the event that ends a host's findings
UNAPPLIED = "natron/status/unapplied"  # and of the one that says that a host's files may not be its release's
_CHECK = "check"  # the key of the finding that a rollout's check has failed
_UNAPPLIED = "unapplied"
_MOST = 50  # findings of one verdict; the rest of a run's are one more
_WHOLE_RUNS = ("state.apply", "state.highstate", "state.sls", "state.test", "state.plan")
_AD_HOC = ("state.single", "state.high", "state.template", "state.template_str")  # their states are not the tree's
_WHAT_IF = ("pillar", "saltenv", "pillarenv", "localconfig")
# These refusals say nothing about the host's states.
_NOT_TRIED = (
    "error: another state run is in progress",
    "error: the minion is in blackout",
    "error: nothing was applied, since the rollout",
)
_NO_SLS = "error: there is no SLS"
_NO_ENVIRONMENT = ("error: the tree has no environment", "error: there is no environment")
_BAD_ARGUMENT = re.compile(
    r"error: (?:state\.\w+ has no argument |\d+ positional arguments |(?P<name>\w+)(?:: | must be | is given twice))"
)
_ERROR = re.compile(r"^(?:(.+?): )?error: (.*)", re.MULTILINE)


class Finding(Struct, array_like=True, gc=False):
    verdict: Verdict
    what: str
    scope: str  # the SLS that the run was given
    jid: str
    at: float
    why: str = ""
    where: str = ""  # the file and the line
    is_dry: bool = False  # only a dry run has seen it
    is_skipped: bool = False  # for the failure of another state


class Run(NamedTuple):
    scope: str
    is_whole: bool = False  # it has all the states of its scope
    is_what_if: bool = False
    is_dry: bool = False
    is_highstate: bool = False

    @classmethod
    def of(cls, job: wire.Job) -> Run:
        function, positionals, keywords = job.calls[0]
        is_dry = function in ("state.test", "state.plan") or bool(keywords.get("test"))
        is_candidate = _is_of_release(job)  # which is not yet the host's
        is_what_if = bool(keywords.get("mock")) or (is_dry and (is_candidate or any(map(keywords.get, _WHAT_IF))))
        if function not in _WHOLE_RUNS:
            return cls(function, False, is_what_if, is_dry)
        takes_names = function != "state.highstate"
        names = next(iter(positionals), keywords.get("mods")) if takes_names else None
        listed = parted([str(name) for name in (names if isinstance(names, list) else [names]) if name])
        scope, saltenv = ",".join(sorted(listed)), keywords.get("saltenv") or "base"
        scope = scope if saltenv == "base" else f"{scope or 'the highstate'} in {saltenv}"
        is_partial = positionals[takes_names:] or any(map(keywords.get, ("exclude", "whitelist", "localconfig")))
        return cls(scope, not is_partial, is_what_if, is_dry, not listed)


Findings = dict[str, Finding]


def each_call(job: wire.Job, returned: Returned) -> Iterator[tuple[wire.Job, Returned]]:
    """Yield each function of a job as if it had been sent alone. Of one that is named twice, the last has returned."""
    if not job.calls[1:]:
        yield job, returned
        return
    values = returned.value
    for function, call in {call[0]: call for call in job.calls}.items():
        value = values.get(function) if isinstance(values, dict) else values  # else the job was cut short
        has_failed = any(each["result"] is False for each in _outcomes(value).values()) or not isinstance(value, dict)
        yield structs.replace(job, calls=[call]), structs.replace(returned, value=value, retcode=int(has_failed))


def after_run(old: Findings, job: wire.Job, returned: Returned, kept_s: float) -> Findings | None:
    """Return a host's findings after a job, or None if the job tells nothing about its states."""
    function, value = job.calls[0][0], returned.value
    if not function.startswith("state.") or not is_state_function(function) or _is_one_off(job):
        return None
    run, found = Run.of(job), dict(old)
    said = str(value[0] if isinstance(value, list) and value else value if isinstance(value, str) else "")
    outcomes = _outcomes(value)
    if run.is_what_if or said.startswith(_NOT_TRIED) or _is_mistyped(job, run, said, outcomes):
        return None
    is_dry = _was_dry(run, outcomes)
    counts = {verdict: sum(each.verdict == verdict for each in old.values()) for verdict in ("failing", "drifted")}
    hide = Secrets(returned.secrets).hide

    def add(verdict: Verdict, name: str, what: str, why: str = "", where: str = "", skipped: bool = False) -> None:
        if _key(verdict, name) not in found and counts[verdict] >= _MOST:
            name, what, why, where = f"more {run.scope}", "more states", "", ""
        counts[verdict] += _key(verdict, name) not in found
        if may_settle(key := _key(verdict, name)):
            about = (hide(why)[:160], where[-160:], is_dry, skipped)
            found[key] = Finding(verdict, hide(what)[:120], run.scope, job.jid, returned.at, *about)

    def may_settle(key: str) -> bool:
        """A dry run cannot show that what has really failed would now succeed."""
        return not (is_dry and key in found and found[key].verdict == "failing" and not found[key].is_dry)

    def drop(key: str) -> None:
        if may_settle(key):
            found.pop(key, None)

    if not outcomes and (returned.retcode or value != {}):
        add("failing", f"run {run.scope}", f"{run.scope or 'the highstate'} did not run to its end", *_error(said))
        return found
    if job.extras.get("step") == "apply":
        drop(_CHECK)
    if run.is_highstate and run.is_whole:  # its states now say what is amiss
        drop(_UNAPPLIED)
    if run.is_whole or function not in _WHOLE_RUNS:
        drop(_key("failing", f"run {run.scope}"))
    if run.is_whole and not returned.retcode:
        # States that the run no longer has, and for a highstate, what was once tried by hand.
        judged = {_key(verdict, str(tag)) for tag in outcomes for verdict in counts}
        for key, each in list(found.items()):
            is_stale = run.is_highstate and (key.endswith("undone") or each.at < returned.at - kept_s)
            if key not in judged and (each.scope == run.scope or is_stale):
                drop(key)
    for tag, outcome in outcomes.items():
        if outcome["result"] is True and not outcome.get("unknown"):
            for verdict in counts if found else ():
                drop(_key(verdict, str(tag)))
        elif outcome["result"] is not True:
            what = ": ".join(str(outcome[key]) for key in ("__sls__", "__id__") if outcome.get(key))
            what, declared = what or str(outcome.get("name")), str(outcome.get("__where__", ""))
            if outcome["result"] is None:
                add("drifted", str(tag), what, where=declared)
            else:
                drop(_key("drifted", str(tag)))  # one finding says enough
                why, where = _error(str(outcome.get("comment") or ""))
                add("failing", str(tag), what, why, where or declared, outcome.get("__state_ran__") is False)
    return found


def after_check(old: Findings, job: wire.Job, returned: Returned) -> Findings | None:
    """Return the findings of a host that has failed a rollout's check, although all its states may be in order."""
    if not returned.retcode and returned.value is not False:
        return None
    said = Secrets([*returned.secrets, *typed_secrets(job)]).hide(str(returned.value))
    what = f"the check of the rollout {job.extras.get('rollout')} failed"
    return {**old, _CHECK: Finding("failing", what, HIGHSTATE, job.jid, returned.at, _error(said)[0][:160])}


def is_applied_highstate(job: wire.Job, returned: Returned) -> bool:
    """Tell whether a host has really been through all of its states, whatever became of each."""
    run, outcomes = Run.of(job), _outcomes(returned.value)
    has_run = any("__id__" in each for each in outcomes.values()) or (returned.value == {} and not returned.retcode)
    return run.is_highstate and run.is_whole and has_run and not _was_dry(run, outcomes)


def after_undo(old: Findings, job: wire.Job, returned: Returned, undone: wire.Job | None) -> Findings | None:
    """A host whose run has been taken back no longer has what the tree declares, unless that is in a later release."""
    has_changed = any(each["result"] and each.get("changes") for each in _outcomes(returned.value).values())
    if not has_changed or (undone and _is_one_off(undone)):
        return None
    if job.extras.get("step") == "undo":
        old = {key: each for key, each in old.items() if key != _CHECK}
        if undone and _is_of_release(undone):
            return old
    scope = Run.of(undone).scope if undone else HIGHSTATE
    what = f"{scope or 'a run'} was undone"
    return {**old, _key("drifted", scope) + "undone": Finding("drifted", what[:120], scope, job.jid, returned.at)}


def after_move(old: Findings, event: Mapping[Data, Data]) -> Findings:
    """Return the findings of a host that no run has brought to its release. One failure says enough."""
    if "failing" in verdicts(old):
        return old
    what = f"the release {event.get('release')} is yet to be applied"
    at = datetime.fromisoformat(str(event["_stamp"])).replace(tzinfo=UTC).timestamp()
    return {**old, _UNAPPLIED: Finding("drifted", what[:120], HIGHSTATE, str(event.get("plan")), at)}


def verdicts(findings: Mapping[str, Finding] | None) -> list[str]:
    """Return what the findings amount to, the worst first."""
    if findings is None:
        return ["unknown"]
    found = {each.verdict for each in findings.values()}
    return [verdict for verdict in ("failing", "drifted") if verdict in found]


def _is_by_hand(job: wire.Job) -> bool:
    return not job.automatic and "schedule" not in job.extras


def _is_one_off(job: wire.Job) -> bool:
    """Whoever typed it has seen how it went, and no later run would have its states."""
    return job.calls[0][0] in _AD_HOC and _is_by_hand(job)


def _is_mistyped(job: wire.Job, run: Run, said: str, outcomes: Mapping[Data, Data]) -> bool:
    """Someone has named what the tree or the function lacks. If a schedule does so, the host misses its states."""
    if not _is_by_hand(job):
        return False
    said = said or next((str(each.get("comment")) for each in outcomes.values() if "__id__" not in each), "")
    keywords, refused = job.calls[0][2], _BAD_ARGUMENT.match(said)
    return (
        (said.startswith(_NO_SLS) and not run.is_highstate)
        or (said.startswith(_NO_ENVIRONMENT) and bool(keywords.get("saltenv")))
        or bool(refused and refused["name"] in (None, *keywords))
    )


def _was_dry(run: Run, outcomes: Mapping[Data, Data]) -> bool:
    return run.is_dry or any(each["result"] is None for each in outcomes.values())


def _is_of_release(job: wire.Job) -> bool:
    return str(job.extras.get("snapshot")).startswith(RELEASE)


def _outcomes(value: Data) -> dict[Data, Data]:
    return {tag: each for tag, each in value.items() if _is_outcome(each)} if is_state_run(value) else {}


def _error(text: str) -> tuple[str, str]:
    """Return the first line of a failure's message, and its place."""
    if found := _ERROR.search(text[:10_000]):
        return found[2], found[1] or ""
    return text.strip().partition("\n")[0], ""


def _key(verdict: str, name: str) -> str:
    return blake2b(f"{verdict} {name}".encode(errors="replace"), digest_size=6).hexdigest()


def _is_outcome(value: Data) -> bool:
    return isinstance(value, dict) and "result" in value
