"""Run a step of an orchestration on the hosts of a roster."""

from __future__ import annotations

import random
import time
from collections.abc import Mapping, Sequence
from contextlib import closing

from natron import config
from natron.arguments.command_line import batch_size
from natron.config.master import MasterOptions
from natron.fleet import client
from natron.host.link import JobReply
from natron.plan.result import new_jid
from natron.runtime import Session
from natron.ssh import rosters
from natron.ssh.dispatch import Dispatch, Pace
from natron.ssh.host_run import Job
from natron.util.data import Data, as_list
from natron.util.folders import own_folders


def job(
    options: MasterOptions,
    target: str,
    kind: str,
    call: Sequence[Data],
    chosen: Mapping[str, str | None],
    subset: int | None,
    batch: str | None,
    batch_wait: float,
    failhard: bool,
) -> JobReply:
    """Return what `MasterLink.job` does. `chosen` may name a `roster`."""
    controller = Session(config.with_defaults({"id": "master", **options}), own_folders(options.natron_home))
    kinds, files = as_list(chosen.get("roster") or options.roster or "flat"), options.roster_file
    sources = rosters.sources(kinds, [] if chosen.get("roster") not in (None, "flat") else files)
    request = rosters.Request(controller, target, lambda: client.known_minions(options))
    hosts = rosters.targets(controller, rosters.select(request, kind, sources), {})
    hosts = random.sample(hosts, min(subset, len(hosts))) if subset else hosts
    jid, limit = new_jid(time.time()), options.ssh_max_procs
    settings = {**options.ssh_minion_opts, "__jid__": jid}
    work = Job([call], options=settings, wipe=options.ssh_wipe)
    pace = Pace(min(limit, batch_size(batch, len(hosts)) or limit), batch_wait, failhard)
    with closing(Dispatch(options, controller.folders, hosts, work, lambda host, returns: returns[0])) as dispatch:
        return {"jid": jid, "hosts": client.endings(dispatch.events(pace))}
