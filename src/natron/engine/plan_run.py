"""A plan: a dry run in which changes to files really happen, in memory, so that later states see them."""

from __future__ import annotations

import hashlib
import hmac
import os
from collections.abc import Collection

from natron import journal
from natron.compile.nodes import Node
from natron.engine import requisites
from natron.engine.run import Run
from natron.errors import Error, as_error
from natron.host import CurrentState, Host
from natron.host.executor import Executor
from natron.host.files import Blob, Files
from natron.host.overlay import Overlay
from natron.plan import Change, Missing, Report
from natron.plan.result import Result
from natron.tree import split_url
from natron.util.data import Data

_TRIGGERS = ("watch", "watch_any", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all", "listen")


class _BeyondFiles(BaseException):
    """Not an Exception, so that no action can take it for a failure of its own."""


class PlanExecutor(Executor):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._acting = False
        self.files = Overlay(host.folders.cache)
        self.anything_pending = False
        self.uncertain = False  # something that cannot be foreseen has happened, or would have
        self.begin_turn()

    def begin_turn(self) -> None:
        self.unknown: str | None = None
        self.steps: list[str] = []
        self.files.written.clear()
        self._blind = False

    def assume(self, missing: Missing) -> None:
        if not (self.uncertain or (self.anything_pending and not missing.is_path)):
            raise Error(f"{missing.what} does not exist, and no earlier state makes it", hint=missing.hint)
        self.uncertain = self._blind = True
        self.unknown = f"what it does once {missing.what} is there"

    def foresee(self, change: Change) -> Report:
        self.steps.append(change.summary)
        if self._blind or change.undo:
            return change.expected
        if not change.paths:
            return self._beyond_sight(change, "what else this does")
        self._acting = True
        try:
            report = change.action()
        except _BeyondFiles:
            return self._beyond_sight(change, "what else this does")
        except (Error, OSError) as error:
            if not self.uncertain:
                raise
            return self._beyond_sight(change, f"whether it works; as the machine is now, {as_error(error).message}")
        finally:
            self._acting = False
            self._host.changed()
        return change.expected if report is None else report

    def leaving_files(self) -> None:
        if self._acting:
            raise _BeyondFiles

    def _beyond_sight(self, change: Change, what: str) -> Report:
        self.uncertain = self._blind = True
        self.unknown = what
        return change.expected


class PlanRun(Run):
    """Each outcome also has `because`, `unknown`, and a `fingerprint` made with this host's key."""

    def __init__(self, host: Host, nodes: list[Node], key: bytes, disabled: Collection[str]) -> None:
        super().__init__(host, nodes, disabled=disabled)
        self._dry_run = True
        self._key = key
        self._executor = PlanExecutor(host)

    def complete(self) -> dict[str, dict[str, Data]]:
        try:
            with self._host.using(executor=self._executor, files=self._executor.files, test=True):
                return super().complete()
        finally:
            self._executor.files.close()
            self._host.reload(grains=self._executor.anything_pending)

    def _current(self, node: Node, triggers: list[Node]) -> CurrentState:
        cwd = str(node.low.get("cwd", os.sep))
        only_planned = self._executor.files.is_dir(cwd) and not os.path.isdir(cwd)  # so no guard can run there
        return super()._current(node, triggers)._replace(unsettled=self._executor.uncertain or only_planned)

    def _is_fatal(self, node: Node) -> bool:
        return bool(node.low.get("failhard", self._host.options.failhard))

    def _predict(self, node: Node) -> Result:
        with self._host.using(executor=Executor()):  # the target itself is yet to be planned
            return super()._predict(node)

    def _annotated(self, node: Node, result: Result) -> Result:
        unknown = self._unknown(node, result)
        notes = {
            "planned": True,
            "because": self._reasons(node) if result.result is None else [],
            "unknown": unknown,
            "fingerprint": self._fingerprint(node, result, may_act=result.result is None or bool(unknown)),
        }
        self._executor.anything_pending |= result.result is None
        self._executor.begin_turn()
        return result._replace(extra={**result.extra, **notes})

    def _unknown(self, node: Node, result: Result) -> str | None:
        stage = self._executor
        guard_decided = result.result is None or (result.result and "skip_watch" in result.extra)
        if result.extra.get("unknown"):  # it was kept from a change
            stage.uncertain = True
            return str(result.extra["unknown"])
        if result.result is None and not stage.steps and not stage.unknown:  # one of the tree's own states
            stage.uncertain = True
            return "what else this does"
        if guard_decided and stage.anything_pending and _has_command_guard(node):
            stage.uncertain = True
            return "whether it runs, since its guard may judge otherwise after the changes before it"
        earlier = (self._results[target] for _, target in _triggers(node) if target in self._results)
        if result.result and any(each.extra.get("unknown") for each in earlier):
            return "whether it runs, since that depends on a state whose outcome is unknown"
        return stage.unknown

    def _reasons(self, node: Node) -> list[str]:
        fired = [f"{kind}: {target}" for kind, target in _triggers(node) if self._fires(kind, target)]
        return fired + [f"prereq: {target}" for target in node.needs.get("prereq", ())]

    def _fingerprint(self, node: Node, result: Result, *, may_act: bool) -> str:
        own = self._host.once(journal.own_places)
        written = sorted({path for path in self._executor.files.written if not path.startswith(own)})
        facts: list[Data] = [
            result.result,
            result.changes,
            self._executor.steps,
            list(map(self._before_and_after, written)),
        ]
        if may_act:
            facts += [{key: value for key, value in node.low.items() if key != "order"}, self._script(node)]
        return hmac.new(self._key, repr(facts).encode(), hashlib.sha256).hexdigest()

    def _before_and_after(self, path: str) -> list[Data]:
        """The report alone would miss a change to a file whose diff is hidden."""
        rewritten = self._executor.files.blob(path) != Blob(path=path)
        sides = (journal.snapshot(files, path, contents=rewritten) for files in (Files(), self._executor.files))
        return [path, *({**(side or {}), "mtime": 0} for side in sides)]

    def _script(self, node: Node) -> str | None:
        """Return the digest of the tree's file that a command would run."""
        source = str(node.low.get("source") or node.low["name"])
        if node.low["state"] != "cmd" or not source.startswith("salt://"):
            return None
        found = self._host.tree.find(*split_url(source, self._current(node, []).saltenv))
        return found and Blob(path=found).digest()

    def _fires(self, kind: str, target: Node) -> bool:
        if kind.startswith("onfail"):
            return target in self._results and self._results[target].result is False
        return bool(requisites.changed([target], self._results))


class ReviewedRun(Run):
    """A real run in which the states that a plan showed as unchanged may change nothing."""

    def __init__(self, host: Host, nodes: list[Node], unchanged: Collection[str], disabled: Collection[str]) -> None:
        super().__init__(host, nodes, disabled=disabled)
        self._unchanged = unchanged

    def _decide(self, node: Node, dry_run: bool) -> Result:
        if dry_run or node.tag not in self._unchanged:
            return super()._decide(node, dry_run)
        result = super()._decide(node, True)
        if result.result is None:
            message = f"the plan showed no change here, so this was not done:\n{result.comment}"
            return Result.failure(Error(message, hint="plan again"))
        return result


def _triggers(node: Node) -> list[tuple[str, Node]]:
    return [(kind, target) for kind in _TRIGGERS for target in node.needs.get(kind, ())]


def _has_command_guard(node: Node) -> bool:
    return "onlyif" in node.low or "unless" in node.low
