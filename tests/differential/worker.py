"""Observe cases with a tool that is loaded once. Each call runs in a fork, so none sees what another left in memory.

It runs in a sandbox, under the tool's own Python, and answers each line of JSON with another.
"""

import functools
import gc
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import traceback
import warnings
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "conformance"))

import observation

ACCOUNTS = ("passwd", "group", "shadow", "gshadow", "hosts")
SALT_MODULES = """
    alternatives aptpkg archive cmd cmdmod config cp debian_service dpkg_lowpkg environ event file git grains group
    groupadd host hosts ini_manage linux_shadow linux_sysctl match module pillar pkg_resource saltutil slsutil ssh
    ssh_auth state sysmod test timezone user useradd
"""
LEFT_BEHIND = ("/var/cache/salt", "/var/cache/natron", "/var/lib/natron", "/home")


@functools.cache
def natron():
    import natron.cli

    for module in pkgutil.walk_packages(natron.__path__, "natron."):
        if module.name.split(".")[1] in ("compile", "engine", "pillar", "render", "runtime") or ".file" in module.name:
            import_module(module.name)
    return lambda words: natron.cli.main(["call", *words])


@functools.lru_cache(maxsize=1)  # a new Caller gives its options to the earlier ones too
def salt(config):
    import salt.client
    import salt.config
    import salt.minion
    import salt.utils.args

    observation.lay_out(
        {"config": config, "sls": "warm: {file.managed: [name: /w/warm, contents: x, unless: 'false']}"}
    )
    options = salt.config.minion_config("/etc/salt/minion")
    for kind in ("modules", "states"):  # a guard has Salt load all that it has, which takes a second
        names = {each.name for each in pkgutil.iter_modules(import_module(f"salt.{kind}").__path__)}
        options[f"disable_{kind}"] = sorted(names.difference(SALT_MODULES.split()))
    caller = salt.client.Caller(mopts=options)
    if not config:
        caller.cmd("state.apply", "main")

    def call(words):
        function, *given = (word for word in words if not word.startswith("--"))
        context = caller.sminion.functions.pack["__context__"]
        context.clear()
        job = {"jid": "1", "fun": function, "tgt": "salt-call"}  # `cmd` uses a shell only for a job
        parsed = salt.utils.args.parse_input(given)
        positionals, keywords = salt.minion.load_args_and_kwargs(caller.sminion.functions[function], parsed, job)
        value = caller.cmd(function, *positionals, **keywords)
        print(json.dumps({"local": value}, default=str))
        denied = isinstance(value, dict) and not all(value.get(key, True) for key in ("result", "success"))
        return int(bool(context.get("retcode") or denied))  # as salt-call decides it

    return call


def in_fork(call, words):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        if not (child := os.fork()):
            status = 1
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.dup2(out.fileno(), 1)
                os.dup2(err.fileno(), 2)
                status = call(words)
            except BaseException:
                traceback.print_exc()
            finally:
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(words, status, out.read(), err.read())


def main(tool):
    warnings.simplefilter("ignore")
    os.environ.clear()
    os.environ.update(observation.ENVIRONMENT)
    os.chdir("/")
    subprocess.run(["useradd", "--user-group", "ann"], check=True)  # as each case's own setup would, but once
    pristine = {path: path.read_bytes() for path in (Path("/etc", name) for name in ACCOUNTS)}
    if tool == "salt":
        salt("")
    for line in sys.stdin:
        case = json.loads(line)
        call = salt(case.get("config", "")) if tool == "salt" else natron()
        gc.freeze()
        for path, content in pristine.items():
            path.write_bytes(content)
        for folder in LEFT_BEHIND:
            shutil.rmtree(folder, ignore_errors=True)
        os.makedirs("/var/cache/salt/minion/proc")
        print(json.dumps(observation.observe(case, [], functools.partial(in_fork, call))), flush=True)


main(sys.argv[1])
