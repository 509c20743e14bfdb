"""`natron key`: salt-key."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping
from fnmatch import fnmatchcase

from natron.cli import connection, output
from natron.cli.common import Parser, confirm
from natron.errors import Error
from natron.fleet import client, require_libraries
from natron.fleet.client import Keys, MasterSocket
from natron.util.data import Data

_HEADINGS = {
    "local": ("Local Keys", "blue"),
    "accepted": ("Accepted Keys", "green"),
    "denied": ("Denied Keys", "yellow"),
    "pending": ("Unaccepted Keys", "red"),
    "rejected": ("Rejected Keys", "blue"),
}


def main(words: list[str]) -> int:
    args = _parser().parse_with_defaults(words, "salt-key")
    if args.gen_keys:
        return _generate(args)
    options, master = connection.connect(args)
    printer = output.Output(args, options)
    if args.preseed:
        minion_id, path = args.preseed
        with open(path, encoding="utf-8-sig", errors="replace") as stream:
            master.ask("preseed", minion_id=minion_id, key=stream.read())
        _say(args, f"Key for minion {minion_id} accepted.")
    elif args.rotate_master_key:
        if not args.yes:
            confirm("All minions will reconnect, and learn the new key from the old one. Proceed?", default=False)
        _say(args, f"The master's new fingerprint is {master.ask('rotate')}")
    elif args.accept or args.reject or args.delete:
        _move(args, master, printer)
    elif pattern := args.print or args.finger:
        keys = _matching(master.ask("keys"), pattern, ["local", *client.KEY_STATES])
        _show(args, printer, keys or _none(pattern, "keys"), "key" if args.print else "finger")
    else:
        states = client.key_states(args.list)
        keys = master.ask("keys")
        _show(args, printer, {state: keys[state] for state in states})
    return 0


def _parser() -> Parser:
    parser = Parser("key", "[OPTION...]", one_host=False, short_log_flag=False)
    action, add = parser.add_mutually_exclusive_group().add_argument, parser.add_argument
    action("-l", "--list", default="all", metavar="STATE", help="accepted, denied, unaccepted, rejected or all")
    action("-L", "--list-all", dest="list", action="store_const", const="all", help="list all keys")
    for name in ("accept", "reject", "delete", "print", "finger"):
        what = "show the fingerprints of" if name == "finger" else name
        action(f"-{name[0]}", f"--{name}", metavar="GLOB", help=f"{what} the matching keys")
        action(f"-{name[0].upper()}", f"--{name}-all", dest=name, action="store_const", const="*", help=f"{what} all")
    action("--gen-keys", metavar="NAME", help="write NAME.key and NAME.pub, for a minion that is yet to be set up")
    action("--preseed", nargs=2, metavar=("ID", "FILE"), help="accept a public key before its minion asks")
    action("--rotate-master-key", action="store_true", help="give the masters a new key")
    add("--gen-keys-dir", default=".", metavar="FOLDER", help="where those files go")
    for state in ("accepted", "rejected", "denied", "all"):
        add(f"--include-{state}", action="store_true", help=f"accept or reject {state} keys too")
    add("--preserve-minions", type=str.lower, default="false", metavar="BOOL", help="True keeps their grains and mine")
    add("-y", "--yes", action="store_true", help="do not ask")
    add("-q", "--quiet", action="store_true", help="print nothing")
    add("--rotate-aes-key", "--keysize", help=argparse.SUPPRESS)  # there is no shared key, and no choice of size
    connection.add_options(parser, short_flag=False)
    output.add_options(parser)
    return parser


def _generate(args: argparse.Namespace) -> int:
    require_libraries()
    from natron.fleet.keys import Keypair

    stem = os.path.join(args.gen_keys_dir, args.gen_keys)
    if os.path.exists(f"{stem}.key"):
        raise Error(f"{stem}.key exists already")
    os.makedirs(args.gen_keys_dir, mode=0o700, exist_ok=True)
    _say(args, f"Wrote {stem}.key and {stem}.pub, with the fingerprint {Keypair.at(stem).public.fingerprint()}")
    return 0


def _move(args: argparse.Namespace, master: MasterSocket, printer: output.Output) -> None:
    pattern = args.accept or args.reject or args.delete
    state = "accepted" if args.accept else "rejected" if args.reject else None
    included = {"pending": True, "denied": args.include_denied}
    included.update({it: getattr(args, f"include_{it}") or args.include_all for it in ("accepted", "rejected")})
    sources = [each for each in client.KEY_STATES if not state or (included[each] and each != state)]
    keys = _matching(master.ask("keys"), pattern, sources)
    if not keys and pattern == "*":
        _say(args, "There are no such keys.")
        return
    keys = keys or _none(pattern, f"{' or '.join(sources)} keys" if state else "keys")
    verb = state or "deleted"
    if not args.quiet and not args.out:
        print(f"The following keys are going to be {verb}:")
        _show(args, printer, keys)
    if not args.yes:
        confirm("Proceed?", default=state == "accepted")
    shown = {source: {name: each["key"] for name, each in found.items()} for source, found in keys.items()}
    master.ask("move_keys", shown=shown, state=state, preserve=args.preserve_minions == "true")
    names = sorted({name for found in keys.values() for name in found})
    if args.out:
        _show(args, printer, {state: {name: {} for name in names}} if state else keys)
    else:
        _say(args, "\n".join(f"Key for minion {name} {verb}." for name in names))


def _matching(keys: Keys, pattern: str, states: list[str]) -> Keys:
    globs = pattern.split(",")
    found = {s: {n: key for n, key in keys[s].items() if any(fnmatchcase(n, glob) for glob in globs)} for s in states}
    return {state: names for state, names in found.items() if names}


def _none(pattern: str, what: str) -> Keys:
    raise Error(f"{pattern} matches no {what}", hint="`natron key` lists them")


def _show(args: argparse.Namespace, printer: output.Output, keys: Mapping[str, Data], field: str | None = None) -> None:
    if args.quiet:
        return
    if args.out not in (None, "key"):
        shown = {s: {n: k[field] for n, k in found.items()} if field else list(found) for s, found in keys.items()}
        printer.show({client.KEY_STATES.get(state, state): found for state, found in shown.items()})
        return
    lines = []
    for state, found in keys.items():
        heading, colour = _HEADINGS[state]
        rows = (f"{name}:  {key[field]}" if field else name for name, key in found.items())
        lines += [printer.style.paint(colour, line) for line in (f"{heading}:", *rows)]
    printer.write("\n".join(lines))


def _say(args: argparse.Namespace, text: str) -> None:
    if not args.quiet:
        print(text)
