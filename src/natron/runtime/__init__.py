"""Puts one run together: a host with its tree, pillar, grains and vocabulary."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from natron.config import Options
from natron.errors import Error
from natron.host import Host, Tree
from natron.runtime.lookup import Functions, States
from natron.tree.roots import Roots
from natron.util.data import Data, Ordered, merge
from natron.util.folders import Folders

if TYPE_CHECKING:
    from natron.compat import Extensions

# The tables of built-in modules, for the kinds whose users ask for a custom one first. An extension replaces none.
_BUILT_IN = {
    "beacons": ("natron.beacons", "BUILT_IN"),
    "pillar": ("natron.pillar.external", "SOURCES"),
    "returners": ("natron.drivers.returners", "BUILT_IN"),
    "sdb": ("natron.drivers.sdb", "BUILT_IN"),
}


def has_custom(tree: Tree, kind: str) -> bool:
    return any(tree.files(saltenv, f"_{kind}") for saltenv in tree.environments())


class Session(Host):
    """Nothing is read, collected or imported until it is asked for."""

    def __init__(self, options: Options, folders: Folders) -> None:
        super().__init__(options, folders)
        self._pillar_override: dict[str, Data] = {}
        self._beneath: Session | None = None
        self._pillar: dict[str, Data] | None = None
        self._has_custom: dict[str, bool] = {}
        self.dunders: dict[str, Data] = {}  # more globals for the Python that is loaded from now on
        self._loaded: dict[str, Extensions] = {}  # by the name of an installed extension
        if not options.id:
            from natron.facts import default_id

            options.id = default_id(self)

    @cached_property
    def grains(self) -> MutableMapping[str, Data]:
        from natron.facts.grains import Grains

        has_more = self.custom("grains") or any(self.offering("grains"))
        return Grains(self, self._custom_grains if has_more else None)

    def _custom_grains(self, core: Mapping[str, Data]) -> dict[str, Data]:
        added = (pair for each in self.offering("grains") for pair in each.grains(core).items())
        own = self.custom("grains")
        return {**{name: value for name, value in added if name not in core}, **(own.grains(core) if own else {})}

    @property
    def pillar(self) -> dict[str, Data]:
        if self._pillar is None:
            beneath = self._beneath.pillar if self._beneath else {}
            self._pillar = self._empty_pillar()  # what pillar files see while they render
            try:
                self._fill_pillar(self._pillar, self._pillar_override, self.options.get("__pillarenv__"), beneath)
            except BaseException:
                self._pillar = None  # never a partial pillar
                raise
        return self._pillar

    def _empty_pillar(self) -> dict[str, Data]:
        return Ordered()

    def compile_pillar(self, override: Mapping[str, Data], pillarenv: str | None) -> dict[str, Data]:
        self._fill_pillar(pillar := Ordered(), override, pillarenv, {})
        return pillar

    def _fill_pillar(
        self, into: dict[str, Data], override: Mapping[str, Data], pillarenv: str | None, beneath: Mapping[str, Data]
    ) -> None:
        from natron.pillar import compile_pillar

        compile_pillar(self, override, into, pillarenv=pillarenv, beneath=beneath)

    def master_tops(self) -> dict[str, list[str]]:
        from natron.compile import master_tops

        return master_tops.ask(self)

    @cached_property
    def tree(self) -> Tree:
        return self._open_tree()

    def _open_tree(self) -> Tree:
        options = self.options
        tree: Tree = Roots(options.file_roots)
        if options.gitfs_remotes:
            from natron.tree.git import with_remotes

            tree = with_remotes(self, options.file_roots)
        if options.fileserver_ignoresymlinks or options.file_ignore_glob or options.file_ignore_regex:
            from natron.tree.filtered import Filtered

            tree = Filtered(tree, options)
        return tree

    @cached_property
    def functions(self) -> Functions:
        return Functions(self)

    @cached_property
    def states(self) -> States:
        return States(self)

    @cached_property
    def extensions(self) -> Extensions:
        from natron.compat import Extensions

        return Extensions(self, self.dunders)

    def custom(self, kind: str) -> Extensions | None:
        """Return the tree's own Python, if it has any of this kind."""
        if kind not in self._has_custom:
            self._has_custom[kind] = bool(self.options.module_folders(kind)) or self._in_tree(kind)
        return self.extensions if self._has_custom[kind] else None

    def _in_tree(self, kind: str) -> bool:
        return has_custom(self.tree, kind)

    def extension(self, kind: str, name: str) -> Callable[..., Any] | None:
        if (own := self.custom(kind)) and (found := own.function(kind, name)):
            return found
        module = name.partition(".")[0]
        for each in self.offering(kind, module):
            if kind in _BUILT_IN and module in getattr(import_module(_BUILT_IN[kind][0]), _BUILT_IN[kind][1]):
                break
            if found := each.function(kind, name):
                return found
        return None

    def offering(self, kind: str, module: str | None = None) -> Iterator[Extensions]:
        """Yield the Python of each installed extension that has this module, or any of this kind."""
        for each in self.installed:
            if (names := each.offers.get(kind)) and (module is None or module in names):
                if each.name not in self._loaded:
                    from natron.compat import Extensions

                    self._loaded[each.name] = Extensions(self, self.dunders, each)
                yield self._loaded[each.name]

    def grain_faults(self) -> list[Error]:
        if not (extensions := self.custom("grains")):
            return []
        self.grains.get("id")  # reading any grain runs them all
        return extensions.grain_faults

    def run_python(self, file: str, text: str, variables: Mapping[str, Data]) -> Data:
        return self.extensions.run_python(file, text, variables)

    def variant(self, options: Mapping[str, Data], pillar: Mapping[str, Data]) -> Session:
        other = self._like(Options({**self.options, **options}))
        other._pillar_override = merge(self._pillar_override, dict(pillar))
        other.files, other.secrets, other.progress, other.cache = self.files, self.secrets, self.progress, self.cache
        other.executor, other.logged, other.master = self.executor, self.logged, self.master
        if other.options.pillarenv != self.options.pillarenv:
            other._beneath = self  # as in Salt, a run's own pillarenv is laid over the configured pillar
        if all(other.options.get(key) == self.options.get(key) for key in ("file_roots", "gitfs_remotes")):
            other.tree = self.tree
        return other

    def as_minion(self, minion_id: str, grains: Mapping[str, Data], options: Mapping[str, Data]) -> Session:
        other = Session(Options({**self.options, **options, "id": minion_id, "__cli": "salt-call"}), self.folders)
        other.options.pop("__external__", None)  # the answers that a snapshot keeps are for the real pillar
        other.grains, other.master, other.secrets = {**grains, "id": minion_id}, self.master, self.secrets
        return other

    def _like(self, options: Options) -> Session:
        return Session(options, self.folders)

    def reload(self, *, grains: bool = False, pillar: bool = False, modules: bool = False) -> None:
        self.changed()
        if modules:
            self._has_custom.clear()
            self._loaded.clear()
            vars(self).pop("installed", None)
            self.functions.forget()
            self.states.forget()
            if "extensions" in vars(self):
                self.extensions.reload()
        if grains:
            vars(self).pop("grains", None)
        if pillar:
            previous, self._pillar = self._pillar, None
            try:
                _ = self.pillar
            except Error as error:
                self._pillar = previous
                self.warn(f"the pillar could not be reloaded, so the earlier one stays:\n{error.describe()}")
