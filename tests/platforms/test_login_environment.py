"""The rest is in the conformance topic `environment`."""

from pathlib import Path

import pytest
from platforms.daemons import install, sh

from natron.host import process
from natron.host.environment import unix

pytestmark = pytest.mark.bed("sandbox")


@pytest.fixture
def profile():
    path = Path("/etc/profile.d/nt.sh")
    yield path
    path.unlink(missing_ok=True)


def test_the_profile_runs_once_while_it_is_unchanged(box, profile):
    profile.write_text(f"echo ran >>{box.path('log')}")
    box.apply("".join(f"state{number}: {{cmd.run: [name: 'true']}}\n" for number in range(5)))
    assert box.read("log") == "ran\n"


def test_a_run_that_needs_no_program_starts_none(box, monkeypatch):
    monkeypatch.setattr(process, "run", None)
    assert box.state("file.managed", name=box.path("file"), contents="x")["result"] is True


def test_it_can_be_turned_off(box, profile):
    profile.write_text("export WORD=profile")
    assert box.call("environ.get", "WORD") == "profile"
    box.options["refresh_environment"] = False
    assert box.call("environ.get", "WORD") == ""


def test_what_a_profile_gave_the_process_goes_with_the_profile(box, profile, monkeypatch):
    profile.write_text("export WORD=old PATH=$PATH:/opt/old")
    monkeypatch.setenv("WORD", "old")
    monkeypatch.setenv("PATH", "/opt/mine:/usr/bin:/bin:/opt/old")
    results = box.apply(f"{profile}: file.absent\nlook: {{cmd.run: [name: 'echo ${{WORD-gone}} $PATH']}}")
    word, path = results["look"]["changes"]["stdout"].split()
    assert (word, "/opt/mine" in path, "/opt/old" in path) == ("gone", True, False)


def test_a_folder_at_the_front_of_the_profiles_path_wins(box, profile):
    install("/opt/front/uname", "#!/bin/sh\necho mine")
    profile.write_text("PATH=/opt/front:$PATH")
    assert box.call("cmd.run", "uname") == "mine"


def test_refresh_sees_what_the_profile_reads(box, profile):
    profile.write_text(f"export WORD=$(cat {box.write('word', 'old')})")
    call = box.host().functions
    assert call["environ.get"]("WORD") == "old"
    box.write("word", "new")
    assert call["environ.refresh"]() == {"WORD": "new"}


def test_a_profile_that_hangs_costs_only_its_variables(box, profile, monkeypatch, capsys):
    monkeypatch.setattr(unix, "PROFILE_TIMEOUT_S", 0.2)
    profile.write_text("sleep 600")
    assert box.call("cmd.run", "echo fine") == "fine"
    assert "login profile timed out" in capsys.readouterr().err


def test_another_account_gets_its_own_profile_and_none_of_our_secrets(box, monkeypatch):
    sh("useradd -m -s /bin/bash kim; echo 'export WORD=$(id -un)' >>~kim/.profile")
    monkeypatch.setenv("TOKEN", "ours")
    assert box.call("cmd.shell", 'echo "$WORD ${TOKEN-unset} $(id -gn)"', runas="kim", group="adm") == "kim unset adm"


def test_path_helpers_files_are_followed(box):
    results = box.apply("""
        /etc/paths.d/tool: {file.managed: [contents: /opt/listed, makedirs: true]}
        echo $PATH: cmd.run
    """)
    assert "/opt/listed" in results["echo $PATH"]["changes"]["stdout"].split(":")


def test_runs_do_not_share_their_variables(box):
    box.call("environ.setval", "WORD", "first")
    assert box.call("environ.get", "WORD") == ""


def test_a_change_to_another_accounts_profile_is_seen(box):
    sh("useradd -m -s /bin/bash lee")
    results = box.apply("""
        echo 'export WORD=new' >>~/.profile: {cmd.run: [runas: lee]}
        echo $WORD: {cmd.run: [runas: lee]}
    """)
    assert results["echo $WORD"]["changes"]["stdout"] == "new"
