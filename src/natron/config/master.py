"""The options of a master and of the commands that read its configuration, beside those of a run."""

from __future__ import annotations

from typing import Literal

from natron.config.common import Options
from natron.config.schema import Count, Port, Seconds
from natron.util.data import Data


class MasterOptions(Options):
    # The broker and the store
    interface: str = "0.0.0.0"
    """The address at which the broker listens."""
    publish_port: Port = 4505
    """Its port."""
    nats_server: str = "nats-server"
    """Its program."""
    broker: list[str] = []
    """The nodes of an [external cluster](../fleet.md#several-masters)."""
    reconnect_grace: Seconds | None = None
    """How long absent minions are waited for after a start: by default 11, and 0.01 more a minion past 100."""
    keep_jobs_seconds: Seconds | None = None
    """How long jobs, returns and events are kept; 0 is for ever."""
    keep_jobs: Seconds = 24
    """The same in hours, if that is not set."""
    keep_jobs_bytes: Count | None = None
    """How much of them is kept, the oldest going first: by default 10 GiB, or a quarter of a smaller disk."""

    # Keys
    auto_accept: bool = False
    """Accept every new key."""
    open_mode: bool = False
    """Even let a new key take a known ID."""
    autosign_file: str | None = None
    """A file of the IDs to accept: one ID, glob or regular expression a line."""
    autoreject_file: str | None = None
    """The same, of those to reject."""
    file_recv: bool = False
    """Minions may send files with `cp.push`."""
    file_recv_max_size: Count = 100
    """The largest of those, in MiB."""
    allow_minion_key_revoke: bool = True
    """A minion may leave by `saltutil.revoke_auth`."""
    preserve_minion_cache: bool = False
    """Keep the grains and the mine of a deleted key."""

    # Serving
    fileserver_followsymlinks: bool = False
    """Serve files that a link leads to outside the file roots."""
    pillar_safe_render_error: bool = True
    """A minion learns the file and line of a pillar error, and not its text."""
    worker_threads: Count = 0
    """Processes that render pillar; 0 is one a processor."""
    releases: Literal["pinned", "live"] | None = None
    """`pinned` keeps each host on a [release](../releases.md) until a rollout moves it; only `live` ends that."""
    keep_releases_seconds: Seconds = 604800
    """How long a release is kept once no host is on it."""
    stale_after_seconds: Seconds = 172800
    """A host that has applied no highstate for so long is [stale](../status.md)."""

    # Defaults of `natron exec`
    timeout: Seconds = 10
    """How long a connected minion may stay silent."""
    batch: str | None = None
    """Run every job in batches of this size, a number or a percentage."""
    batch_safe_limit: Count = 0
    """With so many targets or more, run in batches."""
    batch_safe_size: str = "8"
    """The size of those batches."""
    cli_summary: bool = False
    """End with counts, and the hosts that failed or are missing."""
    show_jid: bool = False
    """Print the job ID."""
    show_timeout: bool = True
    """Print the hosts that are missing."""

    # Automation
    reactor: str | list[Data] = []
    """[Reactions](../events.md) by tag, or a file of them."""
    reactor_rate_limit: Seconds = 600
    """Reactions of one file to one sender within a minute."""
    engines: list[Data] | dict[str, Data] = []
    """`reactor`, `thorium`, and the [engines](../extensions.md#engines) of the tree and of extensions."""
    thorium_roots: dict[str, Data] = {"base": ["/srv/thorium"]}
    """The folders of Thorium's tree."""
    thorium_top: str = "top.sls"
    """Its top file."""
    thoriumenv: str | None = None
    """Its environment."""
    thorium_interval: Seconds = 0.5
    """The time between its rounds."""
    schedule: dict[str, Data] = {}
    """[Scheduled runners](../schedules.md)."""
    presence_events: bool = False
    """Send events as minions come and go."""
    loop_interval: Seconds = 60
    """The time between them."""
    max_runner_processes: Count = 64
    """Runners that have a process of their own; more wait their turn."""

    # Returners
    event_return: list[str] = []
    """The [returners](../returners.md) that get every event."""
    event_return_whitelist: list[str] = []
    """If set, only those whose tags match one of these globs."""
    event_return_blacklist: list[str] = []
    """None whose tag matches one of these."""
    master_job_cache: str = "local_cache"
    """A returner that gets a copy of every job and return."""

    # What minions may ask for
    peer: dict[str, Data] = {}
    """The functions that minions may [call on each other](../fleet.md#minions-that-call-each-other)."""
    peer_run: dict[str, Data] = {}
    """The runners that they may call."""

    # Roles
    publisher_acl: dict[str, Data] = {}
    """What the master's [other accounts](../roles.md) may do."""
    publisher_acl_blacklist: dict[str, Data] = {}
    """The `users` who may do nothing, and the `modules` that nobody may call."""
    sudo_acl: bool = False
    """`publisher_acl` also holds for those who come through sudo."""

    # The API
    rest_cherrypy: dict[str, Data] = {}
    """Where and how [it listens](../api.md)."""
    external_auth: dict[str, Data] = {}
    """Who may do what."""
    netapi_enable_clients: list[str] = []
    """The clients that may be used."""
    permissive_acl: bool = False
    """The rules of `*` are added to a user's own."""
    token_expire: Seconds = 43200
    """How long a login lasts."""
    token_expire_user_override: bool | dict[str, Data] = False
    """Who may choose that."""

    # SSH
    roster: list[str] = ["flat"]
    """The kinds of [roster](../rosters.md)."""
    roster_file: list[str] = []
    """Their files."""
    roster_defaults: dict[str, Data] = {}
    """Settings for every host."""
    roster_order: dict[str, Data] = {}
    """Under `host`, the addresses that the `cache` roster prefers."""
    ssh_config_file: str | None = None
    """The file of the `sshconfig` roster."""
    ssh_scan_ports: list[str] = ["22"]
    """The ports of the `scan` roster."""
    ssh_scan_timeout: Seconds = 1
    """How long it waits for each."""
    ssh_list_nodegroups: dict[str, Data] = {}
    """Named lists of hosts."""
    ssh_user: str | None = None
    """The `user` of hosts that name none."""
    ssh_port: Port | None = None
    """Likewise `port`."""
    ssh_passwd: str | None = None
    """Likewise `passwd`."""
    ssh_priv: str | None = None
    """Likewise `priv`."""
    ssh_priv_passwd: str | None = None
    """Likewise `priv_passwd`."""
    ssh_sudo: bool | None = None
    """Likewise `sudo`."""
    ssh_sudo_user: str | None = None
    """Likewise `sudo_user`."""
    ssh_timeout: Seconds | None = None
    """Likewise `timeout`."""
    ssh_identities_only: bool | None = None
    """Likewise `identities_only`."""
    ssh_remote_port_forwards: str | list[str] | None = None
    """Likewise `remote_port_forwards`."""
    ssh_options: list[str] | None = None
    """Likewise values for ssh's `-o`."""
    ssh_pre_flight: str | None = None
    """Likewise a script to run first."""
    thin_dir: str | None = None
    """Likewise the folder of the payload."""
    ssh_run_pre_flight: bool = False
    """Run that script even if it ran before."""
    ssh_minion_opts: dict[str, Data] = {}
    """The configuration of every host."""
    ssh_max_procs: Count = 25
    """Hosts at a time."""
    ssh_wipe: bool = False
    """Remove the payload and the host's copy of the tree afterwards."""
    ssh_keepalive: bool = True
    """Probe a silent connection."""
    ssh_keepalive_interval: Count = 60
    """Seconds between probes."""
    ssh_keepalive_count_max: Count = 3
    """So many may go unanswered."""
    ssh_control_persist: Count = 60
    """Seconds for which a connection stays open for the next command."""
    ignore_host_keys: bool = False
    """Trust and record a host key that is new. A changed one is still refused."""
    no_host_keys: bool = False
    """Check no host keys at all."""
    pki_dir: str = "/etc/salt/pki/master"
    """Salt's key `ssh/salt-ssh.rsa` in it is offered, if it exists."""
