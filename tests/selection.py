"""Choose the tests that run, and end the run with a line on those that did not."""

import sys
from collections import Counter

import pytest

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


def pytest_unconfigure(config):
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    skipped = terminal.stats.get("skipped", []) if terminal else []
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    if reasons:
        parts = (f"{reason}: {count}" for reason, count in reasons.most_common())
        terminal.write_line(f"NOT RUN: {len(skipped)} tests. {'; '.join(parts)}", yellow=True, bold=True)
