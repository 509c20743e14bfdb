"""Find the master for a command, and the way in that this user has."""

from __future__ import annotations

import argparse
import atexit
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from natron.cli.common import Parser, read_master_config
from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import client, master_user
from natron.fleet.client import MasterSocket
from natron.util.folders import is_root
from natron.util.ipc import Denied

if TYPE_CHECKING:
    from natron.fleet.transports import Api, Transport

API_LOGIN, SOCKET_LOGIN = "login.json", "token.json"


def add_options(parser: Parser, *, short_flag: bool = True) -> None:
    add_credentials(parser, short_flag=short_flag)
    parser.add_argument("-T", "--make-token", action="store_true", help="keep that login for later commands")


def add_credentials(parser: Parser, *, short_flag: bool = True) -> None:
    add, flags = parser.add_argument, ["-a"] * short_flag + ["--auth", "--eauth", "--external-auth"]
    add(*flags, dest="eauth", metavar="pam|ldap", help="log in with a password")
    add("--username", metavar="NAME", help="for that login; it is asked for otherwise")
    add("--password", metavar="WORD", help="the same; other accounts can see it in the list of processes")


def connect(args: argparse.Namespace) -> tuple[MasterOptions, MasterSocket]:
    """Return the options that bear on the command, and its master."""
    if not args.eauth and (args.make_token or args.username or args.password):
        raise Error("-T, --username and --password need an eauth", hint="add --auth=pam or --auth=ldap")
    master: Transport | None = _api(args)
    if not master:
        options = _local_options(args)
        path = master_user.user_socket(options)
        if not args.eauth and (resumed := _resume(path)):
            return resumed
        is_own = is_root() or os.access(client.master_folder(options), os.W_OK)
        if not args.eauth and (is_own or not _serves_others(options)):
            return options, client.connect(options)
        from natron.fleet.transports import UserSocket

        master = UserSocket(path)
    if args.eauth:
        master.log_in(args.eauth, *credentials(args))
        if args.make_token:
            keep(master)
        else:
            atexit.register(_log_out, master)
    return MasterOptions(master.ask("settings")), master


def credentials(args: argparse.Namespace) -> tuple[str, str]:
    import getpass

    def read(prompt: str, *, hidden: bool) -> str:
        if sys.stdin.isatty() and hidden:
            return getpass.getpass(prompt)
        print(prompt * sys.stdin.isatty(), end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise Error(f"there is no {prompt.rstrip(': ')}", hint="give it on standard input")
        return line.rstrip("\r\n")

    name = args.username or read("username: ", hidden=False)
    return name, read("password: ", hidden=True) if args.password is None else args.password


def keep(master: Transport) -> None:
    from natron.fleet import stored
    from natron.fleet.transports import Api

    path = kept_at(API_LOGIN if isinstance(master, Api) else SOCKET_LOGIN)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    stored.write(path, {key: value for key, value in vars(master).items() if not key.startswith("_")})


def kept(name: str) -> dict[str, str] | None:
    if not os.path.exists(kept_at(name)):
        return None
    from natron.fleet import stored

    return stored.read(kept_at(name))


def kept_at(name: str) -> str:
    return os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "natron-login", name)


def trusting(api: Api, ca_file: str | None, fingerprint: str | None) -> Api:
    if ca_file:
        with open(ca_file, encoding="utf-8-sig", errors="replace") as stream:
            api.authority = stream.read() or "empty"  # which must not mean the system's
    elif fingerprint:
        api.pin(fingerprint)
    return api


def _api(args: argparse.Namespace) -> Api | None:
    """`-c` names a master on this machine, so a login elsewhere does not count then."""
    if args.config_dir:
        return None
    url, token = (os.environ.get(name, "").strip() for name in ("NATRON_URL", "NATRON_TOKEN"))
    if (url or token) and not (url and (token or args.eauth)):
        raise Error("NATRON_URL and NATRON_TOKEN go together, and one of them is empty")
    if not url and not (login := kept(API_LOGIN)):
        return None
    from natron.fleet.transports import Api

    if url:
        api = Api(url, token)
        api.renewal = "put a valid token into NATRON_TOKEN; `natron run token.create` makes one"
        return trusting(api, os.environ.get("NATRON_CA"), os.environ.get("NATRON_FINGERPRINT"))
    return Api(**login or {})


def _local_options(args: argparse.Namespace) -> MasterOptions:
    """The master's configuration may hold passwords, so other accounts need not be able to read it."""
    try:
        return read_master_config(args)
    except (Error, PermissionError):
        if is_root() or args.config_dir or not _serves_others(usual := MasterOptions()):
            raise
        return usual


def _serves_others(options: MasterOptions) -> bool:
    """The socket's folder stays while the master is stopped."""
    return os.path.isdir(os.path.dirname(master_user.user_socket(options)))


def _resume(path: str) -> tuple[MasterOptions, MasterSocket] | None:
    """Use the token of an earlier -T. Once that has ended, the account's own rules hold again."""
    if not (login := kept(SOCKET_LOGIN)) or login["path"] != path:
        return None
    from natron.fleet.transports import UserSocket

    master = UserSocket(**login)
    try:
        return MasterOptions(master.ask("settings")), master
    except Denied:
        os.unlink(kept_at(SOCKET_LOGIN))
        raise Error("the login of -T has ended, so nothing was done", hint="log in again, or repeat this") from None


def _log_out(master: Transport) -> None:
    with suppress(Error):
        master.log_out()
