r"""Check a table of calls, written as on the command line. Each line is one step:

    file.get_mode $W/f  => '0644'        a function, and its value in YAML; $W is the working folder
    file.stats $W/f     => {size: 3, ...}   `...` in a mapping or a list allows more entries
    test.version        => ~ ^3\d+       a pattern that is found in the value, as text or as JSON
    file.rmdir $W/f     => ! not a folder   the call is refused with these words
    $ cat f             => tulip         a shell command, and its output
    converges file.absent name=$W/f      a state, as in `Box.converges`; a value is compared with its changes
    state test.nop name=x => {result: true, ...}   one run of a state

A step with no value only has to succeed.
"""

import json
import re
import shlex
import subprocess

import yaml

from natron.arguments.command_line import parse_words
from natron.errors import Error


def check(box, table):
    faults = []
    for line in filter(None, map(str.strip, table.splitlines())):
        step, _, wanted = (part.strip() for part in line.replace("$W", str(box.work)).partition(" => "))
        try:
            found = perform(box, step)
            right = not wanted or (not wanted.startswith("! ") and agrees(step, found, wanted))
        except Error as error:
            found, right = error, wanted.startswith("! ") and wanted[2:] in error.message
        except AssertionError as error:
            found, right = error, False
        if not right:
            faults.append(f"{line}\n    but: {found!r:.600}")
    assert not faults, "\n".join(["", *faults])


def perform(box, step):
    if step.startswith("$ "):
        done = subprocess.run(["bash", "-ec", step[2:]], cwd=box.work, capture_output=True, text=True)
        assert done.returncode == 0, done
        return " ".join(done.stdout.split())
    name, *words = shlex.split(step)
    values, arguments = parse_words(words)
    if name == "converges":
        return box.converges(*values, **arguments)["changes"]
    return box.state(*values, **arguments) if name == "state" else box.call(name, *values, **arguments)


def agrees(step, found, wanted):
    if step.startswith("$ ") and not wanted.startswith("~ "):
        return found == wanted
    found = json.loads(json.dumps(found, default=lambda it: dict(it) if hasattr(it, "keys") else repr(it)))
    return fits(found, wanted if wanted.startswith("~ ") else yaml.safe_load(wanted))


def fits(found, wanted):
    if isinstance(wanted, str) and wanted.startswith("~ "):
        return bool(re.search(wanted[2:], found if isinstance(found, str) else json.dumps(found)))
    if type(found) is not type(wanted):
        return False
    if isinstance(wanted, dict):
        keys = set(wanted) - {"..."}
        whole = keys <= set(found) if "..." in wanted else keys == set(found)
        return whole and all(fits(found[key], wanted[key]) for key in keys)
    if isinstance(wanted, list) and wanted[-1:] == ["..."]:
        return all(any(fits(each, item) for each in found) for item in wanted[:-1])
    if isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(fits, found, wanted))
    return found == wanted
