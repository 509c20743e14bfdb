"""Check the system's accounts with PAM. Every function here may block.

Only root can check another account's password. So a daemon that gives up root first starts this module as a helper,
which stays root and answers nothing but `admits`, for one service.
"""

from __future__ import annotations

import grp
import json
import os
import pwd
import signal
import socket
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec

from natron.errors import Error
from natron.util.ipc import Unavailable

_DISALLOW_NULL_AUTHTOK = 1  # or an account without a password would take any
_AT_ONCE, _LONGEST_QUESTION, _ANSWER_S = 16, 16 << 10, 120
_helper: socket.socket | None = None
helper_lost = threading.Event()


def service_of(options: Mapping[str, object]) -> str:
    return str(options.get("auth.pam.service") or "login")


def start_helper(service: str) -> None:
    """It ends when this process does, as its input is then closed. Without root, no other can take its place."""
    from natron.fleet.daemon import log  # which the helper itself does without

    def watch() -> None:
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        log.error("the helper that asks PAM has ended with the status %d, so logins fail until a restart", status)
        helper_lost.set()

    global _helper
    _helper, theirs = socket.socketpair()
    with theirs:
        command, as_input = [sys.executable, "-P", "-m", __name__, service], (os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)
        pid = os.posix_spawn(sys.executable, command, os.environ, file_actions=[as_input], setsid=True)
    threading.Thread(target=watch, daemon=True).start()


def can_check_others() -> bool:
    return bool(_helper) or not os.geteuid()


def admits(service: str, user: str, password: str | None) -> bool:
    """Tell whether the account may be used now and, if a password is given, whether that is right."""
    if not find_spec("pamela"):
        raise Error("logins by PAM need another package on the master", hint="install natron[api]")
    return _ask(_helper, user, password) if _helper else _check(service, user, password)


def _ask(helper: socket.socket, user: str, password: str | None) -> bool:
    """Each question has a connection of its own, since the answer to a wrong password takes seconds."""
    from natron.fleet.daemon import log

    ours, theirs = socket.socketpair()
    with ours, suppress(OSError):
        with theirs:
            socket.send_fds(helper, [b"?"], [theirs.fileno()])
        ours.sendall(json.dumps([user, password]).encode() + b"\n")
        if answer := ours.recv(1):
            return answer == b"y"
    if not helper_lost.is_set():
        log.error("PAM gave no answer: one of its modules has crashed, or taken over %d seconds", _ANSWER_S)
    raise Unavailable("the helper that asks PAM does not answer", hint="the log of the master or its API says why")


def _serve(service: str) -> None:
    """Each question gets a process, so that a module of PAM that crashes or hangs costs only that one its answer."""
    import multiprocessing.connection

    def answer(asker: socket.socket) -> None:
        signal.alarm(_ANSWER_S)
        user, password = json.loads(asker.makefile("rb").readline(_LONGEST_QUESTION))
        asker.sendall(b"y" if _check(service, user, password) else b"n")

    with suppress(ImportError):  # which `admits` reports
        import pamela  # noqa: F401

    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to the daemon too, which has requests to finish
    with socket.socket(fileno=0) as daemon:
        while descriptors := socket.recv_fds(daemon, 1, 1)[1]:
            while len(busy := multiprocessing.active_children()) >= _AT_ONCE:
                multiprocessing.connection.wait([each.sentinel for each in busy])
            with socket.socket(fileno=descriptors[0]) as asker:
                multiprocessing.get_context("fork").Process(target=answer, args=[asker]).start()


def _check(service: str, user: str, password: str | None) -> bool:
    import pamela

    if not user.isprintable() or "\0" in (password or ""):  # PAM would read only up to there
        return False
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


if __name__ == "__main__":
    _serve(sys.argv[1])
