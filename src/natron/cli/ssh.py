"""`natron ssh`: salt-ssh."""

from __future__ import annotations

import argparse
import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import closing

from natron import config
from natron.arguments.command_line import batch_size
from natron.cli import output, targets
from natron.cli.common import read_master_config
from natron.cli.ssh_flags import IGNORED, as_list, new_parser
from natron.config import Options, roots
from natron.config.master import MasterOptions
from natron.config.review import problems
from natron.errors import Error
from natron.plan.result import new_jid
from natron.runtime import Session
from natron.runtime.job import Return
from natron.ssh import rosters
from natron.ssh.client import Client
from natron.ssh.dispatch import Conclude, Dispatch, Pace
from natron.ssh.host_run import Job
from natron.ssh.target import Target
from natron.util.data import Data
from natron.util.folders import own_folders

# The flags that stand for an option of the master's configuration, and for a setting of every host.
_OPTIONS = (
    *("ssh_max_procs", "ssh_scan_ports", "ssh_scan_timeout", "ignore_host_keys", "no_host_keys", "log_level"),
    *("ssh_keepalive", "ssh_keepalive_interval", "ssh_keepalive_count_max", "ssh_wipe", "ssh_run_pre_flight"),
)
_SETTINGS = ("user", "passwd", "priv", "priv_passwd", "sudo", "sudo_passwd", "identities_only", "ssh_options", "python")


def main(words: list[str]) -> int:
    parser = new_parser()
    args = parser.parse_with_defaults(words, "salt-ssh")
    if args.versions_report:
        from natron.cli import call

        return call.main(["--local", "--versions-report"])
    target, *rest = args.words or ["*" if args.hosts else parser.error("name a target, such as '*'")]
    listing = args.hosts or (args.list and not rest and not args.enrol)
    if bool(rest) == bool(listing or args.enrol):
        parser.error("name a target and a function, as in `natron ssh '*' test.ping`; or --list, or --enrol")
    if args.listed or (args.list and args.kind == "glob" and (not listing or "," in target)):
        args.kind = "list"
    configured = read_master_config(args)
    configured.update({key: value for key in _OPTIONS if (value := getattr(args, key)) is not None})
    controller = Session(config.with_defaults({"id": "master", **configured}), own_folders(configured.natron_home))
    for warning in (*problems(configured, None), *roots.warnings(controller.options)):
        controller.warn(warning)
    for flag in filter(vars(args).get, IGNORED):
        controller.warn(f"--{flag.replace('_', '-')} is not supported, so it is ignored")
    chosen = _choose(args, controller, target)
    if listing and not chosen:
        print("error: no host matches the target", file=sys.stderr)
        return targets.NO_TARGET
    if listing:
        client = Client(configured, controller.folders)
        output.Output(args, configured).show({each.id: _describe(client, each) for each in chosen})
        return 0
    jid = args.jid or new_jid(time.time())
    if not re.fullmatch(r"[0-9]{20}", jid):  # it names the run in each host's journal, which is sorted by it
        parser.error(f"--jid must be a time as 20 digits, such as {new_jid(time.time())}")
    logging = {"log_level": args.log_level} if args.log_level else {}
    job = Job(
        options={**configured.ssh_minion_opts, **logging, "__jid__": jid},
        progress=targets.wants_progress(args),
        key_deploy=args.key_deploy,
        pre_flight=configured.ssh_run_pre_flight,
        fresh=args.regen_thin,
        wipe=configured.ssh_wipe,
        random_folder=args.rand_thin_dir,
    )
    if args.enrol:
        from natron.cli.enrolment import Enrolment

        enrolment = Enrolment(configured, controller.folders, args.enrol)
        job = job._replace(calls=enrolment.calls)
        return _run(args, controller, enrolment.options, chosen, job, "state.apply", enrolment.conclude)
    calls = [] if args.raw else targets.calls(args, rest[0], rest[1:])

    def conclude(target: Target, returns: list[Return]) -> Return:
        retcode = next((each.retcode for each in returns if each.retcode), 0)
        return Return({call[0]: each.value for call, each in zip(calls, returns)}, retcode) if calls[1:] else returns[0]

    job = job._replace(calls=calls, raw=" ".join(rest) if args.raw else None)
    return _run(args, controller, configured, chosen, job, "" if args.raw else rest[0], conclude)


def _run(
    args: argparse.Namespace,
    controller: Session,
    options: MasterOptions,
    chosen: Sequence[Target],
    job: Job,
    function: str,
    conclude: Conclude,
) -> int:
    if (limit := MasterOptions(controller.options).ssh_max_procs) < 1:
        raise Error("--max-procs and ssh_max_procs must be 1 or more")
    batch = batch_size(args.batch, len(chosen))
    if args.verbose:
        print(f"jid: {job.options['__jid__']}", file=sys.stderr if args.out else sys.stdout)
    tally = targets.Tally(args, controller.options, function, [each.id for each in chosen])
    with closing(Dispatch(options, controller.folders, chosen, job, conclude)) as dispatch:
        pace = Pace(min(limit, batch or limit), args.batch_wait, args.failhard)
        return tally.follow(dispatch.events(pace), "Interrupted; it finishes the state in hand, and starts no other")


def _choose(args: argparse.Namespace, controller: Session, target: str) -> list[Target]:
    options = controller.options
    kinds, files = (as_list(getattr(args, key) or options.get(key)) for key in ("roster", "roster_file"))
    sources = rosters.sources(kinds or ["flat"], files if args.roster_file or not args.roster else [])
    request = rosters.Request(controller, target, lambda: _known_minions(options))
    user, _, name = target.rpartition("@")
    direct = args.kind == "glob" and (user or args.update_roster) and not set("*?[") & set(target)
    if direct:
        from natron.ssh.rosters import flat

        path = (sources.get("flat") or [flat.default_file(controller)])[0]
        sources = {kind: paths for kind, paths in sources.items() if kind != "flat" or os.path.exists(path)}
        own = {"user": user} if user else {}
        known = rosters.select(request._replace(target=name), "glob", sources)
        found = {each: {**settings, **own} for each, settings in known.items()} or {name: own}
        if args.update_roster and not known:
            flat.add(controller, path, name, {"host": name, **({"user": args.user} if args.user else {}), **own})
    else:
        found = rosters.select(request, args.kind, sources, args.delimiter)
    given = {key: getattr(args, key) for key in (*_SETTINGS, "remote_port_forwards", "timeout")}
    for key, asked, prompt in (("passwd", args.askpass, "SSH"), ("sudo_passwd", args.ask_sudo_pass, "sudo")):
        if asked and found:
            from getpass import getpass

            given[key] = getpass(f"{prompt} password: ")
    return rosters.targets(controller, found, given)


def _known_minions(options: Options) -> dict[str, Data]:
    from natron.fleet.client import known_minions

    return known_minions(options)


def _describe(client: Client, target: Target) -> dict[str, Data]:
    """Say how the host would be reached, once OpenSSH has had its say. No password is shown."""
    try:
        if target.problem:
            raise Error(target.problem)
        ssh = {key: values[0] for key, values in client.resolve(target).items()}
    except Error as error:
        return {"problem": error.message}
    how = {"host": ssh["hostname"], "port": int(ssh["port"]), "user": ssh["user"]}
    proxy = ssh.get("proxycommand") and f"{ssh['proxycommand'].split()[0]} ..."  # as in `sshpass -p PASSWORD`
    more = {"through": ssh.get("proxyjump") or proxy, "key": target.priv, "python": target.python}
    more.update(sudo=(target.sudo_user or "root") if target.sudo else None, password="given" if target.passwd else None)
    return {**how, **{key: value for key, value in more.items() if value}}
