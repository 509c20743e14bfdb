"""at, logrotate, Supervisor and rsync, with Debian's programs."""

import subprocess

import pytest

from natron.drivers.services import wait_until

pytestmark = pytest.mark.bed("with-packages", "at", "logrotate", "supervisor", "rsync", "--")


def test_at(box):
    job = "job='echo $HOME' timespec='9:09 11/09/67'"
    box.check(f"""
        converges at.present name=a {job} tag=love unique_tag=True user=root => {{date: '2067-11-09', tag: love, ...}}
        history.undo confirm=True
        at.atq => {{jobs: []}}
        state at.watch name=a {job} => {{changes: {{}}, ...}}
        state at.present name=a job=x timespec=soon => {{result: false, ...}}
        state at.present name=a job=x timespec=1350 => {{result: false, comment: ~ quotes, ...}}
        at.at '9:09 11/09/67' echo one tag=one
        at.at '9:10 11/09/67' echo two
        at.atc 2 => ~ echo one
        at.jobcheck year=67 minute=10 => {{jobs: [{{job: 3, time: '09:10:00', ...}}]}}
        state at.absent name=a label=one => {{result: false, comment: ~ chosen by label, ...}}
        converges at.absent name=a tag=one => {{removed: ['2']}}
        at.atrm all => {{jobs: {{removed: ['3'], tag: null}}}}
    """)


def test_logrotate_edits_one_line(box):
    box.write("main", f"weekly\n\n# Packages\ninclude {box.work}/d\n")
    block = "/var/log/a\r\n'/var/log/b c' {\r\n\trotate 1\r\n\tpostrotate\r\n\t\trotate 9 }\r\n\tendscript\r\n}\r\n"
    box.write("d/app", block)
    box.write("d/app.dpkg-old", "/var/log/a {\nrotate 7\n}\n")
    state = "logrotate.set name=x conf_file=$W/main"
    box.check(f"""
        converges {state} key=/var/log/a value=rotate setting=2 => {{old: 1, new: 2}}
        converges {state} key=daily value=True
        converges {state} key=rotate value=0
        converges {state} key=/var/log/new value=postrotate setting='kill -HUP 2'
        state {state} key=/var/log/a value=rotate setting=many => {{result: false, comment: ~ does not take, ...}}
        state {state} key=rotat value=1 => {{result: false, comment: ~ does not take, ...}}
        logrotate.set /var/log/new compress conf_file=$W/main
        logrotate.get /var/log/new compress $W/main => true
        logrotate.set /var/log/new compress False $W/main
        logrotate.get '/var/log/b c' rotate $W/main => 2
        logrotate.show_conf => {{weekly: true, /var/log/wtmp: {{rotate: 1, ...}}, ...}}
    """)
    assert box.read("d/app") == block.replace("rotate 1", "rotate 2")
    assert box.read("main") == (
        f"daily\n\nrotate 0\n# Packages\ninclude {box.work}/d\n\n"
        "/var/log/new {\n    postrotate\n        kill -HUP 2\n    endscript\n}\n"
    )


@pytest.fixture
def supervisor():
    daemon = subprocess.Popen(
        ["supervisord", "-n", "-c", "/etc/supervisor/supervisord.conf"], stdout=subprocess.DEVNULL
    )
    assert wait_until(lambda: subprocess.run(["supervisorctl", "pid"], capture_output=True).returncode == 0, 120)
    yield
    daemon.terminate()
    daemon.wait()


def test_supervisord(box, supervisor):
    write = r"$ printf '[program:%s]\ncommand=%s\nstartsecs=0\nstartretries=0\n'"
    box.check(f"""
        {write} web 'sleep 900' bad /none >/etc/supervisor/conf.d/a.conf
        converges supervisord.running name=web
        supervisord.status => {{web: {{state: RUNNING, ...}}}}
        state supervisord.running name=bad => {{result: false, ...}}
        {write} web 'sleep 901' >/etc/supervisor/conf.d/a.conf
        state supervisord.running name=web: update=True => {{changes: {{'web:': ~ Update}}, ...}}
        state supervisord.dead name=web => {{changes: {{web: ~ Stopping}}, ...}}
        history.undo confirm=True
        supervisord.status_bool web => true
        supervisord.options web => {{command: sleep 901, ...}}
        supervisord.stop web
        state supervisord.running name=web restart=True => {{result: true, changes: {{web: ~ Restart}}, ...}}
        supervisord.stop web => 'web: stopped'
        supervisord.remove web
        supervisord.reread => ~ available
        supervisord.add web
        supervisord.update => ~ bad
        supervisord.restart web => ~ started
        supervisord.start none => ! no such process
        supervisord.custom 'pid web' => ~ ^\\d+$
        supervisord.status_raw none => ~ no such process
    """)


def test_rsync(box):
    box.write("from/a", "one")
    box.write("from/skipped", "")
    box.tree("site/inner/page", "hello")
    state = "rsync.synchronized name=$W/to source=$W/from/ exclude=skip*"
    box.check(f"""
        state {state} => {{result: false, comment: ~ prepare, ...}}
        converges {state} prepare=True => {{copied: ~ a$, deleted: N/A}}
        $ touch to/extra
        state {state} delete=True dryrun=True => {{changes: {{}}, comment: '~ deleted: extra', ...}}
        converges {state} delete=True additional_opts=[-qH] => {{deleted: extra, ...}}
        state rsync.synchronized name=$W/to source=$W/none/ delete=True => {{result: false, ...}}
        converges rsync.synchronized name=$W/to source=salt://site
        $ cat to/a to/inner/page; ls to => onehelloa inner
        rsync.rsync $W/from/a $W/b => {{retcode: 0, ...}}
        rsync.config $W/b => one
        rsync.version => ~ ^3
    """)
