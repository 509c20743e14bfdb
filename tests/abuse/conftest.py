"""Abuse runs only under caps. The cap on time counts the processor's, so that a busy machine fails nothing."""

import json
import subprocess

import pytest


@pytest.fixture
def capped(box):
    """Run a command of natron's in a process of its own. Whatever it is given, it must end in its own words."""

    def run(*words, megabytes=512, seconds=60):
        caps = ["prlimit", f"--data={megabytes << 20}", f"--cpu={seconds}", "--core=0"]
        done = subprocess.run([*caps, *box.command(*words)], capture_output=True, text=True, timeout=600)
        assert done.returncode >= 0, f"ended by signal {-done.returncode}"
        for sign in ("Traceback", "our bug", "MemoryError", "out of memory"):
            assert sign not in done.stdout + done.stderr, (done.stdout + done.stderr)[-2000:]
        return done

    return run


@pytest.fixture
def applied(box, capped):
    """Apply SLS text under the caps. Return the outcomes in their order, or else the messages of the refusal."""

    def apply(sls, **caps):
        box.tree("main.sls", sls)
        done = capped("call", "--local", "--out=json", "state.apply", "main", **caps)
        value = json.loads(done.stdout)["local"]
        failed = isinstance(value, list) or any(outcome["result"] is False for outcome in value.values())
        assert done.returncode == int(failed)
        return value if isinstance(value, list) else sorted(value.values(), key=lambda each: each["__run_num__"])

    return apply
