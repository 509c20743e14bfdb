"""The runners that need the tree: orchestrations, execution functions on the master, and the tree's `_runners`."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from natron.arguments.command_line import parted, split_arguments
from natron.config.master import MasterOptions
from natron.drivers.events import own_master
from natron.errors import Described, Error, Interrupted, as_error
from natron.fleet import client
from natron.fleet.automation.master_link import MasterLink
from natron.fleet.automation.session import open_host
from natron.functions import nacl
from natron.host import Host
from natron.host.link import RunnerReply
from natron.runtime import Session, job
from natron.runtime.lookup import Function
from natron.util import exports
from natron.util.data import Data

_NACL = [f"nacl.{name}" for name in exports.homes(nacl)]


def perform(link: MasterLink, call: Sequence[Data], live: bool = False) -> RunnerReply:
    """Run a tree runner, and tell the master how it ended."""
    function, positionals, keywords = call
    link.secrets.learn([positionals, keywords])
    try:
        host = open_host(link, **link.own_release())
        if function in BUILT_IN:
            with _progress_bar(host) if live else nullcontext():
                value = Function(host, function, BUILT_IN[function])(*positionals, **keywords)
        else:
            value = _custom(host, link, function, positionals, keywords)
    except (Exception, KeyboardInterrupt) as exception:
        problem = as_error(exception)
        status = 130 if isinstance(problem, Interrupted) else 1
        return link.done(link.secrets.hide(problem.describe()), status, True)
    return link.done(value, host.retcode, False)


def _progress_bar(host: Host) -> AbstractContextManager[object]:
    from natron.report.progress import Bar

    host.progress = bar = Bar(host.secrets.hide)
    return bar


def _function(dotted: str, summary: str) -> Callable[..., Data]:
    """Offer an execution function as a runner."""

    def runner(host: Host, /, *positionals: Data, **keywords: Data) -> Data:
        return cmd(host, dotted, *positionals, **keywords)

    runner.__doc__ = summary
    return runner


def cmd(host: Host, /, *positionals: Data, with_pillar: bool = True, **keywords: Data) -> Data:
    """Call an execution function on the master."""
    # `fun` is no parameter, since the function may have an argument of that name too.
    if not positionals and "fun" not in keywords:
        raise Error("the argument fun is missing")
    function, *arguments = positionals or [keywords.pop("fun")]
    returned = job.call(host, str(function), arguments, keywords)
    if returned.raised:
        raise Described(returned.value)
    host.retcode = returned.retcode
    return returned.value


def execute(
    host: Host,
    tgt: Data,
    fun: str,
    arg: Data = (),
    timeout: float | None = None,
    tgt_type: str = "glob",
    ret: str = "",
    kwarg: Data = None,
) -> dict[str, Data]:
    """Call an execution function on minions, and return their answers. It fails if one fails or does not answer."""
    call, returners = (fun, *split_arguments(arg, kwarg)), parted([ret])
    sent = own_master(host).ask("job", target=tgt, kind=tgt_type, call=call, returners=returners, timeout=timeout)
    if not (endings := sent["hosts"]):
        raise Error(f"no minion matches {tgt}")
    for name, ending in endings.items():
        if "missing" in ending:
            host.warn(f"{name} did not return: {ending['missing']}")
    host.retcode = int(any(ending.get("retcode", 1) for ending in endings.values()))
    return {name: ending["return"] for name, ending in endings.items() if "return" in ending}


def sleep(host: Host, s_time: float = 10) -> bool:
    """Wait for so many seconds."""
    time.sleep(s_time)
    return True


def error(host: Host, name: str | None = None, message: str = "") -> dict[str, Data]:
    """Fail with a message, if a name is given."""
    if name is not None:
        raise Error(f"{name}: {message}")
    return {}


def update_git_pillar(host: Host, branch: str | None = None, repo: str | None = None) -> dict[str, Data]:
    """Do nothing, since a pillar is rendered from what was fetched after it was asked for."""
    return {}


def sync(host: Host, *positionals: Data, **keywords: Data) -> list[str]:
    """Do nothing, since the master uses the tree's own Python where it lies."""
    return []


BUILT_IN: dict[str, Callable[..., Data]] = {
    **dict.fromkeys(("state.orchestrate", "state.orch", "state.sls"), _function("state.orchestrate", "Orchestrate.")),
    "state.orchestrate_single": _function("state.orchestrate_single", "Run one state of an orchestration."),
    "state.orchestrate_high": _function("state.orchestrate_high", "Run an orchestration that is given as data."),
    **dict.fromkeys(
        ("state.orchestrate_show_sls", "state.orch_show_sls"),
        _function("state.show_sls", "Return an orchestration's states without running them."),
    ),
    "http.query": _function("http.query", "Make an HTTP request from the master."),
    **{name: _function(name, "Do as the function of this name, with the master's keys.") for name in _NACL},
    "test.arg": _function("test.arg", "Return the arguments."),
    "sdb.get": _function("sdb.get", "Return the value at an sdb:// address."),
    "sdb.set": _function("sdb.set", "Store a value at an sdb:// address."),
    "sdb.delete": _function("sdb.delete", "Delete the value at an sdb:// address."),
    "sdb.get_or_set_hash": _function("sdb.get_or_set_hash", "Return the value at an address, or store a random one."),
    "test.sleep": sleep,
    "error.error": error,
    "git_pillar.update": update_git_pillar,
    "salt.cmd": cmd,
    "salt.execute": execute,
    **{f"saltutil.sync_{kind}": sync for kind in ("all", "grains", "modules", "pillar", "renderers", "runners")},
    **{f"saltutil.sync_{kind}": sync for kind in ("proxymodules", "returners", "roster", "states", "utils")},
    **{f"saltutil.sync_{kind}": sync for kind in ("engines", "sdb")},
}


class _Progress:
    """Salt's `__jid_event__`."""

    def __init__(self, link: MasterLink) -> None:
        self._controls = link

    def fire_event(self, data: Data, tag: str) -> None:
        self._controls.fire(f"salt/run/{self._controls.jid}/{tag}", data)
        print(data.get("message", data), file=sys.stderr)


def _custom(host: Session, link: MasterLink, function: str, positionals: list[Data], keywords: dict[str, Data]) -> Data:
    from natron.compat.runners import Runners

    custom = Runners(host, {"__jid__": link.jid, "__user__": link.user, "__jid_event__": _Progress(link)})
    if not (runner := custom.find(function)):
        hint = custom.why_absent(function) or "`natron run` lists the built-in runners"
        raise Error(f"{function} is not available", hint=hint)
    value = runner(*positionals, **keywords)
    if job.says_it_failed(value) or (isinstance(value, dict) and ("Error" in value or value.get("retcode"))):
        host.retcode = host.retcode or 1
    return value


def main(folder: str, jid: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    told = client.RetryingClient(folder).ask("errand", jid=jid)
    link = MasterLink(MasterOptions(told["options"]), told["user"], perform, told["chain"], jid)
    link.secrets.add(told["secrets"])
    perform(link, told["call"])


if __name__ == "__main__":
    main(*sys.argv[1:])
