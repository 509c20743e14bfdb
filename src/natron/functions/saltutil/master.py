"""Ask something of the master."""

from __future__ import annotations

from natron.arguments.command_line import split_arguments
from natron.drivers.events import own_master
from natron.errors import Described, Error, fails_if
from natron.host import Host
from natron.util.data import Data


def revoke_auth(host: Host) -> bool:
    """Have the master delete this minion's key."""
    if not host.master:
        raise Error("this host has no master")
    return bool(host.master.ask("revoke"))


def runner(
    host: Host, /, name: str, arg: Data = None, kwarg: Data = None, full_return: bool = False, **keywords: Data
) -> Data:
    """On the master, call a runner.

    Example: mine.get tgt='web*' fun=network.ip_addrs
    """
    positionals, named = split_arguments(arg, kwarg)
    reply = own_master(host).ask("run", call=(name, positionals, {**keywords, **named}))
    if full_return:
        return reply
    if reply.get("raised"):
        raise Described(reply["return"])
    host.retcode = reply["retcode"] or host.retcode
    return reply["return"]


def wheel(host: Host, name: str, *positionals: Data, **keywords: Data) -> Data:
    """On the master, call a wheel function. Its value is under `return`.

    Example: key.list_all
    """
    return own_master(host).ask("wheel", call=(name, positionals, keywords))


@fails_if(lambda answers: any(each["retcode"] for each in answers.values()))
def cmd(
    host: Host,
    tgt: Data,
    fun: str,
    arg: Data = (),
    timeout: float | None = None,
    tgt_type: str = "glob",
    ret: str = "",
    kwarg: Data = None,
    ssh: bool = False,
    batch: str | None = None,
    subset: int | None = None,
) -> dict[str, Data]:
    """On the master, call a function on minions, and return `ret`, `retcode` and `jid` of each that answers.

    Example: 'web*' test.ping
    """
    manner: dict[str, Data] = {"timeout": timeout, "batch": batch, "subset": subset, "ssh": {} if ssh else None}
    call, returners = (fun, *split_arguments(arg, kwarg)), list(filter(None, ret.split(",")))
    job = own_master(host).ask("job", target=tgt, kind=tgt_type, call=call, returners=returners, **manner)
    answers = {name: it for name, it in job["hosts"].items() if "return" in it}
    return {name: {"ret": it["return"], "retcode": it["retcode"], "jid": job["jid"]} for name, it in answers.items()}
