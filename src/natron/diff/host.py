"""A host that is not there. What a template asks of it is never run, and is noted as unknown."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from traceback import walk_stack
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from natron.diff import stand_ins
from natron.errors import Error, Where
from natron.lint.hosts import stand_in
from natron.render import jinja
from natron.sharing import SharingHost, Tracer
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.compile.nodes import Node
    from natron.host.process import Completed
    from natron.sharing.memo import Question

T = TypeVar("T")

# A text shows in a diff where it is used, and an empty one would not.
_GIVE_TEXT = """
    cmd.run cmd.run_stdout cmd.shell date_format file.read gen_mac rand_str random.get_str random_hash random_str
    network.get_fqdn network.get_hostname network.hw_addr network.interface_ip pkg.version sdb.get strftime
""".split()
_GIVE_A_LIST = "dig.A dig.AAAA dnsutil.A dnsutil.AAAA network.ip_addrs network.ip_addrs6 network.ipaddrs".split()


class Asked(NamedTuple):
    what: str
    where: Where
    file: str  # that was being rendered: `where` may be in one that it imports
    in_pillar: bool
    is_excuse: bool  # for an error that follows it
    has_failed: bool  # it is a state, and its SLS file has rendered


class _Answering(Tracer):
    _host: AbsentHost

    def ask_machine(self, name: str, call: Callable[[], Data]) -> Data:
        self._host.note_asked(name)
        return "unknown" if name in _GIVE_TEXT else ["unknown"] if name in _GIVE_A_LIST else stand_in(name)

    def note_read(self, question: Question, value: Data) -> None:
        if question[0] == "opts" and question[1] in self._host.withheld and self._host.place():
            self._host.note_asked(f"the master's option {question[1]}")
        if question[0] == "pillar" and value is None:
            self._ask_if_lacking(question[1])
        super().note_read(question, value)

    def note_whole_read(self, name: str) -> None:
        if name == "pillar" and self._host.place():
            self._ask_if_lacking()
        super().note_whole_read(name)

    def _ask_if_lacking(self, *key: Hashable) -> None:
        """It is a question like any other, since hosts that share a render must agree on it."""
        host = self._host
        if host.knows_lacking and (found := self.ask(("lacking", *key))):
            where = host.place() or (host.node.declaration.where() if host.node else Where(host.options.state_top))
            host.note_asked(f"the source of the pillar's key {found}", where, is_excuse=False)

    def decrypt(self, message: str, keyring: str | None, open_it: Callable[[], T]) -> str:
        return stand_ins.for_ciphertext(message)


class AbsentHost(SharingHost):
    tracer_class = _Answering
    withheld: frozenset[str] = frozenset()
    own_folders: tuple[str, ...] = ()  # whose Python is the tree's or an extension's
    is_compiling_pillar = knows_lacking = False
    node: Node | None = None  # the state in hand
    asked: tuple[Asked, ...] = ()
    _scripts: tuple[str, ...] = ()

    def note_asked(
        self, what: str, where: Where | None = None, *, is_excuse: bool = True, has_failed: bool = False
    ) -> None:
        where = where or self.place() or Where("")
        file = next(iter([*self._scripts, *self.once(jinja.files_in_progress)]), where.file)
        self._add_asked(Asked(what, where, file, self.is_compiling_pillar, is_excuse, has_failed))

    def excuses(self, start: int = 0) -> list[Asked]:
        return [each for each in self.asked[start:] if each.is_excuse]

    def note_lacking(self, keys: frozenset[str]) -> None:
        """From now on, to read one of these from the pillar is to ask the master."""
        self.sharing.add_source("lacking", lambda *read: min(keys.intersection(read or keys), default=None))
        self.knows_lacking = True

    def _add_asked(self, asked: Asked) -> None:
        self.sharing.note_effect(lambda host: host._add_asked(asked))  # type: ignore[attr-defined]
        self.asked += (asked,)

    def place(self, *, of_python: bool = False) -> Where | None:
        """Return the line of the tree that is being run."""
        for frame, line in walk_stack(sys._getframe()):
            if template := frame.f_globals.get("__jinja_template__"):
                return None if of_python else Where(template.filename or "", template.get_corresponding_lineno(line))
            if frame.f_code.co_filename.startswith(self.own_folders):
                return Where(frame.f_code.co_filename, line)
        return None

    def master_tops(self) -> dict[str, list[str]]:
        return dict(self.options["__external__"].get("master_tops", {}))

    def run(self, argv: Sequence[str], **launch: Data) -> Completed:
        raise self.refusal(f"run {os.path.basename(argv[0])}")

    def run_python(self, file: str, text: str, variables: Mapping[str, Data]) -> Data:
        outer, self._scripts = self._scripts, (*self._scripts, *self.once(jinja.files_in_progress)[:1], file)
        try:
            return super().run_python(file, text, variables)
        finally:
            self._scripts = outer

    def refusal(self, what: str) -> Error:
        self.note_asked(f"Python that would {what}")
        return Error(f"a comparison does not let this {what}")

    def log(self, level: str, text: str) -> None:
        """What a template logs is not about the change."""
