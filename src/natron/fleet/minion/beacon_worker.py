"""The worker that watches a minion's beacons. It is there only while there are some."""

from __future__ import annotations

import time
from contextlib import closing, suppress

from natron.beacons.loop import BeaconLoop
from natron.errors import Error
from natron.fleet.minion.worker import Workers
from natron.remote import portable
from natron.util.ipc import Gone


def stand(workers: Workers, name: str) -> None:
    """Go on for as long as the daemon knows a sentry of this name, which a later daemon does not."""
    beacons = revision = None
    with closing(BeaconLoop()) as rounds, suppress(Gone, KeyboardInterrupt):
        while orders := workers.link.client.ask("beacons", name=name):
            if orders != (beacons, revision):
                rounds.set(host := workers.open_host(), orders[0], reload=orders[1] != revision)
                beacons, revision = orders
            for ending, data in rounds.make():
                tag = f"salt/beacon/{host.options['id']}/{ending}"
                try:
                    workers.link.client.ask("event", tag=portable(tag), beside=portable(data))
                except Gone:
                    return
                except Error as error:
                    host.log("warning", f"the event {tag!r} is lost: {error.message}")
            time.sleep(max(0.05, float(workers.options.get("loop_interval", 1))))
