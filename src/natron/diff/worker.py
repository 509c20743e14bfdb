"""The process that reads a revision. It shuts itself in before it reads anything of it."""

from __future__ import annotations

import gc
import json
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from natron import config, render
from natron.config import Options
from natron.diff import isolation, records
from natron.diff.host import AbsentHost
from natron.diff.site import SITE, Subject, Task, View, python_path
from natron.diff.states import Describer
from natron.errors import Error, Where, as_error
from natron.host.read_only import ReadOnly
from natron.lint.samples import samples
from natron.remote.resolved import known_environments, needs_only_files, source_name
from natron.sharing import Memo
from natron.tree import layout
from natron.util.cache import Cache
from natron.util.data import Data, merge
from natron.util.folders import Folders

KEPT_RENDERS = 100_000
_FOLDERS = Folders(f"{isolation.SCRATCH}/cache", f"{isolation.SCRATCH}/state")
_LOOKS_AT_A_PATH = ("open", "os.listdir", "os.scandir", "natron.stat", "natron.lstat", "natron.access")
_ASKS_THE_MACHINE = ("socket.gethostname", "natron.uname", "natron.cpu_count")


def main(root: str, result: str) -> None:
    task: Task = pickle.load(sys.stdin.buffer)
    gc.set_threshold(200_000)
    with open(result, "w", encoding="ascii") as stream:
        try:
            isolation.enter(root, task.view.mounts, task.view.hidden)
            for descriptor in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            os.environ["TMPDIR"] = os.environ["HOME"] = isolation.SCRATCH
            answer: Data = _Worker(task).work()
        except (Error, OSError) as exception:
            error = as_error(exception)
            answer = {"error": f"{error.where}: {error.message}" if error.where else error.message, "hint": error.hint}
        stream.write(json.dumps(answer))
    os._exit(0)  # or what the tree's Python has left for the exit would run, and Python would free every object


class _Worker:
    def __init__(self, task: Task) -> None:
        self._task, self._memo = task, Memo(KEPT_RENDERS)
        self._options = config.with_defaults({**_options(task.view), "__cli": "salt-minion", "pillar_opts": False})
        self._options["__roots_checked__"] = True  # a revision may be older than a folder, and git has no empty one
        sources = self._options.ext_pillar
        self._unasked = [source_name(each) for each in sources if task.view.folder and not self._can_read(each)]
        self._options["ext_pillar"] = [each for each in sources if source_name(each) not in self._unasked]
        roots = [
            root for key in ("file_roots", "pillar_roots") for each in self._options[key].values() for root in each
        ]
        self._own = tuple(os.path.join(each, "") for each in (*roots, self._options.extension_folder()))
        self._unknown_anywhere = frozenset(key for each in task.subjects.values() for key in each.unknown_keys())
        self._host: AbsentHost | None = None

    def work(self) -> Data:
        describer = Describer(self._task.names, self._shorten)
        hosts: dict[str, Data] = {}
        with self._watching_python():
            for name, subject in self._task.subjects.items():
                hosts[name] = self._one(describer, subject)
        return {"states": describer.states, "hosts": hosts}

    def _one(self, describer: Describer, subject: Subject) -> Data:
        try:
            if subject.failure:
                raise Error(subject.failure)
            host = self._open(subject, {})
            if self._task.pillar_file:
                host = self._open(subject, self._override(host, self._task.pillar_file))
            if self._task.wants == "samples":
                return samples(host)
            if self._task.wants == "keys":
                return list(map(str, host.pillar))
            for source in self._unasked:
                host.is_compiling_pillar = True
                host.note_asked(f"the pillar source {source}", Where("ext_pillar"))
            return describer.describe(host)
        except Error as error:
            return records.failed([self._shorten(error.describe())]) if self._task.wants == "states" else []

    def _open(self, subject: Subject, override: Mapping[str, Data]) -> AbsentHost:
        chosen = known_environments(self._options, subject.grains)
        options = {**self._options, **chosen, "id": subject.id, "__external__": dict(subject.answers)}
        grains = merge(subject.grains, self._options.grains) if self._task.view.folder else subject.grains
        self._host = host = AbsentHost(options, _FOLDERS, self._memo, grains, override)
        host.cache = self._memo.cache_in(None)
        host.withheld, host.own_folders = self._task.view.withheld, self._own
        host.note_unknown(subject.unknown_keys() - {("opts", name) for name in chosen}, self._unknown_anywhere)
        return host

    def _override(self, host: AbsentHost, path: str) -> Mapping[str, Data]:
        source = render.Source(os.path.abspath(path), host.tree, "base", is_pillar=True)
        data = render.document(host, source, {"pillar": {}}).data or {}
        if not isinstance(data, Mapping):
            raise Error("a pillar file holds a mapping", where=Where(source.file))
        return data

    def _can_read(self, source: Data) -> bool:
        """The tree's own configuration may name any source, and none but those that read files is asked."""
        return needs_only_files(source) or source in self._task.view.options["ext_pillar"]

    def _shorten(self, text: str) -> str:
        for place, name in sorted(self._task.view.names.items(), reverse=True):
            text = text.replace(place, name)
        return text

    @contextmanager
    def _watching_python(self) -> Iterator[None]:
        """Notice honest Python that asks the machine. What keeps the other kind from harm is the isolation."""
        known = (*self._own, isolation.SCRATCH, SITE, "/dev/", *python_path(), os.path.dirname(config.__path__[0]))
        is_noting = False

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            nonlocal is_noting
            if is_noting or not self._host or (event not in _LOOKS_AT_A_PATH and event not in _ASKS_THE_MACHINE):
                return
            what = event.removeprefix("natron.")
            if event in _LOOKS_AT_A_PATH:
                if isinstance(arguments[0], int):
                    return
                path = os.path.abspath(os.fsdecode(arguments[0] or "."))
                if f"{path}/".startswith(known) or any(each.startswith(path) for each in known):
                    return
                what = f"Python that looks at {path}"
            is_noting = True
            if where := self._host.place(of_python=True):
                self._host.note_asked(what, where)
            is_noting = False

        for name in ("stat", "lstat", "access", "uname", "cpu_count"):  # Python does not audit these
            setattr(os, name, _audited(f"natron.{name}", getattr(os, name)))
        sys.addaudithook(audit)
        with ReadOnly(lambda what: self._host.refusal(what), writable=[isolation.SCRATCH]).enforced():  # type: ignore[union-attr]
            yield


def _audited(event: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*values: Any, **keywords: Any) -> Any:
        sys.audit(event, *values, *keywords.values())
        return function(*values, **keywords)

    return call


def _options(view: View) -> dict[str, Data]:
    """A tree that the trusted configuration does not know has its own layout, and may have its own configuration."""
    if not view.folder:
        os.chdir(view.mounts[-1].target)
        return view.options
    is_tree = os.path.isdir(view.folder) and (view.folder == SITE or layout.has_top_file(view.folder))
    os.chdir(folder := view.folder if is_tree else SITE)
    own: dict[str, Data] = {}
    for role in ("minion", "master"):
        own.update(config.read([view.config_dir or folder], role, Options, Cache(None)))
    roots = layout.roots_of(folder)
    for key in roots.keys() & own.keys():  # they may name the place where it is deployed
        given = config.with_defaults(own)[key]
        if any(os.path.isdir(root) for folders in given.values() for root in folders):
            roots[key] = given
    ours = {"gitfs_remotes": [], "master_tops": {}, "log_file": None, "extension_dir": view.options["extension_dir"]}
    return {**view.options, **own, **roots, **ours}
