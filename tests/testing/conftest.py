import json
import subprocess
import sys
from textwrap import dedent

import pytest


class Checkout:
    """A formula named app, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def write(self, name, text):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    def command(self, *words):
        return [sys.executable, "-m", "natron", "test", *words]

    def test(self, *words, status=0, before=(), **launch):
        """Run `natron test`, and return all that it printed."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run([*before, *self.command(*words)], cwd=self.folder, text=True, **streams, **launch)
        assert done.returncode == status, done.stdout
        return done.stdout

    def asserts(self, succeed=(), fail=()):
        """Write a test for each command, which must succeed or fail in the disposable machine."""
        tests = {
            command: {
                "module_and_function": "cmd.retcode",
                "args": [command],
                "kwargs": {"python_shell": True},
                "assertions": [
                    {"assertion": "assertEqual" if command in succeed else "assertNotEqual", "expected_return": 0},
                    {"assertion": "assertNotEqual", "expected_return": 127},
                ],
            }
            for command in (*succeed, *fail)
        }
        self.write("app/saltcheck-tests/init.tst", f"#!json\n{json.dumps(tests)}")


@pytest.fixture
def checkout(tmp_path):
    made = Checkout(tmp_path / "app-formula")
    made.write("app/init.sls", "app: test.nop")
    return made
