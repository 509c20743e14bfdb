"""The installer's steps: `install FOLDER` and `remove FOLDER`, where the folder is the one that goes on the Path."""

from __future__ import annotations

import os
import sys

from natron.config import with_defaults
from natron.drivers import win_path
from natron.drivers.services import Timeouts, windows
from natron.errors import Error
from natron.fleet.minion.windows import NAME
from natron.host.registry import Key, Value
from natron.runtime import Session
from natron.util.folders import own_folders, private
from natron.util.windows import folders

assert sys.platform == "win32"


def install(commands: str) -> None:
    earlier = Key("HKLM", folders.KEY).read("Home")  # an upgrade keeps it, and so the keys
    home = earlier.data if earlier else os.path.join(os.environ["PROGRAMDATA"], "natron")
    private(home, "conf", "minion.d")
    Key("HKLM", folders.KEY).write("Home", Value(home, "REG_SZ"))
    windows.register(NAME, f'"{sys.executable}" -I -m natron minion --service -c "{home}\\conf"', "natron minion")
    win_path.add(Session(with_defaults({}), own_folders()), commands)


def remove(commands: str) -> None:
    """The keys, the configuration and the history stay."""
    host = Session(with_defaults({}), own_folders())
    if (services := windows.Windows(host, Timeouts())).exists(NAME):
        services.stop(NAME)
        windows.unregister(NAME)
    win_path.remove(host, commands)


if __name__ == "__main__":
    try:
        {"install": install, "remove": remove}[sys.argv[1]](sys.argv[2])
    except Error as error:
        sys.exit(error.describe())
