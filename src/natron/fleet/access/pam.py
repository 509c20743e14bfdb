"""Check the system's accounts with PAM. Every function here may block."""

from __future__ import annotations

import grp
import os
import pwd
from contextlib import suppress

from natron.errors import Error

_DISALLOW_NULL_AUTHTOK = 1  # or an account without a password would take any


def admits(service: str, user: str, password: str | None) -> bool:
    """Tell whether the account may be used now and, if a password is given, whether that is right."""
    if not user.isprintable() or "\0" in (password or ""):  # PAM would read only up to there
        return False
    try:
        import pamela
    except ImportError:
        raise Error("logins by PAM need another package on the master", hint="install natron[api]") from None
    # pamela.authenticate passes no flags, and check_account talks to the terminal.
    conversation = pamela.new_simple_password_conv([] if password is None else [password], "utf-8")
    try:
        handle = pamela.pam_start(service, user, conversation)
        problem = password is not None and pamela.PAM_AUTHENTICATE(handle, _DISALLOW_NULL_AUTHTOK)
        pamela.pam_end(handle, problem or pamela.PAM_ACCT_MGMT(handle, _DISALLOW_NULL_AUTHTOK))
    except pamela.PAMError:
        return False
    return True


def exists(user: str) -> bool:
    with suppress(KeyError, ValueError):
        return bool(pwd.getpwnam(user))
    return False


def groups(user: str) -> list[str]:
    names = []
    for number in os.getgrouplist(user, pwd.getpwnam(user).pw_gid) if exists(user) else ():
        with suppress(KeyError):
            names.append(grp.getgrgid(number).gr_name)
    return sorted(names)
