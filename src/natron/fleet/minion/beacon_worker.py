"""Watch a minion's beacons, in a worker that is there only while there are some."""

from __future__ import annotations

import time
from contextlib import closing, suppress

from natron.beacons.loop import BeaconLoop
from natron.errors import Error
from natron.fleet.minion.worker import Workers
from natron.remote import portable
from natron.util.ipc import Gone


def watch(workers: Workers, name: str) -> None:
    """Go on for as long as the daemon knows a worker of this name, which a later daemon does not."""
    beacons = revision = None
    with closing(BeaconLoop()) as loop, suppress(Gone, KeyboardInterrupt):
        while given := workers.daemon.ask("beacons", name=name):
            if given != (beacons, revision):
                loop.set(host := workers.open_host(), given[0], reload=given[1] != revision)
                beacons, revision = given
            for ending, data in loop.make():
                tag = f"salt/beacon/{host.options['id']}/{ending}"
                try:
                    workers.daemon.ask("event", tag=portable(tag), beside=portable(data))
                except Gone:
                    return
                except Error as error:
                    host.log("warning", f"the event {tag!r} is lost: {error.message}")
            time.sleep(max(0.05, workers.options.loop_interval))
