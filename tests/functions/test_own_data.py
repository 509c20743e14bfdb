"""The functions that compute, or that tell of natron's own configuration, grains, pillar and runs."""

import sys

import pytest

import natron


def test_digests(box):
    """The values are the examples of FIPS 180-2, RFC 4231 and RFC 4648."""
    box.write("abc", "abc")
    signature = '"W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM="'
    box.check(rf"""
        hashutil.sha256_digest abc => ~ ^ba7816bf8f01cfea\w{{48}}$
        hashutil.sha512_digest abc => ~ ^ddaf35a193617aba\w{{112}}$
        hashutil.digest_file $W/abc sha1 => a9993e364706816aba3e25717850c26c9cd0d89d
        hashutil.hmac_compute 'what do ya want for nothing?' Jefe => ~ ^5bdcc146bf60754e\w{{48}}$
        hashutil.hmac_signature 'what do ya want for nothing?' Jefe '{signature}' => true
        hashutil.hmac_signature other Jefe '{signature}' => false
        hashutil.base64_encodestring foo => "Zm9v\n"
        hashutil.base64_b64decode Zm9vYmFy => foobar
        hashutil.base64_decodestring Zm9v => foo
        hashutil.base64_decodefile /wAB $W/bytes => true
        $ od -An -tx1 bytes => ff 00 01
        hashutil.base64_encodefile $W/bytes => "/wAB\n"
        random.hash abc => ~ ^ddaf35a193617aba
        random.str_encode foo => Zm9v
        random.sample [a,a,a] 2 => [a, a]
        random.sample [a] 2 => ! cannot choose
    """)
    first, again = (box.call("random.shuffle", list(range(20)), seed="web1") for _ in range(2))
    assert first == again != sorted(first) == list(range(20))


def test_configuration_grains_and_pillar(box):
    box.options |= {"app.port": 80, "backup_mode": "minion", "test.foo": "bar", "grains": {"ipv4": ["10.0.0.5"]}}
    box.options["mine_functions"] = {"test.ping": [], "no.such": []}
    box.pillar("app: {port: 81}")
    box.check("""
        config.items => {id: web1.example.com, ...}
        test.get_opts => {app.port: 80, ...}
        test.conf_test => bar
        config.dot_vals app => {app.port: 80}
        config.backup_mode => minion
        config.backup_mode both => both
        config.manage_mode 644 => '0644'
        config.manage_mode 688 => ! not a file mode
        config.valid_fileproto salt://f => true
        config.valid_fileproto /etc/f => false

        grains.setvals '{role: web, rack: {row: 1}}' => {role: web, rack: {row: 1}}
        grains.set rack:slot 2 => {result: true, ...}
        grains.set rack flat => {result: false, ...}
        grains.fetch rack => {row: 1, slot: 2}
        grains.delval role destructive=True => {result: true, ...}
        grains.fetch role gone => gone
        dnsutil.serial shop update=True => ~ ^20\\d{6}01$
        dnsutil.serial shop update=True => ~ ^20\\d{6}0[12]$

        pillar.data => {app: {port: 81}}
        pillar.raw app => {port: 81}
        pillar.fetch app:port => 81
        pillar.file_exists data.sls => true
        pillar.file_exists none.sls => false

        match.ipcidr 10.0.0.0/24 => true
        match.ipcidr 10.0.1.0/24 => false
        match.ifelse db* one I@app:port:81 two other => two
        match.ifelse db* one other => other
        mine.valid => {test.ping: []}
        mine.send test.ping
        mine.get * test.ping => {web1.example.com: true}
        mine.flush
        mine.get * test.ping => {}
    """)


def test_natron_describes_itself(box):
    box.check(rf"""
        test.version => ~ ^3008
        salt_version.equal Argon => true
        salt_version.greater_than Chlorine => true
        salt_version.less_than Chlorine => false
        test.versions_information => {{natron: '{natron.__version__}', Python: '{sys.version.split()[0]}', ...}}
        test.versions_report => ~ natron: {natron.__version__}\n
        test.versions => ~ Jinja2: 3
        test.provider file => file
        test.provider none => ''
        sys.list_state_modules apache* => [apache, apache_conf, apache_module, apache_site]
        sys.state_doc host.absent => {{host.absent: ~ ip}}
        sys.argspec test.fib => {{test.fib: {{args: [num], defaults: null, ...}}}}
        sys.state_argspec host.absent => {{host.absent: {{args: [name, ip, ...], ...}}}}
    """)


def test_functions_for_trying_things_out(box):
    box.check(r"""
        test.arg_repr 1 a b=[2] => {args: "(1, 'a')", kwargs: "{'b': [2]}"}
        test.arg_type 1.5 b=yes => {args: [<class 'float'>], kwargs: {b: <class 'bool'>}}
        test.outputter [1] => [1]
        test.cross_test test.echo [hello] => hello
        test.assertion False => ! is false
        test.fib 10 => [55, ...]
        test.rand_sleep 0 => true
        test.random_hash 1 md5 => cfcd208495d565ef66e7dff9f98764da
        test.rand_str => ~ ^[0-9a-f]{64}$
        dig.check_ip 10.0.0.0/8 => true
        dnsutil.check_ip 10.0.0.256 => false
        pip.normalize Zope.Interface => zope-interface
    """)


def test_messages_reach_the_log(box):
    calls = ("log.info('a')", "log.critical('b')", "log.exception('c')", "event.fire({'d': 1}, 'my/tag')")
    box.tree("main.sls", "".join(f"{{% do salt.{call} %}}" for call in calls))
    said = box.natron("call", "--local", "-l", "info", "state.apply", "main").stderr
    assert [line for line in ("info: a", "critical: b", "error: c", "my/tag: {'d': 1}") if line not in said] == []


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        ("saltutil.sync_beacons", "beacons"),
        ("saltutil.sync_pillar", "pillar"),
        ("saltutil.sync_proxymodules", "proxy"),
        ("saltutil.sync_renderers", "renderers"),
        ("saltutil.sync_states", "states"),
        ("saltutil.sync_utils", "utils"),
    ],
)
def test_a_sync_names_the_modules_of_its_kind(box, function, kind):
    box.tree("_modules/other.py", "")
    box.tree(f"_{kind}/own.py", "")
    assert box.call(function) == [f"{kind}.own"]
    assert box.call("saltutil.list_extmods") == {"modules": ["other"], kind: ["own"]}
    assert box.state(function, name="sync")["result"] is True


@pytest.mark.parametrize(
    ("refresh", "path", "text", "reading"),
    [
        ("saltutil.refresh_grains", "etc/grains", "word: {}", ("grains.get", "word")),
        ("saltutil.pillar_refresh", "pillar/data.sls", "word: {}", ("pillar.get", "word")),
        ("saltutil.refresh_modules", "salt/_modules/own.py", "def word(): return '{}'", ("own.word",)),
        ("sys.reload_modules", "salt/_modules/own.py", "def word(): return '{}'", ("own.word",)),
    ],
)
def test_a_refresh_shows_what_changed_during_the_run(box, refresh, path, text, reading):
    box.pillar("")
    box.write(f"../{path}", text.format("tulip"))
    functions = box.host().functions
    assert functions[reading[0]](*reading[1:]) == "tulip"
    box.write(f"../{path}", text.format("orchid"))
    assert (functions[refresh](), functions[reading[0]](*reading[1:])) == (True, "orchid")


def test_runs_are_explained_and_remembered(box):
    box.tree("top.sls", "base: {'*': [main]}")
    box.tree("main.sls", f"conf: {{file.managed: [name: {box.path('f')}]}}\nafter: {{test.nop: [require: [conf]]}}")
    box.check(r"""
        state.why $W/f => ~ main.sls:1
        state.show_graph => ~ require
        state.graph main => ~ (?s)^digraph.*conf.*after.* ->
        state.graph_highstate => ~ (?s)^digraph.*conf.*after.* ->
        state.apply
        history.show => {states: [conf], paths: [$W/f], irreversible: [], ...}
        $ mkdir -p ../home/cache/old
        saltutil.clear_cache => true
        $ ls ../home => state
        history.show => {states: [conf], ...}
    """)


def test_states_that_wait_for_a_change(box):
    results = box.apply(f"""
        changed: test.succeed_with_changes
        same: test.nop
        a: {{cmd.watch: [name: touch {box.path("a")}, watch: [changed]]}}
        b: {{cmd.watch: [name: touch {box.path("b")}, watch: [same]]}}
        c: {{module.watch: [file.touch: [{box.path("c")}], watch: [changed]]}}
        d: {{module.watch: [file.touch: [{box.path("d")}], watch: [same]]}}
    """)
    assert all(each["result"] for each in results.values())
    box.check("$ ls => a c")


def test_states_that_call_python(box):
    results = box.apply("""\
        #!py
        def run():
            double = [{"func": lambda n: 2 * n}, {"args": [4]}]
            return {
                "always": {"cmd.call": double},
                "woken": {"cmd.wait_call": [*double, {"watch": ["always"]}]},
                "asleep": {"cmd.wait_call": double},
            }
    """)
    assert [each["changes"] for each in results.values()] == [{"retval": 8}, {"retval": 8}, {}]


def test_schedule_and_beacons(box):
    pytest.importorskip("cronsim")
    box.check("""
        schedule.build_schedule_item j function=test.ping hours=1 => {name: j, hours: 1, maxrunning: 1, ...}
        schedule.add j function=test.ping hours=1 enabled=False persist=False
        schedule.enable_job j persist=False => {changes: {j: enabled}, ...}
        schedule.save => {result: true, ...}
        schedule.add passing function=test.ping hours=1 persist=False
        schedule.reload => {result: true, ...}
        schedule.list return_yaml=False => {j: {enabled: true, ...}}
        schedule.skip_job j 2030-01-01T18:00:00
        schedule.is_enabled j => {skip_explicit: [{time: '2030-01-01T18:00:00', ...}], ...}
        schedule.disable
        schedule.enable
        schedule.is_enabled => true

        beacons.list_available return_yaml=False => [inotify, memusage, ...]
        beacons.add memusage '[percent: 90%]'
        beacons.add swapusage '[percent: 90%]'
        beacons.modify memusage '[percent: 80%]' => {changes: {old: [percent: 90%], new: [percent: 80%]}, ...}
        beacons.delete swapusage
        beacons.disable_beacon memusage
        beacons.list return_yaml=False => {memusage: [percent: 80%, enabled: false]}
        beacons.enable_beacon memusage
        beacons.disable
        beacons.enable
        beacons.list return_yaml=False => {memusage: [percent: 80%], enabled: true}
        saltutil.refresh_beacons => true
        beacons.reset
        beacons.list return_yaml=False => {}
    """)
