"""A state that is written for Salt. It is not a plan: it is called once, and reads `__opts__["test"]` itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial, reduce
from types import ModuleType
from typing import Any

from natron.arguments import BadArgument
from natron.arguments.safeguards import refuse_slips, unknown_argument
from natron.compat.calls import located, parameters
from natron.engine.keywords import INHERITED, KEYWORDS
from natron.errors import Error, as_error
from natron.host import Host, read_only
from natron.plan.result import Low, Outcome, Result
from natron.util.data import Data, kind_of

_NEEDED = ("result", "changes", "comment")


class CustomState:
    checks_itself = False

    def __init__(
        self, host: Host, dotted: str, module: ModuleType, function: Callable[..., Any], initialised: set[ModuleType]
    ) -> None:
        self._host, self._dotted, self._module, self._initialised = host, dotted, module, initialised
        self.function = function
        self.__doc__ = function.__doc__

    def problems(self, low: Low) -> list[Error]:
        missing = [key for key in parameters(self.function).required if key not in low]
        return [*(BadArgument(key, f"the argument {key} is missing") for key in missing), *self._unknown(low)]

    def _unknown(self, low: Low) -> list[Error]:
        named, _, takes_more = parameters(self.function)
        if takes_more:
            return []
        watch = parameters(self._module.mod_watch).named if hasattr(self._module, "mod_watch") else []
        known = {*named, *watch, *KEYWORDS, *(INHERITED if low.keys() & {"onlyif", "unless", "check_cmd"} else ())}
        return [unknown_argument(self._dotted, key, known, low) for key in low if key not in known]

    def run(self, low: Low, *, dry_run: bool, triggered: bool = False) -> Result:
        refuse_slips(self._unknown(low))
        return self._guarded(partial(self._run, low, dry_run, triggered), self.function, dry_run)

    def _run(self, low: Low, dry_run: bool, triggered: bool) -> Result:
        with self.acting(dry_run):
            initialise = getattr(self._module, "mod_init", None)
            if initialise and self._module not in self._initialised and initialise(dict(low)):
                self._initialised.add(self._module)
            returned = _call(self.function, low)
        result = self._result(returned)
        reacts = not (result.changes or returned.get("skip_watch")) or returned.get("force_mod_watch")
        if triggered and reacts and result.result is not False and hasattr(self._module, "mod_watch"):
            reaction = self.react(low, dry_run=dry_run)
            return reaction._replace(changes={**result.changes, **reaction.changes})
        return result

    def react(self, low: Low, *, dry_run: bool) -> Result:
        if not hasattr(self._module, "mod_watch"):
            raise Error(f"{self._dotted} cannot react to a change, as its module has no mod_watch")
        arguments = {
            **low,
            "sfun": self._dotted.partition(".")[2],
            "__reqs__": {"watch": [*self._host.current.triggers]},
        }

        def call() -> Result:
            with self.acting(dry_run):
                return self._result(_call(self._module.mod_watch, arguments))

        return self._guarded(call, self._module.mod_watch, dry_run)

    def aggregate(self, low: Low, ready: Sequence[Low], lows: Sequence[Low], outcomes: Mapping[str, Outcome]) -> Low:
        if not hasattr(self._module, "mod_aggregate") or low.get("__agg__"):
            return low
        merged = None

        def call() -> Result:
            nonlocal merged
            with located():
                merged = self._module.mod_aggregate(low, list(lows), outcomes)
            return Result(True)

        self._guarded(call, self.function, self._host.options.test)
        return merged if isinstance(merged, dict) else low

    def call(self, values: Sequence[Data], arguments: Mapping[str, Data], *, dry_run: bool) -> Data:
        """Call it for another state, which gets its mapping as it is."""
        returned = None

        def call() -> Result:
            nonlocal returned
            with self.acting(dry_run):
                returned = self.function(*values, **arguments)
            return Result(True)

        result = self._guarded(call, self.function, dry_run)
        return returned if result.result else _mapping(next(iter(values), arguments.get("name")), result)

    def _guarded(self, call: Callable[[], Result], function: Callable[..., Any], dry_run: bool) -> Result:
        if not dry_run:
            return call()
        from natron.compat.trust import knows_test_mode
        from natron.engine.dry_run import predict

        self._host.environment.remember()
        return predict(self._host, call, knows_test_mode=knows_test_mode(function))

    @contextmanager
    def acting(self, dry_run: bool) -> Iterator[None]:
        host, scope = self._host, vars(self._module)
        before, scope["__env__"] = scope["__env__"], host.current.saltenv
        host.environment.remember()
        try:
            with host.using(test=dry_run), located():
                yield
        finally:
            scope["__env__"] = before
            host.changed()

    def _result(self, returned: Data) -> Result:
        hint = "a state returns a mapping with name, result, changes and comment"
        if not isinstance(returned, Mapping):
            raise Error(f"{self._dotted} returned {kind_of(returned)}", hint=hint)
        if lacking := [key for key in _NEEDED if key not in returned]:
            raise Error(f"{self._dotted} returned no {lacking[0]}", hint=hint)
        result, changes, comment = (returned[key] for key in _NEEDED)
        if not isinstance(changes, Mapping):
            raise Error(f"{self._dotted} returned {kind_of(changes)} as its changes", hint="changes are a mapping")
        comment = "\n".join(map(str, comment)) if isinstance(comment, list) else str(comment)
        extra = {key: value for key, value in returned.items() if key not in _NEEDED}
        own = Result(None if result is None else bool(result), comment, changes, extra=extra)
        return reduce(_with_part, map(self._result, extra.pop("sub_state_run", None) or ()), own)


def _with_part(whole: Result, part: Result) -> Result:
    """What a state reports under `sub_state_run` is part of what it did."""
    if part.result and not part.changes:
        return whole
    worst = min(whole.result, part.result, key=[False, None, True].index)
    comment = "\n".join(filter(None, [whole.comment, part.comment]))
    return whole._replace(result=worst, comment=comment, changes={**part.changes, **whole.changes})


def _call(function: Callable[..., Any], low: Low) -> Data:
    named, required, takes_more = parameters(function)
    for key in required:
        if key not in low:
            raise BadArgument(key, f"the argument {key} is missing")
    wanted = [key for key in low if key in named or (takes_more and key not in KEYWORDS)]
    return function(**{str(key): low[key] for key in wanted})


def call_state(host: Host, dotted: str, /, *values: Data, **arguments: Data) -> Data:
    """Run a state for `__states__`, and return Salt's mapping for it."""
    state, dry_run, outer = host.states[dotted], host.options.test, host.current
    if isinstance(state, CustomState):
        return state.call(values, arguments, dry_run=dry_run)
    module, _, function = dotted.partition(".")
    low = {key: value for key, value in outer.low.items() if key in ("__id__", "__sls__", "__env__")}
    if len(values) > 1:
        raise Error(f"{dotted} takes only its name by position", hint="give the other arguments by keyword")
    low.update(zip(["name"], values), **arguments, state=module, fun=function)
    current = outer._replace(low=low, saltenv=arguments.get("saltenv") or outer.saltenv)
    try:
        for problem in state.problems(low):
            host.warn(problem)
        with host.using(current=current), read_only.trusted() if dry_run else nullcontext():
            result = state.run(low, dry_run=dry_run)
    except (Error, OSError) as exception:
        result = Result.failure(as_error(exception))
    return _mapping(low.get("name"), result)


def _mapping(name: Data, result: Result) -> dict[str, Data]:
    comment = "\n".join(filter(None, [result.comment, result.error.message if result.error else None]))
    return {"name": name, "result": result.result, "changes": dict(result.changes), "comment": comment}
