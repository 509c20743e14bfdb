"""`natron test`: a formula applied twice and checked, in a disposable machine for each pillar."""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from textwrap import indent

from natron.cli import folder
from natron.cli.common import Parser, read_config, wants_colour
from natron.config import Options, with_defaults
from natron.errors import Error
from natron.report import Style, printable
from natron.report.junit import Case, as_xml
from natron.testing import formula, machines
from natron.testing.worker import FIRST, SECOND, Job

FAILED = 2
_LOOKS = {"passed": (" ", "green"), "failure": ("x", "red"), "error": ("x", "red"), "skipped": ("-", "yellow")}


def main(words: list[str]) -> int:
    parser = _parser()
    args = parser.parse_intermixed_args(words)
    if args.engine and not args.image:
        parser.error("--engine needs --image")
    suites: dict[str, list[Case]] = {}
    _write(args.junit, {"natron": [Case("", "test", "error", "the run has not finished")]})  # never an earlier run's
    try:
        _test(args, suites)
    except (Error, KeyboardInterrupt) as error:
        reason = error.describe() if isinstance(error, Error) else "interrupted"
        _write(args.junit, {**suites, "natron": [Case("", "test", "error", reason)]})
        raise
    _write(args.junit, suites)
    failed = [name for name, cases in suites.items() if _has_failed(cases)]
    print(f"Failed with {', '.join(failed)}" if failed else f"Passed with {', '.join(suites)}")
    return FAILED if failed else 0


def _parser() -> Parser:
    parser = Parser("test", "[OPTION...] [FOLDER] [SLS...]")
    parser.epilog = (
        "FOLDER is a formula or a tree; by default, the current one. Without SLS, its top file or its name decides. "
        f"It exits with {FAILED} if the formula fails, and with 1 if it could not be tested."
    )
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("--pillar", action="append", default=[], metavar="PATH", help="a file or folder; each gets a run of its own")
    add("--with", dest="others", action="append", default=[], metavar="FOLDER", help="another formula that it needs")
    add("--junit", metavar="FILE", help="write the results as JUnit XML")
    add("--image", help="use a container of this image, in place of a copy of this machine")
    add("--engine", choices=machines.ENGINES, help="default: the first that is installed")
    add("--init", choices=("systemd", "none"), help="default: systemd in the copy of a machine that runs it")
    add("--no-network", dest="network", action="store_false", help="download nothing")
    add("-v", "--verbose", action="store_true", help="show what passed too")
    return parser


def _test(args: argparse.Namespace, suites: dict[str, list[Case]]) -> None:
    place, *states = args.words if args.words and folder.means_folder(args.words[0]) else [".", *args.words]
    names = [name for word in states for name in word.split(",") if name]
    subject = formula.read(place, names, args.others, args.pillar)
    # This machine's own configuration would bring in its master, its pillar and its returners.
    options = dict(read_config(args)) if args.config_dir else {}
    options.update({key: value for key in ("id", "log_level") if (value := getattr(args, key))})
    more = with_defaults(options).file_roots.get("base", []) if options.get("file_roots") else []
    options.update(file_client="local", file_roots={"base": list(dict.fromkeys([*subject.roots, *more]))})
    folders = list(dict.fromkeys([*subject.folders, *filter(os.path.isdir, more)]))
    machine: machines.Copy | machines.Container
    if args.image:
        machine = machines.Container(folders, args.init, args.network, args.image, args.engine)
    else:
        machine = machines.Copy(folders, args.init, args.network, args.config_dir)
    style = Style(wants_colour(args, Options()), state_verbose=args.verbose)
    warned: set[str] = set()
    for pillar in subject.pillars or [""]:
        name = _shortest(pillar) if pillar else "no pillar"
        cases = suites[name] = []
        title = f"{', '.join(subject.states) or 'The top file'} with {name}, in {machine}"
        print(style.paint("bold", printable(title)), flush=True)
        with closing(machines.run(machine, Job(options, subject.states, pillar, machine.boots))) as steps:
            for step in steps:
                for warning in (each for each in step.warnings if each not in warned):
                    print(printable(warning), file=sys.stderr)
                warned.update(step.warnings)
                cases += step.cases
                print(_report(step, style), flush=True)


def _report(step: machines.Step, style: Style) -> str:
    counts = Counter("failed" if _has_failed([case]) else case.verdict for case in step.cases)
    good = {FIRST: "applied", SECOND: "unchanged"}.get(step.name, "passed")
    words = {"failed": "failed", "skipped": "skipped", "passed": good}
    summary = ", ".join(f"{counts[kind]} {word}" for kind, word in words.items() if counts[kind]) or "no tests"
    lines = [f"  {step.name:12} {style.paint('red' if counts['failed'] else 'green', summary)}"]
    for case in step.cases:
        if case.verdict != "passed" or style.state_verbose:
            mark, colour = _LOOKS[case.verdict]
            lines.append(style.paint(colour, f"    {mark} {printable(case.name)}"))
            lines += [indent(printable(case.message), " " * 8)] * _has_failed([case])
    return "\n".join(lines)


def _has_failed(cases: Sequence[Case]) -> bool:
    return any(case.verdict in ("failure", "error") for case in cases)


def _shortest(path: str) -> str:
    return min(os.path.relpath(path), path, key=len)


def _write(path: str | None, suites: dict[str, list[Case]]) -> None:
    if path:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        with open(path, "w", encoding="utf-8") as stream:
            stream.write(as_xml(suites))
