"""Each way to ship natron runs the example, far from the checkout. Building needs the package index."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="the example and scripts/zipapp need a Unix shell"),
]


def run(*argv, **launch):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(argv, capture_output=True, text=True, env=environment, timeout=900, **launch)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installed(box, requirement):
    """Return the command, in a new environment that holds nothing else."""
    home = box.folder / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", home)
    run(*PIP, "--python", home, "install", "--no-compile", "--constraint", ROOT / "locks/run.txt", requirement)
    assert run(home / "bin/python", "-c", "import natron; print(natron.__file__)", cwd=box.work).startswith(str(home))
    return home / "bin/natron"


def check_example(box, *natron):
    shutil.copytree(ROOT / "example", box.work / "example", ignore=shutil.ignore_patterns("machine"))
    assert "8 changed" in run(*natron, "apply", "example", cwd=box.work)
    assert "listen = 127.0.0.1:8001" in box.read("example/machine/etc/shop/catalogue.ini")
    assert run(*natron, "apply", "example", cwd=box.work).startswith("8 unchanged")
    assert "test.ping" in run(*natron, "completion", "--names", cwd=box.work).split()


def test_a_wheel(box):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", box.folder, ROOT)
    (wheel,) = box.folder.glob("natron-*.whl")
    files = (path for path in (ROOT / "src/natron").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert {str(path.relative_to(ROOT / "src")) for path in files} <= set(zipfile.ZipFile(wheel).namelist())
    check_example(box, installed(box, wheel))


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_url(box):
    """The repository is a new one, so that it has what is not yet committed here."""
    repository = box.folder / "natron.git"
    run("git", "init", "--bare", repository)
    git = [
        "git",
        "--git-dir",
        repository,
        "--work-tree",
        ROOT,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
    ]
    run(*git, "add", "pyproject.toml", "README.md", "src", cwd=ROOT)
    run(*git, "commit", "--no-gpg-sign", "--message", "All", cwd=ROOT)
    check_example(box, installed(box, f"git+{repository.as_uri()}"))


def test_the_zipapp(box):
    run(ROOT / "scripts/zipapp", box.folder / "natron.pyz")
    check_example(box, sys.executable, "-I", "-S", box.folder / "natron.pyz")  # with no package to fall back on
