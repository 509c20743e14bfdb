"""Run the tests of a file marked `bed` inside that command of tests/beds, all in one start."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

BEDS = Path(__file__).parent / "beds"
BUILT_WITH = {"with-packages": ["apt-get"], "booted": ["apt-get"], "windows": ["apt-get", "micromamba"]}
BUILT_WITH["packaged"] = ["apt-get", "micromamba"]
BED_FAILED = 125
IN_BED = "NATRON_TEST_BED"
OUTCOME = "natron-test-outcome: "


@cache
def obstacle(bed):
    """Return why a bed cannot start here, or None."""
    if sys.platform != "linux":
        return "needs Linux for a sandbox"
    if bed == "sandbox":
        done = subprocess.run([BEDS / bed, "true"], capture_output=True, text=True)
        why = done.stderr.strip().partition("\n")[0]
        return f"needs root or a user namespace for a sandbox ({why})" if done.returncode else None
    if bed in ("booted", "packaged", "windows") and os.geteuid() != 0:
        return "needs root for an init system, a package or Wine"
    missing = (f"needs {program} to build its bed" for program in BUILT_WITH[bed] if not shutil.which(program))
    return obstacle("sandbox") or next(missing, None)


def need(bed):
    if reason := obstacle(bed):
        pytest.skip(reason)


@pytest.fixture
def sandbox():
    need("sandbox")
    return BEDS / "sandbox"


@cache
def run_in_bed(file, command):
    """Run the selected tests of a file. Return each one's outcome by its ID, and what else the bed printed."""
    bed, *words = command
    tests = [item.nodeid for item in file.session.items if item.getparent(pytest.Module) is file]
    python = "python" if command == ("windows",) else sys.executable
    argv = [BEDS / bed, *words, python, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *tests]
    launch = {"cwd": file.config.rootpath, "env": {**os.environ, IN_BED: bed, "PYTHONPATH": "src"}, "timeout": 1200}
    try:
        done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **launch)
    except subprocess.TimeoutExpired as late:
        done = late
    outcomes, log = {}, []
    for line in (done.stdout or b"").decode(errors="replace").splitlines():
        if line.startswith(OUTCOME):
            test, *outcome = json.loads(line.removeprefix(OUTCOME))
            if test not in outcomes or outcome[0] == "failed":  # it may still fail in its teardown
                outcomes[test] = outcome
        elif line:
            log.append(line)
    if getattr(done, "returncode", None) == BED_FAILED and os.geteuid() != 0:
        # A user can neither fetch the package lists nor upgrade what the real root has installed.
        return dict.fromkeys(tests, ("skipped", "needs root to install its packages")), ""
    return outcomes, "\n".join(log)


class InBed(pytest.Item):
    """Stands for one test, and ends as that did inside its bed."""

    def __init__(self, *, test, **kwargs):
        super().__init__(name=test.name, nodeid=test.nodeid, **kwargs)
        self.command = test.get_closest_marker("bed").args
        self.add_marker(pytest.mark.xdist_group(test.parent.nodeid))  # or each worker would run the whole file

    def runtest(self):
        need(self.command[0])
        outcomes, log = run_in_bed(self.getparent(pytest.Module), self.command)
        outcome, text = outcomes.get(self.nodeid, ("failed", f"The bed ended before this test did.\n{log}"))
        if outcome == "skipped":
            pytest.skip(text)
        if outcome == "failed":
            pytest.fail(text, pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    in_bed = {item for item in items if item.get_closest_marker("bed") and IN_BED not in os.environ}
    yield  # -k and -m select among the real tests
    stand_ins = [InBed.from_parent(item.parent, test=item) for item in items if item in in_bed]
    items[:] = stand_ins + [item for item in items if item not in in_bed]


def pytest_runtest_logreport(report):
    """Inside a bed, print each outcome for the run outside."""
    if IN_BED not in os.environ or (report.passed and report.when != "call"):
        return
    if report.skipped:
        text = getattr(report, "wasxfail", None) or report.longrepr[2].removeprefix("Skipped: ")
    else:
        text = "\n".join([report.longreprtext, *(f"--- {title}\n{body}" for title, body in report.sections)])
    print(f"\n{OUTCOME}{json.dumps([report.nodeid, report.outcome, '' if report.passed else text])}", flush=True)
