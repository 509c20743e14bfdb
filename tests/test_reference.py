"""The reference is whole, current and true."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from natron import saltyaml
from natron.arguments.command_line import parse_words
from natron.arguments.reference import describe
from natron.engine.keywords import KEYWORDS
from natron.errors import Error


def fault(bound, values, arguments):
    try:
        bound.signature.bind(None, values, arguments)
    except Error as error:
        return error.message
    return [key for key in bound.signature.unknown(arguments) if key not in KEYWORDS]


def test_the_pages_are_current():
    script = Path(__file__).parent.parent / "scripts/reference"
    done = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_everything_has_a_docstring(box):
    host = box.host()
    assert [name for kind in (host.states, host.functions) for name in kind if not describe(kind[name]).text] == []


def test_each_states_example_fits_its_signature(box):
    faults = {
        name: fault(state, (), {"name": "example", **saltyaml.load(describe(state).example or "{}")})
        for name, state in box.host().states.items()
    }
    assert {name: found for name, found in faults.items() if found} == {}


def test_each_functions_example_fits_its_signature(box):
    faults = {
        name: fault(function, *parse_words(shlex.split(describe(function).example or "")))
        for name, function in box.host().functions.items()
    }
    assert {name: found for name, found in faults.items() if found} == {}


def test_every_state_and_function_is_named_in_a_test(box):
    files = [path for path in Path(__file__).parent.rglob("*") if path.suffix in (".py", ".sls", ".yaml")]
    named = {name for path in files for name in re.findall(r"(?=\b(\w+\.\w+))", path.read_text("utf-8"))}
    host = box.host()
    assert sorted({*host.states, *host.functions} - named) == []
