"""`natron call`: salt-call's arguments, output and exit statuses."""

from __future__ import annotations

import argparse
import os
import sys
import time
from contextlib import nullcontext

from natron import __version__
from natron.arguments.command_line import parse_value, parse_words
from natron.cli import INTERRUPTED, output
from natron.cli.common import Parser, open_session, profiling, read_config
from natron.config import LOG_LEVELS
from natron.host import Host
from natron.plan.result import new_jid
from natron.report import is_state_function
from natron.runtime import job

# Salt's options that make no difference here: nothing is cached that could be stale.
_NEEDLESS = ("--refresh-grains-cache", "--skip-grains")
_OPTIONS = ("log_file", "log_level_logfile", "hard_crash")
_UNSUPPORTED = ("--proxyid", "--module-executors", "--executor-opts", "--priv", "--tgt", "--tgt-type")


def main(words: list[str]) -> int:
    parser = _parser()
    args = parser.parse_with_defaults(words, "salt-call")
    if args.unsupported:
        parser.error(f"these options are not supported: {', '.join(_UNSUPPORTED)}")
    if args.grains or args.doc or args.versions_report:
        args.words.insert(0, "grains.items" if args.grains else "sys.doc" if args.doc else "test.versions_report")
    if not args.words:
        parser.error("name a function, such as state.apply")
    function, *arguments = args.words
    host = _host(args)
    for flag in ("enable_profiling", "profiling_path"):
        if getattr(args, flag):
            host.warn(f"--{flag.replace('_', '-')} is not supported, so it is ignored")
    printer = output.Output(args, host.options, states=is_state_function(function))
    call = (function, *parse_words(arguments, args.no_parse.split(",")))
    with profiling(host) if args.profile else nullcontext():
        value, status, raised = job.call(host, *call)
    jid = new_jid(time.time())
    record = {"jid": jid, "id": host.options.id, "fun": function, "fun_args": arguments}
    record |= {"return": value, "retcode": status}
    if args.set_metadata:
        record["metadata"] = args.set_metadata
    if raised:
        print(value, file=sys.stderr)
    else:
        printer.show({"local": record if args.metadata else value})
    if is_state_function(function) and host.master and not args.no_return_event:
        from natron.fleet.minion.caller import report_run

        report_run(host, jid, call, value, status)
    if raised:
        return status
    job.send_to_returners(host, list(filter(None, args.returner.split(","))), record)
    if args.retcode_passthrough or status == INTERRUPTED:
        return status if 0 <= status < 256 else 1
    return int(bool(status))


def _parser() -> Parser:
    parser = Parser("call", "[OPTION...] FUNCTION [ARGUMENT...] [KEY=VALUE...]")
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("--version", action="version", version=f"natron {__version__}")
    add("-V", "--versions-report", action="store_true", help="show the versions of what natron runs on")
    add("--local", action="store_true", help="use this machine's tree and pillar, whatever master is configured")
    add("--master", metavar="HOST", help="the master to use, in place of the configured one")
    add("-t", "--timeout", type=float, default=60, metavar="SECONDS", help="how long to wait for the master")
    add("--file-root", action="append", metavar="FOLDER", help="the state tree")
    add("--pillar-root", action="append", metavar="FOLDER", help="the pillar tree")
    add("-m", "--module-dirs", action="append", metavar="FOLDER", help="more execution modules")
    add("--states-dir", action="append", metavar="FOLDER", help="more state modules")
    add("--cachedir", metavar="FOLDER", help="keep the cache in FOLDER/natron")
    add("-g", "--grains", action="store_true", help="show the grains")
    add("-d", "--doc", "--documentation", action="store_true", help="show the documentation of FUNCTION, or of all")
    add("--retcode-passthrough", action="store_true", help="exit with the function's own status, not just 0 or 1")
    add("--return", dest="returner", default="", metavar="NAMES", help="send the result to these returners too")
    add("--no-return-event", action="store_true", help="do not tell the master of a state run")
    add("--metadata", action="store_true", help="show the job around the result")
    add("--set-metadata", type=parse_value, metavar="DATA", help="add this to the job")
    add("--no-parse", default="", metavar="KEYS", help="leave these keyword arguments as text")
    add("--profile", action="store_true", help="show where the time goes")
    add("--hard-crash", action="store_true", help="show a traceback for an error")
    output.add_options(parser)
    add("--log-file", metavar="FILE", help="add the log to this file")
    add("--log-file-level", dest="log_level_logfile", choices=LOG_LEVELS, metavar="LEVEL", help="its own level")
    add(*_NEEDLESS, action="store_true", help=argparse.SUPPRESS)
    add("--enable-profiling", action="store_true", help=argparse.SUPPRESS)
    add("--profiling-path", help=argparse.SUPPRESS)
    add(*_UNSUPPORTED, dest="unsupported", help=argparse.SUPPRESS)
    return parser


def _host(args: argparse.Namespace) -> Host:
    options = read_config(args)
    options.update({key: value for key in _OPTIONS if (value := getattr(args, key))})
    for key, folders in (("file_roots", args.file_root), ("pillar_roots", args.pillar_root)):
        if folders:
            options[key] = {"base": folders}
    for key, folders in (("module_dirs", args.module_dirs), ("states_dirs", args.states_dir)):
        if folders:
            options[key] = [*(options.get(key) or ()), *map(os.path.abspath, folders)]
    alone = options.get("file_client") == "local" or options.get("master_type") == "disable"
    local = args.local or args.file_root or args.pillar_root or (alone and not args.master)
    options["master"] = args.master or options.get("master")
    host = open_session(args, {**options, "file_client": "local"})
    if local or not options["master"]:
        return host
    from natron.fleet.minion.caller import with_master

    return with_master(host, args.timeout)
