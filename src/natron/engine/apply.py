"""The main routine of a state run: compile, take the lock, open the journal, run, and undo if that is asked for."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, NamedTuple

from natron import config, journal
from natron.compile import graph
from natron.compile.highstate import Highstate
from natron.compile.master_tops import assignments
from natron.compile.nodes import Node
from natron.compile.top import NoTop
from natron.engine.disabled import list_disabled
from natron.engine.lock import exclusive
from natron.engine.run import Run
from natron.errors import Error, Errors
from natron.host import Host
from natron.host.restrictions import check_state_run
from natron.journal.writer import journalling
from natron.plan.result import Outcome, new_jid
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.journal.reader import PastRun

# The statuses that `--retcode-passthrough` shows.
REFUSED, FAILED, BAD_PILLAR, INTERRUPTED = 1, 2, 5, 130


class Names(list[str]):
    """Given as a list, or with commas between."""

    @classmethod
    def parse(cls, value: Data) -> Names:
        names = value if isinstance(value, (list, tuple)) else str(value).split(",")
        return cls(filter(None, (str(name).strip() for name in names)))


class Request(NamedTuple):
    """The arguments that all state functions take.

    test: Only say what would change.
    pillar: Values that override the pillar.
    pillar_enc: The renderer that decrypts them, which is gpg.
    exclude: SLS names or globs, or a list of `{id: ...}` and `{sls: ...}`.
    queue: Wait for a run in progress instead of failing.
    concurrent: Run beside a run in progress.
    mock: Check the tree and its requisites, and call no state.
    localconfig: A file of options for this run.
    undo_on_failure: If a state fails, take the run back.
    undoable: True stops even at a file too large for the journal. False goes on even if the journal cannot be written.
    state_events: Send the master an event for each state.
    sync_mods: Accepted and needless, since the tree's own modules are always current.
    """

    test: bool | None = None
    exclude: Data = None
    queue: bool | None = None
    saltenv: str | None = None
    pillarenv: str | None = None
    pillar: Data = None
    pillar_enc: str | None = None
    concurrent: bool = False
    mock: bool = False
    failhard: bool | None = None
    localconfig: str | None = None
    sync_mods: Data = None
    undo_on_failure: bool = False
    state_events: bool | None = None
    undoable: bool | None = None


Select = Callable[[Host], list[Node]]
_LOCATED = 50


def answer(host: Host, request: Request, work: Callable[[Host], Any]) -> Data:
    """Return what `work` makes of the host as requested. As in Salt, a refusal is a list of messages."""
    status = REFUSED
    try:
        variant = _variant(host, request)
        status = BAD_PILLAR
        _ = variant.pillar
        status = REFUSED
        check_state_run(variant)
        value = work(variant)
    except NoTop as error:
        host.retcode = FAILED
        outcome = {"name": "No States", "result": False, "changes": {}, "__run_num__": 0}
        return {"no_|-states_|-states_|-None": {**outcome, "comment": host.secrets.hide(error.describe())}}
    except Error as error:
        host.retcode = status
        return [host.secrets.hide(each.describe()) for each in error.each()]
    host.retcode = variant.retcode
    return value


def _plain_run(host: Host, nodes: list[Node], request: Request) -> Run:
    return Run(host, nodes, mock=request.mock, disabled=list_disabled(host))


def execute(
    host: Host, request: Request, select: Select, prepare: Callable[[Host, list[Node], Request], Run] = _plain_run
) -> Data:
    """Run the nodes that `select` compiles, one run at a time and with a journal."""

    def work(host: Host) -> Data:
        _refuse_partial_grains(host)
        queue = host.options.state_queue if request.queue is None else request.queue
        with nullcontext() if request.concurrent else exclusive(host, queue=bool(queue)):
            nodes, run_id = select(host), _run_id(host)
            run = prepare(host, nodes, request)
            names = list(dict.fromkeys(node.low["__sls__"] or node.function for node in nodes))
            what = "apply " + ", ".join(names[:5] + ["..."] * (len(names) > 5))
            with journalling(host, run_id, what, undoable=request.undo_on_failure or request.undoable):
                outcomes = run.complete()
                if host.master and host.options["__role"] == "minion":
                    _locate_pending(host, nodes, outcomes)
                failed = any(outcome["result"] is False for outcome in outcomes.values())
                host.retcode = INTERRUPTED if run.interrupted else FAILED if failed else 0
            if failed and request.undo_on_failure and host.files.is_dir(os.path.join(journal.folder(host), run_id)):
                from natron.journal.reader import PastRun

                for tag, outcome in take_back(host, PastRun(host, run_id), dry_run=False, partly=True).items():
                    outcomes[tag] = {**outcome, "__run_num__": len(outcomes)}
        return host.secrets.hide_within(outcomes) if host.secrets else outcomes

    return answer(host, request, work)


def _locate_pending(host: Host, nodes: list[Node], outcomes: dict[str, Outcome]) -> None:
    """Tell the master the lines of the first states that are not in order, by which it groups its hosts."""
    for node in [node for node in nodes if node.tag in outcomes and not outcomes[node.tag]["result"]][:_LOCATED]:
        if node.low["__sls__"]:
            outcomes[node.tag]["__where__"] = host.as_reported(str(node.declaration.where()))


def _refuse_partial_grains(host: Host) -> None:
    """Without a grain such as its role, a host would get the states and the pillar of another kind of host."""
    if host.options.grains_must_succeed and (faults := host.grain_faults()):
        hint = "fix it, or keep it from this host with __virtual__; `grains_must_succeed: false` runs without it"
        raise Errors(Error(f"a grain failed: {fault.message}", hint=hint, where=fault.where) for fault in faults)


def take_back(
    host: Host, run: PastRun, *, dry_run: bool, force: bool = False, partly: bool = False
) -> dict[str, Outcome]:
    """What something else has changed since is overwritten with `force`, left with `partly`, and else refused."""
    from natron.engine.undo import undo
    from natron.journal.restore import Restoration

    status, restoration = host.retcode, Restoration(host, run, force=force)
    if restoration.moved and not partly:
        hint = "by hand, a later run or a command of this one; force the undo to overwrite it, which can be undone too"
        raise Errors(Error(f"{path} has been changed since that run wrote it", hint=hint) for path in restoration.moved)
    # Unforced, it destroys only what the run wrote, so a full disk need not keep it from its work.
    kept = journalling(host, _run_id(host), f"undo {run.id}", run.id, undoable=None if force else False)
    with nullcontext() if dry_run else kept:
        outcomes = undo(host, run, restoration, dry_run=dry_run)
        # The run counts as undone if another try would get no further.
        failed = any(outcome["result"] is False and "irreversible" not in outcome for outcome in outcomes.values())
        host.retcode = FAILED if failed or restoration.moved else 0
    host.retcode = status or host.retcode
    return outcomes


def _run_id(host: Host) -> str:
    """A job's run has the job's ID, so that one name undoes it on every minion."""
    now = time.time()
    run_id = host.options.get("__jid__") or new_jid(now)
    while host.files.exists(os.path.join(journal.folder(host), run_id)):
        run_id, now = new_jid(now), now + 1e-6
    return str(run_id)


def named_or_top(request: Request, names: Names | None, whitelist: Names | None = None) -> Select:
    def select(host: Host) -> list[Node]:
        _refuse_disabled(host, names or ["highstate"])
        return compiled(host, request, from_names(host, names) if names else from_top(host, whitelist=whitelist))

    return select


def compiled(host: Host, request: Request, high: Highstate) -> list[Node]:
    exclude = request.exclude or []
    high.exclusions += exclude if isinstance(exclude, list) else Names.parse(exclude)
    return graph.build(high, host.options.disabled_requisites)


def from_names(host: Host, names: Names) -> Highstate:
    high = Highstate(host)
    for name in names:
        high.add_sls(name, host.current.saltenv)
    return high


def from_top(host: Host, top_file: str | None = None, whitelist: Names | None = None) -> Highstate:
    assigned = [each for each in assignments(host, top_file) if not whitelist or each.sls in whitelist]
    if not assigned:
        raise NoTop(f"the top file assigns nothing to {host.options['id']}", hint="check its targets, or name an SLS")
    high = Highstate(host)
    for assignment in assigned:
        high.add_sls(assignment.sls, assignment.saltenv, assignment.place)
    return high


def sound(high: Highstate) -> Highstate:
    if high.errors:
        raise Errors(high.errors)
    return high


def _refuse_disabled(host: Host, names: list[str]) -> None:
    for name in names:
        if any(fnmatchcase(name, pattern) for pattern in list_disabled(host)):
            raise Error(f"{name} is disabled", hint=f"`state.enable {name}` allows it again")


def _variant(host: Host, request: Request) -> Host:
    pillar = request.pillar or {}
    if not isinstance(pillar, dict):
        raise Error("pillar must be a mapping", hint="""write it as pillar='{"key": "value"}'""")
    if request.pillar_enc:
        from natron.render import gpg

        if request.pillar_enc != "gpg":
            raise Error(f"pillar_enc is {request.pillar_enc}, and only gpg is known")
        pillar = gpg.decrypt(host, pillar)
    options: dict[str, Data] = {}
    if request.localconfig:
        options = config.with_defaults(
            {**host.options, **config.read_file(request.localconfig, config.Options, host.cache)}
        )
    given = {key: getattr(request, key) for key in ("test", "saltenv", "pillarenv", "failhard", "state_events")}
    if host.options.lock_saltenv and given["saltenv"] not in (None, host.options.saltenv):
        raise Error("lock_saltenv is set, so saltenv cannot be chosen")
    given["__pillarenv__"] = request.pillarenv  # unlike a configured one, it does not yield to pillarenv_from_saltenv
    return host.variant({**options, **{key: value for key, value in given.items() if value is not None}}, pillar)
