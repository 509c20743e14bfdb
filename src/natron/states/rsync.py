"""Copying with rsync."""

from __future__ import annotations

import os
from functools import partial

from natron.drivers import rsync
from natron.drivers.prerequisites import installed
from natron.drivers.rsync import Options
from natron.host import Host
from natron.plan import Change, Missing, Note, Plan
from natron.states.file.steps import change

__all__ = ["synchronized"]


def synchronized(
    host: Host, name: str, *, source: str, options: Options, prepare: bool = False, dryrun: bool = False
) -> Plan:
    """Keep a folder a copy of another. A trial run of rsync tells whether anything differs.

    source: As rsync takes it, so a last slash stands for the folder's contents; or in `salt://`.
    prepare: Make the target if it is absent.
    dryrun: Only say what differs.
    Example: {name: /srv/backup, source: /home/, delete: true, prepare: true}
    """
    summary = f"copy {source} to {name}"
    copy = partial(rsync.changes, host, source, name, options)
    ready = yield from installed(host, "rsync")
    if not rsync.is_remote(source) and not host.files.exists(source):
        ready = False
        yield Missing(source, hint="require the state that makes it", is_path=True)
    if not rsync.is_remote(name) and not host.files.exists(name):
        ready = False
        if not prepare:
            yield Missing(f"the folder {name}", hint="set `prepare: true`", is_path=True)
        elif not dryrun:
            yield change(f"make {name}", partial(host.files.make_folders, name), {}, *host.files.absent_folders(name))
    differences = {}
    on_disk = all(rsync.is_remote(place) or os.path.exists(place) for place in (source, name))  # and not only planned
    if ready and on_disk and not (differences := copy(dry_run=True)):
        return
    if dryrun:
        yield Note("\n".join([f"Without dryrun, this would {summary}", *map(": ".join, differences.items())]))
    else:
        yield Change(summary, lambda: dict(copy(dry_run=False)), {})
