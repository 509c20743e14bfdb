"""`natron exec`: the `salt` command."""

from __future__ import annotations

import argparse
import sys

from natron.arguments.command_line import batch_size, parse_duration, parse_value
from natron.cli import connection, output, targets
from natron.cli.common import Parser
from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import client
from natron.fleet.client import MasterSocket, PaceFields
from natron.remote import portable
from natron.util.data import Data


def main(words: list[str]) -> int:
    parser = new_parser("exec", "[OPTION...] TARGET FUNCTION [ARGUMENT...] [KEY=VALUE...]")
    args = parser.parse_with_defaults(words, "salt")
    if args.doc:
        args.words = ["*", "sys.doc", *args.words[-1:]]
        args.subset = 1
    if len(args.words) < 2 - args.preview_target:
        parser.error("name a target and a function, as in `natron exec '*' test.ping`")
    target, function, *arguments = [*args.words, ""][: max(2, len(args.words))]
    return send(args, *connection.connect(args), target, targets.calls(args, function, arguments))


def new_parser(command: str, usage: str) -> Parser:
    parser = Parser(command, usage, one_host=False)
    targets.add_target_options(parser)
    targets.add_job_options(parser)
    connection.add_options(parser)
    add = parser.add_argument
    add("--delimiter", default=":", help="what parts the keys of a grain or pillar target")
    add("--preview-target", action="store_true", help="only list the minions that match")
    add("--subset", type=int, default=0, metavar="N", help="run on N of the connected targets, chosen at random")
    add("-t", "--timeout", type=float, metavar="SECONDS", help="how long a connected minion may stay silent")
    add("--async", dest="detached", action="store_true", help="print the job ID, and do not wait")
    add("--queue-offline", metavar="DURATION", help="offline minions get the job if they are back within, say, 2h")
    add("--batch-safe-limit", type=int, metavar="N", help="with N targets or more, run in batches")
    add("--batch-safe-size", metavar="N[%]", help="the size of those batches (default: 8)")
    add("--show-jid", action="store_true", help="print the job ID")
    add("--return", dest="returner", default="", metavar="NAMES", help="send each result to these returners too")
    add("--return_config", "--return-config", metavar="PREFIX", help="the returners' alternative settings")
    add("--return_kwargs", "--return-kwargs", type=parse_value, metavar="DATA", help="settings for them, as a mapping")
    add("--metadata", type=parse_value, metavar="DATA", help="keep this with the job")
    add("-d", "--doc", "--documentation", action="store_true", help="show the documentation of FUNCTION, or of all")
    return parser


def send(
    args: argparse.Namespace, options: MasterOptions, master: MasterSocket, target: str, calls: list[list[Data]]
) -> int:
    if min(args.subset, args.timeout or 0, args.batch_wait) < 0:
        raise Error("--subset, --timeout and --batch-wait cannot be negative")
    minions = master.ask("resolve", target=target, kind=args.kind, delimiter=args.delimiter, subset=args.subset)
    if args.preview_target:
        output.Output(args, options).show(minions)
        return 0 if minions else targets.NO_TARGET
    args.summary |= options.cli_summary
    args.hide_timeout |= not options.show_timeout
    tally = targets.Tally(args, options, ",".join(call[0] for call in calls), minions)
    if not minions:
        return tally.follow([], "")
    limit = options.batch_safe_limit if args.batch_safe_limit is None else args.batch_safe_limit
    safe_size = (args.batch_safe_size or options.batch_safe_size) if 0 < limit <= len(minions) else None
    batch = batch_size(args.batch or options.batch or safe_size, len(minions))
    if batch and args.queue_offline:
        hint = "a minion that comes back would not wait its turn"
        raise Error("a job cannot be both queued and run in batches", hint=hint)
    extras = {"user": client.user_name(), "tgt": target, "tgt_type": args.kind}
    extras.update(portable(client.returner_settings(args.return_config, args.return_kwargs)))
    jid = master.ask(
        "submit",
        minions=minions,
        calls=portable(calls),
        queue_for=parse_duration(args.queue_offline) if args.queue_offline else 0,
        progress=targets.wants_progress(args) and not args.detached,
        returners=list(filter(None, args.returner.split(","))),
        extras={**extras, **({"metadata": portable(args.metadata)} if args.metadata else {})},
    )
    timeout = args.timeout or options.timeout
    pace: PaceFields = {"timeout": timeout, "batch": batch, "batch_wait": args.batch_wait, "failhard": args.failhard}
    if args.detached:
        master.ask("deliver", jid=jid, minions=minions, attended=False, **pace)
        print(f"Executed command with job ID: {jid}")
        return 0
    if args.show_jid or options.show_jid or args.verbose:
        print(f"jid: {jid}", file=sys.stderr if args.out else sys.stdout)
    turn = ", or not have had its turn" * bool(batch)
    later = f"It may still be running{turn}; see `natron run jobs.lookup_jid {jid}`"
    return tally.follow(client.events(master, jid, minions, **pace), later)
