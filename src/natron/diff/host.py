"""A host that is not there. What a template asks of it is never run, and is noted as unknown."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from traceback import walk_stack
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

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
# A question excuses an error that follows it, and a value that only another machine has does not. A failure is of a
# state whose SLS file has rendered.
Kind = Literal["question", "value", "failure"]

# A text shows in a diff where it is used, and an empty one would not.
_GIVE_TEXT = """
    cmd.run cmd.run_stdout cmd.shell date_format file.read gen_mac rand_str random.get_str random_hash random_str
    network.get_fqdn network.get_hostname network.hw_addr network.interface_ip pkg.version sdb.get strftime
""".split()
_GIVE_A_LIST = "dig.A dig.AAAA dnsutil.A dnsutil.AAAA network.ip_addrs network.ip_addrs6 network.ipaddrs".split()
_HELD_ELSEWHERE = {"opts": "the minion's option", "pillar": "the source of the pillar's key"}
_PASS_A_READ_ON = (__name__, "natron.sharing.watched", "natron.config", "natron.util")
_READ_FOR_NATRON = (
    *("natron.runtime", "natron.host", "natron.functions.pillar", "natron.render.jinja.watchdog"),
    *("natron.compat.importer", "natron.compat.catalogue"),
)


class Asked(NamedTuple):
    what: str
    where: Where
    file: str  # that was being rendered: `where` may be in one that it imports
    in_pillar: bool
    kind: Kind


class _Answering(Tracer):
    _host: AbsentHost

    def ask_machine(self, name: str, call: Callable[[], Data]) -> Data:
        self._host.note_asked(name)
        return "unknown" if name in _GIVE_TEXT else ["unknown"] if name in _GIVE_A_LIST else stand_in(name)

    def note_read(self, question: Question, value: Data) -> None:
        if question[0] == "opts" and question[1] in self._host.withheld and self._host.place():
            self._host.note_asked(f"the master's option {question[1]}")
        if question in self._host.unknown_anywhere:
            self._ask_if_unknown(*question)
        super().note_read(question, value)

    def note_whole_read(self, name: str) -> None:
        if name != "grains" and self._host.unknown_anywhere and self._host.place():
            self._ask_if_unknown(name)
        super().note_whole_read(name)

    def _ask_if_unknown(self, mapping: Data, *key: Hashable) -> None:
        """It is a question like any other, since hosts that share a render must agree on it."""
        host = self._host
        if mapping == "opts":  # the pillar is rendered with the master's
            counts = not host.is_compiling_pillar and _is_read_for_the_tree(host)
        else:
            counts = not host.is_compiling_pillar or host.options.ext_pillar_first
        if counts and (found := self.ask(("unknown", mapping, *key))):
            where = host.place() or (host.node.declaration.where() if host.node else Where(host.options.state_top))
            host.note_asked(f"{_HELD_ELSEWHERE[mapping]} {found}", where, "value")

    def decrypt(self, message: str, keyring: str | None, open_it: Callable[[], T]) -> str:
        return stand_ins.for_ciphertext(message)


class AbsentHost(SharingHost):
    tracer_class = _Answering
    withheld: frozenset[str] = frozenset()
    own_folders: tuple[str, ...] = ()  # whose Python is the tree's or an extension's
    unknown_anywhere: frozenset[tuple[str, str]] = frozenset()
    is_compiling_pillar = False
    node: Node | None = None  # the state in hand
    asked: tuple[Asked, ...] = ()
    _scripts: tuple[str, ...] = ()

    def note_asked(self, what: str, where: Where | None = None, kind: Kind = "question") -> None:
        where = where or self.place() or Where("")
        file = next(iter([*self._scripts, *self.once(jinja.files_in_progress)]), where.file)
        self._add_asked(Asked(what, where, file, self.is_compiling_pillar, kind))

    def excuses(self, start: int = 0) -> list[Asked]:
        return [each for each in self.asked[start:] if each.kind != "value"]

    def note_unknown(self, own: frozenset[tuple[str, str]], anywhere: frozenset[tuple[str, str]]) -> None:
        """Take the keys of `opts` and `pillar` whose values are not known here, for this host and for any."""

        def first(*read: str) -> str | None:
            return min((each[1] for each in own if each[: len(read)] == read), default=None)

        self.sharing.add_source("unknown", first)
        self.unknown_anywhere = anywhere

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


def _is_read_for_the_tree(host: AbsentHost) -> bool:
    """natron reads options too, as to find a function, and every template would be in doubt for that."""
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in walk_stack(sys._getframe(1)))
    reader = next(each for each in modules if not each.startswith(_PASS_A_READ_ON))
    return reader == "natron.functions.config" or (not reader.startswith(_READ_FOR_NATRON) and bool(host.place()))
