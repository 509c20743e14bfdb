"""Salt's output options, for every command that prints what functions return."""

from __future__ import annotations

import argparse

from natron import report
from natron.arguments.values import flag
from natron.cli.common import Parser, wants_colour
from natron.config import Options
from natron.util.data import Data

_STATE_OUTPUTS = [mode + by for mode in ("full", "terse", "mixed", "changes", "filter") for by in ("", "_id")]


def add_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--out", "--output", metavar="FORMAT", help="highstate, nested, json, yaml, txt, quiet...")
    add("--out-indent", "--output-indent", type=int, metavar="N", help="indent by N; negative for one line")
    add("--out-file", "--output-file", metavar="FILE", help="write the output here")
    add("--out-file-append", "--output-file-append", action="store_true", help="add to that file")
    add("--output-diff", action="store_true", help="show only the states that have changes")
    spellings = ("--state-output", "--state_output")
    add(*spellings, type=str.lower, choices=_STATE_OUTPUTS, metavar="MODE", help="full, terse...")
    add("--state-verbose", "--state_verbose", metavar="BOOL", help="False hides clean states")


class Output:
    def __init__(self, args: argparse.Namespace, options: Options, *, states: bool = False) -> None:
        """`states`: what will be shown are state runs."""
        self.name: str = args.out or ("highstate" if states else options.output)
        self._format = report.outputter(self.name)
        self._file, self._append = args.out_file, args.out_file_append
        self.style = report.Style(
            colour=wants_colour(args, options) and not (args.out_file and args.colour is None),
            indent=options.output_indent if args.out_indent is None else args.out_indent,
            state_output=args.state_output or options.state_output,
            state_verbose=options.state_verbose if args.state_verbose is None else flag(args.state_verbose),
            only_changed=args.output_diff or options.state_output_diff,
        )

    def show(self, returns: Data) -> None:
        self.write(self._format(returns, self.style))

    def write(self, text: str) -> None:
        if self._file:
            with open(self._file, "a" if self._append else "w", encoding="utf-8") as stream:
                print(text, file=stream)
            self._append = True
        elif text:
            print(text)
