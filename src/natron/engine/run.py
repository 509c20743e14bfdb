"""A state run: each node in turn, then the listeners."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from natron.compile.graph import predecessors
from natron.compile.nodes import Node
from natron.engine import requisites
from natron.engine.outcome import outcome
from natron.engine.run_state import run_state
from natron.errors import Error, Interrupted
from natron.host import CurrentState, Host
from natron.match import Subject, matches
from natron.plan.result import Low, Outcome, Result, State, new_jid
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.engine.parallel import Background
    from natron.engine.pauses import Pauses
    from natron.host.link import Link

_CONDITIONAL = {"onlyif", "unless", "creates", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all"}
_CONDITIONAL |= {"prereq", "prerequired", "provider", "test"}


def problems(host: Host, nodes: list[Node]) -> list[Error]:
    """Return what is wrong with single states. As in Salt, it does not keep the others from running."""
    found = []
    for node in nodes:
        try:
            errors = host.states[node.function].problems(node.low)
        except Error as error:
            errors = [error]
        found += [node.declaration.locate(error) for error in errors]
        for key in node.declaration.repeated:
            found.append(node.declaration.error(f"{key} is given twice, and only the last one counts", key))
        for place, item in node.declaration.stray:
            found.append(place.error(f"{node.declaration.id}: {item!r} is not an argument", "write `- key: value`"))
    return found


def _pauses(host: Host) -> Pauses | None:
    if "__jid__" not in host.options:  # by which an operator can name the run
        return None
    from natron.engine.pauses import Pauses

    return Pauses(host, host.options["__jid__"])


class Run:
    def __init__(self, host: Host, nodes: list[Node], *, mock: bool = False, disabled: Collection[str] = ()) -> None:
        self._host = host
        self._nodes = nodes
        self._lows = [node.low for node in nodes]
        self._mock = mock
        self._disabled = disabled  # globs of state functions
        self._dry_run = host.options.test
        self._results: dict[Node, Result] = {}
        self._background: dict[Node, Background] = {}
        self._stopped = self._is_killed = False
        self._unsettled = False
        self._audience = host.master  # for events
        self._jid = host.options.get("__jid__") or new_jid(time.time())
        self._pauses = _pauses(host)
        self.outcomes: dict[str, Outcome] = {}
        self.interrupted = False

    def complete(self) -> dict[str, Outcome]:
        """Run the states, and return their outcomes by tag."""
        if self._host.master and self._host.options.get("__automatic__") and not (self._dry_run or self._mock):
            used = {(node.declaration.saltenv, node.declaration.sls) for node in self._nodes}
            release = self._host.options.get("__release__", "")
            self._host.master.ask("may_apply", sls=sorted(used), release=release)  # it refuses what a rollout holds
        for problem in problems(self._host, self._nodes):
            self._host.warn(problem)
        self._host.progress.begin(len(self._nodes))
        try:
            for node in self._nodes:
                self._await(list(predecessors(node)) if self._background else [])
                self._step(node, self._decide)
            self._await(list(self._background))
            self._stopped = self.interrupted  # what changed before a `failhard` still gets its reactions
            for node in sorted((node for node in self._nodes if "listen" in node.needs), key=self._first_heard):
                self._listen(node)
        except KeyboardInterrupt:
            self.interrupted = True
        finally:
            if self._pauses:
                self._pauses.close()
        return self.outcomes

    def _step(self, node: Node, decide: Callable[[Node, bool], Result]) -> None:
        if self._stopped:
            return
        if self._pauses and not self._is_killed and not self._pauses.wait_before(str(node.low["__id__"])):
            self._is_killed = True
            self._step(node, lambda *_: Result.failure(Error("state.soft_kill ended the run before this state")))
            self._stopped = True  # as after a `failhard`, what has changed still gets its reactions
            return
        number, started = len(self.outcomes), time.time()
        self._host.progress.start(node.low)
        self._host.secrets.read_secret = self._host.secrets.read_pillar = False
        if node.low.get("parallel") and self._can_fork():
            from natron.engine.parallel import Background

            if 0 < self._host.options.state_max_parallel <= len(self._background):
                self._await(list(self._background)[:1])
            lost = Result.failure(Error("the process of this parallel state ended without a result"))
            self.outcomes[node.tag] = self._outcome(node, lost, number, started)

            def apart() -> Outcome:
                ended = self._outcome(node, decide(node, self._dry_run), number, started)
                self._host.executor.finish(node.tag, ended)
                return {**ended, "__parallel__": True}

            self._background[node] = Background(apart)
        else:
            result = self._annotated(node, decide(node, self._dry_run))
            self._record(node, result, self._outcome(node, result, number, started))

    def _outcome(self, node: Node, result: Result, number: int, started: float) -> Outcome:
        for error in result.error.each() if result.error else ():
            node.declaration.locate(error)
        return outcome(self._host, node.low, result, number, started, dry_run=self._dry_run)

    def _annotated(self, node: Node, result: Result) -> Result:
        return result

    def _predict(self, node: Node) -> Result:
        return self._decide(node, True)

    def _is_fatal(self, node: Node) -> bool:
        return not self._dry_run and bool(node.low.get("failhard", self._host.options.failhard))

    def _can_fork(self) -> bool:
        from natron.engine import parallel

        if not parallel.AVAILABLE:
            self._host.warn("this platform cannot fork, so parallel states run one after another")
        return parallel.AVAILABLE and not self._dry_run and not self._mock

    def _await(self, nodes: list[Node]) -> None:
        for node in nodes:
            if background := self._background.pop(node, None):
                ended = background.wait() or self.outcomes[node.tag]
                self._host.changed()
                self._record(node, Result(ended["result"], changes=ended["changes"], extra=ended), ended)

    def _record(self, node: Node, result: Result, ended: Outcome) -> None:
        low, host = node.low, self._host
        self._results[node] = result
        self.outcomes[node.tag] = ended
        host.progress.finish(node.tag, ended)
        host.executor.finish(node.tag, ended)
        if self._audience:
            self._fire(low, ended, self._audience)
        self.interrupted |= isinstance(result.error, Interrupted)
        self._unsettled |= self._dry_run and result.result is None
        self._stopped |= self.interrupted or (result.result is False and self._is_fatal(node))
        installed = result.changes and (low.get("reload_modules") or low["state"] in ("pkg", "pip"))
        modules = bool(low.get("force_reload_modules") or (installed and not self._dry_run))
        if modules or low.get("reload_grains") or low.get("reload_pillar"):
            host.reload(grains=bool(low.get("reload_grains")), pillar=bool(low.get("reload_pillar")), modules=modules)

    def _fire(self, low: Low, ended: Outcome, master: Link) -> None:
        options = self._host.options
        data: dict[str, Data] = {"ret": ended}
        if low.get("fire_event") and not self._dry_run:  # a reaction would make a dry run real
            name = self._host.secrets.hide(str(ended["name"] if low["fire_event"] is True else low["fire_event"]))
            tag = f"salt/state_result/{self._jid}/{options['id']}/{' '.join(name.split())[:500]}"
        elif options.state_events:
            tag, data["len"] = f"salt/job/{self._jid}/prog/{options['id']}/{ended['__run_num__']}", len(self._nodes)
        else:
            return
        try:
            master.ask("event", tag=tag, data=self._host.secrets.hide_within(data), beside={"jid": self._jid})
        except Error as error:
            self._audience = None  # or each state would wait for a master that is away
            self._host.warn(f"no events were sent from {low['__id__']} on: {error.message}")

    def _decide(self, node: Node, dry_run: bool) -> Result:
        if refusal := self._refusal(node) or (node.needs and self._obstacle(node)):
            return refusal
        if self._mock:
            return Result(True, "Not called, mocked")
        triggers = requisites.changed([*node.needs.get("watch", ()), *node.needs.get("watch_any", ())], self._results)
        dry_run = dry_run or node.low.get("test") is True

        def act(state: State, low: Low) -> Result:
            return state.run(self._aggregated(node, state, low), dry_run=dry_run, triggered=bool(triggers))

        return run_state(self._host, self._current(node, triggers), act, dry_run=dry_run)

    def _current(self, node: Node, triggers: list[Node]) -> CurrentState:
        low = node.low
        required = [target.low for kind in ("require", "watch") for target in node.needs.get(kind, ())]
        saltenv = str(low.get("saltenv") or low["__env__"])
        changed = [trigger.low for trigger in triggers]
        return CurrentState(saltenv, low, required, changed, low.get("runas"), self._unsettled, self._lows)

    def _refusal(self, node: Node) -> Result | None:
        """Return the result of a state that this host's settings keep from running."""
        host = self._host
        if self._disabled and any(fnmatchcase(node.function, pattern) for pattern in self._disabled):
            return Result.failure(Error(f"{node.function} is disabled", hint="state.enable allows it again"))
        if conditions := host.options.global_state_conditions:
            targets: list[Data] = []
            for key in ("*", node.low["state"], node.function):
                targets += [conditions[key]] if isinstance(conditions.get(key), str) else conditions.get(key, ())
            subject = Subject(host.options.id, host.grains, host.pillar, host.options.nodegroups)
            try:
                if targets and not any(matches(target, "compound", subject) for target in targets):
                    return requisites.not_run("Not run, as no global state condition is met", result=None)
            except Error as error:
                return Result.failure(error)
        return None

    def _obstacle(self, node: Node) -> Result | None:
        obstacle = requisites.obstacle(node, self._results)
        if obstacle or "prereq" not in node.needs:
            return obstacle
        predictions = {target: self._predict(target) for target in node.needs["prereq"]}
        if failed := [target for target, prediction in predictions.items() if prediction.result is False]:
            return requisites.blocked_by(failed)
        if not any(prediction.result is None or prediction.changes for prediction in predictions.values()):
            return requisites.not_run("No changes detected")
        return None

    def _aggregated(self, node: Node, state: State, low: Low) -> Low:
        wanted = low.get("aggregate", self._host.options.state_aggregate)
        if not (low["state"] in wanted if isinstance(wanted, list) else wanted):
            return low
        ready = [other.low for other in self._nodes if other is not node and self._may_join(other, low["state"])]
        return state.aggregate(low, ready, self._lows, self.outcomes)

    def _may_join(self, node: Node, module: str) -> bool:
        """Tell whether a later state's work can be done now without overtaking anything that it depends on."""
        return (
            node.low["state"] == module
            and node.tag not in self.outcomes
            and node.low.get("aggregate") is not False
            and _CONDITIONAL.isdisjoint(node.low)
            and all(other in self._results and self._results[other].result is not False for other in predecessors(node))
        )

    def _first_heard(self, node: Node) -> tuple[int, int]:
        """Reactions follow the order of the states that have the `listen` or `listen_in` which sets them off."""
        own = node.position, -1
        triggers = requisites.changed(node.needs["listen"], self._results, even_if_failed=True)
        return min((node.listens.get(trigger, own) for trigger in triggers), default=own)

    def _listen(self, node: Node) -> None:
        listener = Node(node.declaration, {**node.low, "__id__": f"listener_{node.low['__id__']}", "fun": "mod_watch"})
        listener.low.pop("parallel", None)
        triggers = requisites.changed(node.needs["listen"], self._results, even_if_failed=True)

        def react(_: Node, dry_run: bool) -> Result:
            if unheard := node.low.get("__unheard__"):
                return Result.failure(
                    node.declaration.error(f"listen names {unheard[0]}, which is not there", "listen")
                )
            if refusal := self._refusal(node) or requisites.failure(node, self._results):
                return refusal
            context = self._current(node, triggers)
            return run_state(self._host, context, lambda state, low: state.react(low, dry_run=dry_run), dry_run=dry_run)

        if triggers or "__unheard__" in node.low:
            self._step(listener, react)
