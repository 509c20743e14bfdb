"""docker, firewalld, selinux and sysrc, against stand-ins that answer as their manuals show."""

import json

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
