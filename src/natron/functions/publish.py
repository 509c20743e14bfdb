"""Call functions on other minions, and runners on the master, as far as its `peer` and `peer_run` allow."""

from __future__ import annotations

from natron.arguments.command_line import parse_value, parted, split_arguments
from natron.errors import Described, Error
from natron.host import Host
from natron.host.link import LONGEST_PEER_WAIT_S, Link, PeerCall
from natron.util.data import Data, as_list

__all__ = ["full_data", "publish", "runner"]


def publish(
    host: Host,
    tgt: Data,
    fun: str,
    arg: Data = None,
    tgt_type: str = "glob",
    returner: str = "",
    timeout: float = 5,
    via_master: str | None = None,
) -> dict[str, Data]:
    """Call a function on other minions, and return what each returns within the timeout. The rest get a warning.

    arg: A list, or text with commas between the arguments. `key=value` is a keyword argument.
    via_master: One of the configured masters. They all serve the same fleet.
    Example: 'db*' network.ip_addrs eth0
    """
    masters = as_list(host.options.get("master"))
    if via_master and not any(via_master in (each, str(each).rpartition(":")[0]) for each in masters):
        raise Error(f"{via_master} is not one of this minion's masters")
    return {name: it["ret"] for name, it in full_data(host, tgt, fun, arg, tgt_type, returner, timeout).items()}


def full_data(
    host: Host, tgt: Data, fun: str, arg: Data = None, tgt_type: str = "glob", returner: str = "", timeout: float = 5
) -> dict[str, Data]:
    """Do as `publish.publish`, and return `ret`, `retcode` and `jid` of each minion.

    Example: 'db*' test.ping
    """
    if isinstance(tgt, list):
        tgt, tgt_type = (" ".join(tgt), tgt_type) if tgt_type == "compound" else (",".join(map(str, tgt)), "list")
    call = _call(host, fun, arg, timeout)
    job = _master(host).ask("publish", target=str(tgt), kind=tgt_type, returners=parted([returner]), **call)
    if not job["hosts"]:
        host.warn(f"no minion matches {tgt}")
    answers = {}
    for name, ending in job["hosts"].items():
        if "return" in ending:
            host.secrets.add(ending.get("secrets"))
            answers[name] = {"ret": ending["return"], "retcode": ending["retcode"], "jid": job["jid"]}
        else:
            host.warn(f"{name} did not answer {fun}: {ending.get('missing')}")
    return answers


def runner(host: Host, fun: str, arg: Data = None, timeout: float = LONGEST_PEER_WAIT_S) -> Data:
    """Call a runner on the master, and return what it returns.

    Example: manage.up
    """
    reply = _master(host).ask("peer_run", **_call(host, fun, arg, timeout))
    if reply.get("raised"):
        raise Described(reply["return"])
    host.secrets.learn(reply["return"])
    return reply["return"]


def _master(host: Host) -> Link:
    if not host.master:
        raise Error("this host has no master")
    return host.master


def _call(host: Host, function: str, arg: Data, timeout: float) -> PeerCall:
    if not 0 < timeout <= LONGEST_PEER_WAIT_S:
        raise Error(f"the timeout must be above 0, and at most {LONGEST_PEER_WAIT_S} seconds")
    if isinstance(arg, str):
        arg = [parse_value(word) for word in arg.split(",")] if arg else []
    values, keywords = split_arguments(arg, None)
    secrets = host.secrets.within([values, keywords])
    return {"function": function, "positionals": values, "keywords": keywords, "secrets": secrets, "timeout": timeout}
