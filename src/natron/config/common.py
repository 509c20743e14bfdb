"""The options of a run, which a master, a minion and a lone host all have."""

from __future__ import annotations

import os
from typing import Literal

from natron.config.schema import Count, LogLevel, Port, Schema, Seconds
from natron.util.data import Data
from natron.util.folders import own_folders


class Options(Schema):
    # The configuration itself
    id: str = ""
    """The host's ID. Without it, the file `minion_id` gives it, or else the host's full name."""
    append_domain: str | None = None
    """Added to an ID that comes from the host's name."""
    minion_id_lowercase: bool = False
    """Write such an ID in lower case."""
    minion_id_remove_domain: bool | str = False
    """Take any domain, or this one, off such an ID."""
    default_include: list[str] | None = None
    """Globs of more configuration files; by default `minion.d/*.conf` or `master.d/*.conf`."""
    include: list[str] = []
    """Globs of yet more."""
    salt_config_dir: str | None = None
    """The folder of Salt's configuration, which is read beneath this one in place of `/etc/salt`."""
    natron_home: str | None = None
    """A folder for keys, store and cache, so that several daemons can share a machine."""
    root_dir: str = "/"
    """The folder below which `log_file`, `autosign_file` and, without `natron_home`, natron's own files lie."""
    user: str | None = None
    """The account to run as. A master that root starts changes to it; anything else refuses to run as another."""

    # Logs and output
    log_level: LogLevel | None = None
    """What goes to standard error: by default `warning`, and `info` for a daemon."""
    log_file: str | None = None
    """A file that gets the log too, or syslog as `file:///dev/log`, `udp://HOST:PORT` or `tcp://HOST:PORT`."""
    log_level_logfile: LogLevel | None = None
    """What goes there; by default the same."""
    color: bool = True
    """Use colour on a terminal."""
    hard_crash: bool = False
    """Show a traceback for an error."""
    output: str = "nested"
    """The format for all but state runs."""
    output_indent: int | None = None
    """As `--out-indent`."""
    state_output: Literal[
        "full", "terse", "mixed", "changes", "filter", "full_id", "terse_id", "mixed_id", "changes_id", "filter_id"
    ] = "full"
    """How much is shown of each state."""
    state_output_diff: bool = False
    """Show only the states that have changes."""
    state_verbose: bool = True
    """Show the states that are in order too."""

    # The tree
    file_client: Literal["local", "remote", "pillar"] = "local"
    """`local` keeps `natron call` from using the configured master."""
    master: str | list[str] = "salt"
    """The master, as `HOST` or `HOST:PORT`, or a list of them."""
    file_roots: dict[str, Data] = {"base": ["/srv/salt", "/srv/spm/salt"]}
    """The folders of each environment."""
    file_ignore_glob: list[str] = []
    """Files and folders that are no part of the tree."""
    file_ignore_regex: list[str] = []
    """The same, as regular expressions."""
    fileserver_ignoresymlinks: bool = False
    """Symbolic links are no part of the tree."""
    fileserver_backend: list[str] = ["roots", "gitfs"]
    """The order of `roots` and `gitfs`."""
    gitfs_remotes: str | list[Data] = []
    """[Git remotes](../git-trees.md). `gitfs_NAME` and `git_pillar_NAME` give any of a remote's settings for all."""
    git_fetch_must_succeed: bool = True
    """A remote of states or pillar that cannot be fetched is an error. Otherwise its last good copy is used."""
    gitfs_update_interval: Seconds = 60
    """How often a master fetches them."""
    saltenv: str | None = None
    """The only environment of a run."""
    environment: str | None = None
    """Another name for `saltenv`."""
    lock_saltenv: bool = False
    """Refuse a run that asks for another environment."""
    state_top: str = "top.sls"
    """The name of the top file."""
    state_top_saltenv: str | None = None
    """The only environment whose top file counts."""
    master_tops: dict[str, Data] = {}
    """[Other sources](../pillar.md#master-tops) of what a host receives."""
    master_tops_first: bool = False
    """Their SLS files come before those of the top file."""
    top_file_merging_strategy: str = "merge"
    """How the top files of several environments combine: `merge`, `same` or `merge_all`."""
    default_top: str = "base"
    """Under `same`, the top file for environments that have none."""
    env_order: list[str] = []
    """The order in which top files are read."""
    nodegroups: dict[str, Data] = {}
    """Named targets."""

    # Rendering
    renderer: str = "jinja|yaml"
    """For a file with no `#!` line."""
    renderer_blacklist: list[str] = []
    """Renderers that are refused."""
    renderer_whitelist: list[str] = []
    """If set, all other renderers are refused."""
    jinja_env: dict[str, Data] = {}
    """Jinja's settings for [templates](../templates.md)."""
    jinja_sls_env: dict[str, Data] = {}
    """The same for SLS files."""
    jinja_trim_blocks: bool = False
    """`trim_blocks` for both."""
    jinja_lstrip_blocks: bool = False
    """`lstrip_blocks` for both."""
    allow_undefined: bool = False
    """An undefined variable is empty, and no error."""
    template_max_seconds: Seconds = 60
    """The processor time of one template. Waiting for a command does not count."""
    template_max_memory: Count = 1 << 30
    """Its memory, in bytes."""
    gpg_keydir: str | None = None
    """The keys that decrypt; by default `gpgkeys` in the configuration's folder."""
    gpg_decrypt_must_succeed: bool = True
    """A message that cannot be decrypted is an error."""
    x509_signing_policies: dict[str, Data] = {}
    """What a CA [signs](../certificates.md#signing-policies), by name."""
    ssh_signing_policies: dict[str, Data] = {}
    """The same for OpenSSH."""

    # The pillar
    pillar_roots: dict[str, Data] = {"base": ["/srv/pillar", "/srv/spm/pillar"]}
    """The folders of each environment."""
    pillarenv: str | None = None
    """The only environment of the pillar."""
    pillarenv_from_saltenv: bool = False
    """It follows a run's `saltenv`."""
    pillar_source_merging_strategy: Literal["smart", "recurse", "overwrite", "aggregate", "none"] = "smart"
    """How [sources combine](../pillar.md#merging)."""
    pillar_merge_lists: bool = False
    """Join lists when merging."""
    pillar_includes_override_sls: bool = False
    """Included files win over the file that includes them."""
    pillar_opts: bool = False
    """Put this configuration, with any passwords in it, into every pillar as `master`."""
    pillar_raise_on_missing: bool = False
    """`pillar.get` of an absent key with no default is an error."""
    ext_pillar: list[Data] = []
    """[External sources](../pillar.md#external-sources)."""
    ext_pillar_first: bool = False
    """They come before the files."""
    exclude_ext_pillar: list[str] = []
    """Sources that are skipped."""
    on_demand_ext_pillar: list[str] = ["git"]
    """Sources that `pillar.ext` may call."""
    git_pillar_branch: str | None = None
    """The branch of a pillar remote that names none."""
    git_pillar_includes: bool = True
    """One pillar remote may include the files of another."""
    decrypt_pillar: str | list[Data] = []
    """Paths below which the pillar is decrypted."""
    decrypt_pillar_default: str = "gpg"
    """The renderer that does it."""
    decrypt_pillar_delimiter: str = ":"
    """What parts the keys of those paths."""
    decrypt_pillar_renderers: list[str] = ["gpg"]
    """The renderers that may."""

    # Grains
    grains: dict[str, Data] = {}
    """Grains, laid over all others."""
    grains_blacklist: list[str] = []
    """Globs of grains that are left out."""
    grains_must_succeed: bool = True
    """No state runs while a module or function of `_grains` fails that has given grains on this host before."""
    grains_deep_merge: bool = False
    """Mappings of several origins merge."""
    enable_fqdns_grains: bool = False
    """Look up the name of every address, for the grain `fqdns`."""

    # State runs
    test: bool = False
    """Every run is a dry run, unless it says `test=False`."""
    failhard: bool = False
    """Stop at the first failure."""
    state_aggregate: bool | list[str] = False
    """Merge states of all, or of these, modules into one call."""
    state_auto_order: bool = True
    """States run in the order in which they are written."""
    state_events: bool = False
    """Send an event as each state ends."""
    state_queue: bool | int = False
    """Wait for a run in progress; a number says how many may wait."""
    state_max_parallel: Count = 0
    """How many `parallel` states run at once; 0 is any number."""
    disabled_requisites: list[str] = []
    """Requisites that are ignored."""
    global_state_conditions: dict[str, Data] | None = None
    """Targets that a host must match for the states of a module to run."""
    saltcheck_test_location: str = "saltcheck-tests"
    """The folder of a formula's [tests](../testing.md#saltcheck)."""
    saltcheck_output_details: bool = False
    """The default of each test's `output_details`."""
    saltcheck_parallel: bool = False
    """Tests run side by side, except on Windows."""
    saltcheck_processes: Count = 0
    """How many at once; 0 is one for each processor."""
    journal_run_size: Count = 256 << 20
    """The earlier contents that one run keeps for [undo](../plan.md), in bytes."""
    journal_total_size: Count = 1 << 30
    """The oldest runs are dropped beyond this."""
    journal_runs: Count = 200
    """And beyond so many."""
    backup_mode: Literal["minion", "master", "both"] | None = None
    """Keep every replaced version of a file, for `file.restore_backup`."""
    hash_type: str = "sha256"
    """The default of functions that hash."""
    archive_max_size: Count = 0
    """The bytes that an archive may unpack to; 0 leaves it to [the usual limit](../limits.md)."""
    pkg_lock_timeout: Seconds = 600
    """How long to wait for another package manager."""
    winrepo_source_dir: str = "salt://win/repo-ng/"
    """Where the tree has the [definitions of Windows' packages](../windows.md#packages)."""
    refresh_environment: bool = True
    """Follow what installs add to [the environment](../environment.md)."""
    providers: dict[str, Data] = {}
    """The [provider](../platforms.md) of `pkg`, `service` and others."""
    venv_bin: str | None = None
    """The program that makes virtual environments."""

    # Downloads
    ca_bundle: str | None = None
    """The certificates to trust, in place of the system's."""
    proxy_host: str | None = None
    """The proxy; otherwise `http_proxy` and `https_proxy` of the environment."""
    proxy_port: Port | None = None
    """Its port; by default 80."""
    proxy_username: str = ""
    """The login there."""
    proxy_password: str = ""
    """Its password."""
    no_proxy: list[str] = []
    """Hosts to reach directly, beside those in the environment's `no_proxy`."""

    # What may run
    cmd_blacklist_glob: list[str] = []
    """Commands that [an operator may not run](../configuration.md#restrictions)."""
    cmd_whitelist_glob: list[str] = []
    """If set, the only ones that they may."""
    minion_blackout: bool = False
    """A minion [refuses jobs](../configuration.md#restrictions)."""
    minion_blackout_whitelist: list[str] = []
    """The functions that it still runs."""
    disable_modules: list[str] = []
    """Modules of functions that are refused."""
    whitelist_modules: list[str] = []
    """If set, all others are refused."""
    whitelist_state_modules: list[str] = []
    """The same for modules of states."""
    disable_returners: list[str] = []
    """Returners that are refused."""
    extmod_blacklist: dict[str, Data] = {}
    """For each kind, such as `modules`, the [tree's own modules](../extending.md) that are not loaded."""
    extmod_whitelist: dict[str, Data] = {}
    """For each kind, the only ones that are."""

    # Folders of custom modules, beside the tree's own
    module_dirs: list[str] = []
    """Functions."""
    states_dirs: list[str] = []
    """States."""
    grains_dirs: list[str] = []
    """Grains."""
    utils_dirs: list[str] = []
    """Code for the others."""
    render_dirs: list[str] = []
    """Renderers."""
    returner_dirs: list[str] = []
    """Returners."""
    pillar_dirs: list[str] = []
    """External pillar sources."""
    runner_dirs: list[str] = []
    """Runners."""
    beacons_dirs: list[str] = []
    """Beacons."""
    proxy_dirs: list[str] = []
    """Drivers of devices."""
    sdb_dirs: list[str] = []
    """Drivers of sdb."""
    engines_dirs: list[str] = []
    """Engines."""
    extension_dir: str | None = None
    """Where `natron extension add` puts [Salt's extensions](../extensions.md)."""

    def extension_folder(self) -> str:
        """Root's lies beside its private folder, since a master that runs as another user must read it."""
        home = self.natron_home or os.environ.get("NATRON_HOME")
        return self.extension_dir or (os.path.join(home, "extensions") if home else f"{own_folders().state}-extensions")

    def module_folders(self, kind: str) -> list[str]:
        """Return the folders that hold custom modules of a kind, besides the tree's own `_KIND`."""
        irregular = {"modules": "module", "renderers": "render", "returners": "returner", "runners": "runner"}
        return self.get(f"{irregular.get(kind, kind)}_dirs") or []

    def config_paths(self, name: str) -> list[str]:
        """Return where a file beside the configuration may lie, the strongest place first."""
        folders = [self.get("config_dir") or "/etc/salt", *self.get("__lower_config_dirs__", ())]
        return [os.path.join(folder, name) for folder in folders]

    def config_path(self, name: str) -> str:
        """Return the first of `config_paths` that exists, or else where to make it."""
        paths = self.config_paths(name)
        return next(filter(os.path.lexists, paths), paths[0])
