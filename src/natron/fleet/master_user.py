"""Run the master as the option `user`. Its folders then lie apart from root's, which are closed to other accounts."""

from __future__ import annotations

import os
import pwd
import sys
from contextlib import suppress

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.util.folders import own_folders, private


def home(options: MasterOptions) -> str | None:
    """Return the master's `natron_home`. Once it has a home apart it keeps to it, whatever becomes of `user`."""
    apart = _home_apart(options)
    return apart if os.access(apart, os.R_OK) else options.natron_home


def user_socket(options: MasterOptions) -> str:
    """Return where the master listens for other accounts."""
    shared = options.natron_home or os.environ.get("NATRON_HOME")
    return os.path.join(os.path.join(shared, "run") if shared else "/run/natron", "master.sock")


def prepare_user_socket(options: MasterOptions) -> str | None:
    """Make that socket's folder while the master is still root. Without rules for anybody, there is no socket."""
    from natron.fleet.daemon import log

    if not (options.publisher_acl or options.external_auth) or sys.platform != "linux":
        return None
    folder = os.path.dirname(path := user_socket(options))
    try:
        os.makedirs(folder, exist_ok=True)
        os.chmod(folder, 0o755)
        with suppress(KeyError):  # which `become` reports
            os.chown(folder, pwd.getpwnam(options.user).pw_uid if options.user and not os.geteuid() else -1, -1)
    except OSError as error:
        log.warning("other accounts cannot use the master, since %s is not its own: %s", folder, error.strerror)
        return None
    return path


def become(options: MasterOptions) -> None:
    """Give the master's files to the configured account, and go on as that account."""
    options.extension_dir = options.extension_folder()  # root's, wherever the master's home then is
    account = _account(options)
    if account and not os.geteuid() and (account.pw_uid or os.path.isdir(_home_apart(options))):
        _hand_over(options, account)
        _switch(options, account)
        if not os.access(_home_apart(options), os.W_OK):
            raise Error(f"{account.pw_name} cannot reach {_home_apart(options)}")
    options.natron_home = home(options)


def join(options: MasterOptions) -> None:
    """Go on as the master's account, in a daemon beside it. The master may not have made its home yet."""
    if not os.geteuid() and (account := _account(options)) and account.pw_uid:
        _switch(options, account)
        options.natron_home = _home_apart(options)


def _account(options: MasterOptions) -> pwd.struct_passwd | None:
    try:
        account = pwd.getpwnam(options.user) if options.user else pwd.getpwuid(os.geteuid())
    except KeyError:
        if not options.user:
            return None
        raise Error(f"the option user names {options.user}, and there is no such account") from None
    if os.geteuid() and account.pw_uid not in (0, os.geteuid()):
        raise Error(f"the master is to run as {options.user}", hint="start it as root, or as that user")
    return account


def _switch(options: MasterOptions, account: pwd.struct_passwd) -> None:
    from natron.fleet.access import pam

    if account.pw_uid and options.external_auth.get("pam"):
        pam.start_helper(pam.service_of(options))
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    os.environ.update(HOME=account.pw_dir, USER=account.pw_name, LOGNAME=account.pw_name)
    os.chdir("/")
    if not os.access(__file__, os.R_OK):
        raise Error(f"{account.pw_name} cannot reach {os.path.dirname(__file__)}")


def _home_apart(options: MasterOptions) -> str:
    shared = options.natron_home or os.environ.get("NATRON_HOME")
    return os.path.join(shared, "master") if shared else "/var/lib/natron-master"


def _hand_over(options: MasterOptions, account: pwd.struct_passwd) -> None:
    from natron.fleet.daemon import claim_folder

    apart, earlier = _home_apart(options), os.path.join(own_folders(options.natron_home).state, "master")
    if os.path.isdir(earlier) and not os.path.isdir(os.path.join(apart, "state", "master")):
        os.close(claim_folder(earlier, "master"))
        os.rename(earlier, os.path.join(private(apart, "state"), "master"))
    os.makedirs(os.path.dirname(apart), exist_ok=True)
    os.makedirs(apart, mode=0o700, exist_ok=True)
    if os.stat(apart).st_uid != account.pw_uid:
        for _, folders, files, descriptor in os.fwalk(apart):
            for name in (*folders, *files):
                os.chown(name, account.pw_uid, account.pw_gid, dir_fd=descriptor, follow_symlinks=False)
        os.chown(apart, account.pw_uid, account.pw_gid)  # last, so that a start that is cut short is made good
