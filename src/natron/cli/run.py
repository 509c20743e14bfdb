"""`natron run`: salt-run."""

from __future__ import annotations

import argparse
import sys

from natron.arguments.command_line import parse_words
from natron.cli import INTERRUPTED, connection, output
from natron.cli.common import Parser
from natron.errors import Error
from natron.fleet import automation, client
from natron.report import is_state_run, printable, unwrapped


def main(words: list[str]) -> int:
    parser = Parser("run", "[OPTION...] [FUNCTION] [ARGUMENT...] [KEY=VALUE...]", one_host=False)
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add(
        "-d",
        "--doc",
        "--documentation",
        action="store_true",
        help="list the functions, or those that begin with FUNCTION",
    )
    add("-t", "--timeout", metavar="SECONDS", help="needless: the broker knows who is connected")
    add("--async", dest="detached", action="store_true", help="leave it to the master; print the job ID")
    connection.add_options(parser)
    output.add_options(parser)
    args = parser.parse_with_defaults(words, "salt-run")
    options, master = connection.connect(args)
    function, *arguments = args.words if args.words and not args.doc else [""]
    link = automation.connect(options, client.user_name(), master=master)
    reply = link.run((function, *parse_words(arguments)), detached=args.detached, live=sys.stderr.isatty())
    if "return" not in reply:
        print(f"Executed command with job ID: {reply['jid']}")
        return 0
    value = reply["return"]
    if args.doc and args.words:
        value = {name: summary for name, summary in value.items() if name.startswith(args.words[0])}
        if not value:
            raise Error(f"no built-in runner begins with {args.words[0]}")
    if reply.get("raised"):
        print(printable(value), file=sys.stderr)
    elif value is not None:
        enveloped = unwrapped(value) is not value
        states = enveloped or (function == "jobs.lookup_jid" and any(map(is_state_run, value.values())))
        output.Output(args, options, states=states).show(value)
    return INTERRUPTED if reply["retcode"] == INTERRUPTED else int(bool(reply["retcode"]))
