"""States that remove what is old, large or empty."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta

from natron.drivers.files.edits import regex
from natron.drivers.files.operations import DAY_S, empty_folders
from natron.drivers.files.paths import AbsPath, parse_size, refuse_root
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.plan import Failure, Note, Plan, Report
from natron.states.file.steps import removal
from natron.util.data import Data

_PERIODS: dict[str, Callable[[datetime], object]] = {
    "first_of_hour": lambda moment: (moment.date(), moment.hour),
    "first_of_day": lambda moment: moment.date(),
    "first_of_week": lambda moment: (moment + timedelta(days=1)).isocalendar()[:2],  # weeks begin on Sunday
    "first_of_month": lambda moment: (moment.year, moment.month),
    "first_of_year": lambda moment: moment.year,
}


def tidied(
    host: Host,
    name: AbsPath,
    *,
    age: int = 0,
    size: str = "0",
    matches: list[str] | None = None,
    exclude: list[str] | None = None,
    full_path_match: bool = False,
    time_comparison: str | None = None,
    age_size_logical_operator: str = "OR",
    age_size_only: str | None = None,
    rmdirs: bool = False,
    rmlinks: bool = True,
    followlinks: bool = False,
) -> Plan:
    """Remove the files below a folder that are old or large. With neither limit, all that match go.

    age: In days.
    size: In bytes, or with a unit, such as 20m.
    matches: Regular expressions for the start of the names to remove; `exclude` for those to spare.
    time_comparison: atime, mtime or ctime. By default, a file is old if it has been neither read nor written.
    age_size_logical_operator: AND removes only what is both old and large.
    age_size_only: age or size, to heed that limit alone.
    rmdirs: Remove folders too, once they are empty.
    followlinks: Go into the folders that links lead to.
    Example: {name: /var/log/app, age: 30, matches: ['.*\\.gz$']}
    """
    clocks = [time_comparison.lower()] if time_comparison else ["atime", "mtime"]
    operator, only = age_size_logical_operator.upper(), (age_size_only or "").lower()
    if clocks[0] not in ("atime", "mtime", "ctime") or operator not in ("AND", "OR") or only not in ("", "age", "size"):
        raise Error("time_comparison takes atime, mtime or ctime; the operator AND or OR; age_size_only age or size")
    if not host.files.is_dir(name):
        raise Error(f"{name} is not a folder")
    refuse_root(host, name)
    wanted, spared = ([regex(each).match for each in patterns] for patterns in (matches or [".*"], exclude or []))
    largest = parse_size(size)[1]
    if bool(age) != bool(largest):
        given = "age" if age else "size"
        if only not in ("", given):
            raise Error(f"age_size_only is {only}, and only {given} is given, so every file would be removed")
        only = given

    def is_due(path: str, info: os.stat_result) -> bool:
        subject = path if full_path_match else os.path.basename(path)
        if not any(match(subject) for match in wanted) or any(match(subject) for match in spared):
            return False
        last_used = max(getattr(info, f"st_{clock}") for clock in clocks)
        limits = [not age or time.time() - last_used >= age * DAY_S] if only != "size" else []
        limits += [(info.st_size if stat.S_ISREG(info.st_mode) else 0) >= largest] if only != "age" else []
        return (all if operator == "AND" else any)(limits)

    gone: dict[str, None] = {}
    for path, info in reversed(list(_entries(host, name, followlinks, set()))):
        if stat.S_ISDIR(info.st_mode):
            allowed = rmdirs and all(os.path.join(path, inner) in gone for inner in host.files.names(path))
        else:
            allowed = rmlinks or not stat.S_ISLNK(info.st_mode)
        if allowed and is_due(path, info):
            gone[path] = None
    yield from _plan_removals(host, list(gone), {"removed": list(gone)})


def pruned(
    host: Host, name: AbsPath, *, recurse: bool = False, ignore_errors: bool = False, older_than: int | None = None
) -> Plan:
    """Remove a folder if it is empty.

    recurse: Remove the empty folders below it first.
    ignore_errors: Recurse, and accept folders that are not empty.
    older_than: Only folders that have not changed for this many days.
    Example: {name: /srv/uploads, ignore_errors: true}
    """
    if host.files.link_target(name) is not None or not host.files.is_dir(name):
        yield Note(f"there is no folder {name}")
        return
    empty, full = empty_folders(host, name, recurse or ignore_errors, older_than)
    yield from _plan_removals(host, empty, {"deleted": empty if recurse or ignore_errors else name})
    if full and not ignore_errors:
        report = {"deleted": empty, "errors": [[path, "Directory not empty"] for path in full]}
        yield Failure(Error(f"{full[0]} is not empty", hint="`ignore_errors: True` accepts that", report=report))


def retention_schedule(
    host: Host, name: AbsPath, *, retain: Data, strptime_format: str | None = None, timezone: str | None = None
) -> Plan:
    """Remove the backups in a folder, except those that a schedule keeps.

    retain: A number, or `all`, for any of most_recent and first_of_hour, _day, _week, _month and _year.
    strptime_format: How a backup's name gives its time. Without it, every entry counts, by its time of change.
    timezone: Where midnight is, for times of change.
    Example: {name: /var/backups/db, strptime_format: db-%Y%m%d.sql, retain: {most_recent: 7, first_of_month: 12}}
    """
    if not host.files.is_dir(name):
        raise Error(f"{name} is not a folder")
    if not isinstance(retain, Mapping) or not retain:
        raise Error("retain must be a mapping, such as {most_recent: 5}")
    names = host.files.names(name)
    dated = {entry: moment for entry in names if (moment := _date(host, name, entry, strptime_format, timezone))}
    newest_first = sorted(dated, key=lambda entry: (dated[entry], entry), reverse=True)
    kept: set[str] = set()
    for rule, count in retain.items():
        if rule != "most_recent" and rule not in _PERIODS:
            raise Error(f"{rule} is not a rule of retain", hint=did_you_mean(rule, ["most_recent", *_PERIODS]))
        if count != "all" and not str(count or 0).isdecimal():
            raise Error(f"{rule} must be a number or `all`")
        firsts = {_PERIODS[rule](dated[entry]) if rule in _PERIODS else entry: entry for entry in newest_first}
        kept.update(list(firsts.values())[: None if count == "all" else int(count or 0)])
    report = {
        "retained": [entry for entry in newest_first if entry in kept],
        "deleted": [entry for entry in newest_first if entry not in kept],
        "ignored": [entry for entry in [*reversed(names), "..", "."] if entry not in dated],
    }
    yield from _plan_removals(host, [os.path.join(name, entry) for entry in report["deleted"]], report)


def _plan_removals(host: Host, paths: list[str], report: Report) -> Plan:
    for number, path in enumerate(paths):
        yield removal(host, path, {} if number else report)


def _entries(host: Host, folder: str, follow: bool, seen: set[str]) -> Iterator[tuple[str, os.stat_result]]:
    seen.add(host.files.resolve(host.files.follow(folder)))
    entries = list(host.files.walk(folder))
    if follow:
        seen.update(host.files.resolve(path) for path, info in entries if stat.S_ISDIR(info.st_mode))
    for path, info in entries:
        yield path, info
        if follow and stat.S_ISLNK(info.st_mode) and host.files.is_dir(path) and host.files.resolve(path) not in seen:
            yield from _entries(host, path, follow, seen)


def _date(host: Host, folder: str, entry: str, pattern: str | None, timezone: str | None) -> datetime | None:
    if pattern:
        try:
            return datetime.strptime(entry, pattern)
        except ValueError:
            return None
    from zoneinfo import ZoneInfo

    try:
        zone = ZoneInfo(timezone) if timezone and timezone != "None" else None
    except (KeyError, ValueError):
        raise Error(f"{timezone} is not a time zone") from None
    info = host.files.stat(os.path.join(folder, entry), follow=False)
    return datetime.fromtimestamp(info.st_mtime, zone) if info else None
