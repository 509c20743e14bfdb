"""The system modules with Debian's programs. The sandbox's network reaches nothing but itself."""

import os
import socket
import subprocess
import time
from pathlib import Path

import pytest

PACKAGES = ("apache2", "augeas-tools", "bind9-dnsutils", "dnsmasq-base", "iputils-ping", "locales", "traceroute")
PACKAGES += ("python3-venv",)
pytestmark = pytest.mark.bed("with-packages", *PACKAGES, "--")


def shell(script):
    return subprocess.run(["sh", "-ec", script], check=True, capture_output=True, text=True).stdout


def test_interfaces_and_routes(box):
    shell(
        "ip link add d0 type veth peer name d1; ip link set d0 up; ip link set d1 up;"
        "ip address add 10.1.0.20/24 brd + dev d0; ip address add 10.1.0.3/24 dev d0 label d0:1;"
        "ip route add default via 10.1.0.1; ip neigh add 10.1.0.7 lladdr 02:00:00:00:00:01 dev d0"
    )
    d0 = box.call("network.interfaces")["d0"]
    assert d0["inet"] == [
        {"address": "10.1.0.20", "netmask": "255.255.255.0", "broadcast": "10.1.0.255", "label": "d0"}
    ]
    assert (d0["secondary"][0]["label"], d0["secondary"][0]["broadcast"]) == ("d0:1", None)
    assert box.call("network.ip_addrs", "d*") == ["10.1.0.3", "10.1.0.20"]
    assert box.call("network.ip_addrs", include_loopback=True, cidr="127.0.0.0/8") == ["127.0.0.1"]
    assert box.call("network.ip_addrs", type="public") == []
    assert (box.call("network.subnets"), box.call("network.in_subnet", "10.0.0.0/8")) == (["10.1.0.0/24"], True)
    assert [(r["gateway"], r["flags"]) for r in box.call("network.default_route")] == [("10.1.0.1", "UG")]
    assert box.call("network.get_route", "10.9.9.9")["gateway"] == "10.1.0.1"
    assert box.call("network.arp") == {"02:00:00:00:00:01": "10.1.0.7"}
    box.check("""
        $ ip link set d0 address 02:00:00:00:00:09; ip address add fd00::5/64 dev d0 nodad
        $ ip neigh replace 10.1.0.7 lladdr 02:00:00:00:00:01 dev d0; ip neigh add fd00::7 lladdr 2:0:0:0:0:2 dev d0
        $ echo 10.1.0.20 front.example.com >>/etc/hosts
        network.hw_addr d0 => '02:00:00:00:00:09'
        network.hwaddr d0 => '02:00:00:00:00:09'
        network.interface d0 => [{address: 10.1.0.20, ...}]
        network.interface_ip d0 => 10.1.0.20
        network.ifacestartswith 10.1 => [d0]
        network.ipaddrs => [10.1.0.3, 10.1.0.20]
        network.ip_addrs6 cidr=fd00::/8 => ['fd00::5']
        network.ipaddrs6 lo include_loopback=True => ['::1']
        network.ip_networks => [10.1.0.0/24]
        network.ip_networks6 d0 => ['fd00::/64', ...]
        network.subnets6 => ['fd00::/64', ...]
        network.ip_neighs => {'02:00:00:00:00:01': 10.1.0.7}
        network.ipneighs => {'02:00:00:00:00:01': 10.1.0.7}
        network.ip_neighs6 => {'02:00:00:00:00:02': 'fd00::7', ...}
        network.ipneighs6 => {'02:00:00:00:00:02': 'fd00::7', ...}
        network.routes inet => [{destination: 10.1.0.0, netmask: 255.255.255.0, interface: d0, flags: U, ...}, ...]
        network.fqdns => {fqdns: [front.example.com]}
        network.is_private 10.1.0.1 => true
        network.is_loopback 10.1.0.1 => false
        network.iphexval 10.1.0.255 => 0A0100FF
    """)


def test_sockets_and_probes(box):
    with socket.create_server(("127.0.0.1", 8123)), socket.create_connection(("127.0.0.1", 8123)):
        (listener,) = [each for each in box.call("network.netstat") if each.get("state") == "LISTEN"]
        assert (listener["local-address"], listener["program"].partition("/")[0]) == (
            "127.0.0.1:8123",
            str(os.getpid()),
        )
        assert 8123 in [each["remote_port"] for each in box.call("network.active_tcp").values()]
        assert box.call("network.connect", "127.0.0.1", 8123)["result"] is True
    assert box.call("network.connect", "127.0.0.1", 8123)["result"] is False
    assert box.call("network.ping", "127.0.0.1", return_boolean=True) is True
    assert box.call("network.traceroute", "127.0.0.1")[0]["ip"] == "127.0.0.1"
    with socket.socket(type=socket.SOCK_DGRAM) as sleeper:
        sleeper.bind(("127.0.0.1", 8124))
        box.call("network.wol", "02-00-00-00-00-01", "127.0.0.1", 8124)
        assert sleeper.recv(200) == b"\xff" * 6 + b"\2\0\0\0\0\1" * 16


def test_look_ups(box):
    records = [
        "--host-record=a.test,10.0.0.1,fd00::1",
        "--cname=www.test,a.test",
        "--mx-host=a.test,a.test,10",
        "--txt-record=a.test,v=spf1 ip4:10.0.0.0/24 include:b.test -all",
        "--txt-record=b.test,v=spf1 ip6:fd00::/8 include:a.test",
        "--dns-rr=a.test,2,0161047465737400",  # NS a.test
    ]
    server = subprocess.Popen(["dnsmasq", "-d", "-C/dev/null", "-R", "-h", "--local=/test/", "-za127.0.0.1", *records])
    try:
        while not box.call("network.connect", "127.0.0.1", 53)["result"]:
            assert server.poll() is None
            time.sleep(0.05)
        Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
        here = {"nameserver": "127.0.0.1"}
        assert box.call("dnsutil.A", "www.test", **here) == ["10.0.0.1"]
        assert box.call("dig.A", "none.test", **here) == []
        assert box.call("dig.AAAA", "a.test", **here) == ["fd00::1"]
        assert box.call("dig.CNAME", "www.test", **here) == "a.test."
        assert box.call("dig.PTR", "10.0.0.1", **here) == ["a.test."]
        assert box.call("dig.MX", "a.test", resolve=True, **here) == [["10", "10.0.0.1"]]
        assert box.call("dig.SPF", "a.test", **here) == ["10.0.0.0/24", "fd00::/8"]
        box.check(r"""
            dig.a www.test => [10.0.0.1]
            dig.aaaa a.test => ['fd00::1']
            dnsutil.AAAA a.test => ['fd00::1']
            dig.cname www.test => a.test.
            dig.ptr 10.0.0.1 => [a.test.]
            dig.mx a.test => [['10', a.test.]]
            dnsutil.MX a.test => [['10', a.test.]]
            dig.ns a.test resolve=False => [a.test.]
            dig.NS a.test => [10.0.0.1]
            dnsutil.NS a.test => [10.0.0.1]
            dig.spf b.test => ['fd00::/8', 10.0.0.0/24]
            dnsutil.SPF b.test => ['fd00::/8', 10.0.0.0/24]
            dig.TXT b.test => ['"v=spf1 ip6:fd00::/8 include:a.test"']
            network.dig a.test => ~ IN\s+A\s+10.0.0.1
        """)
    finally:
        server.terminate()
        server.wait()


def test_alternatives(box):
    group = {"name": "nt-editor", "link": "/usr/bin/nt-editor"}
    box.converges("alternatives.install", path="/bin/sha256sum", priority=20, **group)
    box.converges("alternatives.install", path="/bin/sh", priority=10, **group)  # the start of the other's path
    box.converges("alternatives.set", name="nt-editor", path="/bin/sh")
    assert os.readlink("/etc/alternatives/nt-editor") == "/bin/sh"
    box.converges("alternatives.auto", name="nt-editor")
    assert box.call("alternatives.show_current", "nt-editor") == "/bin/sha256sum"
    box.check("""
        alternatives.show_link nt-editor => /usr/bin/nt-editor
        alternatives.display nt-editor => ~ /bin/sh - priority 10
        alternatives.check_exists nt-editor /bin/sh => true
        alternatives.check_installed nt-editor /bin/sh => false
        alternatives.check_installed nt-editor /bin/sha256sum => true
    """)
    outer = {"name": "nt-pager", "link": "/usr/bin/nt-pager", "priority": 1}
    box.converges("alternatives.install", path="/bin/sha256sum", **outer)
    assert box.state("alternatives.install", path=group["link"], **outer)["changes"] == {}  # it leads there
    assert box.state("alternatives.set", name="nt-pager", path=group["link"])["result"] is True
    box.converges("alternatives.remove", name="nt-editor", path="/bin/sha256sum")
    assert shell("update-alternatives --list nt-editor") == "/bin/sh\n"


def test_timezone(box, monkeypatch):
    monkeypatch.delenv("TZ", raising=False)
    assert box.converges("timezone.system", name="Asia/Kolkata", utc=False)["changes"]["utc"] is False
    assert (shell("env -u TZ date +%z"), box.call("timezone.get_zone")) == ("+0530\n", "Asia/Kolkata")
    assert Path("/etc/adjtime").read_text().splitlines()[2] == "LOCAL"
    assert "did you mean Europe/Lisbon?" in box.state("timezone.system", name="Europe/Lisboa", test=True)["comment"]
    box.check("""
        timezone.set_zone Asia/Tokyo => true
        timezone.get_zonecode => JST
        timezone.get_offset => '+0900'
        timezone.zone_compare Asia/Tokyo => true
        timezone.zone_compare Asia/Kolkata => false
        timezone.get_hwclock => localtime
        timezone.set_hwclock UTC => true
        $ tail -n1 /etc/adjtime; cat /etc/timezone => UTC Asia/Tokyo
    """)


def test_locale(box):
    box.converges("locale.present", name="de_DE@euro")
    box.converges("locale.system", name="en_GB.utf8")
    assert {"de_DE@euro", "en_GB.utf8"} <= set(shell("locale -a").split())
    assert {"de_DE@euro ISO-8859-15", "en_GB.UTF-8 UTF-8"} <= set(Path("/etc/locale.gen").read_text().splitlines())
    assert box.state("locale.present", name="en_GB.UTF-8 UTF-8")["changes"] == {}
    assert shell(". /etc/default/locale; echo $LANG") == "en_GB.utf8\n"
    assert box.state("locale.present", name="xx_XX.UTF-8", test=True)["result"] is False
    box.check("""
        locale.avail fr_FR@euro => false
        locale.gen_locale fr_FR@euro => true
        locale.list_avail => [fr_FR@euro, ...]
        locale.set_locale fr_FR@euro => true
        locale.get_locale => fr_FR@euro
    """)


def test_apache(box):
    box.converges("apache_module.enabled", name="proxy_http")
    assert "proxy_module" in box.call("apache.modules")["shared"]
    box.converges("apache_module.disabled", name="proxy_http")
    box.check("""
        converges apache_site.disabled name=000-default
        apache.check_site_enabled 000-default => false
        apache.a2ensite 000-default
        apache.check_site_enabled 000-default => true
        apache.a2dissite 000-default
        converges apache_site.enabled name=000-default
        converges apache_conf.disabled name=security.conf
        apache.a2enconf security
        apache.check_conf_enabled security => true
        apache.a2disconf security
        converges apache_conf.enabled name=security.conf
        apache.a2enmod rewrite
        $ a2query -m rewrite => ~ enabled by site administrator
        apache.a2dismod rewrite
        apache.check_mod_enabled rewrite => false
        apache.fullversion => {server_version: ~ ^Apache/2, compiled_with: [APR_HAS_MMAP, ...], ...}
        apache.signal configtest => ~ Syntax OK
    """)
    assert box.call("apache.version").startswith("Apache/2")
    assert box.state("apache_site.enabled", name="none")["result"] is False


def test_augeas(box):
    path = box.write("vars", "# kept\nA=1\nB=2\n")
    edit = {"name": "vars", "lens": "Shellvars.lns", "context": f"/files{path}"}
    outcome = box.converges("augeas.change", changes=["set A '\"x y\"'", "rm B"], **edit)
    assert (box.read("vars"), "-B=2" in outcome["changes"]["diff"]) == ('# kept\nA="x y"\n', True)
    assert box.state("augeas.change", changes=["set A 'x \"'"], **edit)["result"] is False


def test_an_environment_for_another_user(box):
    shell("install -d -o daemon /srv/app")
    box.tree("requirements.txt", "pip\n")
    managed = {"venv_bin": "/usr/bin/python3", "requirements": "salt://requirements.txt", "no_index": True}
    assert box.state("virtualenv.managed", name="/srv/app/env", user="daemon", **managed)["result"] is True
    assert Path("/srv/app/env/bin/pip").owner() == "daemon"


def test_renaming_the_machine(box):
    box.call("network.mod_hostname", "db2")
    assert (socket.gethostname(), box.call("network.get_fqdn")) == ("db2", "db2.example.com")
    assert box.call("network.get_hostname") == box.call("system.get_computer_name") == "db2"


def test_debconf(box):
    box.tree("plain", "nt nt/one string tulip\n")
    box.tree("template", "nt nt/two boolean {{ answer }}\n")
    box.check("""
        debconf.set_file salt://plain => true
        debconf.set_template salt://template jinja '{answer: "false"}' => true
        debconf.show nt => [[nt/one, string, tulip], [nt/two, boolean, 'false']]
        converges debconf.set_file name=nt source=salt://template template=jinja context='{answer: "true"}'
        debconf.get_selections => {nt: [[nt/two, boolean, 'true'], ...], ...}
        $ echo get nt/two | debconf-communicate => 0 true
    """)
