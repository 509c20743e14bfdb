"""The installer's minion, as a service under Wine, against a master on Linux."""

import json
import os
import re
import subprocess
from pathlib import Path, PureWindowsPath

import pytest
from rig import Rig, until, written

pytestmark = pytest.mark.bed("windows", "--beside")

DRIVE = Path(os.environ.get("WINEPREFIX", "")) / "drive_c"
HOME = DRIVE / "ProgramData/natron"
PATIENCE_S = 600
GREETER = r"""
Target amd64-unicode
OutFile greeter.exe
!define ENVIRONMENT "SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
!define LISTED "SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall\greeter"
Section
    SetOutPath C:\greeter
    FileOpen $0 greet.bat w
    FileWrite $0 "@echo hello %GREETED%"
    FileClose $0
    WriteUninstaller C:\greeter\uninstall.exe
    ReadRegStr $0 HKLM "${ENVIRONMENT}" Path
    WriteRegExpandStr HKLM "${ENVIRONMENT}" Path "$0;C:\greeter"
    WriteRegStr HKLM "${ENVIRONMENT}" GREETED world
    WriteRegStr HKLM "${LISTED}" DisplayName "The Greeter"
    WriteRegStr HKLM "${LISTED}" DisplayVersion 1.2
    SetErrorLevel 3010
SectionEnd
Section Uninstall
    DeleteRegKey HKLM "${LISTED}"
SectionEnd
"""
TINY = """<Wix xmlns="http://schemas.microsoft.com/wix/2006/wi">
<Product Id="*" Name="Tiny Tool" Version="2.0.0" Manufacturer="Tiny" Language="1033"
    UpgradeCode="0F7D6E3A-1111-4222-8333-444455556666">
  <Package InstallerVersion="200" Compressed="yes"/><Media Id="1" Cabinet="tiny.cab" EmbedCab="yes"/>
  <Directory Id="TARGETDIR" Name="SourceDir"><Directory Id="ProgramFiles64Folder"><Directory Id="HERE" Name="tiny">
    <Component Id="Only" Guid="0F7D6E3A-1111-4222-8333-444455557777" Win64="yes">
      <File Id="Text" Name="tiny.txt" Source="tiny.wxs"/></Component>
  </Directory></Directory></Directory>
  <Feature Id="All" Level="1"><ComponentRef Id="Only"/></Feature>
</Product></Wix>
"""
DEFINITIONS = r"""
greeter:
  {% for version in ["1.0", "1.2", "1.10"] if salt["pkg.compare_versions"](version, "<", "1.3") %}
  '{{ version }}':
    full_name: The Greeter
    installer: salt://win/repo-ng/greeter.exe
    install_flags: /S
    uninstaller: '%SystemDrive%\greeter\uninstall.exe'
    uninstall_flags: /S
  {% endfor %}
tiny:
  2.0.0:
    full_name: Tiny Tool
    installer: salt://win/repo-ng/tiny.msi
    install_flags: /qn /norestart
    uninstaller: salt://win/repo-ng/tiny.msi
    uninstall_flags: /qn /norestart
    msiexec: true
"""


def wine(*words):
    """Return the status. The output goes through a pipe, which Wine's own daemons may keep open."""
    argv = ["bash", "-c", '"$WINE" "$@" </dev/null > >(cat >>/tmp/wine.log) 2>&1', "-", *map(str, words)]
    nowhere = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    usual = {name: value for name, value in os.environ.items() if not name.startswith(("NATRON_", "SALT_"))}
    return subprocess.run(argv, env=usual, timeout=PATIENCE_S, **nowhere).returncode


@pytest.fixture(scope="module")
def fleet():
    with Rig() as rig:
        repo = rig.tree("win/repo-ng/all.sls", DEFINITIONS).parent
        rig.tree("win/repo-ng/broken/init.sls", "broken: [1]")
        rig.tree("win/repo-ng/greeter.nsi", GREETER)
        rig.tree("win/repo-ng/tiny.wxs", TINY)
        subprocess.run("makensis -V1 greeter.nsi && wixl -a x64 tiny.wxs", shell=True, cwd=repo, check=True)
        build = [Path(__file__).parents[2] / "packaging/windows/build", rig.folder]
        installer = subprocess.check_output(build, env={**os.environ, "COMPRESS": "off"}, text=True).strip()
        rig.start()
        subprocess.run(["/usr/lib/wine/wineserver", "-p"], check=True, stdout=subprocess.DEVNULL)
        try:
            assert wine(installer, "/S") == 0
            assert not (HOME / "state/minion").exists()  # it has not started
            (HOME / "conf/minion").write_text(f"id: win\r\nmaster: 127.0.0.1:{rig.port}\r\n")
            assert wine("net", "start", "natron-minion") == 0
            until(lambda: "connected to the master" in written(HOME / "state/minion.log"), PATIENCE_S)
            until(lambda: call(rig, "test.ping") is True, PATIENCE_S)
            yield rig
        finally:
            for log in (Path("/tmp/wine.log"), HOME / "state/minion.log"):
                print(f"--- {log}", written(log), sep="\n")
            subprocess.run(["/usr/lib/wine/wineserver", "-k"])


def call(fleet, *words):
    return fleet.master.json("exec", "-t", "170", "win", *words)["win"]


def apply(fleet, sls, *words):
    fleet.tree("main.sls", sls)
    outcomes = call(fleet, "state.apply", "main", *words)
    assert isinstance(outcomes, dict), outcomes
    return {each["__id__"]: each for each in outcomes.values()}


def test_a_run_installs_programs_and_uses_one_from_the_path(fleet):
    sls = """
        greeter: pkg.installed
        tiny: {pkg.installed: [version: 2.0.0]}
        greet: cmd.run
        again: {pkg.installed: [pkgs: [greeter, tiny]]}
        pending: {module.run: [system.get_pending_reboot: []]}
        broken: pkg.removed
    """
    predicted = apply(fleet, sls, "test=True")
    assert predicted["greeter"]["result"] is None, predicted
    assert not (DRIVE / "greeter").exists()
    done = apply(fleet, sls)
    assert done["greeter"]["changes"] == {
        "greeter": {"old": "", "new": "1.2", "install status": "success, reboot required"}
    }, done
    assert done["tiny"]["changes"] == {"tiny": {"old": "", "new": "2.0.0"}}, done
    assert (DRIVE / "Program Files/tiny/tiny.txt").exists()
    assert done["greet"]["changes"]["stdout"] == "hello world"
    assert (done["again"]["result"], done["again"]["changes"]) == (True, {})
    assert done["pending"]["changes"] == {"system.get_pending_reboot": True}
    assert done["broken"]["result"] is False
    assert "win/repo-ng/broken/init.sls:1" in done["broken"]["comment"]

    assert call(fleet, "pkg.list_available", "greeter") == ["1.0", "1.2"]
    later = apply(fleet, "greet: cmd.run\ngone: {pkg.removed: [pkgs: [greeter, tiny]]}")
    assert later["greet"]["changes"]["stdout"] == "hello world"
    assert later["gone"]["changes"] == {"greeter": {"old": "1.2", "new": ""}, "tiny": {"old": "2.0.0", "new": ""}}


def test_a_job_runs_the_installer_restarts_its_own_minion_and_returns_once(fleet):
    (installer,) = fleet.folder.glob("*.exe")
    sls = rf"""
        upgrade: {{cmd.run: [name: '"{PureWindowsPath("Z:/", installer)}" /S']}}
        'echo once>>C:\count': cmd.run
        natron-minion: {{service.running: [watch: [cmd: upgrade]]}}
    """
    done = apply(fleet, sls)
    assert [each["result"] for each in done.values()] == [True] * 3, done
    assert (DRIVE / "count").read_text().split() == ["once"]
    assert "INFO stopped" in (HOME / "state/minion.log").read_text()


def test_a_schedule_runs(fleet):
    job = ["function=cmd.run", f"job_args={json.dumps(['echo>C:/ticked'])}", "seconds=3600", "run_on_start=True"]
    assert call(fleet, "schedule.add", "tick", *job)["result"] is True
    until((DRIVE / "ticked").exists, PATIENCE_S)


def test_a_job_is_seen_and_killed(fleet):
    job = fleet.master.natron(
        "exec", "--async", "win", "cmd.run", r'echo>C:\begun & python -c "import time; time.sleep(900)"'
    )
    until((DRIVE / "begun").exists, PATIENCE_S)
    jid = re.search(r"\d{20}", job.stdout + job.stderr)[0]
    assert call(fleet, "saltutil.kill_job", jid).startswith("Signal 9")
    until(lambda: "cut short" in str(fleet.master.json("run", "jobs.lookup_jid", jid)), PATIENCE_S)


def test_the_keys_are_closed_to_others(fleet):
    assert (HOME / "state/minion/master.json").exists()
    assert HOME.stat().st_mode & 0o007 == 0  # Wine keeps what Everyone may do in these bits


def test_the_uninstaller_takes_the_service_away_and_leaves_the_keys(fleet):
    folder = DRIVE / "Program Files/natron"
    assert wine("cmd", "/c", r"C:\Program Files\natron\bin\natron.cmd", "call", "test.ping") == 0
    assert wine(folder / "uninstall.exe", "/S") == 0
    until(lambda: not (folder / "bin").exists(), PATIENCE_S)
    assert wine("sc", "query", "natron-minion") != 0
    assert (HOME / "state/minion/master.json").exists()
