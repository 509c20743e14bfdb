"""What runners and the requests of commands work with."""

from __future__ import annotations

from typing import NamedTuple

from natron.config.master import MasterOptions
from natron.fleet.master.access.audit import Audit
from natron.fleet.master.events import Events
from natron.fleet.master.identity import Identity
from natron.fleet.master.jobs.delivery import Dispatcher
from natron.fleet.master.jobs.targets import Targets
from natron.fleet.master.minions.enrolment import Enrolment
from natron.fleet.master.minions.mine import Mine
from natron.fleet.master.minions.minion_keys import MinionKeys
from natron.fleet.master.minions.pushed_files import PushedFiles
from natron.fleet.master.minions.router import Router
from natron.fleet.master.rollouts.holds import Holds
from natron.fleet.master.rollouts.record import Rollouts
from natron.fleet.master.rollouts.releases import Releases
from natron.fleet.master.storage.history import History
from natron.fleet.master.storage.records import Records
from natron.fleet.master.storage.store import Store
from natron.fleet.master.tree.new_secrets import NewSecrets
from natron.fleet.master.tree.snapshots import Snapshots
from natron.remote.site import Site


class Context(NamedTuple):
    options: MasterOptions
    identity: Identity
    store: Store
    records: Records
    history: History
    events: Events
    keys: MinionKeys
    enrolment: Enrolment
    router: Router
    targets: Targets
    mine: Mine
    dispatcher: Dispatcher
    site: Site
    snapshots: Snapshots
    rollouts: Rollouts
    holds: Holds
    releases: Releases
    new_secrets: NewSecrets
    pushed_files: PushedFiles
    audit: Audit
