"""The network's states. ifupdown drives a veth pair; netplan checks its files; the programs that apply are scripted."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.bed("with-packages", "ifupdown", "bridge-utils", "netplan.io", "--")
INTERFACES = Path("/etc/network/interfaces")
STATIC = "network.managed name=v0 ipaddr=192.0.2.7 netmask=255.255.255.0 gateway=192.0.2.1"
ROUTES = "network.routes name=v0 routes='[{name: office, ipaddr: 10.2.0.0, netmask: 16, gateway: 192.0.2.9}]'"


@pytest.fixture(autouse=True)
def fresh():
    script = """
        ip link del v0 2>/dev/null; ip link add v0 type veth peer v1; ip link set v1 up
        rm -rf /run/network /etc/network/interfaces.d/* /etc/network/interfaces
        rm -f /etc/netplan/* /etc/network/if-*.d/route-*
        mkdir -p /run/network /etc/network/interfaces.d
    """
    subprocess.run(["sh", "-c", script], check=True)


def stand_in(box, program, passes_on):
    """Log what would reach a daemon, fail once if a file `fail` is there, and pass the rest on to the real program."""
    box.script(program, f"""
        case "$*" in {passes_on}) exec /usr/sbin/{program} "$@" ;; esac
        echo "{program} $*" >>{box.folder}/calls
        ! rm {box.folder}/fail 2>/dev/null
    """)  # fmt: skip


def test_ifupdown_replaces_an_address_and_undoes_it(box):
    box.check(f"""
        converges {STATIC} => {{interface: Added network interface., status: Interface v0 is up}}
        converges {ROUTES} => {{network_routes: Added interface v0 routes.}}
        $ ip route show 10.2.0.0/16 => ~ via 192.0.2.9 dev v0
        converges {STATIC.replace(".7", ".8")} ipaddrs=198.51.100.1/24 mtu=1400 => ~ -    address 192.0.2.7
        $ ip -4 -br address show v0 => ~ v0@v1 [A-Z]+ 192.0.2.8/24 198.51.100.1/24$
        history.undo confirm=True
        $ ip -4 -br address show v0; ip route => ~ 192.0.2.7/24 default via 192.0.2.1 .* 10.2.0.0/16
        $ ip link set v0 down
        converges {STATIC} => {{status: Interface v0 is up}}
        $ ip route show default => ~ via 192.0.2.1
        converges network.routes name=v0 routes=[]
        $ test -z "$(ip route show 10.2.0.0/16)"
        history.undo confirm=True
        $ ip route show 10.2.0.0/16 => ~ via 192.0.2.9
        converges {STATIC} enabled=False => {{status: Interface v0 down, ...}}
        $ ip -br link show v0 => ~ DOWN
    """)


def test_undo_leaves_down_what_was_down(box):
    box.apply("""
        v0: {network.managed: [ipaddr: 192.0.2.7/24]}
        routes: {network.routes: [name: v0, routes: [{ipaddr: 10.2.0.0/16, gateway: 192.0.2.9}]]}
    """)
    box.check("""
        ip.restart v0 => restarted v0
        history.undo confirm=True
        ip.restart v0 => v0 is down
    """)


def test_what_does_not_come_up_is_put_back(box):
    box.check(f"""
        converges {STATIC}
        converges {ROUTES}
        $ cp {INTERFACES} before
        state {STATIC.replace(".7", ".8")} up_cmds=[/bin/false] => {{result: false, comment: ~ was put back, ...}}
        state {ROUTES.replace("192.0.2.9", "203.0.113.1")} => {{result: false, comment: ~ was put back, ...}}
        $ cmp before {INTERFACES}; ip -4 -br address show v0; ip route => ~ 192.0.2.7/24 default .* via 192.0.2.9
    """)


def test_bad_arguments_write_nothing(box):
    faults = {
        "ipaddr=192.0.2.300 netmask=24": "not an IPv4 address",
        "ipaddr=192.0.2.7": "needs a netmask",
        "ipaddr=192.0.2.7 netmask=255.0.255.0": "not a netmask",
        "ipaddr=192.0.2.7/24 gatway=192.0.2.1": "did you mean gateway",
        "proto=static": "no address",
        r"""up_cmds='["true\nauto eth9"]'""": "line break",
        "type=bond mode=gre": "mode cannot be",
        "type=bond mode=1": "ifenslave",
        "type=vlan": "names no VLAN",
    }
    for words, fault in faults.items():
        box.check(f"state network.managed name=v0 {words} => {{result: false, comment: ~ {fault}, ...}}")
    assert not INTERFACES.exists()
    INTERFACES.write_text("address 192.0.2.1\n")
    box.check(f"state {STATIC} => {{result: false, comment: ~ misplaced option, ...}}")
    assert INTERFACES.read_text() == "address 192.0.2.1\n"


def test_ifupdown_keeps_what_is_not_this_interfaces(box):
    INTERFACES.write_text("source interfaces.d/*\n\n# Loopback\nauto lo v0\niface lo inet loopback\n")
    included = Path("/etc/network/interfaces.d/lan")
    included.write_text("iface v0 inet dhcp\n  # old\n  up a \\\n    iface\n\n# Other\niface v00 inet manual")
    box.converges("network.managed", name="v0", ipv6addr="2001:db8::3", dns=["192.0.2.53"], noifupdown=True)
    assert INTERFACES.read_text() == "source interfaces.d/*\n\n# Loopback\nauto lo\niface lo inet loopback\n"
    assert included.read_text() == (
        "auto v0\niface v0 inet manual\n    dns-nameservers 192.0.2.53\n"
        "iface v0 inet6 static\n    address 2001:db8::3\n    netmask 64\n    dns-nameservers 192.0.2.53\n"
        "\n# Other\niface v00 inet manual\n"
    )


def test_a_bridge_a_bond_and_a_vlan(box):
    box.check(f"""
        converges network.managed name=v0 proto=dhcp bridge=br0
        converges network.managed name=br0 type=bridge ports=v0 delay=2 stp=off maxwait=0 ipaddr=192.0.2.7/24
        $ ip -4 -br address show br0; ls /sys/class/net/br0/brif => ~ 192.0.2.7/24 v0$
        ip.down br0
        $ touch /etc/network/if-pre-up.d/ifenslave
        converges network.managed name=e1 type=slave master=bond0
        converges network.managed name=bond0 type=bond slaves=e1 mode=802.3ad miimon=100 noifupdown=True
        converges network.managed name=e5 proto=dhcp mtu=9000 enable_ipv6=False ipv6netmask=64 noifupdown=True
        $ ifquery e5 => ~ up: ip link set dev e5 mtu 9000
        converges network.managed name=bond0.2 type=vlan proto=dhcp noifupdown=True
        $ rm /etc/network/if-pre-up.d/ifenslave
        $ ifquery e1; ifquery bond0 => bond-master: bond0 bond-slaves: e1 bond-mode: 4 bond-miimon: 100
        $ tail -2 {INTERFACES} => iface bond0.2 inet dhcp vlan-raw-device bond0
    """)


def test_another_layout_is_no_reason_to_restart(box):
    INTERFACES.write_text(
        "auto v0\niface v0 inet static\n\tgateway 192.0.2.1\n\taddress 192.0.2.7\n\tnetmask 255.255.255.0"
    )
    box.check(f"state {STATIC} noifupdown=True => {{result: true, changes: {{}}, ...}}")


def test_functions_and_the_hosts_name(box):
    box.check("""
        ip.build_interface v0 eth True ipaddr=192.0.2.7/24 test=True => ["auto v0\\n", ...]
        ip.get_interface v0 => []
        ip.build_interface v0 eth True ipaddr=192.0.2.7/24
        ip.build_routes v0 routes='[{ipaddr: default, gateway: 192.0.2.1, metric: 5}]'
        ip.get_routes v0 => ~ 0.0.0.0/0 via 192.0.2.1 dev v0 metric 5
        ip.apply_network_settings => true
        $ ip route show default => ~ metric 5
        ip.down v0 eth
        ip.up v0 eth
        converges network.system name=s hostname=db1.example.org search=[a.org,b.org] apply_hostname=True
        $ hostname; cat /etc/hostname /etc/resolv.conf => db1 db1 search a.org b.org
        history.undo confirm=True
        $ hostname; cat /etc/resolv.conf => web1
        ip.build_network_settings hostname=db2
        ip.get_network_settings => ["HOSTNAME=db2\\n"]
    """)


def test_netplan(box):
    box.options["providers"] = {"ip": "netplan_ip"}
    stand_in(box, "netplan", "generate*")
    bond = "network.managed name=bond0 type=bond slaves='e1 e2' mode=4 miimon=100 lacp_rate=1 noifupdown=True"
    box.check(f"""
        converges {STATIC} dns=192.0.2.53
        converges {ROUTES}
        state {STATIC} dns=192.0.2.53 => {{changes: {{}}, ...}}
        $ touch ../fail
        state {STATIC} => {{result: false, comment: ~ was put back, ...}}
        state {bond} primary=e9 => {{result: false, comment: ~ netplan does not take, ...}}
        $ ls /etc/netplan => 90-salt-v0.yaml
        state {STATIC} up_cmds=[true] => {{result: false, comment: ~ cannot run up_cmds, ...}}
        converges {bond}
        converges network.managed name=bond0.2 type=vlan proto=dhcp enable_ipv6=False noifupdown=True
        converges network.managed name=br0 type=bridge ports=bond0.2 stp=off delay=0 enabled=False
    """)
    path = Path("/etc/netplan/90-salt-v0.yaml")
    routes = [{"to": "default", "via": "192.0.2.1"}, {"to": "10.2.0.0/16", "via": "192.0.2.9"}]
    wanted = {
        "dhcp4": False,
        "addresses": ["192.0.2.7/24"],
        "routes": routes,
        "nameservers": {"addresses": ["192.0.2.53"]},
    }
    assert (yaml.safe_load(path.read_text())["network"]["ethernets"], path.stat().st_mode & 0o777) == (
        {"v0": wanted},
        0o600,
    )


def test_network_manager(box):
    box.options["providers"] = {"ip": "nm_ip"}
    box.script("nmcli", f"""
        case "$*" in
        --offline*) [ ! -x /usr/bin/nmcli ] || exec /usr/bin/nmcli "$@" ;;
        *--active) cat {box.folder}/active ;;
        "connection up uuid "*) sed -n s/^id=//p $(grep -l $4 /etc/NetworkManager/*/*) >>{box.folder}/active ;;
        esac
    """)  # fmt: skip
    box.check(f"""
        converges {STATIC} dns=[192.0.2.53,2001:db8::53] search=a.org mtu=1400 tso=off speed=1000 duplex=full
        converges {ROUTES}
        converges {STATIC}
        converges network.managed name=e1 type=slave master=bond0 mtu=9000
        converges network.managed name=bond0 type=bond slaves='e1 e2' mode=1 miimon=100 proto=dhcp
        converges network.managed name=bond0.2 type=vlan bridge=br0
        converges network.managed name=br0 type=bridge ports=bond0.2 delay=2 ipv6addr=2001:db8::3 search=a.org
        ip.get_interface e1 => ~ mtu=9000
        $ cd /etc/NetworkManager/*-connections; grep ^master e2.*; stat -c %a e2.* => master=bond0 600
    """)
    assert box.call("ip.get_interface", "v0")[6:] == [
        *("\n", "[ipv4]\n", "method=manual\n", "address1=192.0.2.7/24,192.0.2.1\n", "route1=10.2.0.0/16,192.0.2.9\n"),
        *("\n", "[ipv6]\n", "method=auto\n"),
    ]


def test_network_scripts(box):
    box.options["providers"] = {"ip": "rh_ip"}
    box.script("ifup", "ip address add 192.0.2.7/24 dev $1; ip link set $1 up")
    box.script("service", f"touch {box.folder}/restarted")
    read = "$ . /etc/sysconfig/network-scripts/ifcfg"
    box.check(f"""
        converges {STATIC} dhcp_hostname='a"$(id)' tso=off
        {read}-v0; echo "$IPADDR $DHCP_HOSTNAME $ETHTOOL_OPTS" => 192.0.2.7 a"$(id) -K v0 tso off
        converges {ROUTES}
        $ ip route show 10.2.0.0/16 => ~ via 192.0.2.9
        converges network.managed name=t0 type=team team_config='{{runner: {{name: lacp}}}}' noifupdown=True
        {read}-t0; echo $TEAM_CONFIG => {{"runner": {{"name": "lacp"}}}}
        converges network.system name=s nisdomain=a.org
        $ test ! -e ../restarted
        converges network.system name=s gateway=192.0.2.1 retain_settings=True
        $ cat /etc/sysconfig/network => NETWORKING="yes" NISDOMAIN="a.org" GATEWAY="192.0.2.1"
    """)
    assert os.path.exists(box.folder / "restarted")
