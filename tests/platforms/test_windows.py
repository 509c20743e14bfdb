import json
import os
import subprocess
import sys

import pytest
from platforms.life_cycle import check_service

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
    subprocess.run(["sc", "create", "ntd", "binpath=", f"{sys.executable} {script}", "start=", "demand"], check=True)
    check_service(box, "ntd", lambda: box.read("service.py.pid"))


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
