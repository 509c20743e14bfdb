"""The parts of a move, with stand-ins for Salt. `move_a_salt_fleet.py` does the whole with the real one."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import pytest
from rig import NATRON, until
from salt_fleet import tarball, write

from natron.errors import Error
from natron.host.secrets import Secrets
from natron.move import compare, packages

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")

# It does what natron looks at: it writes its number below the root_dir of its configuration, and stays.
SALT_MINION = f"""#!{sys.executable}
import json, os, sys, time
root = json.load(open(sys.argv[2] + "/minion"))["root_dir"]
os.makedirs(root + "/var/run", exist_ok=True)
with open(root + "/var/run/salt-minion.pid", "w") as stream:
    stream.write(str(os.getpid()))
time.sleep(3600)
"""
# It has the one host web1, whose jobs natron runs.
SALT = f"""#!{sys.executable}
import json, subprocess, sys
folder, words = sys.argv[1].partition("=")[2], sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
if "cache.grains" in sys.argv:
    print(json.dumps({{"web1": {{"os": "Debian", "os_family": "Debian", "kernel": "Linux"}}}}))
elif "--preview-target" in sys.argv:
    print(json.dumps(["web1"] * (words[0] != "db*")))
elif words:
    call = [*{NATRON}, "call", "--local", "-c", folder, "--out=json", "--no-parse=string", *words[1:]]
    done = subprocess.run(call, capture_output=True, text=True)
    print(json.dumps({{"web1": json.loads(done.stdout)["local"] if done.stdout else done.stderr}}))
"""


def program(path, text):
    write(path, text)
    path.chmod(0o755)
    return path


def lines(path):
    return path.read_text().split() if path.exists() else []


def is_alive(pid):
    try:
        return bool(pid and Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:  # which it also is if the process ends meanwhile
        return False


def start_salt(folder, **options):
    """Return the file with the stand-in's process number."""
    write(folder / "etc/minion", {"root_dir": str(folder), **options})
    (folder / "var/cache/salt/minion/proc").mkdir(parents=True)
    subprocess.Popen([program(folder / "salt-minion", SALT_MINION), "-c", folder / "etc"])
    until(lambda: lines(folder / "var/run/salt-minion.pid"))
    return folder / "var/run/salt-minion.pid"


def test_a_minion_beside_salts_stands_by_until_it_is_switched(rig, tmp_path):
    log = tmp_path / "log"

    def noting(word, **timing):
        return {"function": "cmd.run", "args": [f"echo {word} >>{log}"], **timing}

    reaction = rig.tree("react.sls", f"note: {{local.cmd.run: [tgt: '*', arg: ['echo {{{{ tag }}}} >>{log}']]}}")
    rig.tree("first.sls", f"echo startup >>{log}: cmd.run")
    rig.pillar("top.sls", "base: {web1: [web]}")
    rig.pillar("web.sls", json.dumps({"schedule": {"tick": noting("tick", seconds=0.2), "day": noting("day", days=1)}}))
    master = rig.start("moved", reactor=[{"salt/minion/web1/start": [str(reaction)]}, {"by/*": [str(reaction)]}]).master
    pid_file = start_salt(salt := tmp_path / "salt", schedule={"gone": noting("gone", seconds=0.2)})
    rig.add_minion("web1", salt_config_dir=str(salt / "etc"), startup_states="sls", sls_list=["first"]).start()
    rig.await_up("web1")

    # The reactor takes events in order, so the second's reaction shows that the first has had its turn.
    for name in ("web1", "moved"):
        master.json("exec", name, "event.send", f"by/{name}")
    until(lambda: lines(log))

    # Neither tool starts a state run during the other's.
    jobs = salt / "var/cache/salt/minion/proc"
    (jobs / "2026").write_bytes(msgspec.msgpack.encode({"pid": int(pid_file.read_text()), "fun": "state.apply"}))
    assert "Salt has a state run in progress, as job 2026" in str(master.json("exec", "web1", "state.apply", "first"))
    assert "still running 2026" in master.json("exec", "web1", "move.switch", "wait=0")["web1"]
    (jobs / "2026").write_bytes(msgspec.msgpack.encode({"pid": 1 << 30, "fun": "state.apply"}))  # one that has died
    master.json("exec", "web1", "state.single", "cmd.run", f"name=cp {jobs}/1970* {tmp_path}/shown")
    assert msgspec.msgpack.decode((tmp_path / "shown").read_bytes())["fun"] == "state.apply (natron)"
    assert os.listdir(jobs) == ["2026"]
    assert lines(log) == ["by/moved"]

    salts, handed = pid_file.read_text(), {"added": noting("added", seconds=0.2)}
    due = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(in_an_hour := int(time.time()) + 3600))
    given = (f"schedule={json.dumps(handed)}", f"due_times={json.dumps({'day': due})}")
    assert master.json("exec", "web1", "move.switch", *given) == {"web1": True}
    found = master.json("exec", "web1", "schedule.show_next_fire_time", "day", "time_fmt=%s")["web1"]
    assert abs(int(found["next_fire_time"]) - in_an_hour) <= 1
    assert not is_alive(salts)
    until(lambda: {"tick", "added"} <= set(lines(log)))
    master.json("exec", "web1", "event.send", "by/web1")
    until(lambda: lines(log).count("by/web1") == 2)
    assert set(lines(log)) == {"by/moved", "by/web1", "tick", "added"}

    assert master.json("exec", "web1", "move.back") == {"web1": True}
    until(lambda: is_alive(pid_file.read_text()))
    assert "added" in (salt / "etc/minion.d/_schedule.conf").read_text()
    assert "does not have the job" in str(master.json("exec", "web1", "schedule.run_job", "tick"))

    # Salt saved that job after natron's minion had read its files. Once deleted, it does not return from them.
    assert master.json("exec", "web1", "move.switch") == {"web1": True}
    assert master.json("exec", "web1", "schedule.delete", "added")["web1"]["result"]
    rig.minions["web1"].stop()
    rig.minions["web1"].start()
    rig.await_up("web1")
    assert "added" not in master.json("exec", "web1", "schedule.list", "return_yaml=False")["web1"]
    assert master.json("exec", "web1", "move.back") == {"web1": True}
    assert "added" not in (salt / "etc/minion.d/_schedule.conf").read_text()
    until(lambda: is_alive(pid_file.read_text()))
    os.kill(int(pid_file.read_text()), signal.SIGKILL)


def test_salts_master_keeps_its_schedule_and_engines_while_it_runs(rig, tmp_path):
    log, engine = tmp_path / "log", tmp_path / "engine"

    def noting(word, **timing):
        return {"function": "salt.cmd", "args": ["file.append", str(log), word], "seconds": 0.2, **timing}

    def start_salts_master():
        process = subprocess.Popen(["sh", "-c", "read _", "salt-master"], stdin=subprocess.PIPE)
        write(tmp_path / "var/run/salt-master.pid", str(process.pid))
        return process

    log.touch()
    source = f"import os, time\ndef start():\n    print(os.getpid(), file=open('{engine}', 'a'), flush=True)\n"
    rig.tree("_engines/watch.py", source + "    time.sleep(3600)")
    schedule = {"backup": noting("backup"), "daily": noting("daily", days=1), "both": noting("both")}
    write(tmp_path / "etc/salt/master", {"root_dir": str(tmp_path), "schedule": schedule, "engines": ["watch"]})
    salts = start_salts_master()
    master = rig.add_master(salt_config_dir=str(tmp_path / "etc/salt"), schedule={"both": {"enabled": True}})
    master.preload("from natron.fleet.master import standby; standby._RESTART_S = 1").start()
    until(lambda: len(lines(log)) >= 3)
    assert (set(lines(log)), lines(engine)) == ({"both"}, [])

    salts.communicate()
    until(lambda: "backup" in lines(log) and lines(engine))
    assert "daily" not in lines(log)

    salts = start_salts_master()
    until(lambda: not is_alive(lines(engine)[0]))
    salts.communicate()


@pytest.mark.parametrize("version", [3007, 3008])
def test_the_mine_is_whole_on_both_sides(rig, tmp_path, version):
    cache, keys = tmp_path / "var/cache/salt/master", tmp_path / "etc/salt/pki/master/minions"

    def file(name, kind):
        older = f"minions/{name}/{'data' if kind == 'grains' else kind}.p"
        return cache / (older if version == 3007 else f"{kind}/{name}.p")

    def store(name, **mine):
        write(keys / name, "key")
        grains = {"role": "web"}
        for kind, data in (("grains", {"grains": grains} if version == 3007 else grains), ("mine", mine)):
            file(name, kind).parent.mkdir(parents=True, exist_ok=True)
            (draft := tmp_path / "draft").write_bytes(msgspec.msgpack.encode(data))
            draft.replace(file(name, kind))

    def in_salt(name):
        return msgspec.msgpack.decode(file(name, "mine").read_bytes())

    def in_natron(name="address"):
        return master.json("exec", "lb", "mine.get", "role:web", name, "grain")["lb"]

    def restricted(value, readers):
        return {"__data__": value, "__saltmine_acl__": 1, "allow_tgt": readers, "allow_tgt_type": "glob"}

    store("web1", address="old", sent=restricted("kept", "db*"))
    store("web2", address="unmoved", sent=restricted("for lb", "l*"))
    write(tmp_path / "etc/salt/master", {"root_dir": str(tmp_path)})
    master = rig.start("lb", salt_config_dir=str(tmp_path / "etc/salt")).master
    assert in_natron() == {}  # with no sign of a move, the cache is that of a master long retired
    start_salt(salt := tmp_path / "salt", grains={"role": "web"})
    mine = {"address": [{"mine_function": "test.echo"}, "new"]}
    rig.add_minion("web1", salt_config_dir=str(salt / "etc"), mine_functions=mine).start()
    rig.await_up("web1")
    until(lambda: in_natron() == {"web1": "old", "web2": "unmoved"})
    assert in_natron("sent") == {"web2": "for lb"}

    assert master.json("exec", "web1", "move.switch") == {"web1": True}
    assert in_natron() == {"web1": "new", "web2": "unmoved"}
    until(lambda: in_salt("web1") == {"address": "new", "sent": restricted("kept", "db*")})

    file("web2", "mine").write_bytes(b"\xc1")
    until(lambda: "the mine of web2 is not shared" in master.log())
    assert in_natron()["web2"] == "unmoved"
    store("web2", address="changed")
    until(lambda: in_natron()["web2"] == "changed")

    # A host that is retired goes from both, whichever master it had.
    rig.minions["web1"].stop()
    assert master.natron("key", "-y", "-d", "web1").returncode == 0
    until(lambda: in_salt("web1") == {})
    (keys / "web2").unlink()
    until(lambda: in_natron() == {})


def test_check_enrol_and_compare(rig, tmp_path):
    rig.tree("top.sls", "base: {'*': [site]}")
    rig.tree("site.sls", "odd: boto_vpc.present\nagent: {service.running: [name: salt-minion]}")
    rig.pillar("top.sls", "base: {'*': [site]}")
    rig.pillar("site.sls", "schedule: {odd: {function: boto_vpc.exists, days: 1}}")
    roots = {key: {"base": [str(rig.folder / key)]} for key in ("file_roots", "pillar_roots")}
    salt = tmp_path / "salt"
    start_salt(salt, id="web1", master="127.0.0.1", cachedir=str(salt / "cache"), **roots)
    write(salt / "etc/master", roots)
    master = rig.start(auto_accept=False, salt_config_dir=str(salt / "etc")).master
    for name in ("salt", "salt-run"):
        program(tmp_path / "bin" / name, SALT)
    os.makedirs("/opt/natron", exist_ok=True)
    source = str(Path(packages.__file__).parents[2])
    master.environment = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "PYTHONPATH": source}

    def move(*words):
        done = master.natron("move", "--json", *words)
        found = json.loads(done.stdout or pytest.fail(done.stderr))["web1"]
        assert done.returncode == (not found["ok"])
        return found["problems"]

    assert move("check") == [
        "in the pillar, the scheduled job odd: boto_vpc.exists is not available",
        f"{rig.folder}/file_roots/site.sls:1: boto_vpc.present is not available",
        f"{rig.folder}/file_roots/site.sls:2: service.running of salt-minion would undo the switch; take it out",
    ]
    assert master.natron("move", "compare", "db*").returncode == 2
    assert master.natron("move", "switch").returncode == 64
    assert move("switch", "web1") == ["it is not enrolled"]

    rig.tree("site.sls", "echo {{ pillar.password }}: {cmd.run: [cwd: /{{ opts.get('master_finger') is string }}]}")
    rig.pillar("site.sls", "password: orchid-tulip")
    assert "no --package is for" in move("enrol", "web1")[0]
    assert move("enrol", "web1", "--package", str(tarball(tmp_path))) == []
    assert sorted(os.listdir(rig.folder / "file_roots")) == ["site.sls", "top.sls"]
    assert master.json("exec", "web1", "test.ping") == {"web1": True}
    own = salt / "etc.natron/home/state"
    assert "on standby" in (own / "minion.log").read_text()
    assert move("compare", "web1") == ["state cmd.run echo <hidden>: another cwd"]
    os.kill(int((own / "minion.pid").read_text()), signal.SIGKILL)


def test_each_host_gets_the_package_that_fits(tmp_path):
    names = ("natron-1.0-linux-x86_64.tar.gz", "natron_1.0_amd64.deb", "natron-1.0-1.aarch64.rpm")
    offered = [packages.Package.read(str(program(tmp_path / name, name))) for name in names]

    def chosen(os_family, cpuarch, kernel="Linux"):
        found = packages.choose(offered, {"os_family": os_family, "cpuarch": cpuarch, "kernel": kernel})
        return found and names.index(found.name)

    assert [chosen("RedHat", "x86_64"), chosen("Debian", "x86_64"), chosen("Suse", "aarch64")] == [0, 1, 2]
    assert [chosen("Debian", "aarch64"), chosen("MacOS", "x86_64", "Darwin")] == [None, None]
    with pytest.raises(Error, match="is not named like"):
        packages.Package.read("natron.zip")


def test_predictions_differ_by_verdict_lines_and_order():
    def run(**outcomes):
        entries = enumerate(outcomes.items())
        common = {"comment": "No such user"}
        return {
            f"file_|-{name}_|-{name}_|-managed": {**common, "result": result, "changes": changes, "__run_num__": at}
            for at, (name, (result, changes)) in entries
        }

    def adding(line):
        return None, {"diff": f"--- \n+++ \n@@ -0,0 +1 @@\n+{line}\n"}

    view = {"pillar": {}, "states": [], "compiles": True}
    salts = run(a=(True, {}), b=adding("x"), c=adding("x"), d=adding("x"), e=(True, {}))
    natrons = run(a=adding("x"), b=adding("y"), c=adding("<hidden>"), e=(False, {}), d=adding("x"))
    assert list(compare._differences((view, view), (salts, natrons), Secrets())) == [
        "state file.managed a: Salt leaves it as it is, and natron would change it",
        "state file.managed b: both would change it, but not the same lines",
        "state file.managed e: Salt leaves it as it is, and natron fails (No such user)",
        "order: Salt runs file.managed d before file.managed e, and natron after",
    ]
