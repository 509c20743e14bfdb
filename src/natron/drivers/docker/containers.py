"""A container's settings: as Salt names them, as `docker create` takes them, and as `docker inspect` shows them."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
from collections.abc import Mapping

from natron.drivers.docker import pairs, repeated, run
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.util.data import Data, traverse

_LABEL = "natron.settings.v1"  # a digest, which also shows that a setting was taken away
_ALIASES = {"cmd": "command", "env": "environment", "publish": "port_bindings", "restart": "restart_policy"}
_ALIASES |= {"memory": "mem_limit", "interactive": "stdin_open", "workdir": "working_dir", "rm": "auto_remove"}

# Each setting's flag, and where inspect shows it if it can be compared there.
_SINGLE = {
    "hostname": ("hostname", "Config:Hostname"),
    "domainname": ("domainname", "Config:Domainname"),
    "user": ("user", "Config:User"),
    "working_dir": ("workdir", "Config:WorkingDir"),
    "stop_signal": ("stop-signal", "Config:StopSignal"),
    "stop_timeout": ("stop-timeout", "Config:StopTimeout"),
    "tty": ("tty", "Config:Tty"),
    "stdin_open": ("interactive", "Config:OpenStdin"),
    "privileged": ("privileged", "HostConfig:Privileged"),
    "read_only": ("read-only", "HostConfig:ReadonlyRootfs"),
    "auto_remove": ("rm", "HostConfig:AutoRemove"),
    "publish_all_ports": ("publish-all", "HostConfig:PublishAllPorts"),
    "log_driver": ("log-driver", "HostConfig:LogConfig:Type"),
    "cpu_shares": ("cpu-shares", "HostConfig:CpuShares"),
    "restart_policy": ("restart", ""),
    "network_mode": ("network", ""),
    "mem_limit": ("memory", ""),
    "memswap_limit": ("memory-swap", ""),
    "mem_swappiness": ("memory-swappiness", ""),
    **{f"{kind}_mode": (kind, "") for kind in ("ipc", "pid", "userns")},
    **{
        key: (key.replace("_", "-"), "")
        for key in """
            blkio_weight cgroup_parent cpu_period cpu_quota cpuset_cpus cpuset_mems init isolation mac_address
            oom_kill_disable oom_score_adj pids_limit runtime shm_size volume_driver
        """.split()
    },
}
_LISTS = {
    "binds": ("volume", "HostConfig:Binds"),
    "dns": ("dns", "HostConfig:Dns"),
    "dns_search": ("dns-search", "HostConfig:DnsSearch"),
    "extra_hosts": ("add-host", "HostConfig:ExtraHosts"),
    "volumes": ("volume", ""),
    "port_bindings": ("publish", ""),
    "ports": ("expose", ""),
    "dns_opt": ("dns-option", ""),
    "devices": ("device", ""),
    "links": ("link", ""),
    "ulimits": ("ulimit", ""),
    "tmpfs": ("tmpfs", ""),
    **{
        key: (key.replace("_", "-"), "") for key in ("cap_add", "cap_drop", "group_add", "security_opt", "volumes_from")
    },
}
_PAIRS = {"labels": "label", "log_opt": "log-opt", "sysctls": "sysctl", "storage_opt": "storage-opt"}
_SIZES = {"mem_limit": "Memory", "memswap_limit": "MemorySwap", "shm_size": "ShmSize"}
_AS_GIVEN = ("cpu_period", "cpu_quota", "cpuset_cpus", "cpuset_mems", "pids_limit", "blkio_weight")
_KNOWN = {*_SINGLE, *_LISTS, *_PAIRS, "command", "detach", "entrypoint", "environment"}


class Settings:
    def __init__(self, given: Mapping[str, Data]) -> None:
        self._given = {_ALIASES.get(key, key): value for key, value in given.items() if value is not None}
        for key in self._given.keys() - _KNOWN:
            raise Error(f"a container has no setting {key}", hint=did_you_mean(key, _KNOWN))
        self._environment = pairs(self._given.get("environment"))
        self._command = _words(self._given.get("command", []))
        self._entrypoint = _words(self._given.get("entrypoint", []))
        self._flags = self._make_flags()
        whole = json.dumps([sorted(self._flags), self._environment, self._entrypoint, self._command], sort_keys=True)
        self._digest = hashlib.sha256(whole.encode()).hexdigest()

    def differences(self, container: Mapping[str, Data]) -> list[str]:
        """Name the settings that a container lacks. Their values may be secret."""
        config = container["Config"]
        found = []
        for key, value in self._given.items():
            path = {**_SINGLE, **_LISTS}.get(key, ("", ""))[1]
            have = traverse(container, path) if path else None
            if path and (sorted(have or ()) != sorted(_items(value)) if key in _LISTS else str(have) != str(value)):
                found.append(key)
        found += ["environment"] * (not self._environment.items() <= pairs(config.get("Env")).items())
        if self._command and (config.get("Cmd") or [])[-len(self._command) :] != self._command:
            found.append("command")
        if _LABEL not in (config.get("Labels") or {}):
            found += [key for key, value in self._given.items() if not _is_shown(container, key, value)]
        if not found and (config.get("Labels") or {}).get(_LABEL, self._digest) != self._digest:
            found.append("settings")
        return found

    def create(self, host: Host, name: str | None, image: str) -> str:
        """Return the new container's ID. Variables go through a private file, or the client's environment."""
        from tempfile import TemporaryDirectory

        lines = {key: value for key, value in self._environment.items() if "\n" in value}
        with TemporaryDirectory() as private:
            path = os.path.join(private, "env")
            with open(path, "w", encoding="utf-8") as file:
                for key, value in self._environment.items():
                    file.write(f"{key}\n" if key in lines else f"{key}={value}\n")
            flags = [*self._flags, f"--env-file={path}", f"--label={_LABEL}={self._digest}"]
            flags += [f"--name={name}"] if name else []
            argv = ["docker", "create", *flags, "--", image, *self._entrypoint[1:], *self._command]
            return host.run(argv, env=lines, label="docker create").stdout.strip()

    def _make_flags(self) -> list[str]:
        flags = [f"--entrypoint={word}" for word in self._entrypoint[:1]]
        for key, value in self._given.items():
            if key in _SINGLE:
                text = "no" if key == "restart_policy" and value is False else value
                flags.append(f"--{_SINGLE[key][0]}={str(text).lower() if isinstance(text, bool) else text}")
            elif key in _LISTS:
                flags += [f"--{_LISTS[key][0]}={item}" for item in _items(value)]
            elif key in _PAIRS:
                flags += repeated(_PAIRS[key], value)
        return flags


def attachments(networks: list[Data] | None) -> dict[str, list[str]]:
    """Return the flags of `docker network connect` for each network."""
    flags = {"aliases": "alias", "links": "link", "ipv4_address": "ip", "ipv6_address": "ip6"}
    found: dict[str, list[str]] = {}
    for entry in networks or ():
        for name, given in (entry if isinstance(entry, Mapping) else {entry: None}).items():
            options = [pair for part in (given if isinstance(given, list) else [given or {}]) for pair in part.items()]
            if unknown := {key for key, _ in options} - flags.keys():
                raise Error(f"networks: {min(unknown)} is not one of {', '.join(flags)}")
            found[str(name)] = [f"--{flags[key]}={item}" for key, value in options for item in _items(value)]
    return found


def stop(host: Host, name: str, timeout: int | None) -> None:
    run(host, "stop", *([] if timeout is None else ["-t", str(timeout)]), "--", name)


def _is_shown(container: Mapping[str, Data], key: str, value: Data) -> bool:
    """Compare a setting that inspect shows in another form, for a container that has no digest of ours."""
    have = container.get("HostConfig") or {}
    if key == "port_bindings":
        bound = (have.get("PortBindings") or {}).items()
        mapped = [(each, port) for port, some in bound for each in some or ()]
        ports = {_binding(each.get("HostIp"), each.get("HostPort"), port) for each, port in mapped}
        return ports == {binding for item in _items(value) for binding in _bindings(item)}
    if key == "restart_policy":
        name, _, count = str(value or "no").partition(":")
        policy = have.get("RestartPolicy") or {}
        return (policy.get("Name") or "no", str(policy.get("MaximumRetryCount") or 0)) == (name, count or "0")
    if key in ("cap_add", "cap_drop"):
        sides = _items(value), have.get(key.title().replace("_", "")) or ()
        wanted, shown = ({name.upper().removeprefix("CAP_") for name in names} for names in sides)
        return wanted == shown
    if key in _SIZES and (size := re.fullmatch(r"(-?[\d.]+) ?([kmgt]?)i?b?", str(value).lower())):
        return bool(have.get(_SIZES[key]) == int(float(size[1]) * 1024 ** " kmgt".index(size[2] or " ")))
    if key == "network_mode" and not str(value).startswith("container:"):  # which inspect shows by its ID
        return len({"bridge" if mode == "default" else mode for mode in (value, have.get("NetworkMode"))}) == 1
    if key in _AS_GIVEN:
        return str(have.get(key.title().replace("_", "")) or 0) == str(value or 0)
    return key != "labels" or pairs(value).items() <= (container["Config"].get("Labels") or {}).items()


def _bindings(item: str) -> list[tuple[str, str, str]]:
    """Read [[ADDRESS:]HOST_PORT:]PORT[/PROTOCOL], where the ports may be ranges."""
    address, outer, inner = ["", "", *item.rsplit(":", 2)][-3:]
    inner, _, protocol = inner.partition("/")
    inners = _range(inner)
    outers = _range(outer) if outer and len(inners) > 1 else [outer] * len(inners)
    return [_binding(address, each, f"{port}/{protocol or 'tcp'}") for each, port in zip(outers, inners)]


def _binding(address: str | None, outer: str | None, inner: str) -> tuple[str, str, str]:
    return (address or "0.0.0.0").strip("[]"), outer or "", inner


def _range(ports: str) -> list[str]:
    found = re.fullmatch(r"(\d{1,5})-(\d{1,5})", ports)
    return [str(port) for port in range(int(found[1]), int(found[2]) + 1)] if found else [ports]


def _words(value: Data) -> list[str]:
    return [str(word) for word in value] if isinstance(value, list) else shlex.split(str(value))


def _items(value: Data) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}:{each}" for key, each in value.items()]
    if isinstance(value, list):
        return [item for each in value for item in (_items(each) if isinstance(each, Mapping) else [str(each)])]
    return str(value).split(",")
