"""A state that is written as a plan, in the form that the engine runs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence

from natron.arguments import BadArgument, signature
from natron.arguments.safeguards import refuse_slips, unknown_argument
from natron.engine.converge import converge
from natron.engine.keywords import INHERITED, KEYWORDS
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan
from natron.plan.result import SET_BY_ENGINE, Low, Outcome, Result


class NativeState:
    def __init__(self, host: Host, module: str, function: Callable[..., Plan]) -> None:
        self._host = host
        self._module = module
        self.function = function
        self.signature = signature(function)
        self._known = KEYWORDS.union(self.signature.parameters)
        self.checks_itself = "check_cmd" in self.signature.parameters

    def problems(self, low: Low) -> list[Error]:
        found = [] if self._known.issuperset(low) else self._unknown(low)
        try:
            self.signature.convert(low)
        except BadArgument as error:
            if "__slot__:" not in str(low.get(error.key)):
                found.append(error)
        return found

    def run(self, low: Low, *, dry_run: bool, triggered: bool = False) -> Result:
        if not self._known.issuperset(low):
            refuse_slips(self._unknown(low))
        parameters = self.signature.parameters
        if self.signature.more_keywords:
            low = {key: value for key, value in low.items() if key in parameters or key not in KEYWORDS}
        if "triggered" in parameters or "dry_run" in parameters:
            settings = zip(SET_BY_ENGINE, (triggered, dry_run))
            low = {**low, **{key: value for key, value in settings if key in parameters}}
        plan = self.signature.bind(self._host, (), low)
        if dry_run and not self._module.startswith("natron.states."):
            return self._predict_plug_in(plan)
        return converge(self._host, plan(), dry_run=dry_run)

    def react(self, low: Low, *, dry_run: bool) -> Result:
        if self._module == "natron.states.test" and low["fun"] != "mod_watch":
            return self._host.states["test.mod_watch"].run({**low, "fun": "mod_watch"}, dry_run=dry_run)
        return self.run(low, dry_run=dry_run, triggered=True)

    def aggregate(self, low: Low, ready: Sequence[Low], lows: Sequence[Low], outcomes: Mapping[str, Outcome]) -> Low:
        merge = getattr(sys.modules[self._module], "aggregate", None)
        return merge(low, ready) if merge else low

    def _predict_plug_in(self, plan: Callable[[], Plan]) -> Result:
        from natron.engine.dry_run import confined, predict

        host = self._host
        return predict(host, lambda: converge(host, confined(host, plan()), dry_run=True), knows_test_mode=True)

    def _unknown(self, low: Low) -> list[Error]:
        guarded = "onlyif" in low or "unless" in low or "check_cmd" in low
        unknown = [key for key in self.signature.unknown(low) if key not in KEYWORDS]
        dotted, known = f"{low['state']}.{low['fun']}", self._known.difference(SET_BY_ENGINE)
        found: list[Error] = [
            unknown_argument(dotted, key, known, low) for key in unknown if not (guarded and key in INHERITED)
        ]
        if low["state"] == "file" and low.get("template"):
            return [error for error in found if error.hint]  # the others are variables for the template
        return found
