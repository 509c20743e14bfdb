import json
import subprocess
import sys

import pytest

import natron


def test_a_ping_imports_nothing_heavy(box):
    box.natron("call", "test.ping")  # fills the cache of the configuration
    command = box.command("call", "test.ping")
    log = subprocess.run([sys.executable, "-X", "importtime", *command[1:]], capture_output=True, text=True).stderr
    imported = {line.rpartition("| ")[2].strip() for line in log.splitlines()}
    assert "natron.runtime" in imported
    assert imported & {"jinja2", "yaml", "rich", "subprocess", "inspect", "natron.engine"} == set()


def test_a_command_for_the_master_imports_nothing_of_a_run():
    code = "import sys, natron.cli.exec; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "natron.fleet.client" in imported
    assert imported & {"natron.host", "natron.runtime", "natron.plan", "hashlib"} == set()


def test_the_package_gives_each_of_its_public_names():
    assert [name for name in natron.__all__ if not hasattr(natron, name)] == []
    assert not hasattr(natron, "Session")


def test_an_option_that_is_not_honoured_is_reported(box):
    box.options["snapper_states"] = True
    assert "snapper_states is not supported" in box.natron("call", "test.ping").stderr
    assert box.natron("call", "--priv", "nobody", "test.ping").returncode == 64


def test_a_misshapen_option_is_shown_at_its_line(box):
    command = box.command("call", "test.ping")
    (box.folder / "etc/minion").write_text("id: web1\nfile_roots: /srv/salt\n")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "minion:2: error: the option file_roots: expected a mapping" in done.stderr


def test_a_saltfile_gives_defaults(box):
    box.write("Saltfile", "salt-call:\n  output: txt\n  local: true\n")
    assert box.natron("call", "test.echo", "hello").stdout == "local: hello\n"


def test_metadata_and_arguments_from_standard_input(box):
    job = json.loads(box.natron("call", "--metadata", "--args-stdin", input="--out=json\ntest.echo\na b\n").stdout)
    assert {key: job["local"][key] for key in ("fun", "return", "retcode")} == {
        "fun": "test.echo",
        "return": "a b",
        "retcode": 0,
    }


def test_bytes_that_are_not_utf8_leave_json_valid(box):
    assert json.loads(box.natron("call", "--out=json", "cmd.run", r"printf 'caf\351'").stdout) == {"local": r"caf\xe9"}


def test_a_misspelt_function_or_argument_gets_a_suggestion(box):
    assert "did you mean test.ping?" in box.natron("call", "test.pign").stderr
    assert "did you mean text?" in box.natron("call", "test.echo", "txt=a").stderr


def test_doc_shows_arguments_and_an_example(box):
    page = box.natron("doc", "state.sls").stdout
    assert "mods (required)" in page
    assert "Only say what would change." in page
    assert "natron call state.sls nginx,users" in page


@pytest.mark.parametrize(
    ("line", "offered"), [("app", "apply"), ("plan --det", "--detailed-exitcode"), ("call test.pi", "test.ping")]
)
def test_completion(box, line, offered):
    box.script("natron", f'exec {sys.executable} -m natron "$@"')
    script = f'eval "$(natron completion)"; COMP_WORDS=(natron {line}); COMP_CWORD={len(line.split())}; _natron'
    assert (
        subprocess.run(["bash", "-c", script + "; echo ${COMPREPLY[@]}"], capture_output=True).stdout.decode()
        == f"{offered}\n"
    )
