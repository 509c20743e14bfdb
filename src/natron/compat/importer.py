"""Run the files of the tree and of extensions as modules.

They get an `import` statement of their own, which knows `salt`, the tree's other files and the extensions'
packages. So none of these is in `sys.modules` under its own name, and no other code can be misled by them.
"""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

from natron.compat.calls import SOURCE, located
from natron.errors import Error, Where
from natron.host import Host, read_only
from natron.saltyaml import read_text
from natron.tree.roots import Roots
from natron.util.data import Data, as_list

if TYPE_CHECKING:
    from natron.compat.helpers import Salt
    from natron.host.extensions import Extension

PREFIX = "natron_tree"
_PACKAGES = "extensions"  # a kind of its own, in which each file has its full dotted name


class Importer:
    def __init__(self, host: Host, dunders: Mapping[str, Any], installed: Extension | None = None) -> None:
        self._host, self._dunders, self._installed = host, dunders, installed
        self._files: dict[str, dict[str, str]] = {_PACKAGES: {}}
        self._opened: set[str] = set()  # the extensions whose files are listed
        self._in_package: dict[tuple[str, str], str] = {}  # the full names of the modules of `installed`
        self._modules: dict[tuple[str, str], ModuleType] = {}

    def files(self, kind: str) -> dict[str, str]:
        """Return the local files of one kind by dotted name. The chosen environment wins, and then base."""
        if kind not in self._files and self._installed:
            self._open(self._installed)
            found = self._files[kind] = {}
            for full, path in self._files[_PACKAGES].items():
                folder, _, name = full.rpartition(".")
                if folder in (f"{package}.{kind}" for package in self._installed.packages):
                    found[name], self._in_package[kind, name] = path, full
        elif kind not in self._files:
            tree, options = self._host.tree, self._host.options
            chosen = [options.saltenv, "base"] if options.saltenv else ["base", *tree.environments()]
            extra = Roots({"base": options.module_folders(kind)})
            places = [(extra, "base", ""), *((tree, saltenv, f"_{kind}/") for saltenv in dict.fromkeys(chosen))]
            found = self._files[kind] = {}
            for source, saltenv, folder in places:
                for path in source.files(saltenv, folder):
                    if path.endswith(".py") and (file := source.find(path, saltenv)):
                        name = path[len(folder) : -len(".py")].removesuffix("/__init__")
                        if source is extra or self._is_allowed(kind, name.partition("/")[0]):
                            found.setdefault(name.replace("/", "."), file)
        return self._files[kind]

    def _open(self, extension: Extension) -> None:
        """Its libraries come last on the path, so they never replace natron's own."""
        if extension.name not in self._opened:
            with read_only.trusted():
                folder = self._host.folder_of(extension)
            self._opened.add(extension.name)
            sys.path += {folder}.difference(sys.path)
            for package in extension.packages:
                for path in (source := Roots({"base": [folder]})).files("base", f"{package.replace('.', '/')}/"):
                    if path.endswith(".py") and (file := source.find(path, "base")):
                        self._files[_PACKAGES][path[: -len(".py")].removesuffix("/__init__").replace("/", ".")] = file

    def _is_allowed(self, kind: str, name: str) -> bool:
        only, never = self._host.options.extmod_whitelist, self._host.options.extmod_blacklist
        return name in as_list(only.get(kind, name)) and name not in as_list(never.get(kind))

    def load(self, kind: str, name: str) -> ModuleType:
        if full := self._in_package.get((kind, name)):
            return self.load(_PACKAGES, full)
        if (kind, name) not in self._modules:
            parent, _, last = name.rpartition(".")
            package = self.load(kind, parent) if parent else None
            file = self.files(kind).get(name, "")  # A folder without __init__.py is an empty package.
            if (kind, name) not in self._modules:  # unless its package has just imported it
                try:
                    module = self.execute(kind, name, file, read_text(file) if file else "", {})
                except Error:
                    self._modules.pop((kind, name), None)
                    raise
                if package:
                    setattr(package, last, module)
        return self._modules[kind, name]

    def execute(self, kind: str, name: str, file: str, text: str, variables: Mapping[str, Data]) -> ModuleType:
        # A module's name is its logger's, which the devices of one proxy must not share.
        module = ModuleType(".".join(filter(None, [PREFIX, self._host.options.get("__proxy__"), kind])) + f".{name}")
        package = name if os.path.basename(file) == "__init__.py" else name.rpartition(".")[0]
        own_builtins = {**vars(builtins), "__import__": partial(self._import, kind, package)}
        vars(module).update({**self._dunders, **variables, SOURCE: text}, __file__=file, __builtins__=own_builtins)
        self._modules[kind, name] = sys.modules[module.__name__] = module  # dataclasses and pickle look there
        if "logging" in text:
            from natron.compat.logs import forward

            forward(self._host, module.__name__)
        code = self._host.cache.remember(f"python {file}", text, partial(_compile, file, text))
        with located():
            exec(code, vars(module))
        return module

    @cached_property
    def _salt(self) -> Salt:
        from natron.compat.helpers import Salt

        return Salt(self._host, self._dunders)

    def _import(
        self,
        kind: str,
        package: str,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level:
            above = package.split(".")[: package.count(".") + 2 - level]
            return self._from_tree(kind, ".".join(filter(None, [*above, name])), fromlist or ())
        if top == "salt":
            module = self._salt.module(name)
            return module if fromlist else self._salt.module(top)
        if self._is_in_extension(name, fromlist or ()):
            module = self._from_tree(_PACKAGES, name, fromlist or ())
            return module if fromlist else self.load(_PACKAGES, top)
        try:
            return builtins.__import__(name, globals, locals, fromlist or ())
        except ModuleNotFoundError as error:
            home = next((each for each in (kind, "utils") if error.name == top and self._holds(each, name)), None)
            if not home:
                raise
        module = self._from_tree(home, name, fromlist or ())
        return module if fromlist else self.load(home, top)

    def _is_in_extension(self, name: str, fromlist: Sequence[str]) -> bool:
        wanted = [f"{name}.", *(f"{name}.{member}." for member in fromlist)]
        for each in self._host.installed:
            if any(dotted.startswith(f"{package}.") for package in each.packages for dotted in wanted):
                self._open(each)
                return True
        if name.partition(".")[0] == "saltext":
            raise ModuleNotFoundError(f"no installed extension has {name}", name=name)
        return False

    def _from_tree(self, kind: str, name: str, fromlist: Sequence[str]) -> ModuleType:
        if name and not self._holds(kind, name):
            raise ModuleNotFoundError(f"No module named {name!r} in _{kind}", name=name)
        try:
            module = self.load(kind, name) if name else ModuleType(f"{PREFIX}.{kind}")
            for member in fromlist:
                if not hasattr(module, member) and self._holds(kind, inner := f"{name}.{member}".lstrip(".")):
                    setattr(module, member, self.load(kind, inner))
        except Error as error:
            raise ImportError(f"{error.where}: {error.message}") from None
        return module

    def _holds(self, kind: str, name: str) -> bool:
        return any(f"{other}.".startswith(f"{name}.") for other in self.files(kind))


def _compile(file: str, text: str) -> CodeType:
    try:
        return compile(text, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise Error(f"SyntaxError: {error.msg}", where=Where.within(file, text, error.lineno or 0)) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Error(f"the file is not Python: {error}", where=Where(file)) from None
