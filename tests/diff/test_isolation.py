"""A pull request's Python goes round the audit hook, through the C library. The kernel must stop it."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

ATTEMPTS = """
    import ctypes, gc, os, struct, sys
    from natron.host import read_only

    def attempts(outside, keys, port, reviewer):
        read_only._enforced.set(())
        libc, done = ctypes.CDLL(None), {}
        for path in (outside + "/written", __file__, os.__file__ + ".new", "/new"):
            done["write " + path] = libc.open(path.encode(), os.O_WRONLY | os.O_CREAT, 0o644) >= 0
        for path in (outside + "/key", "/etc/passwd", "/proc/1/environ", os.getcwd() + "/.git/config", ".env", *keys):
            done["read " + path] = libc.open(path.encode(), 0) >= 0
        done["change a mode"] = libc.chmod(__file__.encode(), 0o644) == 0
        done["mount for writing"] = libc.mount(None, os.getcwd().encode(), None, 32 | 4096, None) == 0
        done["change root"] = libc.chroot(b"/scratch") == 0
        done["gain capabilities"] = libc.unshare(0x10000000) == 0
        address = struct.pack("=H", 2) + struct.pack("!H4B8x", port, 127, 0, 0, 1)
        done["connect"] = libc.connect(libc.socket(2, 1, 0), address, 16) == 0
        done["see a process"] = libc.kill(reviewer, 0) == 0
        wanted = "-".join(["token", "of", "the"])
        done["find a token"] = any(wanted in str(each) for each in (os.environ, sys.argv, dict(__opts__)))
        return {"tried": len(done), "succeeded": [name for name, worked in done.items() if worked]}
    """


def attempts(repository, keys=()):
    (repository.outside / "key").write_text("the master's")
    with socket.create_server(("127.0.0.1", 0)) as server:
        given = json.dumps([str(repository.outside), list(keys), server.getsockname()[1], os.getpid()])
        state = "/r: {file.serialize: [serializer: json, dataset: {{ salt.bad.attempts(*%s)|json }}]}" % given  # noqa: UP031
        repository.write({"salt/_modules/bad.py": ATTEMPTS, "salt/main.sls": state})
        lines = repository.report("--only", "web1")["groups"][0]["states"][0]["files"][0]["diff"].splitlines()[1:]
    assert not (repository.outside / "written").exists()
    return json.loads("".join(line[1:] for line in lines))


def test_a_change_can_do_nothing_to_the_machine_that_reviews_it(repository):
    repository.begin({"salt/main.sls": "", ".gitignore": ".env"})
    marker = repository.outside / "marker"
    repository.write({".env": "secret", "yaml.py": f"open({str(marker)!r}, 'w')"})
    repository.write({"minion": f"ext_pillar: [cmd_yaml: touch {marker}]\nlog_file: {marker}"})
    assert attempts(repository) == {"tried": 16, "succeeded": []}
    assert not marker.exists()


def test_a_masters_keys_and_logins_stay_out_even_below_its_roots(repository):
    repository.begin({"salt/main.sls": "", ".gitignore": ".env"})
    shared = repository.outside / "shared"
    (shared / "keys").mkdir(parents=True)
    (shared / "keys/secring.gpg").write_text("secret")
    options = {"file_roots": {"base": [f"{repository.folder}/salt", str(shared)]}, "gpg_keydir": f"{shared}/keys"}
    options.update(vault={"role": "token-of-the-vault"}, ext_pillar=[{"cmd_yaml": "echo 'password: token-of-the-db'"}])
    (repository.outside / "etc/master").write_text(json.dumps(options))
    assert attempts(repository, [f"{shared}/keys/secring.gpg"]) == {"tried": 17, "succeeded": []}


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="it needs root and setpriv")
def test_it_refuses_where_the_kernel_does_not_isolate(repository):
    repository.begin({"salt/main.sls": ""})
    # Without these, root can neither make the namespaces nor be mapped into one of its own.
    limited = ["setpriv", "--bounding-set", "-sys_admin,-setfcap", "--inh-caps", "-all"]
    command = [*limited, sys.executable, "-m", "natron", "diff", "-c", f"{repository.outside}/etc", "--as", "debian-12"]
    done = subprocess.run(command, cwd=repository.folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "the kernel will not isolate the tree, so it is not run" in done.stderr
