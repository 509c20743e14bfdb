"""`natron rollout`: begin, watch and steer rollouts. The master runs them, so none needs this terminal."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterator

from natron.arguments.command_line import parse_words
from natron.cli import INTERRUPTED, connection, targets
from natron.cli.common import Parser
from natron.errors import Described
from natron.fleet import client
from natron.fleet.client import MasterSocket
from natron.remote import portable
from natron.report import printable
from natron.report.words import counted, some
from natron.util.data import Data

PAUSED = 4
_SETTINGS = (
    "canary",
    "waves",
    "max_failures",
    "check",
    "check_function",
    "settle",
    "pause_after",
    "undo",
    "to",
    "propose",
)


def main(words: list[str]) -> int:
    parser = _parser()
    args = parser.parse_args(words)
    rollout_id = args.watch or args.approve or args.pause or args.resume or args.abort or args.unhold
    if args.words and rollout_id:
        parser.error("name either a target, as in `natron rollout 'web*' nginx`, or a rollout's ID")
    settings = {key: value for key in _SETTINGS if (value := getattr(args, key)) is not None}
    for key in () if args.words else sorted(settings.keys() - ({"undo"} if args.abort else set())):
        parser.error(f"--{key.replace('_', '-')} is for a new rollout, so it needs a target")
    _, master = connection.connect(args)
    if not args.words and not rollout_id:
        found = call_runner(master, "rollout.list")
        print(json.dumps(found, indent=2) if args.json else "\n".join(map(_summary, found.values())) or "No rollouts.")
        return 0
    if args.unhold:
        call_runner(master, "rollout.unhold", rollout_id)
        return 0
    if args.words:
        names, keywords = parse_words(args.words[1:])
        keywords = {"tgt_type": args.kind, **keywords, **settings}
        rollout_id = call_runner(master, "rollout.start", args.words[0], names, **keywords)
        print(f"Rollout {rollout_id}", file=sys.stderr if args.json else sys.stdout, flush=True)
    elif args.abort:
        call_runner(master, "rollout.abort", rollout_id, undo=bool(args.undo))
    elif args.approve:
        call_runner(master, "rollout.approve", rollout_id)
    elif not args.watch:
        call_runner(master, "rollout.pause" if args.pause else "rollout.resume", rollout_id)
    if args.detached:
        if args.json:
            print(json.dumps(call_runner(master, "rollout.status", rollout_id), indent=2))
        return 0
    try:
        return _follow(master, rollout_id, args)
    except KeyboardInterrupt:
        print(f"It goes on. `natron rollout --watch {rollout_id}` follows it, and --abort stops it.", file=sys.stderr)
        return INTERRUPTED


def _parser() -> Parser:
    parser = Parser("rollout", "[OPTION...] [TARGET [SLS...] [pillar=DATA] [saltenv=NAME]]", one_host=False)
    targets.add_target_options(parser)
    connection.add_options(parser)
    add, action = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("--to", metavar="RELEASE", help="go forward or back to a release that is kept, and not to the tree as it is")
    add("--canary", metavar="N[%]", help="how many hosts go first; all of them must succeed (default: 1)")
    add("--waves", metavar="N[%],...", help="the sizes of the next waves; the last repeats (default: 10%%,25%%,50%%)")
    add("--check", metavar="COMMAND", help="a shell command that must succeed on each host after its wave")
    add("--check-function", type=shlex.split, metavar="'FUNCTION ARGUMENT...'", help="a function, in its place")
    add("--settle", type=float, metavar="SECONDS", help="wait between a wave and its check")
    add("--max-failures", metavar="N[%]", help="how many hosts may fail before it stops (default: 0)")
    add("--pause-after", choices=("plan", "canary", "wave"), help="wait for --resume there")
    add("--undo", action="store_true", default=None, help="if it stops, put back every host that it has touched")
    add("--propose", action="store_true", default=None, help="wait after the plan until someone else approves it")
    add("--async", dest="detached", action="store_true", help="do not watch")
    add("--json", action="store_true", help="print its last status, for programs")
    action("--watch", metavar="ID", help="follow one until it rests")
    action("--approve", metavar="ID", help="let one that someone else has proposed go on; --watch shows its plan")
    action("--pause", metavar="ID", help="let the wave in hand end, and begin no other")
    action("--resume", metavar="ID", help="go on with a paused one")
    action("--abort", metavar="ID", help="stop one for good; with --undo, take it back, even if it has ended")
    action("--unhold", metavar="ID", help="let schedules and reactions apply the change that an ended one has stopped")
    return parser


def call_runner(master: MasterSocket, function: str, /, *positionals: Data, **keywords: Data) -> Data:
    call = portable({"function": function, "positionals": positionals, "keywords": keywords})
    reply = master.ask("run", user=client.user_name(), **call)
    if reply["retcode"]:
        raise Described(reply["return"])
    return reply["return"]


def _follow(master: MasterSocket, rollout_id: str, args: argparse.Namespace) -> int:
    status: dict[str, Data] = {"hosts": {}, "problems": {}}
    for later in client.watch(master, "watch_rollout", rollout_id=rollout_id):
        for line in () if args.json else _news(status, later):
            print(printable(line), flush=True)
        if (why := later.get("held_up")) and why != status.get("held_up"):
            print(printable(f"held up: {why}; the master keeps trying"), file=sys.stderr)
        status = later
    print(json.dumps(status, indent=2) if args.json else printable(_summary(status)))
    if status["phase"] == "proposed" and not args.json:
        print(printable("\n".join(_proposal(status))))
    elif status["phase"] == "paused" and not args.json:
        print(f"`natron rollout --resume {rollout_id}` goes on.")
    elif status.get("held") and not args.json:
        print(f"Automatic runs are held until a later rollout succeeds, or `natron rollout --unhold {rollout_id}`.")
    if args.pause or args.abort:
        return int("not undone" in status["hosts"].values() or (bool(args.pause) and status["phase"] != "paused"))
    is_waiting = status["phase"] in ("paused", "proposed")
    return PAUSED if is_waiting else int(status["phase"] != "done" or bool(status["problems"]))


def _proposal(status: dict[str, Data]) -> Iterator[str]:
    proposal = status["proposal"]
    yield f"{proposal['person']} proposes the release {status['release']}:"
    yield from (f"  {line}" for line in (*describe_commits(proposal["commits"]), proposal["orders"]))
    yield "It would change:" if proposal["plan"] else "Its plan has found nothing to change."
    yield from (f"  {line} ({counted(count, 'host')})" for line, count in proposal["plan"])
    if proposal["unlisted"]:
        yield f"  and {proposal['unlisted']} more"
    yield f"`natron run jobs.lookup_jid {status['jobs'][0]['jid']}` shows the diffs."
    yield f"Someone else lets it go on with `natron rollout --approve {status['id']}`; --abort turns it down."


def _news(before: dict[str, Data], now: dict[str, Data]) -> Iterator[str]:
    moved: dict[str, list[str]] = {}
    for name, state in now["hosts"].items():
        if state != before["hosts"].get(name, "waiting"):
            moved.setdefault(state, []).append(name)
    if now["phase"] == "planning" and not before["hosts"]:
        yield f"planning on {counted(len(now['hosts']), 'host')}"
    for state, names in sorted(moved.items(), key=lambda item: item[0] == "applying"):
        label = f"wave {now['wave']} of {now['waves']}" if state == "applying" else state
        yield f"{label}: {some(names)}"
    for name, problem in now["problems"].items():
        if news := problem.removeprefix(before["problems"].get(name, "")).strip():
            yield f"  {name}: " + news.replace("\n", "\n    ")


def _summary(status: dict[str, Data]) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in Counter(status["hosts"].values()).items())
    release = f" of {status['release']}" if status.get("release") else ""
    what = f"{','.join(status['sls']) or 'highstate'}{release} on {status['target']}"
    reason = f", {'but' if status['phase'] == 'done' else 'as'} {status['reason']}" if status["reason"] else ""
    held = f"; it holds {some(status['held'])}" if status.get("held") else ""
    reason += f", held up: {status['held_up']}" if status.get("held_up") else ""
    return f"{status['id']}  {what}: {status['phase']}{reason} ({counts}){held}"


def describe_commits(commits: dict[str, str]) -> Iterator[str]:
    for repository, commit in commits.items():
        yield f"{repository} at {commit[:12]}" + ", with changes that are not committed" * commit.endswith("+")
