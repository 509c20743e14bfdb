"""Hand a host over from Salt's minion to natron's, and back. `natron move` calls these."""

from __future__ import annotations

import os
from collections.abc import Mapping

from natron import config, saltyaml
from natron.drivers import salt_minion
from natron.engine.lock import exclusive
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.salt_minion import STANDBY, in_charge
from natron.schedule import definitions
from natron.schedule.stored import ALL, Stored, as_stored, ask_daemon
from natron.util.data import Data

__all__ = ["back", "switch"]

_SALTS_FILES = {"schedule": "_schedule.conf", "beacons": "beacons.conf"}  # where its functions save their changes


def switch(host: Host, schedule: Data = None, beacons: Data = None, due_times: Data = None, wait: float = 600) -> bool:
    """Stop Salt's minion and end the standby. If that fails, Salt's minion is started again.

    schedule: The jobs that Salt's minion has, beside those of the pillar. Without it, the configured ones stay.
    beacons: The same for its beacons.
    due_times: When Salt would next run each job, in this host's local time.
    wait: The seconds for which Salt's running jobs may go on.
    Example: wait=60
    """
    if not _require_daemon(host):
        return True
    times = {name: definitions.exact_time(text, definitions.ISO) for name, text in (due_times or {}).items() if text}
    if schedule is not None:
        for name, entry in definitions.entries(schedule).items():
            _check_job(host, name, entry)
    salt_minion.await_jobs(host, wait)
    with exclusive(host, queue=True):
        try:
            stopped = salt_minion.stop(host)
            for kind, entries in (("schedule", schedule), ("beacons", beacons)):
                if entries is not None:
                    _adopt(Stored(host, kind), entries)
            _mark(host, standby=False)
            if reason := in_charge(host.options, host.folders.state):
                raise Error(f"natron cannot take over, as {reason}")
        except (Error, OSError):
            if salt_minion.was_stopped(host):
                _mark(host, standby=True)
                salt_minion.start(host)
            raise
    if reason := ask_daemon(host, "standby", due_times=times, stopped=stopped):
        raise Error(f"natron has not taken over, as {reason}")
    return True


def back(host: Host) -> bool:
    """Go on standby, give Salt the jobs and beacons that were added here, and start its minion.

    If that does not start, natron carries on.
    """
    was_on_standby = _require_daemon(host)
    _mark(host, standby=True)
    ask_daemon(host, "standby")
    try:
        with exclusive(host, queue=True):  # a run in progress ends first
            for kind in () if was_on_standby else _SALTS_FILES:
                _leave_to_salt(host, kind)
        salt_minion.start(host)
    except (Error, OSError):
        if not was_on_standby:
            _mark(host, standby=False)
            ask_daemon(host, "standby")
        raise
    return True


def _require_daemon(host: Host) -> bool:
    """Tell whether it is on standby."""
    if (reason := ask_daemon(host, "standby")) is None:
        raise Error("natron's minion is not running here")
    return bool(reason)


def _check_job(host: Host, name: str, entry: Data) -> None:
    from natron.schedule.editing import whens

    try:
        definitions.parse(entry, whens(host))
    except Error as error:
        raise Error(f"natron cannot run the scheduled job {name}: {error.message}", hint=error.hint) from None


def _mark(host: Host, *, standby: bool) -> None:
    path = os.path.join(host.folders.state, STANDBY)
    if standby:
        host.files.replace(path, Blob(b""), mode=0o600)
    elif host.files.exists(path):
        host.files.remove(path)


def _adopt(stored: Stored, entries: Mapping[str, Data]) -> None:
    """What is as configured is not copied, so that the configuration goes on deciding it."""
    own, wanted = stored.own(), {ALL: True, **as_stored(entries)}
    changes = {name: wanted.get(name) for name in {*own, *wanted} if _gist(own, name) != _gist(wanted, name)}
    if changes:
        stored.change(changes, save=True)


def _gist(entries: Mapping[str, Data], name: str) -> Data:
    """Return an entry without what Salt adds to a job as it lists it."""
    entry = entries.get(name, True if name == ALL else None)
    if name.startswith("__") or not isinstance(entry, Mapping):
        return None if name.startswith("__") else entry
    usual = {"enabled": True, "jid_include": True, "maxrunning": 1, "name": name, "saved": True, "splay": None}
    return {key: value for key, value in entry.items() if key not in usual or value != usual[key]}


def _leave_to_salt(host: Host, kind: str) -> None:
    stored = Stored(host, kind)
    if (folder := config.salt_folder(host.options)) and stored.changes.read()["current"]:
        host.files.make_folders(os.path.join(folder, "minion.d"))
        text = saltyaml.dump({kind: stored.own()})
        host.files.replace(os.path.join(folder, "minion.d", _SALTS_FILES[kind]), Blob.of(text), mode=0o600)
