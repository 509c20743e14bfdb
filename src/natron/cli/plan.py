"""`natron plan`: what would change, and why. A saved plan is what `natron apply --plan` holds a run to."""

from __future__ import annotations

import argparse
import json
import os

from natron.cli import friendly
from natron.cli.common import open_session, read_config
from natron.errors import Error, Where
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import Data

FORMAT = 1
DRIFTED = 2


def main(words: list[str]) -> int:
    parser = friendly.tree_parser("plan")
    add = parser.add_argument
    add("--out", metavar="FILE", help="save the plan, for `natron apply --plan FILE`")
    add("--detailed-exitcode", action="store_true", help="exit with 0 if clean, 2 if drifted, 1 if failed")
    args = parser.parse_intermixed_args(words)
    host, keywords = friendly.open_tree(args)
    outcomes = friendly.run(args, host, "state.plan", keywords)
    if outcomes is None or host.retcode:
        if args.out:
            host.warn(f"{args.out} is not written, since the plan fails")
        return friendly.status(host)
    if args.out:
        saved = {
            "format": FORMAT,
            "config_dir": host.options["config_dir"],
            "options": {key: host.options[key] for key in ("id", "file_roots", "pillar_roots")},
            "arguments": {key: value for key, value in keywords.items() if key != "pillar"},
            "overrides_pillar": "pillar" in keywords,  # its values may be secret, so they are given again
            "outcomes": outcomes,
        }
        host.files.replace(os.path.abspath(args.out), Blob.of(json.dumps(saved, indent=1, default=str)), mode=0o600)
    drifted = any(outcome["result"] is None for outcome in outcomes.values())
    return DRIFTED if drifted and args.detailed_exitcode else 0


def open_saved(args: argparse.Namespace) -> tuple[Host, dict[str, Data]]:
    try:
        with open(args.plan, encoding="utf-8-sig") as stream:
            saved = json.load(stream)
        if saved["format"] != FORMAT:
            raise Error("this plan is from a later release", where=Where(args.plan))
        if saved["overrides_pillar"] and not args.pillar:
            hint = "pass the same --pillar"
            raise Error("this plan was made with a pillar override, which it does not hold", hint=hint)
        args.config_dir = args.config_dir or (saved["config_dir"] if os.path.isdir(saved["config_dir"]) else None)
        keywords = {**saved["arguments"], "pillar": args.pillar, "reviewed": dict(saved["outcomes"])}
        options = dict(saved["options"])
    except (ValueError, KeyError, TypeError):
        hint = "make one with `natron plan --out`"
        raise Error("this is not a saved plan", hint=hint, where=Where(args.plan)) from None
    return open_session(args, {**read_config(args), **options}), keywords
