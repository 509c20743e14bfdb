"""docker, firewalld, selinux and sysrc, against stand-ins that answer as their manuals show."""

import json
import shlex

import pytest

STAND_IN = """
import json, sys
line = " ".join(sys.argv[1:])
files = [open(word.partition("=")[2]).read() for word in sys.argv if word.startswith("--env-file=")]
print(json.dumps([line, *files]), file=open({log!r}, "a"))
answer = next((text for start, text in {answers!r}.items() if line.startswith(start)), "")
sys.exit(answer[1:]) if answer.startswith("!") else print(answer)
"""
NONE = "!Error: No such object"


@pytest.fixture
def stand_in(box):
    def install(program, answers):
        """An answer that begins with ! is a failure. Return a function that lists the calls."""
        box.script(program, STAND_IN.format(log=box.write(program, ""), answers=answers), None)
        return lambda: [json.loads(line) for line in box.read(program).splitlines()]

    return install


def container(**config):
    state = {"Running": True, "Paused": False}
    return json.dumps(
        [{"Id": "c", "Image": "i", "Config": config, "State": state, "NetworkSettings": {"Networks": {}}}]
    )


def test_a_container_is_created_with_its_variables_off_the_command_line(box, stand_in):
    calls = stand_in("docker", {"container inspect": NONE, "image inspect": NONE})
    web = {"name": "web", "image": "nginx", "environment": [{"KEY": "tulip"}], "port_bindings": ["80:80"]}
    assert box.state("docker_container.running", command="run 'a b'", networks=["back"], **web)["result"] is True
    (pull,), (create, variables), (connect,), (start,) = calls()[-4:]
    assert (pull, connect, start) == ("pull -- nginx", "network connect -- back web", "start -- web")
    assert (variables, "tulip" in create) == ("KEY=tulip\n", False)
    assert create.startswith("create --publish=80:80 ")
    assert create.endswith("--name=web -- nginx run a b")


def test_a_container_is_replaced_only_if_it_differs_and_the_new_one_can_be_made(box, stand_in):
    answers = {"container inspect": container(Env=["A=1", "PATH=/bin"]), "image inspect": '[{"Id": "i"}]'}
    calls = stand_in("docker", {**answers, "create": "!invalid argument"})
    web = {"name": "web", "image": "nginx"}
    assert box.state("docker_container.running", environment={"A": 1}, **web)["changes"] == {}
    assert box.state("docker_container.running", environment={"A": 2}, **web)["result"] is False
    assert calls()[-1][0].startswith("create")
    calls = stand_in("docker", {**answers, "create": "new"})
    assert box.state("docker_container.running", environment={"A": 2}, **web)["changes"]["container"] == ["environment"]
    assert calls()[-3:] == [["rm -- web"], ["rename -- new web"], ["start -- web"]]
    assert "did you mean binds" in box.state("docker_container.running", bind="/a:/b", **web)["comment"]
    assert "force" in box.state("docker_container.absent", name="web")["comment"]


@pytest.mark.parametrize(
    ("key", "same", "other"),
    [
        ("port_bindings", ["8080-8081:80-81"], ["127.0.0.1:8080-8081:80-81"]),
        ("restart_policy", "on-failure:3", "always"),
        ("mem_limit", "1g", "512m"),
        ("cap_drop", ["net_raw"], ["ALL"]),
        ("network_mode", "bridge", "none"),
    ],
)
def test_a_container_of_another_tool_is_compared_by_its_ports_and_limits(box, stand_in, key, same, other):
    (found,) = json.loads(container())
    found["HostConfig"] = {
        "PortBindings": {f"8{n}/tcp": [{"HostIp": "", "HostPort": f"808{n}"}] for n in "01"},
        "RestartPolicy": {"Name": "on-failure", "MaximumRetryCount": 3},
        "Memory": 1 << 30,
        "CapDrop": ["CAP_NET_RAW"],
        "NetworkMode": "default",
    }
    stand_in("docker", {"container inspect": json.dumps([found]), "image inspect": '[{"Id": "i"}]'})
    outcomes = (box.state("docker_container.running", name="web", image="nginx", **{key: it}) for it in (same, other))
    assert [outcome["changes"].get("container") for outcome in outcomes] == [None, [key]]


def test_images_networks_and_volumes(box, stand_in):
    network = {
        "Driver": "bridge",
        "Internal": False,
        "Attachable": False,
        "EnableIPv6": False,
        "Options": {},
        "Labels": {},
    }
    network |= {"IPAM": {"Config": [{"Subnet": "10.8.0.0/24"}]}, "Containers": {"c": {"Name": "web"}}}
    answers = {
        "network inspect": json.dumps([network]),
        "volume inspect": '[{"Driver": "local"}]',
        "image inspect": NONE,
    }
    calls = stand_in("docker", answers)
    assert box.state("docker_network.present", name="back", subnet="10.8.0.0/24")["changes"] == {}
    box.state("docker_network.present", name="back", subnet="10.9.0.0/24")
    assert calls()[-2:] == [
        ["network create --driver=bridge --subnet=10.9.0.0/24 -- back"],
        ["network connect -- back web"],
    ]
    assert box.state("docker_volume.present", name="v", driver="nfs")["result"] is False
    box.state("docker_image.present", name="example.com:5000/shop")
    assert ["pull -- example.com:5000/shop:latest"] in calls()
    stand_in("docker", {"version": "!Cannot connect to the Docker daemon"})
    assert box.state("docker_image.present", name="shop", test=True)["result"] is None


def test_firewalld(box, stand_in):
    calls = stand_in(
        "firewall-cmd",
        {"--permanent --get-zones": "home public", "--permanent --zone=public --list-services": "ssh ftp"},
    )
    assert box.state("firewalld.present", name="public", services=["ssh"])["changes"] == {}
    outcome = box.state("firewalld.present", name="public", services=["ssh", "http"], prune_services=True)
    assert outcome["changes"] == {"services": {"old": ["ssh", "ftp"], "new": ["ssh", "http"]}}
    assert [line.split()[-1] for (line,) in calls()[-3:]] == ["--remove-service=ftp", "--add-service=http", "--reload"]


def test_selinux(box, stand_in):
    answers = {
        "fcontext -l": "/srv/www(/.*)?     all files    system_u:object_r:var_t:s0 ",
        "port -l": "http_port_t      tcp      80, 81, 443",
        "boolean -l": "httpd_can_network_connect      (on   ,  off)  Allow httpd to can network connect",
    }
    calls, booleans = stand_in("semanage", answers), stand_in("setsebool", {})
    assert box.state("selinux.fcontext_policy_present", name="/srv/www(/.*)?", sel_type="var_t")["changes"] == {}
    box.state("selinux.fcontext_policy_present", name="/srv/www(/.*)?", sel_type="web_t")
    assert calls()[-1] == ["fcontext --modify --ftype=a --type=web_t -- /srv/www(/.*)?"]
    assert box.state("selinux.port_policy_present", name="tcp/81", sel_type="http_port_t")["changes"] == {}
    box.state("selinux.port_policy_present", name="tcp/8", sel_type="http_port_t")
    assert calls()[-1] == ["port --add --type=http_port_t --proto=tcp 8"]
    for persist in (False, True):
        box.state("selinux.boolean", name="httpd_can_network_connect", value="on", persist=persist)
    assert booleans() == [["-P -- httpd_can_network_connect on"]]


def test_sysrc(box, stand_in):
    calls = stand_in("sysrc", {"-v -a": "/etc/rc.conf: sshd_enable: YES\n/etc/rc.conf: flags: -a: b"})
    assert box.state("sysrc.managed", name="sshd_enable", value=True)["changes"] == {}
    assert box.state("sysrc.managed", name="flags", value="-c")["changes"] == {"old": "-a: b", "new": "-c"}
    assert ["-- flags=-c"] in calls()


def test_without_psql_only_a_local_role_counts_as_absent(box, monkeypatch):
    monkeypatch.setattr("natron.drivers.postgres.program", lambda host, name: None)
    assert box.state("postgres_user.absent", name="shop")["result"] is True
    assert box.state("postgres_user.absent", name="shop", db_host="db.invalid")["result"] is False


@pytest.fixture
def echoing(box):
    def install(answers):
        """Each program answers by the start of its words. `$ asked` prints the last call that had no answer."""
        for program, known in answers.items():
            cases = "".join(f"{shlex.quote(start)}*) echo {shlex.quote(text)} ;;\n" for start, text in known.items())
            box.script(program, f'case "$*" in\n{cases}*) echo {program} "$@" >{box.folder}/asked ;;\nesac')
        box.script("asked", f"cat {box.folder}/asked; rm {box.folder}/asked")

    return install


def test_the_functions_of_docker(box, echoing):
    answers = {
        "version": '{"Version": "27.1.1"}',
        "info": '{"Containers": 2}',
        "container inspect": container(),
        "image inspect": '[{"Id": "i"}]',
        "network inspect": '[{"Driver": "bridge", "Containers": {}}]',
        "volume inspect": '[{"Driver": "local"}]',
        "ps --all --format={{.Names}}": "web\nold",
        "ps --no-trunc": '{"ID": "c", "Names": "web"}',
        "images": "nginx:latest\n<none>:<none>",
        "create": "d",
        "logs --tail=1 -- web": "ready",
        "exec -- web sh -c id -u": "0",
    }
    echoing({"docker": answers})
    box.check("""
        docker.version => {Version: 27.1.1}
        docker.info => {Containers: 2}
        docker.exists web => true
        docker.restart web => {result: true, state: {old: running, new: running}}
        $ asked => docker restart -- web
        docker.state web => running
        docker.inspect_container web => {Id: c, ...}
        docker.inspect_image nginx => {Id: i}
        docker.inspect_network back => {Driver: bridge, ...}
        docker.inspect_volume data => {Driver: local}
        docker.list_containers all=True => [old, web]
        docker.ps => {c: {ID: c, Names: web}}
        docker.list_tags => ['nginx:latest']
        docker.logs web 1 => ~ ^ready$
        docker.run web 'id -u' => '0'
        docker.create nginx new => {Id: d, Name: new}
    """)
    for step, asked in [
        ("docker.start web", "start -- web"),
        ("docker.stop web", "stop -- web"),
        ("docker.kill web", "kill -- web"),
        ("docker.pause web", "pause -- web"),
        ("docker.unpause web", "unpause -- web"),
        ("docker.rm web volumes=True", "rm --volumes -- web"),
        ("docker.rmi a b force=True", "rmi --force -- a b"),
        ("docker.pull nginx", "pull -- nginx"),
        ("state docker_container.stopped name=web", "stop -- web"),
        ("state docker_image.absent name=nginx", "rmi -- nginx:latest"),
        ("state docker_network.absent name=back", "network rm -- back"),
        ("state docker_volume.absent name=data", "volume rm -- data"),
    ]:
        box.check(f"{step}\n$ asked => docker {asked}")


def test_the_functions_of_firewalld(box, echoing):
    answers = {
        "--version": "1.3.3",
        "--state": "running",
        "--reload": "success",
        "--get-default-zone": "public",
        "--permanent --get-zones": "home public",
        "--permanent --get-services": "app ssh",
        "--permanent --zone=home --list-ports": "80/tcp 53/udp",
        "--zone=public --list-services": "ssh",
        "--permanent --service=app --get-ports": "80/tcp",
        "--permanent --service=app --get-protocols": "",
    }
    echoing({"firewall-cmd": answers})
    box.check("""
        firewalld.version => 1.3.3
        firewalld.reload_rules => success
        firewalld.default_zone => public
        firewalld.get_zones => [home, public]
        firewalld.get_services => [app, ssh]
        firewalld.list_ports home => [80/tcp, 53/udp]
        firewalld.list_services permanent=False => [ssh]
        state firewalld.service name=app ports=[80/tcp] => {result: true, changes: {}, ...}
    """)
    for step, asked in [
        ("firewalld.set_default_zone home", "--set-default-zone=home"),
        ("firewalld.add_port home 22/tcp", "--permanent --zone=home --add-port=22/tcp"),
        ("firewalld.remove_port home 22/tcp permanent=False", "--zone=home --remove-port=22/tcp"),
        ("firewalld.add_service ssh", "--permanent --zone=public --add-service=ssh"),
        ("firewalld.remove_service ssh home", "--permanent --zone=home --remove-service=ssh"),
        ("state firewalld.service name=app ports=[80/tcp,81/tcp]", "--permanent --service=app --add-port=81/tcp"),
    ]:
        box.check(f"{step}\n$ asked => firewall-cmd {asked}")


def test_the_functions_of_selinux(box, echoing):
    relabelled = f"{box.work} from system_u:object_r:var_t:s0 to system_u:object_r:web_t:s0"
    policy = {
        "fcontext -l": "/www(/.*)?     all files    system_u:object_r:var_t:s0 ",
        "port -l": "http_port_t      tcp      80, 81, 443",
        "boolean -l": "ftpd_anon_write      (on   ,  off)  Allow ftpd to anon write",
    }
    echoing(
        {
            "semanage": policy,
            "semodule": {"-lfull": "100 apache    pp\n100 zebra     pp disabled"},
            "restorecon": {"-n": f"Would relabel {relabelled}", "-v": f"Relabeled {relabelled}"},
            "stat": {"-c %C": "system_u:object_r:var_t:s0"},
            "setsebool": {},
            "chcon": {},
        }
    )
    box.write("own.pp", "")
    box.check("""
        selinux.list_sebool => {ftpd_anon_write: {State: 'on', Default: 'off', Description: Allow ftpd to anon write}}
        selinux.getsebool none => {}
        selinux.list_semod => {apache: {Enabled: true, ...}, zebra: {Enabled: false, ...}}
        selinux.fcontext_get_policy /www(/.*)? => {sel_type: var_t, sel_user: system_u, sel_level: s0, ...}
        selinux.port_get_policy tcp/81 => {sel_type: http_port_t, protocol: tcp, port: '81'}
        selinux.port_get_policy udp/81 => null
        selinux.fcontext_policy_is_applied $W => ~ ^Would relabel
        selinux.fcontext_apply_policy $W => {changes: {$W: {old: ~ var_t, new: ~ web_t}}}
        state selinux.fcontext_policy_applied name=$W => {changes: {$W: {old: ~ var_t, new: ~ web_t}}, ...}
        state selinux.module name=apache => {result: true, changes: {}, ...}
        file.get_selinux_context $W => system_u:object_r:var_t:s0
    """)
    for step, asked in [
        ("selinux.setsebool ftpd_anon_write False", "setsebool -- ftpd_anon_write off"),
        ("selinux.setsemod apache Disabled", "semodule -d apache"),
        ("state selinux.module name=zebra", "semodule -e zebra"),
        ("selinux.install_semod $W/own.pp", "semodule -i $W/own.pp"),
        ("state selinux.module_install name=$W/own.pp", "semodule -i $W/own.pp"),
        ("selinux.remove_semod apache", "semodule -r apache"),
        ("state selinux.module_remove name=zebra", "semodule -r zebra"),
        ("selinux.fcontext_add_policy /app d web_t", "semanage fcontext --add --ftype=d --type=web_t -- /app"),
        ("selinux.fcontext_delete_policy /app d", "semanage fcontext --delete --ftype=d -- /app"),
        ("state selinux.fcontext_policy_absent name=/www(/.*)?", "semanage fcontext --delete --ftype=a -- /www(/.*)?"),
        ("selinux.port_add_policy tcp/81 ssh_port_t", "semanage port --modify --type=ssh_port_t --proto=tcp 81"),
        ("selinux.port_delete_policy udp/53", "semanage port --delete --proto=udp 53"),
        ("state selinux.port_policy_absent name=tcp/81", "semanage port --delete --proto=tcp 81"),
        ("file.set_selinux_context $W type=web_t", "chcon -h -t web_t -- $W"),
        ("file.restorecon $W recursive=True", "restorecon -FR -- $W"),
    ]:
        box.check(f"{step}\n$ asked => {asked}")


def test_the_functions_of_sysrc(box, echoing):
    echoing({"sysrc": {"-v": "/etc/rc.conf: sshd_enable: YES"}})
    box.check("""
        sysrc.get sshd_enable => {/etc/rc.conf: {sshd_enable: 'YES'}}
        sysrc.set sshd_enable False
        $ asked => sysrc -- sshd_enable=NO
        sysrc.remove sshd_enable jail=web
        $ asked => sysrc -j web -x -- sshd_enable
        state sysrc.absent name=sshd_enable => {changes: {old: 'YES', new: null}, ...}
        $ asked => sysrc -x -- sshd_enable
    """)
