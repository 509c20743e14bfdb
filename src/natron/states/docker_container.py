"""Docker's containers."""

from __future__ import annotations

from functools import partial

from natron.drivers import docker
from natron.drivers.docker import containers
from natron.drivers.docker.containers import Settings
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Diff, Missing, Plan, Report
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = ["absent", "running", "stopped"]


def running(
    host: Host,
    name: str,
    *,
    image: str,
    force: bool = False,
    watch_action: str = "force",
    start: bool = True,
    shutdown_timeout: int | None = None,
    networks: list[Data] | None = None,
    triggered: bool = False,
    **settings: Data,
) -> Plan:
    """Keep a container running, and replace it when its image or settings change.

    Any other argument is a setting, such as command, environment, binds, port_bindings, restart_policy or labels.
    force: Replace it in every run.
    watch_action: What `watch` does: force, to replace it, or a signal such as SIGHUP.
    networks: Names, each alone or with its aliases, links, ipv4_address and ipv6_address.
    Example: {name: web, image: "nginx:1.27", port_bindings: ["80:80"], restart_policy: always}
    """
    wanted, joins = Settings(settings), containers.attachments(networks)
    if not (yield from docker.reached(host)):
        return
    old, local = docker.find(host, "container", name), docker.find(host, "image", image)
    if not local:
        yield _run(host, f"pull {image}", {"image": image}, "pull", "--", image)
    reasons = wanted.differences(old) + ["image"] * (old["Image"] != local.get("Id")) if old else []
    reasons += ["forced"] * (force or (triggered and watch_action == "force"))
    is_new = not old or bool(reasons)
    if not old:
        yield change(f"create {name}", partial(wanted.create, host, name, image), {"container_id": {"added": name}})
    elif reasons:
        replace = partial(_replace, host, name, image, wanted, shutdown_timeout)
        yield change(f"replace {name} ({', '.join(reasons)})", replace, {"container": reasons})
    joined = {} if is_new else old["NetworkSettings"]["Networks"]
    for network, flags in joins.items():
        if network not in joined:
            words = ["network", "connect", *flags, "--", network, name]
            yield _run(host, f"connect {name} to {network}", {"networks": {network: "connected"}}, *words)
    if not is_new and old["State"]["Paused"]:
        if start:
            yield _run(host, f"unpause {name}", {"state": Diff("paused", "running")}, "unpause", "--", name)
    elif is_new or not old["State"]["Running"]:
        if start:
            report = {"state": Diff("stopped" if old else None, "running")}
            yield _run(host, f"start {name}", report, "start", "--", name)
    elif triggered:
        words = ["kill", f"--signal={watch_action}", "--", name]
        yield _run(host, f"send {name} {watch_action}", {"signal": watch_action}, *words)


def stopped(
    host: Host,
    name: str,
    *,
    containers_: list[str] | None = None,
    shutdown_timeout: int | None = None,
    unpause: bool = False,
    error_on_absent: bool = True,
) -> Plan:
    """Keep a container, or several, stopped.

    Example: {name: web}
    """
    if not (yield from docker.reached(host)):
        return
    for each in containers_ or [name]:
        if not (found := docker.find(host, "container", each)):
            yield from [Missing(f"the container {each}")] * error_on_absent
        elif found["State"]["Paused"] and not unpause:
            raise Error(f"{each} is paused", hint="set `unpause: True` to stop it all the same")
        elif found["State"]["Running"]:
            stop = partial(containers.stop, host, each, shutdown_timeout)
            yield change(f"stop {each}", stop, {each: {"state": Diff("running", "stopped")}})


def absent(host: Host, name: str, *, force: bool = False) -> Plan:
    """Remove a container.

    force: Even if it is running.
    Example: {name: web, force: true}
    """
    if (yield from docker.reached(host)) and (found := docker.find(host, "container", name)):
        if found["State"]["Running"] and not force:
            raise Error(f"{name} is running", hint="set `force: True` to remove it all the same")
        yield _run(host, f"remove {name}", {"removed": [found["Id"]]}, "rm", *["--force"] * force, "--", name)


def _replace(host: Host, name: str, image: str, wanted: Settings, timeout: int | None) -> None:
    made = wanted.create(host, None, image)  # First, so that settings which Docker refuses leave the old one running.
    containers.stop(host, name, timeout)
    if docker.find(host, "container", name):  # With auto_remove it is gone.
        docker.run(host, "rm", "--", name)
    docker.run(host, "rename", "--", made, name)


def _run(host: Host, summary: str, report: Report, *words: str) -> Change:
    return change(summary, partial(docker.run, host, *words), report)
