"""What the commands share: their parser, the options that choose a configuration, and colour."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NoReturn, TypeVar

from natron import config
from natron.cli import COMMANDS, USAGE_ERROR
from natron.config import LOG_LEVELS, Options
from natron.errors import Error
from natron.util.cache import Cache
from natron.util.data import Data
from natron.util.folders import own_folders

if TYPE_CHECKING:
    from natron.config.master import MasterOptions
    from natron.host import Host
    from natron.runtime import Session

Kind = TypeVar("Kind", bound=Options)


class Parser(argparse.ArgumentParser):
    error_status = USAGE_ERROR

    def __init__(self, command: str, usage: str, *, one_host: bool = True, short_log_flag: bool = True) -> None:
        # A fixed width spares every start the import that asks the terminal for its own.
        formatter = partial(argparse.HelpFormatter, width=100, max_help_position=36)
        summary = f"{COMMANDS[command][0].upper()}{COMMANDS[command][1:]}."
        super().__init__(f"natron {command}", f"%(prog)s {usage}", summary, formatter_class=formatter)
        self.add_argument("-c", "--config-dir", metavar="FOLDER", help="the folder of the configuration")
        if one_host:
            self.add_argument("--id", help="this host's ID, in place of the configured one")
        log_flags = ["-l", "--log-level"] if short_log_flag else ["--log-level"]
        self.add_argument(*log_flags, choices=LOG_LEVELS, metavar="LEVEL", help="quiet, warning, debug...")
        self.add_argument("--no-color", "--no-colour", dest="colour", action="store_false", default=None)
        self.add_argument("--force-color", "--force-colour", dest="colour", action="store_true", default=None)

    def parse_with_defaults(self, words: list[str], section: str) -> argparse.Namespace:
        """Parse the command line, after this section of the Saltfile and before what standard input may add."""
        self.add_argument("--saltfile", metavar="FILE", help="defaults for these options (default: ./Saltfile)")
        self.add_argument("--args-stdin", action="store_true", help="read more arguments, one a line")
        args = self.parse_intermixed_args(words)
        saltfile = args.saltfile or os.environ.get("SALT_SALTFILE") or (os.path.isfile("Saltfile") and "Saltfile")
        defaults = (config.read_file(saltfile, Options, Cache(None)).get(section) or {}) if saltfile else {}
        flags = {f"--{str(key).replace('_', '-')}": value for key, value in defaults.items() if value is not False}
        earlier = [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]
        later = sys.stdin.read().splitlines() if args.args_stdin else []
        return self.parse_intermixed_args([*earlier, *words, *later]) if earlier or later else args

    def error(self, message: str) -> NoReturn:
        self.exit(self.error_status, f"error: {message}\nhint: see `{self.prog} --help`\n")


def read_config(args: argparse.Namespace) -> Options:
    return read_role(args, "minion", Options)


def read_master_config(args: argparse.Namespace) -> MasterOptions:
    from natron.config.master import MasterOptions

    return read_role(args, "master", MasterOptions)


def read_role(args: argparse.Namespace, role: str, kind: type[Kind]) -> Kind:
    options = read_as_written(args, role, kind)
    if config.SDB in repr(options):
        from natron.runtime.sdb_options import resolved

        return resolved(options, role)
    return options


def read_as_written(args: argparse.Namespace, role: str, kind: type[Kind]) -> Kind:
    if args.config_dir and not os.path.isdir(args.config_dir):
        raise Error(f"there is no configuration folder {args.config_dir}")
    return config.read(config.folders(args.config_dir), role, kind, Cache(own_folders().cache))


def open_session(
    args: argparse.Namespace, options: Mapping[str, Data] | None = None, daemon: str | None = None
) -> Session:
    """Return this machine as `options`, or else the configuration, and the command line describe it."""
    from natron.config.review import check
    from natron.runtime import Session

    given = {key: value for key in ("id", "log_level") if (value := getattr(args, key))}
    complete = config.with_defaults({**(read_config(args) if options is None else options), **given})
    folders = own_folders(complete.natron_home)
    if getattr(args, "cachedir", None):
        folders = folders._replace(cache=os.path.join(os.path.abspath(args.cachedir), "natron"))
    host = Session(complete, folders)
    for warning in check(complete, daemon):
        host.warn(warning)
    return host


def wants_colour(args: argparse.Namespace, options: Options) -> bool:
    if args.colour is not None:
        return bool(args.colour)
    return sys.stdout.isatty() and options.color and not os.environ.get("NO_COLOR")


def confirm(question: str, *, default: bool) -> None:
    try:
        answer = input(f"{question} [{'n/Y' if default else 'N/y'}] ").strip().lower()
    except EOFError:
        answer = "no"
    if not (answer.startswith("y") if answer else default):
        raise Error("nothing was changed", hint="-y skips the question")


@contextmanager
def profiling(host: Host) -> Iterator[None]:
    from natron.report.profile import Profile

    host.progress = profile = Profile()
    yield
    print(profile.report(host.secrets.hide), file=sys.stderr)
