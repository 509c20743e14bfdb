"""`natron api`: salt-api, and the dashboard."""

from __future__ import annotations

from natron.cli.common import Parser, read_master_config
from natron.web import require_libraries


def main(words: list[str]) -> int:
    args = Parser("api", "[OPTION...]", one_host=False).parse_args(words)
    options = read_master_config(args)
    require_libraries()
    from natron.fleet import daemon
    from natron.web import server

    options.log_file = None  # that one is the master's
    daemon.start_log(options, args.log_level)
    daemon.run(server.serve(options))
    return 0
