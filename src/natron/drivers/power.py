"""Restarting and halting the machine."""

from __future__ import annotations

import sys

from natron.host import Host


def shutdown(host: Host, unix: str, windows: str, minutes: int | None) -> str:
    if sys.platform == "win32":
        return host.run(["shutdown", windows, "/t", str(60 * (minutes or 0))]).stdout
    return host.run(["shutdown", unix, f"+{minutes}" if minutes else "now"]).stdout
