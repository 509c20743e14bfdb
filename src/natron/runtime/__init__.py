"""Puts one run together: a host with its tree, pillar, grains and vocabulary."""

from __future__ import annotations

from collections.abc import Callable, Mapping, MutableMapping
from functools import cached_property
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
        if not options.id:
            from natron.facts import default_id

            options.id = default_id(self)

    @cached_property
    def grains(self) -> MutableMapping[str, Data]:
        from natron.facts.grains import Grains

        extensions = self.custom("grains")
        return Grains(self, extensions.grains if extensions else None)

    @property
    def pillar(self) -> dict[str, Data]:
        if self._pillar is None:
            beneath = self._beneath.pillar if self._beneath else {}
            self._pillar = Ordered()  # what pillar files see while they render
            try:
                self._fill_pillar(self._pillar, self._pillar_override, self.options.get("__pillarenv__"), beneath)
            except BaseException:
                self._pillar = None  # never a partial pillar
                raise
        return self._pillar

    def compile_pillar(self, override: Mapping[str, Data], pillarenv: str | None) -> dict[str, Data]:
        self._fill_pillar(pillar := Ordered(), override, pillarenv, {})
        return pillar

    def _fill_pillar(
        self, into: dict[str, Data], override: Mapping[str, Data], pillarenv: str | None, beneath: Mapping[str, Data]
    ) -> None:
        from natron.pillar import compile_pillar

        compile_pillar(self, override, into, pillarenv=pillarenv, beneath=beneath)

    @cached_property
    def tree(self) -> Tree:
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

        return Extensions(self)

    def custom(self, kind: str) -> Extensions | None:
        """Return the tree's own Python, if it has any of this kind."""
        if kind not in self._has_custom:
            self._has_custom[kind] = bool(self.options.module_folders(kind)) or self._in_tree(kind)
        return self.extensions if self._has_custom[kind] else None

    def _in_tree(self, kind: str) -> bool:
        return has_custom(self.tree, kind)

    def extension(self, kind: str, name: str) -> Callable[..., Any] | None:
        extensions = self.custom(kind)
        return extensions.function(kind, name) if extensions else None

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

    def _like(self, options: Options) -> Session:
        return Session(options, self.folders)

    def reload(self, *, grains: bool = False, pillar: bool = False, modules: bool = False) -> None:
        self.changed()
        if modules:
            self._has_custom.clear()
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
