import ctypes
import json
import os
import subprocess
import sys

import pytest
from platforms.life_cycle import check_service

from natron.drivers.accounts.windows import Windows
from natron.drivers.windows import computer, restart
from natron.drivers.windows.permissions import Target
from natron.host.files import Blob
from natron.host.registry import Key, Value
from natron.util.windows import library, security

pytestmark = pytest.mark.bed("windows")

SERVICE = """
import ctypes, os, sys, threading
from ctypes import wintypes
advapi, stopping = ctypes.windll.advapi32, threading.Event()
advapi.RegisterServiceCtrlHandlerW.restype = ctypes.c_void_p
handler = ctypes.WINFUNCTYPE(None, wintypes.DWORD)(lambda control: control == 1 and stopping.set())

@ctypes.WINFUNCTYPE(None, wintypes.DWORD, ctypes.c_void_p)
def main(count, arguments):
    handle = ctypes.c_void_p(advapi.RegisterServiceCtrlHandlerW("ntd", handler))
    with open(__file__ + ".pid", "w") as out:
        out.write(os.urandom(8).hex())
    advapi.SetServiceStatus(handle, (wintypes.DWORD * 7)(0x10, 4, 1))
    stopping.wait()
    advapi.SetServiceStatus(handle, (wintypes.DWORD * 7)(0x10, 1))

name = ctypes.c_wchar_p("ntd")
table = (ctypes.c_void_p * 4)(ctypes.cast(name, ctypes.c_void_p), ctypes.cast(main, ctypes.c_void_p))
advapi.StartServiceCtrlDispatcherW(table)
"""


def test_the_command_adds_a_folder_to_the_path_and_its_next_state_runs_a_program_from_it(box):
    box.tree(
        "main.sls",
        r"""
        C:\tools\greet.bat:
          file.managed: [contents: '@echo hello %WORD%', makedirs: true]
        C:\tools: win_path.exists
        word:
          reg.present: [name: HKCU\Environment, vname: Word, vdata: '%systemroot%\x', vtype: REG_EXPAND_SZ]
        greet: cmd.run
        """,
    )
    box.call("reg.broadcast_change")  # starts Wine's desktop, which would otherwise inherit the pipes below
    argv = [sys.executable, "-m", "natron", "call", "--local", "--out=json", f"--file-root={box.folder / 'salt'}"]
    done = subprocess.run([*argv, "state.apply", "main"], stdin=subprocess.PIPE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    results = {each["__id__"]: each for each in json.loads(done.stdout)["local"].values()}
    assert results["greet"]["changes"]["stdout"] == f"hello {os.environ['SYSTEMROOT']}\\x"
    assert box.call("win_path.get_path")[0].startswith("%SystemRoot%")  # written back unexpanded
    assert box.state("win_path.exists", name="c:/TOOLS/")["changes"] == {}
    box.converges("win_path.exists", name=r"C:\tools", index=0)
    results = box.apply("C:\\tools: win_path.absent\ngreet: cmd.run")
    assert [each["result"] for each in results.values()] == [True, False]


def test_the_users_path_comes_after_the_systems(box):
    box.call("reg.set_value", "HKCU", "Environment", "path", r"C:\mine")
    assert box.call("environ.get", "Path").endswith(r";C:\mine")


def test_a_permanent_variable_is_in_the_registry(box):
    box.converges("environ.setenv", name="Stage", value="blue", permanent="HKLM")
    assert box.call("cmd.run", "echo %STAGE%") == "blue"
    box.converges("environ.setenv", name="Stage", value=False, false_unsets=True, permanent="HKLM")
    assert box.call("environ.has_value", "stage") is False


@pytest.mark.parametrize(("vtype", "vdata"), [("REG_SZ", "é"), ("REG_DWORD", 8), ("REG_MULTI_SZ", ["a", "b"])])
def test_registry_values(box, vtype, vdata):
    box.converges("reg.present", name=r"HKLM\SOFTWARE\Vendor\Tool", vname="Setting", vdata=vdata, vtype=vtype)
    assert box.call("reg.read_value", "HKLM", r"SOFTWARE\Vendor\Tool", "setting")["vdata"] == vdata
    box.converges("reg.absent", name=r"HKLM\SOFTWARE\Vendor\Tool", vname="Setting")
    box.converges("reg.key_absent", name=r"HKLM\SOFTWARE\Vendor")


def test_commands(box):
    assert box.call("cmd.run", 'echo "a b" && echo %WORD%', env={"word": "c"}).split() == ['"a', 'b"', "c"]
    assert box.call("cmd.retcode", "exit 3010") == 3010
    box.tree("args.bat", "@echo %2")
    assert box.state("cmd.script", name="salt://args.bat one two")["changes"]["stdout"] == "two"
    assert "only the first line" in box.state("cmd.run", name="echo a\necho b")["comment"]
    assert box.call("cmd.run", "echo a\n") == "a"
    slow = box.state("cmd.run", name='python -c "import time; time.sleep(60)"', timeout=1)
    assert "timed out" in slow["comment"]


def test_files(box):
    box.converges("file.directory", name=box.path("a/b"), makedirs=True)
    box.converges("file.managed", name=box.path("a/b/conf"), contents="port=1")
    box.converges("file.replace", name=box.path("a/b/conf"), pattern="=1", repl="=2")
    assert box.read("a/b/conf").strip() == "port=2"
    box.converges("file.absent", name=box.path("a"))


def test_facts(box, capsys):
    grains = box.call("grains.items")
    assert [grains[name] for name in ("kernel", "os_family", "osrelease", "init")] == [
        "Windows",
        "Windows",
        "10",
        "Windows",
    ]
    assert grains["mem_total"] > 0
    assert capsys.readouterr().err == ""


def test_a_service_is_managed(box):
    script = box.write("service.py", SERVICE)
    box.call("service.create", "ntd", sys.executable, script)
    check_service(box, "ntd", lambda: box.read("service.py.pid"))
    assert box.call("service.delete", "ntd") is True
    assert box.call("service.available", "ntd") is False


def test_the_functions_for_the_registry_and_the_path(box):
    box.check(r"""
        reg.set_value HKCU 'Software\Own\Sub' Word tulip
        reg.key_exists HKCU 'Software\Own' => true
        reg.list_keys HKCU 'Software\Own' => [Sub]
        reg.list_values HKCU 'Software\Own\Sub' => [{vname: Word, vdata: tulip, vtype: REG_SZ, ...}]
        reg.delete_value HKCU 'Software\Own\Sub' Word => true
        reg.value_exists HKCU 'Software\Own\Sub' Word => false
        reg.delete_key_recursive HKCU 'Software\Own' => {Deleted: [~ Sub$, ~ Own$], Failed: []}
        reg.key_exists HKCU 'Software\Own' => false
        win_path.add 'C:\own' index=0 => true
        win_path.get_path => ~ ^\["C:\\\\own",
        win_path.remove 'c:\OWN' => true
        win_path.exists 'C:\own' => false
        win_path.rehash => true
    """)


def test_the_permissions_of_a_key(box):
    key = r"name='HKLM\SOFTWARE\Guarded'"
    entry = f"{key} objectType=Registry user=Guests permission=READ acetype=DENY propagation=KEY"
    box.check(f"""
        converges reg.present {key} vname=a win_perms='{{Guests: {{perms: [set_value], applies_to: this_key_only}}}}'
        converges win_dacl.present {entry} => {{added: [deny Guests read on this_key_only]}}
        converges win_dacl.absent {entry} => {{removed: [deny Guests read on this_key_only]}}
    """)


@pytest.fixture
def lists(monkeypatch):
    """Keep access lists as NTFS does, by Microsoft's reference. Wine turns a file's into a mode."""
    inherited, kept = security.Entry(security.ALLOW, 0x13, 0x1200A9, "S-1-5-32-545"), {}

    def read(path, kind=None):
        return kept.get(path, security.Security(security.SYSTEM, [inherited], True))

    def set_entries(path, entries, inherits, kind=None):
        entries = security.unpack(security.pack(entries)) + [inherited] * inherits
        kept[path] = read(path)._replace(entries=entries, inherits=inherits)

    monkeypatch.setattr(security, "read", read)
    monkeypatch.setattr(security, "set_entries", set_entries)
    monkeypatch.setattr(
        security, "set_owner", lambda path, to, kind: kept.update({path: read(path)._replace(owner=to)})
    )
    return kept


def test_the_permissions_of_files(box, lists):
    site, secret = box.path("site"), box.path("site/secret")
    guests, admins = security.sid_of("Guests"), {"Administrators": {"perms": "full_control"}}
    box.converges("file.directory", name=site, win_perms=admins, win_deny_perms={"Guests": {"perms": "write"}})
    assert lists[site].entries[0] == (security.DENY, 3, 0x116, guests, b"")  # first, and reading stays possible
    box.converges(
        "file.managed", name=secret, contents="a", win_owner="Guests", win_perms=admins, win_inheritance=False
    )
    assert lists[secret] == (guests, [(security.ALLOW, 0, 0x1F01FF, security.ADMINISTRATORS, b"")], False)
    assert "nobody could use" in box.state("file.managed", name=secret, win_perms_reset=True)["comment"]
    assert "does not exist" in box.state("file.managed", name=secret, win_owner="nobody-here")["comment"]
    box.converges("file.directory", name=site, win_perms=admins, win_perms_reset=True)
    box.check(f"""
        converges win_dacl.disinherit name='{site}' objectType=Directory => {{added: [~ Users read_execute], ...}}
        win_dacl.check_inheritance '{site}' Directory => {{Inheritance: false, ...}}
        converges win_dacl.inherit name='{site}' objectType=Directory clear_existing_acl=True
        win_dacl.add_ace '{site}' Directory Guests 'READ&EXECUTE' ALLOW 'FOLDER&FILES'
        win_dacl.check_ace '{site}' Directory Guests => {{Exists: true, ...}}
        win_dacl.get '{site}' Directory Guests => {{ACLs: [allow Guests read_execute on this_folder_files], ...}}
        win_dacl.rm_ace '{site}' Directory Guests MODIFY => {{changes: {{}}, ...}}
        win_dacl.rm_ace '{site}' Directory Guests => {{changes: {{removed: [~ Guests]}}, ...}}
        win_dacl.disable_inheritance '{site}' Directory
        win_dacl.enable_inheritance '{site}' Directory True
    """)
    assert (lists[site].own_entries(), lists[site].inherits) == ([], True)


def test_contents_never_lie_under_the_folders_permissions(box, lists, monkeypatch):
    def chunks(blob):
        for draft in box.work.glob(".natron-draft-*"):
            with pytest.raises(PermissionError):
                draft.open("rb")
            seen.append(security.read(str(draft))[1:])
        return real(blob)

    seen, secret, admins = [], box.path("secret"), {"Administrators": {"perms": "full_control"}}
    real = Blob.chunks
    monkeypatch.setattr(Blob, "chunks", chunks)
    done = box.state("file.managed", name=secret, contents="a", win_perms=admins, win_inheritance=False)
    assert done["changes"].get("added") == ["allow Administrators full_control on this_file_only"], done
    box.converges("file.replace", name=secret, pattern="a", repl="b", backup=False)
    assert seen == [([(security.ALLOW, 0, 0x1F01FF, security.ADMINISTRATORS, b"")], False)] * 2


def test_a_key_has_its_permissions_before_its_value(box, monkeypatch):
    def set_entries(*given, **options):
        seen.append(Key("HKLM", r"SOFTWARE\Closed").values())
        real(*given, **options)

    seen, real = [], security.set_entries
    monkeypatch.setattr(security, "set_entries", set_entries)
    denied = {"Guests": {"perms": "read", "applies_to": "this_key_only"}}
    done = box.converges("reg.present", name=r"HKLM\SOFTWARE\Closed", vname="a", vdata="b", win_deny_perms=denied)
    assert (seen, done["changes"]["added"]) == ([{}], ["deny Guests read on this_key_only"])


def test_a_file_outlasts_a_replacement_that_fails_halfway(box, monkeypatch):
    def half(path, *rest):
        os.unlink(path)
        ctypes.set_last_error(1176)

    monkeypatch.setattr(library("kernel32"), "ReplaceFileW", half)
    box.converges("file.managed", name=box.write("conf", "old"), contents="new")
    assert box.read("conf").strip() == "new"


def test_rights_are_those_that_opening_asks_for():
    assert Target("", "file").entry(security.ALLOW, "", ["read_data"], None).rights == 0x100001
    assert not Target("", "registry").entry(security.DENY, "", "write", None).rights & 0x20019


def test_a_local_name_is_not_a_domains(monkeypatch):
    def look_up(system, name, sid, size, domain, *rest):
        sid.raw, domain.value = security.sid_bytes("S-1-5-21-9-1000"), "CORP"
        return True

    assert security.sid_of(r".\Administrators") == security.ADMINISTRATORS
    assert security.sid_of(rf".\{security.name_of(security.own_sid())}") == security.own_sid()
    monkeypatch.setattr(library("advapi32"), "LookupAccountNameW", look_up)
    assert (security.sid_of("ops"), security.sid_of(r".\ops")) == ("S-1-5-21-9-1000", None)


def test_a_new_users_password_comes_second(box, monkeypatch):
    made = {}
    monkeypatch.setattr(Windows, "add_user", lambda self, name, fields, creation: made.update(fields))
    assert box.call("user.add", "ada", "Tulip-4711", "Ada Byron", "poet", "Users") is True
    assert made == {"password": "Tulip-4711", "fullname": "Ada Byron", "description": "poet", "groups": ["Users"]}


def test_an_impossible_name_fails_only_its_state(box):
    box.pillar("port: 80")
    results = box.apply("C:\\a?b: {file.managed: [contents_pillar: port]}\nver: cmd.run")
    assert [each["result"] for each in results.values()] == [False, True]


def test_a_configuration_that_others_can_write_is_refused(box, lists):
    from natron.errors import Error
    from natron.util.folders import refuse_shared

    refuse_shared(path := box.write("minion", ""))
    box.call("win_dacl.add_ace", path, "File", "Guests", "WRITE", "ALLOW")
    with pytest.raises(Error, match="Guests can write it"):
        refuse_shared(path)


def test_the_name_and_the_restart(box, monkeypatch):
    def rename(host, call):
        for key, name in ((restart.NEXT_NAME, "ComputerName"), (restart.TCPIP, "NV Hostname")):
            key.write(name, Value(call[1]["NewName"], "REG_SZ"))

    asked = []
    monkeypatch.setattr(computer, "change", rename)
    monkeypatch.setattr(computer, "shut_down", lambda host, seconds, message, reboot: asked.append((seconds, reboot)))
    box.check("""
        converges system.computer_desc name='The shop'
        system.get_computer_desc => The shop
        state system.reboot name=now => {changes: {}, comment: No restart is pending, ...}
        system.reboot only_on_pending_reboot=True => false
        converges system.computer_name name=till
        state system.hostname name=TILL => {changes: {}, comment: ~ after a restart, ...}
        system.set_computer_name a.b => ! cannot be
        system.get_pending_computer_name => till
        system.get_pending_reboot_details => {Pending Computer Rename: true, Reboot Required Witnessed: false, ...}
        system.set_reboot_required_witnessed => true
        system.get_reboot_required_witnessed => true
        state system.reboot name=now test=True => {result: null, ...}
        state system.reboot name=now timeout=1
        state system.shutdown name=now timeout=9 in_seconds=True
    """)
    assert asked == [(60, True), (9, False)]
