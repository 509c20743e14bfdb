"""What commands that run on many hosts share: their options, the report as returns stream in, and the exit status."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING

from natron.arguments.command_line import parse_words
from natron.cli import INTERRUPTED, output
from natron.cli.common import Parser
from natron.config import Options
from natron.errors import Error
from natron.report import groups, is_state_function, outputter, printable
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host.link import JobEvent
    from natron.report.progress import Bar

FAILED, NO_TARGET, MISSING = 1, 2, 3
_KINDS = {"E": "pcre", "L": "list", "G": "grain", "P": "grain_pcre", "N": "nodegroup", "R": "range"}
_KINDS.update({"C": "compound", "I": "pillar", "J": "pillar_pcre", "S": "ipcidr"})
_VERDICTS = {True: "changed", None: "would change", False: "failed"}


def add_target_options(parser: Parser, letters: str = "".join(_KINDS)) -> None:
    kinds = parser.add_mutually_exclusive_group()
    for letter in letters:
        kind, words = _KINDS[letter], _KINDS[letter].replace("_", "-")
        flags = (f"-{letter}", f"--{words}")
        kinds.add_argument(*flags, dest="kind", action="store_const", const=kind, help=f"match by {words}")
    parser.set_defaults(kind="glob")


def add_job_options(parser: Parser) -> None:
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("-b", "--batch", "--batch-size", metavar="N[%]", help="run on only so many hosts at a time")
    add("--batch-wait", type=float, default=0, metavar="SECONDS", help="wait before a finished host's place is taken")
    add("--failhard", action="store_true", help="start no more hosts of a batch after a failure")
    add("-s", "--static", action="store_true", help="print all returns at the end, as one document")
    add("-v", "--verbose", action="store_true", help="show the job ID, and states as they finish")
    add("-p", "--progress", action="store_true", help="show progress even where there is no terminal")
    add("--summary", action="store_true", help="end with counts, and the hosts that failed or are missing")
    add("--hide-timeout", action="store_true", help="do not print the hosts that are missing")
    add("--no-parse", default="", metavar="KEYS", help="leave these keyword arguments as text")
    add("--args-separator", default=",", metavar="WORD", help="what parts the arguments of `one.function,another`")
    output.add_options(parser)


def calls(args: argparse.Namespace, functions: str, words: Sequence[str]) -> list[list[Data]]:
    """Return the function, positional and keyword arguments of each call. `a.b,c.d 1 , 2` is two."""
    names, groups = functions.split(","), [list(words)]
    if len(names) > 1:
        groups = [[]]
        for word in words:
            first, *rest = word.split(args.args_separator)
            groups[-1] += [first] * bool(first)
            groups += [[part] * bool(part) for part in rest]
        if words and len(groups) != len(names):
            raise Error(f"there are {len(names)} functions and {len(groups)} lists of arguments")
        groups += [[]] * (len(names) - len(groups))
    return [[name, *parse_words(group, args.no_parse.split(","))] for name, group in zip(names, groups)]


def wants_progress(args: argparse.Namespace) -> bool:
    return bool(args.progress or args.verbose or sys.stderr.isatty())


class Tally:
    """Prints what becomes of each host, and accounts for every one."""

    def __init__(self, args: argparse.Namespace, options: Options, function: str, targets: Sequence[str]) -> None:
        self._args = args
        self._output = output.Output(args, options, states=is_state_function(function))
        self._grouped = function in groups.FUNCTIONS and not args.out
        self._targets = targets
        self._bar: Bar | None = None
        self.open = dict.fromkeys(targets)  # those not yet accounted for
        self._shown: dict[str, Data] = {}
        self._logged: set[str] = set()
        self._failed: list[str] = []
        self._missing: list[str] = []

    def follow(self, events: Iterable[JobEvent], unfinished: str) -> int:
        """Report the events, and return the exit status. `unfinished` is said of the hosts that are left over."""
        if not self._targets:
            print("error: no host matches the target, so nothing was run", file=sys.stderr)
            return NO_TARGET
        interrupted = False
        with ExitStack() as stack:
            if sys.stderr.isatty():
                from natron.report.progress import Bar

                self._bar = stack.enter_context(Bar(label="waiting"))
                self._bar.begin(len(self._targets))
            try:
                for event in events:
                    self._take(event)
            except KeyboardInterrupt:
                interrupted = True
            except Error as error:
                print(error.describe(), file=sys.stderr)
        self._bar = None
        for host in list(self.open):
            self._take({"id": host, "missing": unfinished})
        if self._grouped:
            self._output.write(groups.grouped(self._shown, self._output.style))
        elif self._args.static:
            self._show(self._shown)
        if self._args.summary:
            self._output.write(self._summary())
        return INTERRUPTED if interrupted else FAILED if self._failed else MISSING if self._missing else 0

    def _take(self, event: JobEvent) -> None:
        host = event["id"]
        if host not in self.open:
            return
        if "running" in event:
            self._say(f"{host} is still running")
        elif "state" in event:
            line = f"{host} [{event['done']}/{event['total']}] {event['state']}"
            if self._bar:
                self._bar.describe(line)
            if event["changed"] or event["result"] is False:
                self._say(f"{line}: {_VERDICTS[event['result']]}")
        elif "return" in event:
            for text in event.get("log", ()):
                if text not in self._logged:  # a warning about the tree comes from every host
                    self._logged.add(text)
                    self._say(f"{host}: {text}")
            self._failed += [host] * bool(event["retcode"])
            self._account(host, event["return"], shown=True)
        else:
            self._missing.append(host)
            reason = event.get("missing") or f"Queued until {event['queued']}"
            self._account(host, f"Minion did not return. [{reason}]", shown=not self._args.hide_timeout)

    def _account(self, host: str, value: Data, *, shown: bool) -> None:
        del self.open[host]
        if shown and (self._args.static or self._grouped):
            self._shown[host] = value
        elif shown:
            with self._bar.aside() if self._bar else nullcontext():
                self._show({host: value})
        if self._bar:
            self._bar.finish(host, {})

    def _show(self, returns: Mapping[str, Data]) -> None:
        try:
            self._output.show(returns)
        except (TypeError, ValueError, LookupError, AttributeError):  # a host may send what only looks like states
            self._output.write(outputter("nested")(returns, self._output.style))

    def _say(self, text: str) -> None:
        print(printable(text), file=sys.stderr)

    def _summary(self) -> str:
        lines = [
            f"# of minions targeted: {len(self._targets)}",
            f"# of minions returned: {len(self._targets) - len(self._missing)}",
            f"# of minions that did not return: {len(self._missing)}",
            f"# of minions with errors: {len(self._failed)}",
        ]
        for label, hosts in (("which did not return", self._missing), ("with failures", self._failed)):
            lines += [f"Minions {label}: {' '.join(hosts)}"] * bool(hosts)
        rule = "-" * 43
        return "\n".join(["", rule, "Summary", rule, *lines, rule])
