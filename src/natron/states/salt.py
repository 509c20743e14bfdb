"""The steps of an orchestration, which runs on the master: `natron run state.orchestrate NAME`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from natron.arguments import BadArgument
from natron.arguments.command_line import parted, split_arguments
from natron.drivers.events import own_master
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.host.link import JobReply
from natron.plan import JID, Change, Note, Plan, Report
from natron.report import is_state_run
from natron.util.data import Data

__all__ = ["function", "parallel_runners", "runner", "state", "wait_for_event", "wheel"]
_OF_A_RUNNER = ("name", "arg", "kwarg")


class Targets(NamedTuple):
    """The hosts of a step.

    ssh: Take them from a roster, and reach them over SSH.
    roster: The kind of that roster.
    subset: Choose so many of them at random.
    batch: Run on so many at a time, or on such a share: 10%.
    failhard: Start no more hosts of a batch after a failure.
    timeout: How many seconds a connected minion may stay silent. A job that runs is always waited for.
    fail_minions: Hosts that may fail, as a list or with commas between.
    ret: Returners that get each host's result too.
    ret_config, ret_kwargs: The prefix of their alternative settings, and settings for this job alone.
    """

    tgt: Data
    tgt_type: str = "glob"
    ssh: bool = False
    roster: str | None = None
    subset: int | None = None
    batch: str | None = None
    batch_wait: float = 0
    failhard: bool | None = None
    timeout: float | None = None
    fail_minions: list[str] | None = None
    ret: list[str] | None = None
    ret_config: str | None = None
    ret_kwargs: Data = None


class Passed(NamedTuple):
    """What the state run on each host is given."""

    pillar: Data = None
    pillarenv: str | None = None
    saltenv: str | None = None
    exclude: Data = None
    queue: bool | None = None
    concurrent: bool | None = None
    test: bool | None = None


def state(
    host: Host,
    name: str,
    targets: Targets,
    passed: Passed,
    *,
    sls: list[str] | None = None,
    highstate: bool = False,
    top: str | None = None,
    expect_minions: bool = True,
    allow_fail: int = 0,
    dry_run: bool = False,
) -> Plan:
    """Apply SLS files, a top file or the highstate on other hosts. Without a master, they are applied here.

    expect_minions: A host that does not return counts as failed.
    allow_fail: How many hosts may fail.
    Example: {name: webservers, tgt: 'web*', sls: [nginx, app], batch: 10%}
    """
    if not (highstate or top or sls):
        raise Error("there is nothing to apply", hint="give sls, top, or `highstate: true`")
    called, arguments = ("highstate", []) if highstate else ("top", [top]) if top else ("sls", [",".join(sls or ())])
    keywords = {key: value for key, value in passed._asdict().items() if value is not None}
    call = (f"state.{called}", arguments, {**keywords, "test": True} if dry_run else keywords)

    def apply() -> Report:
        is_local = not host.master and host.options["__role"] != "master"
        job = _apply_here(host, call) if is_local else _send(host, "state", name, targets, call)
        shown = {each: it.get("return", False) for each, it in job["hosts"].items() if not _is_clean(it)}
        report = {JID: job["jid"], **({"out": "highstate", "ret": shown} if shown else {})}
        return _judged(host, targets, job, report, expect_minions, allow_fail)

    summary = f"apply {''.join(map(str, arguments)) or 'the highstate'} on {_described(targets.tgt)}"
    if not dry_run:
        yield Change(summary, apply, {})
        return
    try:
        predicted = apply()
    except Error as error:
        (error.report or {}).pop(JID, None)
        raise
    yield Change(summary, apply, predicted) if "ret" in predicted else Note("Already as declared", predicted)


def function(
    host: Host,
    name: str,
    targets: Targets,
    *,
    arg: Data = None,
    kwarg: Data = None,
    expect_minions: bool = False,
    fail_function: str | None = None,
) -> Plan:
    """Call an execution function on other hosts.

    expect_minions: A host that does not return counts as failed.
    fail_function: A function on the master that gets each host's return, and says whether that is a success.
    Example: {name: cmd.run, tgt: 'db*', arg: [backup --now]}
    """
    call = (name, *split_arguments(arg.split() if isinstance(arg, str) else arg, kwarg))
    is_success = host.functions[fail_function] if fail_function else None

    def send() -> Report:
        job = _send(host, "function", name, targets, call)
        returned = {each: it for each, it in job["hosts"].items() if "return" in it}
        for answer in returned.values():
            said_no = not is_success(answer["return"]) if is_success else answer["return"] is False
            answer["retcode"] = answer["retcode"] or int(said_no)
        report = {JID: job["jid"], "ret": {each: it["return"] for each, it in returned.items()}}
        return _judged(host, targets, job, report, expect_minions, 0)

    yield Change(f"call {name} on {_described(targets.tgt)}", send, {})


def runner(host: Host, name: str, *, arg: Data = None, kwarg: Data = None, **keywords: Data) -> Plan:
    """Call a runner. The other arguments are its own.

    Example: {name: manage.up}
    """
    call = _call(host, name, arg, kwarg, keywords)
    yield Change(f"call the runner {name}", partial(_on_master, host, "runner", call), {})


def wheel(host: Host, name: str, *, arg: Data = None, kwarg: Data = None, **keywords: Data) -> Plan:
    """Call a wheel function. The other arguments are its own.

    Example: {name: key.accept, match: web1}
    """
    call = _call(host, name, arg, kwarg, keywords)
    yield Change(f"call the wheel function {name}", partial(_on_master, host, "wheel", call), {})


def parallel_runners(host: Host, name: str, runners: Data) -> Plan:
    """Call several runners at once.

    Example: {name: both, runners: {one: [name: state.orchestrate, kwarg: {mods: web}], two: [name: manage.up]}}
    """
    from concurrent.futures import ThreadPoolExecutor

    try:
        given = {label: {k: v for item in items for k, v in item.items()} for label, items in runners.items()}
        calls = {
            label: (it.get("name", label), *split_arguments(it.get("arg"), it.get("kwarg")))
            for label, it in given.items()
        }
    except (AttributeError, TypeError):
        raise BadArgument("runners", "runners must map labels to lists of name, arg and kwarg") from None
    for label, key in ((label, key) for label, it in given.items() for key in it if key not in _OF_A_RUNNER):
        hint = did_you_mean(key, _OF_A_RUNNER) or "if it is for the runner, put it under kwarg"
        host.warn(Error(f"{label} of {name} has no argument {key}, so it is ignored", hint=hint))

    def call_all() -> Report:
        with ThreadPoolExecutor(len(calls) or 1) as pool:
            replies = dict(zip(calls, pool.map(lambda call: own_master(host).ask("step", call=call), calls.values())))
        report = {"ret": {label: reply["return"] for label, reply in replies.items()}}
        if failed := [str(label) for label, reply in replies.items() if _has_failed(reply)]:
            raise Error(f"these runners failed: {', '.join(failed)}", report=report)
        return report

    yield Change(f"call the runners {', '.join(map(str, calls))}", call_all, {})


def wait_for_event(host: Host, name: str, id_list: list[str], event_id: str = "id", timeout: float = 300) -> Plan:
    """Wait until an event whose tag matches has come from each of these IDs, since the last job began.

    event_id: The key in an event's data that holds its ID.
    Example: {name: salt/minion/*/start, id_list: [web1, web2]}
    """

    def wait() -> Report:
        seen: list[str] = []
        for _, data in own_master(host).ask("await_events", tagmatch=name, seconds=timeout) if id_list else ():
            within = data["data"] if isinstance(data.get("data"), dict) else {}
            if (found := str(data.get(event_id, within.get(event_id)))) in id_list and found not in seen:
                seen.append(found)
                if set(seen) == set(id_list):
                    break
        report = {"minions_seen": seen} if seen else {}
        if unheard := [each for each in id_list if each not in seen]:
            raise Error(f"no such event came within {timeout:g} seconds from {', '.join(unheard)}", report=report)
        return report

    yield Change(f"wait for {name}", wait, {})


def _send(host: Host, kind: str, name: str, targets: Targets, call: tuple[Data, ...]) -> JobReply:
    _announce(host, type=kind, name=name, tgt=targets.tgt, args={"tgt_type": targets.tgt_type, "ssh": targets.ssh})
    if targets.ssh and targets.timeout:
        host.warn(f"the timeout of {name} is ignored, since it goes over SSH")
    job = own_master(host).ask(
        "job",
        target=targets.tgt,
        kind=targets.tgt_type,
        call=call,
        subset=targets.subset,
        batch=targets.batch,
        batch_wait=targets.batch_wait,
        timeout=targets.timeout,
        failhard=bool(host.options.failhard if targets.failhard is None else targets.failhard),
        returners=parted(targets.ret),
        ret_config=targets.ret_config,
        ret_kwargs=targets.ret_kwargs,
        ssh={"roster": targets.roster} if targets.ssh else None,
    )
    if not job["hosts"]:
        raise BadArgument("tgt", f"no host matches {_described(targets.tgt)}")
    return job


def _apply_here(host: Host, call: tuple[Data, ...]) -> JobReply:
    value = host.functions[call[0]](*call[1], **{**call[2], "concurrent": True})
    retcode, host.retcode = host.retcode, 0
    return {"jid": None, "hosts": {host.options.id: {"return": value, "retcode": retcode}}}


def _is_clean(answer: Mapping[str, Data]) -> bool:
    outcomes = answer.get("return")
    if answer.get("retcode") or not (outcomes == {} or is_state_run(outcomes)):
        return False
    return not any(each["changes"] or not each["result"] for each in answer["return"].values())


def _judged(host: Host, targets: Targets, job: JobReply, report: Report, expected: bool, allowed: int) -> Report:
    """Return the report, or raise it if too many hosts have failed."""
    excused, faults = parted(targets.fail_minions), []
    for name, answer in sorted(job["hosts"].items()):
        if "missing" in answer and not expected:
            host.warn(f"{name} did not return: {answer['missing']}")
        elif name not in excused and ("missing" in answer or answer["retcode"]):
            faults.append(f"{name} ({answer['missing']})" if "missing" in answer else name)
    if len(faults) > allowed:
        raise Error(f"it failed on {', '.join(faults)}", report=report)
    if all("missing" in answer for answer in job["hosts"].values()) and not excused and not allowed:
        raise Error("no host returned", report={JID: job["jid"]})
    return report


def _call(host: Host, name: str, arg: Data, kwarg: Data, keywords: dict[str, Data]) -> tuple[Data, ...]:
    positionals, named = split_arguments(arg, kwarg)
    chosen = {"saltenv": host.current.low["saltenv"]} if "saltenv" in host.current.low else {}
    return name, positionals, {**chosen, **keywords, **named}


def _on_master(host: Host, kind: str, call: tuple[Data, ...]) -> Report:
    _announce(host, type=kind, name=call[0])
    master = own_master(host)
    reply = master.ask("step", call=call) if kind == "runner" else master.ask("wheel", call=call)
    report = {JID: reply["jid"], "return": reply["return"]}
    if _has_failed(reply):
        raise Error(f"{call[0]} failed", report=report)
    return report


def _has_failed(reply: Mapping[str, Data]) -> bool:
    return bool(reply["retcode"]) or (isinstance(reply["return"], dict) and "Error" in reply["return"])


def _announce(host: Host, **data: Data) -> None:
    own_master(host).ask("fire", tag=f"salt/run/{host.options['__jid__']}/args", data=data)


def _described(target: Data) -> str:
    return ",".join(map(str, target)) if isinstance(target, list) else str(target)
