"""`natron apply`: a tree applied with no configuration, and a report of only what changed or failed."""

from __future__ import annotations

from natron.cli import friendly


def main(words: list[str]) -> int:
    parser = friendly.tree_parser("apply")
    add = parser.add_argument
    add("-n", "--dry-run", "--test", action="store_true", help="Salt's dry run; `natron plan` sees more")
    add("--plan", metavar="FILE", help="make exactly the changes of a saved plan, or refuse")
    add("--undo-on-failure", action="store_true", help="if a state fails, take the run back")
    add("--no-undo", action="store_true", help="go on even if the journal cannot be written")
    args = parser.parse_intermixed_args(words)
    if args.plan and (args.words or args.dry_run):
        parser.error("a saved plan names its own tree and states")
    if args.plan:
        from natron.cli.plan import open_saved

        host, keywords = open_saved(args)
    else:
        host, keywords = friendly.open_tree(args)
    flags = {"test": args.dry_run, "undo_on_failure": args.undo_on_failure}
    keywords.update({key: True for key, given in flags.items() if given})
    if args.no_undo:
        keywords["undoable"] = False
    friendly.run(args, host, "state.apply_plan" if args.plan else "state.apply", keywords)
    return friendly.status(host)
