"""Start a job on minions."""

from __future__ import annotations

from natron.arguments import BadArgument
from natron.arguments.command_line import parted, split_arguments
from natron.drivers.events import own_master
from natron.host import Host
from natron.plan import JID, Change, Plan, Report
from natron.util.data import Data

__all__ = ["cmd"]


def cmd(
    host: Host,
    name: str,
    tgt: Data,
    func: str,
    arg: Data = (),
    tgt_type: str = "glob",
    ret: list[str] | None = None,
    kwarg: Data = None,
) -> Plan:
    def start() -> Report:
        call, returners = (func, *split_arguments(arg, kwarg)), parted(ret)
        job = own_master(host).ask("job", target=tgt, kind=tgt_type, call=call, returners=returners, detached=True)
        if not job["jid"]:
            raise BadArgument("tgt", f"no minion matches {tgt}")
        return {JID: job["jid"], "started": func}

    yield Change(f"start {func}", start, {})
