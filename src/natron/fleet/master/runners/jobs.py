"""The jobs that are kept, and those that run."""

from __future__ import annotations

import time
from fnmatch import fnmatchcase

from natron.arguments.command_line import parted
from natron.fleet import wire
from natron.fleet.access.user import caller, visible
from natron.fleet.master.context import Context
from natron.fleet.master.jobs.delivery import Pace
from natron.fleet.master.jobs.redaction import arguments_of, extras_of, return_for_caller
from natron.fleet.master.runners.registry import runner
from natron.fleet.master.storage.history import JobRecord, no_such_job
from natron.host.link import JobEvent
from natron.plan.result import new_jid
from natron.schedule.definitions import Table
from natron.schedule.time_formats import Moment
from natron.util.data import Data

_PROGRESS = ("display_progress",)


@runner("jobs.list_jobs", needless=_PROGRESS)
async def list_jobs(
    context: Context,
    search_function: list[str] | None = None,
    search_target: list[str] | None = None,
    search_metadata: Table | None = None,
    start_time: Moment | None = None,
    end_time: Moment | None = None,
) -> dict[str, Data]:
    """Return the jobs that are still kept."""
    found, now = {}, time.time()
    first, last = (new_jid(each.seen_from(now)) if each else None for each in (start_time, end_time))
    async for record in context.history.jobs():
        if not (first or "") <= record.job.jid <= (last or record.job.jid) or not is_visible(record):
            continue
        job = _described(record)
        wanted = ((job["Function"], search_function), (job["Target"], search_target))
        metadata = job["Metadata"] if isinstance(job.get("Metadata"), dict) else {}
        if all(any(fnmatchcase(str(value), glob) for glob in parted(globs) or ["*"]) for value, globs in wanted) and (
            not search_metadata or any(metadata.get(key) == value for key, value in search_metadata.items())
        ):
            found[record.job.jid] = job
    return found


@runner("jobs.list_jobs_filter")
async def list_jobs_filter(context: Context, count: int) -> list[Data]:
    """Return the latest jobs."""
    return [{"JID": jid, **job} for jid, job in (await list_jobs(context)).items()][-count:]


@runner("jobs.list_job", private=True, needless=_PROGRESS)
async def list_job(context: Context, jid: str) -> dict[str, Data]:
    """Return a job with its targets and their returns."""
    if not is_visible(record := await context.history.require_job(jid)):
        raise no_such_job(jid)
    minions = [record.job.extras["tgt"]] if "family" in record.job.extras else visible(sorted(record.targets))
    returned = await context.history.returns(jid)
    returns = returned.values() if "family" in record.job.extras else map(returned.__getitem__, visible(returned))
    result = {
        each.id: {"return": return_for_caller(record.job, each), "retcode": each.retcode, "success": not each.retcode}
        for each in returns
    }
    return {"jid": jid, **_described(record), "Minions": minions, "Result": result}


@runner("jobs.print_job", private=True)
async def print_job(context: Context, jid: str) -> dict[str, Data]:
    """Return the same as jobs.list_job, under the job's ID."""
    return {jid: await list_job(context, jid)}


@runner("jobs.lookup_jid", private=True, needless=_PROGRESS)
async def lookup_jid(context: Context, jid: str, returned: bool = True, missing: bool = False) -> dict[str, Data]:
    """Return what each minion returned for a job; with missing=True, also who has not."""
    job = await list_job(context, jid)
    absent = {name: "Minion did not return" for name in job["Minions"] if missing and name not in job["Result"]}
    return {**{name: each["return"] for name, each in job["Result"].items() if returned}, **absent}


@runner("jobs.exit_success")
async def exit_success(context: Context, jid: str) -> dict[str, bool]:
    """Tell for each target of a job whether it has returned and succeeded."""
    job = await list_job(context, jid)
    return {name: name in job["Result"] and job["Result"][name]["success"] for name in job["Minions"]}


@runner("jobs.last_run", private=True)
async def last_run(context: Context, function: list[str] | None = None, target: list[str] | None = None) -> Data:
    """Return the latest job of a function or target, with its returns."""
    jids = await list_jobs(context, function, target)
    return await print_job(context, max(jids)) if jids else False


@runner("jobs.active", needless=_PROGRESS)
async def active(context: Context) -> dict[str, Data]:
    """Return the jobs that are running, and where."""
    found: dict[str, Data] = {}
    for minion_id, jobs in (await collect(context, "saltutil.running")).items():
        for running in jobs:
            if running["jid"] not in found and await context.history.job(running["jid"]):
                job = await list_job(context, running["jid"])
                found[job.pop("jid")] = {"Returned": sorted(job.pop("Result")), **job, "Running": []}
            found.get(running["jid"], {"Running": []})["Running"].append({minion_id: running["pid"]})
    return found


def _described(record: JobRecord) -> dict[str, Data]:
    job, extras = record.job, extras_of(record.job)
    started = time.strftime("%Y, %b %d %H:%M:%S", time.strptime(job.jid[:14], "%Y%m%d%H%M%S"))
    return {
        "Function": ",".join(call[0] for call in job.calls),
        "Arguments": arguments_of(job),
        "StartTime": f"{started}.{job.jid[14:]}",
        "Target": extras.get("tgt"),
        "Target-type": extras.get("tgt_type"),
        "User": extras.get("user"),
        **({"Metadata": extras["metadata"]} if "metadata" in extras else {}),
        **{key.title(): extras[key] for key in ("rollout", "step", "wave") if key in extras},
        **({"Orchestration": extras["orchestration_jid"]} if "orchestration_jid" in extras else {}),
    }


def is_visible(record: JobRecord) -> bool:
    return caller.get().sees_job(record.job.extras.get("user"), record.targets)


async def known(context: Context, target: str, kind: str) -> list[str]:
    """Resolve a target among the hosts that the caller may know of."""
    return await context.targets.resolve(target, kind, among=visible(context.keys.accepted))


async def collect(context: Context, function: str) -> dict[str, Data]:
    """Return what a function that takes no arguments gives on the minions where it succeeds."""
    return {name: it["return"] for name, it in (await send(context, function)).items() if it.get("retcode") == 0}


async def send(context: Context, function: str, target: str = "*", kind: str = "glob") -> dict[str, JobEvent]:
    """Return how such a function ends on each connected minion."""
    present = await context.router.present(await known(context, target, kind))
    job = wire.Job("", [(function, [], {})], extras={"tgt": target, "tgt_type": kind, "user": "master"})
    events: list[JobEvent] = []
    record = await context.history.add_job(job, set(present))
    await context.dispatcher.delivery(record, present, Pace(), events.append).complete()
    return {event["id"]: event for event in events if "return" in event or "missing" in event}
