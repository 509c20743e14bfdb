"""Lay a case out on this machine, run its steps and say what they showed. Only for use in a sandbox."""

from __future__ import annotations

import grp
import hashlib
import json
import os
import pwd
import shlex
import shutil
import stat
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

WORK = Path("/w")
STEP_TIMEOUT_S = 90
APPLY = {"call": "state.apply main"}
STEP_SHORTHANDS = {
    "apply": [APPLY],
    "converge": [{"call": "state.apply main test=True"}, APPLY, APPLY],
}
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
}

Json = Any
Start = Callable[[list[str]], subprocess.CompletedProcess[str]]


def lay_out(case: Json) -> None:
    files = {"/etc/salt/minion": "id: web1.example.com\nfile_client: local\n"}
    if "sls" in case:
        files["/srv/salt/main.sls"] = case["sls"]
    if "pillar" in case:
        files["/srv/pillar/top.sls"] = "base:\n  '*':\n    - data\n"
        files["/srv/pillar/data.sls"] = case["pillar"]
    if "config" in case:
        files["/etc/salt/minion.d/case.conf"] = case["config"]
    for folder in (WORK, "/srv", "/etc/salt", "/etc/natron"):
        shutil.rmtree(folder, ignore_errors=True)
    WORK.mkdir()
    for name, text in {**files, **case.get("files", {})}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def execute(argv: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        argv,
        env=ENVIRONMENT,
        cwd="/",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=STEP_TIMEOUT_S,
    )


def summarise_states(states: Json, step: Json) -> Json:
    """Reduce a state run to its order, results and changes; wording is free."""
    rows = []
    for tag, state in sorted(states.items(), key=lambda item: item[1]["__run_num__"]):
        changes = state.get("changes") or {}
        if step.get("changes") == "values":
            changes = {key: value for key, value in changes.items() if key != "pid"}
        elif step.get("changes") == "any":
            changes = bool(changes)
        else:
            changes = sorted(changes)
        rows.append({"tag": tag, "result": state["result"], "changes": changes})
    return sorted(rows, key=lambda row: row["tag"]) if step.get("unordered") else rows


def is_state_run(value: Json) -> bool:
    return isinstance(value, dict) and bool(value) and all("_|-" in tag for tag in value)


def run_call(step: Json, cli: list[str], start: Start) -> Json:
    done = start([*cli, "--local", "--out=json", *shlex.split(step["call"])])
    seen: Json = {"exit": done.returncode}
    try:
        value = json.loads(done.stdout)["local"]
    except (ValueError, KeyError, TypeError):
        seen["error"] = True
    else:
        if is_state_run(value):
            seen["states"] = summarise_states(value, step)
        elif done.returncode and isinstance(value, (list, str)):
            seen["error"] = True
        else:
            seen["return"] = value
    if "mentions" in step:
        output = done.stdout + done.stderr
        seen["mentions"] = {str(word): str(word) in output for word in step["mentions"]}
    return {**seen, "output": done.stdout + done.stderr}


def run_shell(step: Json, cli: list[str]) -> Json:
    define_call = f'call() {{ {shlex.join(cli)} --local "$@"; }}\nPYTHON={shlex.quote(sys.executable)}\n'
    done = execute(["bash", "-c", define_call + step["sh"]])
    return {"exit": done.returncode, "stdout": done.stdout, "output": done.stderr}


def describe(path: Path) -> Json:
    info = path.lstat()
    owners = {user.pw_uid: user.pw_name for user in pwd.getpwall()}
    groups = {group.gr_gid: group.gr_name for group in grp.getgrall()}
    owner = f"{owners.get(info.st_uid, info.st_uid)}:{groups.get(info.st_gid, info.st_gid)}"
    entry = {"is": f"{stat.filemode(info.st_mode)} {owner}"}
    if path.is_symlink():
        entry["target"] = os.readlink(path)
    elif path.is_file():
        data = path.read_bytes()
        if len(data) > 4096 or b"\0" in data:
            entry["sha256"] = hashlib.sha256(data).hexdigest()
        else:
            entry["text"] = data.decode(errors="backslashreplace")
    return entry


def steps_of(case: Json) -> list[Json]:
    steps = case.get("steps", "apply")
    return STEP_SHORTHANDS[steps] if isinstance(steps, str) else steps


def observe(case: Json, cli: list[str], start: Start = execute) -> Json:
    os.umask(0o022)
    lay_out(case)
    setup = execute(["bash", "-ec", case.get("setup", "")])
    if setup.returncode:
        sys.exit(f"setup failed: {setup.stderr}")
    steps = [run_call(step, cli, start) if "call" in step else run_shell(step, cli) for step in steps_of(case)]
    return {"steps": steps, "files": {str(p): describe(p) for p in sorted(WORK.rglob("*"))}}
