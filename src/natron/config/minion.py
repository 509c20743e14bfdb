"""The options of a minion and of a proxy, beside those of a run."""

from __future__ import annotations

from typing import Literal

from natron.config.common import Options
from natron.config.schema import Port, Seconds
from natron.util.data import Data


class MinionOptions(Options):
    # The link to the master
    publish_port: Port = 4505
    """The port of a `master` that names none."""
    master_finger: str | None = None
    """The fingerprint of the only master to trust. Without it, that is the first one met."""
    master_type: str = "str"
    """`disable` runs the schedule and the beacons with no master. A list in `master` needs no `failover`."""
    heartbeat_interval: Seconds = 20
    """A link on which nothing arrives for twice as long is made anew."""
    process_count_max: int = -1
    """How many jobs run at once; more wait their turn."""

    # What it does by itself
    startup_states: Literal["highstate", "sls", "top"] | None = None
    """What to apply after the first connection."""
    sls_list: list[str] = []
    """The SLS files for `sls`."""
    top_file: str | None = None
    """The top file for `top`."""
    start_event_grains: list[str] = []
    """Grains that the start event carries."""
    enable_legacy_startup_events: bool = True
    """Send `minion_start` as well as `salt/minion/ID/start`."""
    schedule: dict[str, Data] = {}
    """[Scheduled jobs](../schedules.md)."""
    schedule_returner: list[str] = []
    """Returners for all of them."""
    scheduler_before_connect: bool = False
    """Begin with this configuration's jobs, before a master is reached."""
    whens: dict[str, Data] = {}
    """Names for times."""
    beacons: dict[str, Data] = {}
    """[Beacons](../schedules.md)."""
    beacons_before_connect: bool = False
    """Begin with this configuration's beacons, before a master is reached."""
    loop_interval: Seconds = 1
    """The time between rounds of the beacons."""
    engines: list[Data] | dict[str, Data] = []
    """[Engines](../extensions.md#engines) of the tree and of extensions."""
    mine_functions: dict[str, Data] = {}
    """What the minion puts into the mine."""
    mine_enabled: bool = True
    """Whether they run."""
    mine_interval: Seconds = 60
    """Minutes between their runs. They also run at each connection."""
    mine_return_job: bool = False
    """The timed runs enter the job history."""


class ProxyOptions(MinionOptions):
    # Devices
    proxy: dict[str, Data] = {}
    """The device's settings, beneath those of its pillar."""
    proxy_always_alive: bool = True
    """False shuts the connection down after each job."""
    proxy_keep_alive: bool = True
    """Check each device, and reconnect it."""
    proxy_keep_alive_interval: Seconds = 1
    """Minutes between those checks."""
    proxy_merge_grains_in_module: bool = True
    """Call the driver's `grains()`."""
