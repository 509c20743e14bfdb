"""From a dotted name to a state or function: the tree's own, else built in or a plug-in's, else an extension's."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from natron.arguments import signature
from natron.errors import Error, Unavailable, as_error, did_you_mean
from natron.host import Host
from natron.plan.result import State
from natron.util import exports
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.compat import Extensions
    from natron.runtime import Session

T = TypeVar("T")

_OF_DATA_ALONE = ("pillar.", "grains.", "config.", "defaults.", "match.", "mine.", "log.")


class _Vocabulary(Mapping[str, T]):
    package: str  # ours, and the name of the entry-point group
    folder: str  # the tree's, without its underscore

    def __init__(self, host: Session) -> None:
        self._host = host
        self._found: dict[str, T] = {}

    @abstractmethod
    def _from(self, source: Extensions, dotted: str) -> T | None: ...

    @abstractmethod
    def _wrap(self, dotted: str, module: ModuleType, function: Callable[..., Any]) -> T: ...

    def __getitem__(self, dotted: str) -> T:
        if dotted in self._found:
            return self._found[dotted]
        found = self._custom(str(dotted)) or self._native(str(dotted)) or self._of_extension(str(dotted))
        if found is None:
            raise Unavailable(f"{dotted} is not available", lambda: self._why_not(str(dotted)))
        self._found[dotted] = found
        return found

    def __iter__(self) -> Iterator[str]:
        custom = self._host.custom(self.folder)
        native = (name for module in _module_names(self.package) for name in self._names_in(module))
        sources = filter(None, [custom, *self._host.offering(self.folder)])
        return iter(sorted({*native, *(name for each in sources for name in each.names(self.folder))}))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True  # without importing every module to count

    def forget(self) -> None:
        self._found.clear()

    def _custom(self, dotted: str) -> T | None:
        custom = self._host.custom(self.folder)
        return self._from(custom, dotted) if custom else None

    def _of_extension(self, dotted: str) -> T | None:
        sources = self._host.offering(self.folder, dotted.partition(".")[0])
        return next(filter(None, (self._from(each, dotted) for each in sources)), None)

    def _native(self, dotted: str) -> T | None:
        module_name, _, name = dotted.partition(".")
        module = _module(self.package, module_name)
        return self._wrap(dotted, module, found) if module and (found := exports.find(module, name)) else None

    def _names_in(self, module_name: str) -> list[str]:
        try:
            module = _module(self.package, module_name)
        except Unavailable:
            return []
        return [f"{module_name}.{name.removesuffix('_')}" for name in exports.homes(module)] if module else []

    def _why_not(self, dotted: str) -> str | None:
        module_name = dotted.partition(".")[0]
        custom = self._host.custom(self.folder)
        names = []
        for source in filter(None, [custom, *self._host.offering(self.folder, module_name)]):
            if reason := source.why_absent(self.folder, module_name):
                return reason
            names += source.names(self.folder)
        if _module(self.package, module_name):
            return did_you_mean(dotted, [*names, *self._names_in(module_name)])
        from difflib import get_close_matches

        alike = get_close_matches(module_name, _module_names(self.package), cutoff=0.7)
        return did_you_mean(dotted, [*names, *(other for module in alike for other in self._names_in(module))])


class Function:
    """One of our execution functions, bound to its host."""

    def __init__(self, host: Host, dotted: str, function: Callable[..., Any]) -> None:
        self._host = host
        self.signature = signature(function)
        self.function = function
        self.__name__ = dotted
        self.__doc__ = function.__doc__

    def __call__(self, /, *values: Data, **arguments: Data) -> Data:
        for key in self.signature.unknown(arguments) if arguments else ():
            from natron.arguments.safeguards import meant_safeguard

            meant = meant_safeguard(key, self.signature.parameters, arguments)
            hint = f"did you mean {meant}?" if meant else did_you_mean(key, self.signature.parameters)
            error = Error(f"{self.__name__} has no argument {key}", hint=hint)
            if meant or not self.signature.more_keywords:
                raise error
            self._host.warn(error)
        call = self.signature.bind(self._host, values, arguments)
        try:
            return call()
        except (Error, OSError) as exception:
            if not (answer := getattr(self.function, "on_failure", None)):
                raise
            self._host.warn(error := as_error(exception))
            self._host.retcode = 1
            return answer(error)


class Functions(_Vocabulary[Callable[..., Any]]):
    package, folder = "natron.functions", "modules"

    def __getitem__(self, dotted: str) -> Callable[..., Any]:
        found = self._permitted(dotted)
        if not (isinstance(found, Function) and dotted.startswith(_OF_DATA_ALONE)):
            self._host.changed()  # a template, a slot or the tree's Python is about to call it, outside any change
        return found

    def _permitted(self, dotted: str) -> Callable[..., Any]:
        options, providers = self._host.options, self._host.providers
        if providers or options.disable_modules or options.whitelist_modules:
            module, _, name = str(dotted).partition(".")
            if module in options.disable_modules or module not in (options.whitelist_modules or [module]):
                raise Unavailable(f"{dotted} is not available", lambda: f"the configuration disables {module}")
            if module in providers:
                meant = f"{providers[module]}.{name}"
                if provided := self._custom(meant) or self._of_extension(meant):
                    return provided
        return super().__getitem__(dotted)

    def _from(self, source: Extensions, dotted: str) -> Callable[..., Any] | None:
        return source.function(self.folder, dotted)

    def _wrap(self, dotted: str, module: ModuleType, function: Callable[..., Any]) -> Callable[..., Any]:
        return Function(self._host, dotted, function)


class States(_Vocabulary[State]):
    package, folder = "natron.states", "states"

    def __getitem__(self, dotted: str) -> State:
        allowed, module = self._host.options.whitelist_state_modules, str(dotted).partition(".")[0]
        if allowed and module not in allowed:
            raise Unavailable(f"{dotted} is not available", lambda: f"whitelist_state_modules lacks {module}")
        return super().__getitem__(dotted)

    def _from(self, source: Extensions, dotted: str) -> State | None:
        return source.state(dotted)

    def _wrap(self, dotted: str, module: ModuleType, function: Callable[..., Any]) -> State:
        from natron.engine.native import NativeState

        return NativeState(self._host, module.__name__, function)


@cache
def _module(package: str, name: str) -> ModuleType | None:
    if not name.isidentifier() or name.startswith("_"):
        return None
    try:
        return import_module(f"{package}.{name}")
    except ModuleNotFoundError as error:
        if error.name != f"{package}.{name}":
            raise
    if not (installed := _installed(package).get(name)):
        return None
    try:
        return import_module(installed)
    except Exception as error:  # someone else's code, which must fail alone
        raise Unavailable(f"{installed} cannot be imported: {as_error(error).message}", lambda: None) from None


def _module_names(package: str) -> list[str]:
    from pkgutil import iter_modules

    return [*(module.name for module in iter_modules(import_module(package).__path__)), *_installed(package)]


@cache
def _installed(group: str) -> dict[str, str]:
    from importlib.metadata import distributions

    return {point.name: point.value for each in distributions() for point in each.entry_points if point.group == group}
