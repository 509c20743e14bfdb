"""The command line of `natron ssh`."""

from __future__ import annotations

import argparse
from functools import partial

from natron import __version__
from natron.arguments.command_line import parse_value
from natron.cli import targets
from natron.cli.common import Parser
from natron.ssh import rosters
from natron.util.data import Data

# Salt's options that make no difference here: files come on demand, and nothing is cached that could be stale.
_NEEDLESS = ("--refresh", "--refresh-cache", "--thin-exclude-saltexts")
_IGNORED_VALUES = ("min_extra_modules", "thin_extra_modules", "python2_bin", "log_file", "log_file_level")
IGNORED = (*_IGNORED_VALUES, "relenv", "hard_crash")


def new_parser() -> Parser:
    parser = Parser("ssh", "[OPTION...] TARGET FUNCTION [ARGUMENT...] [KEY=VALUE...]", one_host=False)
    targets.add_target_options(parser, "EGPNRC")
    add = parser.add_argument

    def switch(*flags: str, help: str, **more: Data) -> None:
        add(*flags, action="store_true", default=None, help=help, **more)

    switch("-L", dest="listed", help="match by list")
    switch("--list", help="with no function, show who would be reached and how; with one, -L")
    switch("-H", "--hosts", help="show all hosts of the rosters")
    add("--delimiter", default=":", help="what parts the keys of a grain target")
    switch("-r", "--raw", "--raw-shell", help="run a shell command, which needs no Python")
    add("--enrol", "--enroll", metavar="MASTER", help="install or upgrade a minion of the master at this address")
    add("--roster", action="append", metavar="KIND[:FILE]", help=f"{', '.join(rosters.KINDS)}; may be repeated")
    add("--roster-file", action="append", metavar="FILE", help="default: `roster` in the configuration's folder")
    switch("--update-roster", help="add the target to the flat roster, if it is in none")
    add("--scan-ports", dest="ssh_scan_ports", metavar="PORTS", help="for the scan roster (default: 22)")
    add("--scan-timeout", dest="ssh_scan_timeout", type=float, metavar="SECONDS", help="for each probe (default: 1)")
    add("--max-procs", dest="ssh_max_procs", type=int, metavar="N", help="hosts at a time (default: 25)")
    add("--timeout", metavar="SECONDS", help="how long a login may take (default: 60)")
    add("--user", help="the user of hosts that name none")
    add("--passwd", metavar="PASSWORD", help="their password; other users can see it here, unlike with --askpass")
    switch("--askpass", help="ask for that password")
    add("--priv", metavar="FILE", help="the private key")
    add("--priv-passwd", metavar="PASSPHRASE", help="its passphrase")
    switch("--identities-only", help="do not offer the agent's other keys")
    switch("--key-deploy", help="add the public key to each host's authorized_keys first")
    switch("--sudo", help="run as root through sudo")
    switch("--ask-sudo-pass", help="ask for sudo's password, if it is not the login's")
    switch("-i", "--ignore-host-keys", help="trust and record a host key that is new; a changed one is still refused")
    switch("--no-host-keys", help="check no host keys at all")
    add("--ssh-option", dest="ssh_options", action="append", metavar="KEY=VALUE", help="as ssh's -o")
    add("--remote-port-forwards", metavar="FORWARDS", help="as ssh's -R, with commas between")
    add("--disable-keepalive", dest="ssh_keepalive", action="store_false", default=None, help="send no probes")
    add("--keepalive-interval", dest="ssh_keepalive_interval", type=int, metavar="SECONDS", help="default: 60")
    add("--keepalive-count-max", dest="ssh_keepalive_count_max", type=int, metavar="N", help="default: 3")
    add("--python3-bin", dest="python", metavar="PROGRAM", help="the Python of hosts that name none")
    switch(
        "--pre-flight", dest="ssh_run_pre_flight", help="run each host's ssh_pre_flight script, even if it ran before"
    )
    switch("-t", "--regen-thin", "--thin", help="send the payload, even to a host that has it")
    switch("-w", "--wipe", dest="ssh_wipe", help="remove the payload and the host's copy of the tree afterwards")
    switch("-W", "--rand-thin-dir", help="keep them in a temporary folder, and remove that")
    add("--jid", help="the job ID that -v shows")
    add("--version", action="version", version=f"natron {__version__}")
    switch("-V", "--versions-report", help="show the versions of what natron runs on")
    targets.add_job_options(parser)
    switch(*_NEEDLESS, help=argparse.SUPPRESS)
    for flag in ("--relenv", "--hard-crash"):
        switch(flag, help=argparse.SUPPRESS)
    for flag in ("extra_filerefs", *_IGNORED_VALUES):
        add(f"--{flag.replace('_', '-')}", help=argparse.SUPPRESS)
    parser.set_defaults(sudo_passwd=None)
    _add_saltfile_names(parser)
    return parser


def _add_saltfile_names(parser: Parser) -> None:
    """A Saltfile has the names of the master's options, such as ssh_user, and they arrive as flags."""
    add = partial(parser.add_argument, help=argparse.SUPPRESS, default=argparse.SUPPRESS)
    for name in ("user", "passwd", "priv", "priv_passwd", "timeout", "remote_port_forwards", "log_file"):
        add(f"--ssh-{name.replace('_', '-')}", dest=name)
    for name in ("sudo", "askpass", "key_deploy", "identities_only"):
        add(f"--ssh-{name.replace('_', '-')}", dest=name, action="store_true")
    for name in ("wipe", "run-pre-flight"):
        add(f"--ssh-{name}", action="store_true")
    for name in ("max-procs", "scan-ports", "scan-timeout", "keepalive-interval", "keepalive-count-max"):
        add(f"--ssh-{name}")
    add("--ssh-options", action="extend", type=lambda text: as_list(parse_value(text)))


def as_list(value: Data) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]
