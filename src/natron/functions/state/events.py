"""Wait for events on this machine."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice

from natron.drivers import local_events
from natron.errors import Error
from natron.host import Host


def event(
    host: Host, tagmatch: str = "*", count: int = -1, quiet: bool = False, pretty: bool = False, node: str = "minion"
) -> None:
    """Print what `event.fire` and `event.send` raise on this machine, and return after `count` of them.

    tagmatch: A glob or a regular expression.
    Example: 'myco/*' count=1
    """
    if node != "minion":
        raise Error("only this machine's events can be watched here", hint="on the master: natron run state.event")
    wanted = ((tag, data) for tag, data in local_events.listen(host) if _matches(tag, tagmatch))
    for tag, data in islice(wanted, None if count < 0 else count):
        if not quiet:
            print(f"{' '.join(tag.split())}\t{json.dumps(data, indent=4 if pretty else None)}", flush=True)


def _matches(tag: str, pattern: str) -> bool:
    with suppress(re.error):
        return fnmatchcase(tag, pattern) or bool(re.fullmatch(pattern, tag))
    return False
