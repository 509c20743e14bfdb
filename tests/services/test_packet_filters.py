"""iptables and nftables, in the sandbox's own network namespace."""

import subprocess

import pytest

pytestmark = pytest.mark.bed("with-packages", "iptables", "nftables", "--")


def works(*argv):
    return subprocess.run(argv, capture_output=True).returncode == 0


def test_iptables(box):
    if not works("iptables", "-S"):
        pytest.skip("the kernel has no packet filter")
    box.converges("iptables.chain_present", name="web")
    ssh = {"name": "ssh", "chain": "web", "jump": "ACCEPT", "dport": 22, "proto": "tcp", "source": "! 10.0.0.0/8"}
    box.converges("iptables.append", save=box.path("rules"), **ssh)
    box.converges("iptables.insert", name="lo", chain="web", rules=[{"if": "lo", "jump": "RETURN"}])
    last = {"source": ["! 10.0.0.0/8"], "protocol": ["tcp"], "match": ["tcp"], "destination_port": ["22"]}
    first, last = {"in-interface": ["lo"], "jump": ["RETURN"]}, {**last, "jump": ["ACCEPT"]}
    assert box.call("iptables.get_rules")["filter"]["web"]["rules"] == [first, last]
    assert box.call("iptables.get_saved_rules", box.path("rules"))["filter"]["web"]["rules"] == [last]
    box.converges("iptables.delete", **ssh)
    box.converges("iptables.set_policy", name="p", chain="FORWARD", policy="DROP")
    box.converges("iptables.chain_absent", name="web")
    box.check(r"""
        iptables.version => ~ ^v1\.
        iptables.new_chain filter own => true
        iptables.check_chain filter own => true
        $ iptables -A own -j RETURN; iptables -A FORWARD -j ACCEPT
        iptables.check filter own '-j RETURN' => true
        iptables.flush filter own
        iptables.check filter own '-j RETURN' => false
        iptables.delete_chain filter own => true
        iptables.get_policy filter FORWARD => DROP
        iptables.get_policy filter nope => null
        iptables.append filter nope '-j ACCEPT' => false
        iptables.save $W/saved
        iptables.get_saved_policy filter FORWARD $W/saved => DROP
        converges iptables.flush name=f chain=FORWARD
        $ iptables -S => -P INPUT ACCEPT -P FORWARD DROP -P OUTPUT ACCEPT
    """)


def test_nftables(box):
    if not works("nft", "list", "ruleset"):
        pytest.skip("the kernel has no nf_tables")
    box.converges("nftables.table_present", name="own")
    box.converges("nftables.chain_present", name="fwd1", table="own", table_type="filter", hook="forward", priority=0)
    place = {"name": "r", "table": "own", "chain": "fwd1"}
    web = {"proto": "tcp", "dport": [443, 80], "source": "10.0.0.1/32", "jump": "ACCEPT", "comment": "a; b", **place}
    box.converges("nftables.append", save=box.path("rules"), **web)
    box.converges("nftables.insert", of="lo", counter=True, jump="drop", **place)
    box.converges("nftables.set_policy", policy="drop", **place)
    box.converges("nftables.delete", **web)
    box.converges("nftables.append", proto="tcp", dport="0x16", source="10.1.2.3/8", jump="accept", **place)
    box.converges("nftables.delete", proto="tcp", dport="0x16", source="10.1.2.3/8", jump="accept", **place)
    box.converges("nftables.chain_absent", name="fwd1", table="own")
    box.converges("nftables.table_absent", name="own")
    assert works("nft", "-f", box.path("rules"))
    assert box.state("nftables.append", **web)["changes"] == {}
    box.check(r"""
        nftables.version => ~ ^v\d
        nftables.new_table more => {result: true, ...}
        nftables.list_tables => [{name: more, ...}, ...]
        nftables.new_chain more c filter forward 0 => {result: true, ...}
        nftables.check_chain more c => {result: true, ...}
        nftables.get_policy more c => accept
        nftables.build_rule proto=tcp dport=22 jump=drop => {rule: "tcp dport { 22 } drop", result: true, ...}
        nftables.build_rule t c add full=True jump=drop => {rule: nft add rule ip t c drop, ...}
        $ nft add rule more c tcp dport 22 drop
        nftables.get_rule_handle more c 'tcp dport 22 drop' => {result: true, handle: '2'}
        nftables.append more c 'tcp dport 22 drop' => {result: false, comment: ~ already exists}
        nftables.append more c junk => {result: false, comment: ~ syntax error}
        nftables.insert more c rule='tcp dport 24 drop' => {result: true, ...}
        nftables.delete more c rule='tcp dport 24 drop' => {result: true, ...}
        nftables.check more c 'tcp dport 23 drop' => {result: false, ...}
        nftables.get_rules => [~ tcp dport 22 drop, ...]
        nftables.save $W/saved
        nftables.flush more c => {result: true, ...}
        nftables.check more c 'tcp dport 22 drop' => {result: false, ...}
        $ nft -f saved
        nftables.check more c 'tcp dport 22 drop' => {result: true, ...}
        state nftables.flush name=f table=more => {result: true, ...}
        nftables.check more c 'tcp dport 22 drop' => {result: false, ...}
        nftables.delete_chain more c => {result: true, ...}
        $ nft list table more => table ip more { }
        nftables.delete_table more => {result: true, ...}
        nftables.check_table more => {result: false, ...}
    """)


def test_saved_rules_are_read_as_salt_reads_them(box):
    saved = r"""*filter
        :INPUT DROP [3:40]
        [1:2] -A INPUT -f -m tcp ! --tcp-flags SYN,ACK SYN -m multiport --dports 22,80 -m comment --comment "-a \"b\""
        COMMIT"""
    rule = {"fragment": [""], "match": ["tcp", "multiport", "comment"], "tcp-flags": ["! SYN,ACK SYN"]}
    rule |= {"destination-ports": ["22,80"], "comment": ['-a "b"']}
    chain = {"policy": "DROP", "packet count": "3", "byte count": "40", "rules_comment": {'-a "b"': rule}}
    found = box.call("iptables.get_saved_rules", box.write("rules", saved.replace("\n", "\r\n")))
    assert found == {"filter": {"INPUT": {**chain, "rules": [rule]}}}


def test_options_follow_their_match_or_target(box):
    rule = {"reject-with": "tcp-reset", "jump": "REJECT", "comment": "no web", "connstate": "NEW", "dports": [80, 443]}
    assert box.call("iptables.build_rule", protocol="tcp", **rule) == (
        "--protocol tcp --match comment --match multiport --match state --comment 'no web' --dports 80,443 --state NEW"
        " --jump REJECT --reject-with tcp-reset"
    )
    if not works("iptables", "-A", "FORWARD", "-m", "state", "--state", "NEW"):
        pytest.skip("the kernel does not track connections")
    box.converges("iptables.append", name="web", chain="FORWARD", protocol="tcp", **rule)
