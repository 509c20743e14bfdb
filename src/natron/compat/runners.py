"""The runners of the tree and of extensions. Their `__salt__` holds runners."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from natron.compat import Extensions
from natron.compat.dunders import Callables
from natron.compat.helpers.exceptions import call_as_salt
from natron.errors import did_you_mean
from natron.host import Host
from natron.util.data import Data


class Runners:
    def __init__(self, host: Host, dunders: Mapping[str, Any] = {}) -> None:
        self._host = host
        self.callables = Callables(self._custom_or_built_in, self._names)
        dunders = {**dunders, "__salt__": self.callables}
        installed = [each for each in host.installed if "runners" in each.offers]
        self._sources = [(each, Extensions(host, dunders, each)) for each in (None, *installed)]

    def find(self, dotted: str) -> Callable[..., Any] | None:
        return next(filter(None, (each.function("runners", dotted) for each in self._offering(dotted))), None)

    def why_absent(self, dotted: str) -> str | None:
        reasons = (each.why_absent("runners", dotted.partition(".")[0]) for each in self._offering(dotted))
        return next(filter(None, reasons), None) or did_you_mean(dotted, self._names())

    def _offering(self, dotted: str) -> list[Extensions]:
        module = dotted.partition(".")[0]
        return [source for each, source in self._sources if not each or module in each.offers["runners"]]

    def _names(self) -> list[str]:
        return [name for _, source in self._sources for name in source.names("runners")]

    def _custom_or_built_in(self, dotted: str) -> Callable[..., Any]:
        return self.find(dotted) or partial(call_as_salt, self._built_in, dotted)

    def _built_in(self, dotted: str, /, *positionals: Data, **keywords: Data) -> Data:
        """The runner that calls it decides what a returned failure means for its own status."""
        own = self._host.retcode
        value = self._host.functions["saltutil.runner"](dotted, arg=positionals, kwarg=keywords)
        self._host.retcode = own
        return value
