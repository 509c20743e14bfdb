"""apt and dpkg."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from natron.drivers.packages import choose
from natron.drivers.packages.apt_sources import FOLDER, MAIN_FILE
from natron.drivers.packages.manager import Exact, Inventory, Manager, Options, Refreshed, flags, grouped
from natron.drivers.packages.versions import compare_deb
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob, Files
from natron.util.data import Data
from natron.util.folders import private

STATUS = "/var/lib/dpkg/status"
JOURNAL = "/var/lib/dpkg/updates"  # the changes that dpkg has not yet merged into STATUS
UNFINISHED = ("half-installed", "unpacked", "half-configured")
USABLE = ("installed", "triggers-awaited", "triggers-pending")
REFRESH_STAMPS = ("/var/lib/apt/periodic/update-success-stamp", "/var/lib/apt/lists")


class Entry(NamedTuple):
    version: str
    selection: str  # install, hold, deinstall or purge
    state: str
    stanza: str


class Database(NamedTuple):
    entries: dict[str, Entry]
    installed: Inventory
    architecture: str


def field(stanza: str, name: str) -> str:
    return f"\n{stanza}".partition(f"\n{name}: ")[2].partition("\n")[0].strip()


def parse_status(text: str) -> Database:
    stanzas = [stanza for stanza in text.split("\n\n") if stanza.strip()]
    native = next((field(each, "Architecture") for each in stanzas if field(each, "Package") == "dpkg"), "")
    entries = {}
    for stanza in stanzas:
        name, architecture, status = (field(stanza, key) for key in ("Package", "Architecture", "Status"))
        selection, _, state = [*status.split(), "", "", ""][:3]
        qualified = name if architecture in (native, "all", "") else f"{name}:{architecture}"
        entries[qualified] = Entry(field(stanza, "Version"), selection, state, stanza)
    return Database(entries, {name: [each.version] for name, each in entries.items() if each.state in USABLE}, native)


def apt_only(host: Host, ability: str) -> Apt:
    """Return the manager for what no other can do."""
    manager = choose(host)
    if not isinstance(manager, Apt):
        raise manager.lacks(ability)
    return manager


class Apt(Manager):
    name = "apt"
    honours = "fromrepo skip_verify reinstall downloadonly install_recommends no_recommends force_conf_new force_yes"
    lock_message = r"Could not get lock|(locked|lock was locked) by another process"
    variables: ClassVar[Mapping[str, str]] = {
        "DEBIAN_FRONTEND": "noninteractive",
        "APT_LISTBUGS_FRONTEND": "none",
        "APT_LISTCHANGES_FRONTEND": "none",
        "UCF_FORCE_CONFFOLD": "1",
    }
    compare = staticmethod(compare_deb)

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._stamp: tuple[int, ...] = ()
        self._database = parse_status("")

    def database(self) -> Database:
        """dpkg renames a new file into place at each change, so the old one need not be read again."""
        info = self.host.files.stat(STATUS)
        if info is None:
            raise Error(f"{STATUS} does not exist, so this system has no apt")
        journal = [f"{JOURNAL}/{name}" for name in self.host.files.names(JOURNAL) if name.isdecimal()]
        stamp = (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns, len(journal))
        if stamp != self._stamp:
            texts = (self.host.files.text(path) or "" for path in (STATUS, *journal))
            self._stamp, self._database = stamp, parse_status("\n\n".join(texts))
        return self._database

    def read_inventory(self) -> Inventory:
        return self.database().installed

    def normal_name(self, name: str) -> str:
        plain, colon, architecture = name.rpartition(":")
        return plain if colon and architecture in ("all", "any", self.database().architecture) else name

    def providers(self, capability: str) -> list[str]:
        entries = self.database().entries
        provided = {name: field(entries[name].stanza, "Provides") for name in self.inventory()}
        return [name for name, text in provided.items() if capability in re.findall(r"(?:^|,)\s*([^\s,]+)", text)]

    def leftovers(self) -> Inventory:
        return {name: [each.version] for name, each in self.database().entries.items() if each.state == "config-files"}

    def unfinished(self) -> Inventory:
        return {name: [each.version] for name, each in self.database().entries.items() if each.state in UNFINISHED}

    def held(self) -> set[str]:
        return {name for name, entry in self.database().entries.items() if entry.selection == "hold"}

    def set_held(self, names: Sequence[str], held: bool) -> None:
        self.run(["apt-mark", "hold" if held else "unhold", "--", *names])

    def available(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        release = ["-t", options.fromrepo] if options.fromrepo else []
        policy = self.run(["apt-cache", "-q", *release, "policy", "--", *names]).stdout
        offers = {}
        for name, body in re.findall(r"^(\S+):\n((?: .*\n)*)", policy, re.MULTILINE):
            candidate = re.findall(r"Candidate: ([^\s(]+)", body)
            priorities = re.findall(r"^ (?:\*\*\*|   ) (\S+) (\d+)", body, re.MULTILINE)  # a negative one forbids
            listed = [version for version, _ in sorted(priorities, key=lambda pair: -int(pair[1]))]
            if candidate or listed:
                offers[self.normal_name(name)] = list(dict.fromkeys(candidate + listed))
        return offers

    def upgrades(self, options: Options, *, dist_upgrade: bool) -> dict[str, str]:
        moves = self.simulate("dist-upgrade" if dist_upgrade else "upgrade", options)
        return {self.normal_name(name): new for name, new in re.findall(r"^Conf (\S+) \((\S+)", moves, re.MULTILINE)}

    def update_indexes(self, options: Options) -> Refreshed:
        # apt-get exits with 0 when it cannot reach a server, and touches its own stamps all the same.
        self._note_refresh("failed")
        output = self.fetch_indexes(["apt-get", "-q", "update"], options, warning="W: Failed to fetch")
        self._note_refresh("done")
        lines = re.findall(r"(?m)^(Get|Hit|Ign|Err):\d+ (.*?)(?: \[[^]]*B])?$", output)
        return {name: None if word == "Hit" else word == "Get" for word, name in lines}

    def index_age(self) -> float:
        files = Files()
        if files.text(self._last_refresh) == "failed":
            return float("inf")
        sources = [MAIN_FILE, FOLDER, *(f"{FOLDER}/{name}" for name in files.names(FOLDER))]
        refreshed, edited = (
            max((info.st_mtime for info in map(files.stat, paths) if info), default=0)
            for paths in ([*REFRESH_STAMPS, self._last_refresh], sources)
        )
        return time.time() - refreshed if refreshed >= edited else float("inf")

    @property
    def _last_refresh(self) -> str:
        return f"{private(self.host.folders.cache)}/apt-refresh"

    def _note_refresh(self, outcome: str) -> None:
        Files().replace(self._last_refresh, Blob.of(outcome))

    def install(self, wanted: Exact, options: Options) -> None:
        for name in wanted:
            if name.endswith("-"):  # apt-get would remove the package of the name before it
                raise Error(f"{name} is not the name of a package")
        pinned = ["--allow-downgrades"] if any(wanted.values()) else []
        targets = [f"{name}={version}" if version else name for name, version in wanted.items()]
        self.apt_get("install", targets, options, *pinned)
        if broken := [name for name in self._half_installed(wanted) if not options.downloadonly]:
            again = [name for name in targets if name.partition("=")[0] in broken]
            self.apt_get("install", again, options, "--reinstall")

    def file_version(self, path: str) -> str:
        return self.run(["dpkg-deb", "--field", "--", path, "Version"]).stdout.strip()

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        with self.linked(paths, ".deb") as links:
            self.apt_get("install", links, options, "--allow-downgrades")

    def remove(self, names: Sequence[str], options: Options, *, purge: bool) -> None:
        forced = ["-o", "DPkg::Options::=--force-remove-reinstreq"] if self._half_installed(names) else []
        self.apt_get("purge" if purge else "remove", names, options, *forced)

    def _half_installed(self, names: Iterable[str]) -> list[str]:
        entries = self.database().entries
        return [name for name in names if name in entries and entries[name].state == "half-installed"]

    def upgrade(self, options: Options, *, dist_upgrade: bool) -> None:
        self.apt_get("dist-upgrade" if dist_upgrade else "upgrade", [], options)

    def owner(self, path: str) -> str:
        found = (line.partition(": ")[0] for line in self.lines(["dpkg-query", "--search", "--", path], ok=(0, 1)))
        return self.normal_name(next((names for names in found if not names.startswith("diversion")), ""))

    def files(self, name: str) -> list[str]:
        return [line for line in self.lines(["dpkg-query", "--listfiles", "--", name]) if line.startswith("/")]

    def is_intact(self, name: str, ignore_types: Sequence[str], flags: Sequence[str]) -> bool:
        damaged = self.lines(["dpkg", "--verify", "--", name], ok=(0, 1))
        return all("config" in ignore_types and line.split()[1] == "c" for line in damaged)

    def details(self, name: str) -> dict[str, Data]:
        stanza = self.database().entries[name].stanza
        keys = {"architecture": "Architecture", "packager": "Maintainer", "group": "Section", "url": "Homepage"}
        keys |= {"source": "Source", "description": "Description"}
        return {**super().details(name), **{key: value for key, own in keys.items() if (value := field(stanza, own))}}

    def downloaded(self) -> Inventory:
        files = (name.split("_") for name in self.host.files.names("/var/cache/apt/archives") if name.endswith(".deb"))
        return grouped((parts[0], parts[1].replace("%3a", ":")) for parts in files if len(parts) == 3)

    def simulate(self, verb: str, options: Options) -> str:
        return self.apt_get(verb, [], options, "--simulate")

    def apt_get(self, verb: str, targets: Sequence[str], options: Options, *more: str) -> str:
        conflicts = ["--force-confnew"] if options.force_conf_new else ["--force-confold", "--force-confdef"]
        chosen = {
            f"--target-release={options.fromrepo}": options.fromrepo,
            "--allow-unauthenticated": options.skip_verify or options.force_yes,
            "--allow-change-held-packages": options.force_yes,
            "--allow-downgrades": options.force_yes,
            "--reinstall": options.reinstall,
            "--download-only": options.downloadonly,
            "--no-install-recommends": options.no_recommends or not options.install_recommends,
            "--only-upgrade": options.only_upgrade,
        }
        # Without Pattern-Only, a name that is unknown would be tried as a regular expression.
        settings = ["APT::Cmd::Pattern-Only=true", *(f"DPkg::Options::={flag}" for flag in conflicts)]
        words = [*(word for each in settings for word in ("-o", each)), *flags(chosen), *more, *(options.options or ())]
        command = ["apt-get", "-q", "-y", *words]
        return self._recovering([*command, verb, "--", *targets], command, options)

    def _recovering(self, argv: Sequence[str], command: Sequence[str], options: Options) -> str:
        """Run apt-get. Where it refuses because an earlier run was cut short, first finish what that one began."""
        remedies = {
            "dpkg --configure -a": ["dpkg", "--set-selections"],  # merges the journal; apt does the rest in its order
            "--fix-broken": [*command, "--fix-broken", "--no-remove", "install"],
        }
        while True:
            try:
                return self.run(argv, options).stdout
            except Error as error:
                sign = next((each for each in remedies if each in error.message), None)
                if not sign or "--simulate" in argv or (sign == "--fix-broken" and not self.unfinished()):
                    raise
                self.run(remedies.pop(sign), options)
