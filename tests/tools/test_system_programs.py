"""cron, acl, the ssh states and aliases, with Debian's programs."""

import os
import subprocess

import pytest

pytestmark = pytest.mark.bed("with-packages", "cron", "acl", "openssh-server", "unzip", "zip", "--")


def output(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def test_cron(box):
    job = {"name": "echo A=1", "user": "daemon", "identifier": "greet"}
    box.converges("cron.present", minute="random", hour=3, **job)
    box.converges("cron.env_present", name="MAILTO", value='""', user="daemon")
    refused = box.state("cron.present", minute=99, **job)
    assert (refused["result"], "minute" in refused["comment"]) == (False, True)
    assert output("crontab", "-u", "daemon", "-l").endswith(" 3 * * * echo A=1\n")
    box.converges("cron.absent", **job)
    box.tree("table", "@daily {{ word }}")
    box.converges("cron.file", name="salt://table", user="daemon", template="jinja", context={"word": "true"})
    assert box.call("cron.raw_cron", "daemon") == "@daily true\n"
    box.converges(
        "cron.file", name="salt://table", user="daemon", template="jinja", context={"word": "id"}, backup="minion"
    )
    (kept,) = box.call("file.list_backups", "/var/spool/cron/crontabs/daemon").values()
    assert output("cat", kept["Location"]) == "@daily true\n"
    box.check("""
        cron.list_tab nobody-yet => {pre: [], crons: [], special: [], env: []}
        cron.rm_job nobody-yet id => absent
        cron.write_cron_file daemon /absent => false
        acl.getfacl /absent => {}
        ssh.check_known_host nobody-yet example.com => {status: error, error: ~ does not exist}
        network.in_subnet junk => false
        locale.gen_locale xx_YY => false
    """)


def test_acl_outlasts_a_rewrite(box):
    subprocess.run(["mount", "-t", "tmpfs", "work", box.work], check=True)
    path, folder = box.write("share/f", "old"), box.path("share")

    def settles(function, **arguments):
        return [bool(box.state(function, name=folder, recurse=True, **arguments)["changes"]) for _ in range(2)]

    assert settles("acl.list_present", acl_type="user", acl_names=["daemon", "mail"], perms="rwX") == [True, False]
    assert settles("acl.present", acl_type="default:group", acl_name="adm", perms="r") == [True, False]
    assert settles("acl.absent", acl_type="u", acl_name="mail") == [True, False]
    before = output("getfacl", path)
    box.converges("file.managed", name=path, contents="new")
    assert (output("getfacl", path), "user:daemon:rw-" in before) == (before, True)
    assert box.call("acl.getfacl", folder)[folder]["user"][1]["daemon"]["octal"] == 7


def test_ssh_logs_in_with_what_the_states_wrote(box):
    output("useradd", "--create-home", "--password", "*", "kim")
    output("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", box.path("id"))
    os.makedirs("/run/sshd", exist_ok=True)
    server = subprocess.Popen(
        ["/usr/sbin/sshd", "-D", "-e", "-p", "2222", "-o", "ListenAddress=127.0.0.1"], stderr=subprocess.PIPE
    )
    try:
        server.stderr.readline()  # It listens.
        known = {"name": "127.0.0.1", "port": 2222, "config": box.path("known")}
        assert "fingerprint" in box.state("ssh_known_hosts.present", fingerprint="SHA256:wrong", **known)["comment"]
        fingerprint = output("ssh-keygen", "-lf", "/etc/ssh/ssh_host_ed25519_key.pub").split()[1]
        (offered,) = box.call("ssh.recv_known_host_entries", "127.0.0.1", "ed25519", 2222)
        assert offered["key"] in output("cat", "/etc/ssh/ssh_host_ed25519_key.pub")
        box.converges("ssh_known_hosts.present", fingerprint=fingerprint, enc="ed25519", **known)
        box.converges(
            "ssh_auth.present", name="k", source=box.path("id.pub"), user="kim", options=['command="echo a, b"']
        )
        options = ["-F", "none", "-o", f"UserKnownHostsFile={box.path('known')}", "-o", "BatchMode=yes"]
        login = ["ssh", *options, "-i", box.path("id"), "-p", "2222", "kim@127.0.0.1", "true"]
        assert output(*login) == "a, b\n"
        box.converges("ssh_auth.manage", name="none", ssh_keys=[], user="kim")
        assert subprocess.run(login, capture_output=True).returncode == 255
        box.converges("ssh_known_hosts.absent", **known)
        assert box.call("ssh.key_is_encrypted", box.path("id")) is False
    finally:
        server.kill()
        server.wait()


def test_an_alias_with_several_lines_is_replaced_whole(box):
    box.options["aliases.file"] = box.write("aliases", "team: a,\n  b # both\nroot: c\n")
    assert box.call("aliases.list_aliases") == {"team": "a, b", "root": "c"}
    box.converges("alias.present", name="team", target="d")
    assert box.read("aliases") == "team: d\nroot: c\n"


def test_the_functions_of_cron(box):
    box.write("table", "@daily whole\n")
    box.write("wrong", "99 * * * * never\n")
    box.check(r"""
        cron.set_job mail 5 4 * * * backup identifier=b => new
        cron.set_job mail 6 4 * * * backup identifier=b => updated
        cron.set_job mail 1 1 * * * other => new
        cron.set_special mail @reboot greet => new
        cron.set_env mail MAILTO kim => new
        $ crontab -u mail -l | grep -v ^# => MAILTO=kim 6 4 * * * backup 1 1 * * * other @reboot greet
        cron.get_entry mail b => {minute: '6', cmd: backup, ...}
        cron.ls mail => {env: [{name: MAILTO, value: kim}], special: [{spec: '@reboot', ...}], ...}
        cron.rm_job mail other minute=2 => absent
        cron.rm_job mail other minute=1 => removed
        cron.rm mail backup identifier=b => removed
        cron.rm_special mail greet => removed
        cron.rm_env mail MAILTO => removed
        $ crontab -u mail -l | sed /^#/d | wc -w => 0
        cron.write_cron_file mail $W/table => true
        cron.write_cron_file_verbose mail $W/wrong => {retcode: 1, stderr: ~ bad minute, ...}
        $ crontab -u mail -l => @daily whole
    """)


def test_the_functions_of_acl(box):
    subprocess.run(["mount", "-t", "tmpfs", "work", box.work], check=True)
    box.write("f", "")
    box.check(r"""
        acl.version => ~ ^2\.\d
        acl.modfacl user mail rw $W/f => true
        acl.modfacl user daemon r $W/f
        acl.modfacl group adm rx $W/f
        acl.delfacl user daemon $W/f => true
        $ getfacl -c f => user::rw- user:mail:rw- group::r-- group:adm:r-x mask::rwx other::r--
        state acl.list_absent name=$W/f acl_type=user acl_names=[mail,daemon] => {result: true, ...}
        $ getfacl -c f => user::rw- group::r-- group:adm:r-x mask::r-x other::r--
        acl.wipefacls $W/f => true
        $ getfacl -c f => user::rw- group::r-- other::r--
    """)


def test_the_functions_for_keys(box):
    output("useradd", "--create-home", "lee")
    output("runuser", "-l", "lee", "-c", "mkdir .ssh; ssh-keygen -q -t ed25519 -N '' -C own -f .ssh/id_ed25519")
    public = "/home/lee/.ssh/id_ed25519.pub"
    key = output("cat", public).split()[1]
    box.check(f"""
        ssh.user_keys lee => {{lee: {{id_ed25519.pub: ssh-ed25519 {key} own}}}}
        ssh.host_keys private=False => {{ed25519.pub: ~ ^ssh-ed25519 AAAA, ...}}
        ssh.check_key lee {key} ssh-ed25519 own [] => add
        ssh.set_auth_key lee {key} ssh-ed25519 first => new
        $ cat ~lee/.ssh/authorized_keys => ssh-ed25519 {key} first
        ssh.check_key_file lee {public} => {{{key}: update}}
        ssh.set_auth_key_from_file lee {public} => replace
        ssh.check_key lee {key} ssh-ed25519 own [] => exists
        ssh.rm_auth_key lee {key} => Key removed
        ssh.rm_auth_key_from_file lee {public} => Key not present

        ssh.check_known_host lee db1 => add
        ssh.set_known_host lee db1 key={key} enc=ssh-ed25519 hash_known_hosts=False => {{status: updated, ...}}
        $ cat ~lee/.ssh/known_hosts => db1 ssh-ed25519 {key}
        ssh.hash_known_hosts lee
        $ ssh-keygen -F db1 -f ~lee/.ssh/known_hosts | grep -c '^|1|' => 1
        ssh.check_known_host lee db1 key={key} => exists
        ssh.rm_known_host lee db1 => {{status: removed, ...}}
        $ wc -c <~lee/.ssh/known_hosts => 0
    """)


def test_the_functions_that_call_archivers(box):
    box.script("rar", f'echo "$@" >{box.path("called")}')  # neither is free software
    box.script("unrar", "case $1 in x) echo tulip >f ;; l*) echo f ;; esac")
    box.write("f", "tulip")
    box.check("""
        archive.gzip $W/f
        $ ls; zcat f.gz => f.gz tulip
        archive.gunzip $W/f.gz
        archive.cmd_zip $W/a.zip f cwd=$W
        archive.cmd_unzip $W/a.zip $W/out
        $ unzip -p a.zip f; cat out/f => tuliptulip
        archive.rar $W/a.rar f cwd=$W
        $ cat called => a -idp -- $W/a.rar f
        $ touch a.rar
        archive.unrar $W/a.rar $W/unpacked
        $ cat unpacked/f => tulip
    """)


def test_a_job_that_has_moved_to_a_special_time_outlives_the_removal_of_the_timed_one(box):
    box.apply("""
        new: {cron.present: [name: backup, user: news, special: "@daily"]}
        old: {cron.absent: [name: backup, user: news]}
    """)
    box.converges("cron.env_present", name="A", value="block\n", user="news")
    assert output("crontab", "-u", "news", "-l").endswith("A=block\n# SALT_CRON_IDENTIFIER:backup\n@daily backup\n")
