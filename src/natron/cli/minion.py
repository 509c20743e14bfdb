"""`natron minion`: the daemon."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable

from natron.cli.common import Parser, open_session, read_role
from natron.config.minion import MinionOptions
from natron.fleet import require_libraries


def main(words: list[str]) -> int:
    parser = Parser("minion", "[OPTION...]")
    parser.add_argument("--master", metavar="HOST", help="the master, in place of the configured one")
    parser.add_argument("--finger", action="store_true", help="print this minion's fingerprint, and do not start")
    if sys.platform == "win32":
        parser.add_argument("--service", action="store_true", help="answer Windows' service manager")
    args = parser.parse_args(words)
    if sys.platform == "win32" and args.service:
        from natron.fleet.minion.windows.service import reporting

        with reporting() as ready:
            _run(args, ready)
    else:
        _run(args, lambda: None)
    return 0


def _run(args: Namespace, ready: Callable[[], None]) -> None:
    require_libraries()
    from natron.fleet import daemon
    from natron.fleet.keys import Keypair
    from natron.fleet.minion.service import Minion
    from natron.fleet.minion.worker import Workers
    from natron.util.folders import private

    configured = read_role(args, "minion", MinionOptions)
    host = open_session(args, {**configured, "master": args.master or configured.get("master")}, "minion")
    if args.finger:
        print(Keypair.at(os.path.join(private(host.folders.state, "minion"), "minion")).public.fingerprint())
    else:
        daemon.start_log(configured, args.log_level)
        minion = Minion(Workers(MinionOptions(host.options), host.folders))
        ready()
        daemon.run(minion.serve())
