"""Choose the tests that run, and end the run with a line on those that did not."""

import sys
from collections import Counter
from itertools import accumulate

import pytest

QUICK_SECONDS = 60  # of all tests together: half a minute on two cores
DURATIONS = "natron/durations"
LINUX, FLEET = sys.platform == "linux", sys.platform == "linux" and sys.version_info >= (3, 11)
# Folders whose tests cannot even be imported everywhere: whether they can here, and what they need.
FOLDERS = {
    "abuse": (LINUX, "needs Linux to cap memory"),
    "fleet": (FLEET, "needs Linux and Python 3.11 for a master"),
    "ssh": (sys.platform != "win32", "needs Unix"),
    "web": (FLEET, "needs Linux and Python 3.11 for a master"),
}


class Unsupported(pytest.Module):
    def collect(self):
        pytest.skip(f"{FOLDERS[self.path.parent.name][1]} (whole files)")


def pytest_pycollect_makemodule(module_path, parent):
    supported, _ = FOLDERS.get(module_path.parent.name, (True, ""))
    return None if supported else Unsupported.from_parent(parent, path=module_path)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes many seconds, so --quick leaves it out")


def is_slow(item):
    marked = any(item.get_closest_marker(name) for name in ("bed", "slow"))
    is_property = getattr(item.obj, "is_hypothesis_test", False)
    return marked or is_property or not {"capped", "sandbox"}.isdisjoint(item.fixturenames)


def pytest_collection_modifyitems(config, items):
    """For --quick, keep the fastest tests that fit the budget, by how long each took when it last ran here."""
    if not config.option.quick:
        return
    known = config.cache.get(DURATIONS, {})
    seconds = {item: known.get(item.nodeid, 0) for item in items if not is_slow(item)}
    fastest = sorted(seconds, key=seconds.get)
    kept = {item for item, total in zip(fastest, accumulate(map(seconds.get, fastest))) if total <= QUICK_SECONDS}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache"):
        measured = {report.nodeid: report.duration for report in terminalreporter.stats.get("passed", [])}
        config.cache.set(DURATIONS, config.cache.get(DURATIONS, {}) | measured)


def pytest_unconfigure(config):
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is None or hasattr(config, "workerinput"):
        return
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in terminal.stats.get("skipped", []))
    parts = [f"{count} skipped: {reason}" for reason, count in reasons.most_common()]
    if config.option.quick:
        parts.append("the slow tests, because of --quick")
    if parts:
        terminal.write_line(f"NOT RUN: {'; '.join(parts)}", yellow=True, bold=True)
