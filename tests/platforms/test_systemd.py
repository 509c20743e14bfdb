import pytest
from platforms.daemons import FOREGROUND, install, process_id, sh
from platforms.life_cycle import check_service

pytestmark = pytest.mark.bed("booted", "systemd")

UNIT = "[Service]\nExecStart=/usr/local/bin/ntd\nEnvironment=WORD={}\n[Install]\nWantedBy=multi-user.target\n"


@pytest.fixture(scope="module", autouse=True)
def quick_reloads():
    sh("rm -f /lib/systemd/system-generators/*")


def test_a_unit_is_managed_reloaded_and_masked(box):
    install("/usr/local/bin/ntd", FOREGROUND)
    install("/lib/systemd/system/ntd.service", UNIT.format("old"))
    assert box.call("grains.get", "init") == "systemd"
    check_service(box, "ntd", process_id)

    box.converges("service.masked", name="ntd")
    assert "unmask" in box.state("service.running", name="ntd")["comment"]
    box.converges("service.running", name="ntd", unmask=True)

    results = box.apply(f"""
        /lib/systemd/system/ntd.service: {{file.managed: [contents: {UNIT.format("new").splitlines()}]}}
        ntd: {{service.running: [watch: [file: /lib/systemd/system/ntd.service]]}}
    """)
    assert results["ntd"]["changes"] == {"ntd": True}
    assert "WORD=new" in sh(f"cat /proc/{process_id()}/environ")


def test_a_static_unit_needs_no_enabling(box):
    outcome = box.state("service.enabled", name="systemd-journald")
    assert (outcome["result"], outcome["changes"]) == (True, {})


def unit(name, text, folder="/lib/systemd/system"):
    install(f"{folder}/{name}", text)


SLEEPER = "[Service]\nExecStart=/bin/sleep 600\nEnvironment=WORD=old\n"
WANTED = "[Install]\nWantedBy=multi-user.target\n"


@pytest.mark.parametrize("path", ["drop.service.d/word.conf", "over.service"])
def test_a_restart_sees_a_first_drop_in_and_an_overriding_file(box, path):
    name = path.partition(".")[0]
    unit(f"{name}.service", SLEEPER)
    sh(f"systemctl start {name}")
    lines = ["[Service]", "Environment=WORD=new", *["ExecStart=/bin/sleep 600"] * (name == "over")]
    box.apply(f"""
        earlier: {{module.run: [service.restart: [{name}]]}}
        file: {{file.managed: [name: /etc/systemd/system/{path}, makedirs: true, contents: {lines}]}}
        {name}: {{service.running: [watch: [file]]}}
    """)
    assert "WORD=new" in sh(f"cat /proc/$(systemctl show -P MainPID {name})/environ")


@pytest.mark.parametrize(("life", "pause"), [(0, 600), (1, 0)])
def test_a_unit_in_a_restart_loop_is_neither_running_nor_dead(box, life, pause):
    name = f"loop{life}"
    service = f"ExecStart=/bin/sh -c 'sleep {life}; exit 1'\nRestart=always\nRestartSec={pause}\n"
    unit(f"{name}.service", f"[Unit]\nStartLimitIntervalSec=0\n[Service]\n{service}")
    has_crashed = f"systemctl show -p NRestarts,SubState {name} | grep -qE '=[1-9]|=auto-restart$'"
    sh(f"systemctl start {name}; until {has_crashed}; do sleep .2; done")
    patience = 3 if life else 1
    assert box.call("service.status", name, wait=patience) is False
    if not life:
        assert box.state("service.running", name=name, wait=patience)["result"] is False
    box.converges("service.dead", name=name)
    assert sh(f"systemctl show -P ActiveState {name}").strip() in ("inactive", "failed")


def test_a_unit_that_outlives_its_file_is_stopped(box):
    unit("orphan.service", SLEEPER)
    sh("systemctl start orphan; rm /lib/systemd/system/orphan.service; systemctl daemon-reload")
    box.converges("service.dead", name="orphan")


def test_an_alias_stands_for_its_unit(box):
    unit("real.service", f"{SLEEPER}{WANTED}Alias=installed.service\n")
    sh("ln -s real.service /lib/systemd/system/shipped.service")
    box.converges("service.enabled", name="shipped")
    assert sh("systemctl is-enabled real") == "enabled\n"
    box.converges("service.disabled", name="installed")
    assert box.call("service.enabled", "shipped") is False


def test_an_indirect_unit_is_enabled_when_all_that_it_names_are(box):
    for name in ("left", "right"):
        unit(f"{name}.service", SLEEPER + WANTED)
    unit("both.service", f"{SLEEPER}[Install]\nAlso=left.service right.service\n")
    sh("systemctl -q --no-reload enable left")
    box.converges("service.enabled", name="both")
    sh("systemctl -q --no-reload disable left")
    box.converges("service.disabled", name="both")
    assert sh("systemctl is-enabled left right || true") == "disabled\ndisabled\n"

    sh("ln -s /lib/systemd/system/left.service /etc/systemd/system/other.service")
    assert sh("systemctl is-enabled left") == "indirect\n"
    box.converges("service.enabled", name="left")


def test_what_does_not_last_through_a_boot_is_not_enabled(box):
    unit("brief.service", SLEEPER + WANTED)
    sh("systemctl -q --no-reload enable --runtime brief; systemd-run -q -u passing sleep 600")
    box.converges("service.enabled", name="brief")
    assert box.state("service.enabled", name="passing")["result"] is False


def test_disabling_keeps_the_link_to_a_unit_file(box):
    unit("afar.service", SLEEPER + WANTED, "/opt")
    sh("systemctl -q --no-reload link /opt/afar.service")
    box.converges("service.enabled", name="afar")
    box.converges("service.running", name="afar", enable=False)
    assert sh("systemctl is-enabled afar || true") == "linked\n"


def test_a_unit_that_starts_at_boot_all_the_same_is_not_called_disabled(box):
    outcome = box.state("service.disabled", name="systemd-journald")
    assert (outcome["result"], "service.masked" in outcome["comment"]) == (False, True)


def test_instances_of_a_template_are_apart(box):
    unit("each@.service", SLEEPER + WANTED)
    box.converges("service.running", name="each@one", enable=True)
    assert (box.call("service.enabled", "each@one"), box.call("service.enabled", "each@two")) == (True, False)


def test_the_functions(box):
    unit("own.service", f"{SLEEPER}ExecReload=/bin/sh -c 'echo reloaded >>/run/own'\n{WANTED}")
    box.check("""
        service.systemctl_reload => true
        service.offline => false
        service.available own => true
        service.missing own => false
        service.get_disabled => [own, ...]
        service.enable own => true
        service.get_enabled => [own, ...]
        service.get_static => [systemd-journald, ...]
        service.start own => true
        service.get_running => [own, ...]
        service.reload own => true
        service.force_reload own => true
        $ cat /run/own => reloaded reloaded
        service.stop own => true
        service.disable own => true
        service.show own => {ActiveState: inactive, UnitFileState: disabled, After: [basic.target, ...], ...}
        service.mask own => true
        converges service.unmasked name=own
        $ systemctl mask own
        service.unmask own => true
        $ systemctl is-enabled own || true => disabled
    """)


@pytest.fixture(scope="module")
def steady():
    """Return six units that are enabled, and have been running for long enough to be trusted."""
    names = [f"steady{number}" for number in range(6)]
    for name in names:
        unit(f"{name}.service", SLEEPER + WANTED)
    sh(f"systemctl -q enable --now {' '.join(names)}; sleep 1")
    return names


def kept(name):
    return f"{name}: {{service.running: [enable: true]}}\n"


def test_units_are_asked_about_together_across_guards_that_only_read(box, steady, monkeypatch):
    monkeypatch.setattr("natron.host.RECENT_S", 3600)
    install("/usr/local/bin/systemctl", '#!/bin/sh\necho "$2" >>/run/asked\nexec /bin/systemctl "$@"\n')
    try:
        guard = "{cmd.run: [name: 'false', unless: grep -q root /etc/passwd]}"
        results = box.apply("".join(f"{kept(name)}{name}-guard: {guard}\n" for name in steady))
    finally:
        sh("rm /usr/local/bin/systemctl")
    assert {(each["result"], bool(each["changes"])) for each in results.values()} == {(True, False)}
    assert sh("cat /run/asked").split() == ["show"]


def test_what_the_run_itself_does_to_a_later_unit_is_seen(box, steady, monkeypatch):
    monkeypatch.setattr("natron.host.RECENT_S", 3600)
    wants = "/etc/systemd/system/multi-user.target.wants"
    box.tree("stop.jinja", "{% do salt['service.stop']('steady3') %}")
    box.tree("unlink.jinja", f"{{% do salt['file.remove']('{wants}/steady4.service') %}}")
    sh("touch /run/empty")  # so that the states with these templates change nothing themselves
    mishaps = {
        "steady1": "cmd.run: [name: systemctl stop steady1]",
        "steady2": "test.nop: [unless: test -d / && systemctl stop steady2]",
        "steady3": "file.managed: [name: /run/empty, source: 'salt://stop.jinja', template: jinja]",
        "steady4": "file.managed: [name: /run/empty, source: 'salt://unlink.jinja', template: jinja]",
        "steady5": "test.nop: [name: '__slot__:salt:service.stop(steady5) ~ done']",
        "late": f"file.managed: [name: /etc/systemd/system/late.service, contents: {(SLEEPER + WANTED).splitlines()}]",
    }
    for name, mishap in mishaps.items():  # the first state reads about the last one's unit too
        results = box.apply(f"{kept('steady0')}mishap: {{{mishap}}}\n{kept(name)}")
        assert (results[name]["result"], results[name]["changes"]) == (True, {name: True}), name
    names = " ".join(mishaps)
    assert set(sh(f"systemctl is-active {names}; systemctl is-enabled {names}").split()) == {"active", "enabled"}


def test_a_unit_that_systemd_only_remembers_as_enabled_is_not(box, steady):
    name, wants = steady[0], "/etc/systemd/system/multi-user.target.wants"
    for mishap in (f"rm {wants}/{name}.service", f"mv {wants}/{name}.service {wants}/other.service"):
        assert sh(f"systemctl show -P UnitFileState {name}").strip() == "enabled"
        sh(mishap)
        assert box.apply(kept(name))[name]["changes"] == {name: True}
        sh(f"rm -f {wants}/other.service; test -L {wants}/{name}.service")
