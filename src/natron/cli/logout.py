"""`natron logout`: end the logins of `natron login` and of -T."""

from __future__ import annotations

import os
from contextlib import suppress

from natron.cli import connection
from natron.cli.common import Parser
from natron.errors import Error
from natron.fleet.transports import Api, Transport, UserSocket
from natron.util.ipc import Denied


def main(words: list[str]) -> int:
    Parser("logout", "", one_host=False).parse_args(words)
    masters: list[Transport] = []
    for name, kind in ((connection.API_LOGIN, Api), (connection.SOCKET_LOGIN, UserSocket)):
        if login := connection.kept(name):
            masters.append(kind(**login))
            os.unlink(connection.kept_at(name))
    for master in masters:
        try:
            with suppress(Denied):  # it has ended already
                master.log_out()
        except Error as error:
            raise Error(f"the token is forgotten here, but is good until it expires: {error.message}") from None
    print("Logged out." if masters else "There is no login.")
    return 0
