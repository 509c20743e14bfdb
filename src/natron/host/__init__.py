"""The machine, as a run sees it. All that a run knows hangs off one `Host`."""

from __future__ import annotations

import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from natron.config import LOG_LEVELS, Options
from natron.errors import Error
from natron.host.executor import Executor
from natron.host.files import Files
from natron.host.secrets import Secrets
from natron.host.sharing import Sharing
from natron.plan.result import State
from natron.util.cache import Cache
from natron.util.data import Data
from natron.util.folders import Folders

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from natron.host.environment import Environment
    from natron.host.extensions import Extension
    from natron.host.link import Link
    from natron.host.process import Completed, Launch

T = TypeVar("T")


class Tree(Protocol):
    """The files that `salt://` names. Paths are relative, with forward slashes, and listed in sorted order."""

    def environments(self) -> list[str]: ...

    def find(self, path: str, saltenv: str) -> str | None:
        """Return a local file that has the contents and mode of `path`."""

    def files(self, saltenv: str, below: str = "") -> list[str]: ...

    def folders(self, saltenv: str, below: str = "") -> list[str]: ...

    def links(self, saltenv: str, below: str = "") -> dict[str, str]:
        """Return the symbolic links and their targets."""


class CurrentState(NamedTuple):
    """The state that is being run. Outside a state run, only `saltenv` is set."""

    saltenv: str
    low: Mapping[str, Data] = {}  # Salt's low data: all arguments as written, with __id__, __sls__, state and fun
    required: Sequence[Mapping[str, Data]] = ()  # the low data of the states that it requires or watches
    triggers: Sequence[Mapping[str, Data]] = ()  # the low data of the watched states that changed
    runas: str | None = None  # the account for `cmd.*` calls that name none
    unsettled: bool = False  # an earlier state's changes were only predicted, so the machine lacks them
    states: Sequence[Mapping[str, Data]] = ()  # the low data of the whole run, in its order


class Progress:
    """Follows a state run. This one does nothing with what it is told."""

    def rendered(self, file: str, seconds: float) -> None: ...

    def begin(self, total: int) -> None: ...

    def start(self, low: Mapping[str, Data]) -> None: ...

    def finish(self, tag: str, outcome: Mapping[str, Data]) -> None: ...


class Host(ABC):
    def __init__(self, options: Options, folders: Folders) -> None:
        self.options = options  # the configuration; Salt's `opts`
        self.folders = folders
        self.cache = Cache(folders.cache)
        self.files = Files()
        self.secrets = Secrets(options.get("__secrets__", ()))
        self.progress = Progress()
        self.executor = Executor()
        self.sharing = Sharing()
        self.master: Link | None = None  # a minion has one, and so has the master's own host
        self.current = CurrentState(options.saltenv or "base")
        self.providers: dict[str, str] = dict(options.providers)  # a state's `provider` applies too
        self.retcode = 0  # a function that returns a value and yet has failed says so here
        self._facts: dict[Callable[[Host], Any], Data] = {}
        self._recent: dict[object, tuple[float, dict[str, Any]]] = {}
        self._kept: dict[Callable[[Host], Any], Data] = {}
        self.logged: list[str] = []  # for an operator who is elsewhere
        self._warned: set[str] = set()

    @property
    @abstractmethod
    def grains(self) -> MutableMapping[str, Data]: ...

    @property
    @abstractmethod
    def pillar(self) -> dict[str, Data]: ...

    @property
    @abstractmethod
    def tree(self) -> Tree: ...

    @property
    @abstractmethod
    def functions(self) -> Mapping[str, Callable[..., Any]]:
        """The execution functions by dotted name, for names that the user wrote; `salt` in a template."""

    @property
    @abstractmethod
    def states(self) -> Mapping[str, State]: ...

    @abstractmethod
    def compile_pillar(self, override: Mapping[str, Data], pillarenv: str | None) -> dict[str, Data]:
        """Return a fresh pillar, and leave the host's own as it is."""

    @abstractmethod
    def master_tops(self) -> dict[str, list[str]]:
        """Return the SLS files that `master_tops` assigns to this host, by environment."""

    @abstractmethod
    def variant(self, options: Mapping[str, Data], pillar: Mapping[str, Data]) -> Host:
        """Return the same machine for one state run, with some options and pillar values overridden."""

    @abstractmethod
    def extension(self, kind: str, name: str) -> Callable[..., Any] | None:
        """Return a function of the tree's own Python or of an extension, such as `("renderers", "paths.render")`."""

    @abstractmethod
    def as_minion(self, minion_id: str, grains: Mapping[str, Data], options: Mapping[str, Data]) -> Host:
        """Return the host on which a master renders that minion's pillar, with no override."""

    @abstractmethod
    def grain_faults(self) -> list[Error]:
        """Return what fails in the tree's `_grains`."""

    @abstractmethod
    def run_python(self, file: str, text: str, variables: Mapping[str, Data]) -> Data:
        """Return what `run()` returns in a `#!py` file that has Salt's dunders and `variables` as globals."""

    @abstractmethod
    def reload(self, *, grains: bool = False, pillar: bool = False, modules: bool = False) -> None: ...

    @property
    def peer(self) -> str | None:
        """The minion that has asked for this job with `publish.publish`. The master has vouched for it."""
        return self.options.get("__peer__")

    @cached_property
    def installed(self) -> list[Extension]:
        """Salt's extensions."""
        if not os.path.isdir(folder := self.options.extension_folder()):
            return []
        from natron.host.extensions import read_all

        found = []
        for each in read_all(folder):
            if isinstance(each, Error):
                self.warn(each)
            else:
                found.append(each)
        return found

    def folder_of(self, extension: Extension) -> str:
        return extension.folder

    @cached_property
    def environment(self) -> Environment:
        from natron.host.environment import Environment

        return Environment(self)

    @contextmanager
    def using(
        self,
        *,
        files: Files | None = None,
        executor: Executor | None = None,
        current: CurrentState | None = None,
        providers: dict[str, str] | None = None,
        test: bool | None = None,
    ) -> Iterator[None]:
        """Stand these in for a while. A copy would not do, since functions and modules are bound to this host."""
        outer = self.files, self.executor, self.current, self.providers, self.options.test
        self.files, self.executor, self.current = (
            files or self.files,
            executor or self.executor,
            current or self.current,
        )
        self.providers = self.providers if providers is None else providers
        self.options.test = self.options.test if test is None else test
        try:
            yield
        finally:
            self.files, self.executor, self.current, self.providers, self.options.test = outer

    def fact(self, collector: Callable[[Host], T]) -> T:
        """Return `collector(self)`, remembered until the next change to the machine."""
        if collector not in self._facts:
            self._facts[collector] = collector(self)
        value: T = self._facts[collector]
        return value

    def recent(self, topic: object, seconds: float | None = None) -> dict[str, Any]:
        """Return a place for answers that others may outdate too, so that they last for a few seconds at most."""
        now = time.monotonic()
        if topic not in self._recent or now - self._recent[topic][0] > (seconds or RECENT_S):
            self._recent[topic] = now, {}
        return self._recent[topic][1]

    def once(self, maker: Callable[[Host], T]) -> T:
        """Return `maker(self)`, remembered for the whole run."""
        if maker not in self._kept:
            self._kept[maker] = maker(self)
        value: T = self._kept[maker]
        return value

    def changed(self) -> None:
        """Forget what a change to the machine may have outdated."""
        self._facts.clear()
        self._recent.clear()

    def run(self, argv: Sequence[str], **launch: Unpack[Launch]) -> Completed:
        """Run a program, with no shell. Unless `check=False`, a non-zero status is an Error with its output."""
        from natron.host import process

        if not launch.get("harmless"):
            self.executor.leaving_files()
        return process.run(self, argv, **launch)

    def which(self, program: str) -> str | None:
        import shutil

        return shutil.which(program, path=self.environment.current().get("PATH"))

    def as_reported(self, value: Data) -> Data:
        """Return a result with its places named as the user knows them, and not by a copy of the tree."""
        return value

    def warn(self, problem: str | Error) -> None:
        """Tell the operator, once, of something that does not stop the run."""
        text = (Error(problem) if isinstance(problem, str) else problem).describe("warning")
        if text not in self._warned:
            self._warned.add(text)
            self.log("warning", text)

    def log(self, level: str, text: str) -> None:
        options, rank = self.options, LOG_LEVELS.index
        shown = options.log_level or "warning"
        if rank(level) >= rank(shown):
            print(self.secrets.hide(text), file=sys.stderr)
            if len(self.logged) < MAX_LOGGED:
                self.logged.append(text)
        if options.log_file and rank(level) >= rank(options.log_level_logfile or shown):
            from natron.host import log_file

            try:
                log_file.write(options.log_file, level, self.secrets.hide(text))
            except Error as error:
                options.log_file = None
                self.warn(error)


MAX_LOGGED = 100
RECENT_S = 5
