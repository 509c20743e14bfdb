"""A host as people describe one: packages, administrators, applications that run as services, and some tuning.

`bench/table` applies it under a real systemd. It has 60 packages, 30 services, 20 users with keys, 200 files,
20 guarded commands, a sysctl and a git checkout. Each application has its guard and its service next to each other.
"""

from __future__ import annotations

import base64
import json
import subprocess

PACKAGES, APPS, USERS, COMMANDS, SNIPPETS = 60, 30, 20, 20, 50
REMOTE = "/srv/git/tools.git"

BASE = """\
{%- for name in pillar['packages'] %}
{{ name }}:
  pkg.installed
{%- endfor %}

vm.swappiness:
  sysctl.present:
    - value: 10

{%- for number in range(pillar['snippets']) %}
/etc/site.d/{{ number }}.conf:
  file.managed:
    - source: salt://base/files/{{ number }}.conf
    - mode: '0644'
    - makedirs: true
{%- endfor %}

tools:
  git.latest:
    - name: REMOTE
    - target: /opt/tools
    - rev: main
    - branch: main
    - force_reset: true
""".replace("REMOTE", REMOTE)

ADMINS = """\
{%- for name, user in salt['pillar.get']('users', {}).items() %}
{{ name }}:
  user.present:
    - uid: {{ user.uid }}
    - fullname: {{ user.fullname }}
    - shell: /bin/bash
    - groups: [adm]
  ssh_auth.present:
    - name: {{ user.key }}
    - user: {{ name }}
    - enc: ssh-ed25519
    - comment: {{ name }}@laptop
    - require:
      - user: {{ name }}
{%- endfor %}
"""

APPLICATIONS = """\
{%- from "apps/map.jinja" import layout with context %}
{%- for name, app in salt['pillar.get']('apps', {}).items() %}
{{ name }}-package:
  pkg.installed:
    - name: {{ app.package }}

{%- for part in ('main', 'logging', 'limits') %}
{{ layout.etc }}/{{ name }}/{{ part }}.ini:
  file.managed:
    - source: salt://apps/files/app.ini.jinja
    - template: jinja
    - makedirs: true
    - user: root
    - group: adm
    - mode: '0640'
    - context: {name: {{ name }}, part: {{ part }}}
    - require:
      - pkg: {{ name }}-package
    - watch_in:
      - service: {{ name }}
{%- endfor %}

{{ layout.defaults }}/{{ name }}:
  file.managed:
    - contents: PORT={{ app.port }}

/etc/systemd/system/{{ name }}.service:
  file.managed:
    - source: salt://apps/files/app.service.jinja
    - template: jinja
    - context: {name: {{ name }}}

{%- if app.guard %}
{{ name }}-initialise:
  cmd.run:
    - name: mkdir -p /var/lib/{{ name }} && echo ready > /var/lib/{{ name }}/state
    - {{ app.guard }}
    - require_in:
      - service: {{ name }}
{%- endif %}

{{ name }}:
  service.running:
    - enable: true
    - watch:
      - file: {{ layout.defaults }}/{{ name }}
      - file: /etc/systemd/system/{{ name }}.service
{%- endfor %}
"""

MAP = """\
{% set layout = salt['grains.filter_by']({
    'Debian': {'etc': '/etc', 'defaults': '/etc/default'},
    'RedHat': {'etc': '/etc', 'defaults': '/etc/sysconfig'},
}, merge=salt['pillar.get']('layout')) %}
"""

INI = """\
[{{ part }}]
host = {{ grains['id'] }}
port = {{ salt['pillar.get']('apps:' ~ name ~ ':port') }}
{%- for number in range(10) %}
option_{{ number }} = {{ name }}
{%- endfor %}
"""

UNIT = """\
[Service]
EnvironmentFile=/etc/default/{{ name }}
ExecStart=/bin/sleep infinity

[Install]
WantedBy=multi-user.target
"""

GUARDS = (
    "unless: test -s /var/lib/{0}/state",
    "unless: grep -q '^ready$' /var/lib/{0}/state",
    "onlyif: test ! -e /var/lib/{0}/state",
    "unless: ls /var/lib/{0}/state",
)

# One of each kind, and none with a trace that a tool could use in place of looking.
DRIFT = """
systemctl stop app7
rm /etc/systemd/system/multi-user.target.wants/app8.service /var/lib/app9/state
usermod --shell /bin/sh admin3
: > /home/admin4/.ssh/authorized_keys
echo 60 > /proc/sys/vm/swappiness
git -C /opt/tools reset --quiet --hard HEAD~
file=/etc/app5/main.ini; cp -p $file /run/was; tr a-z A-Z < /run/was > $file; touch -r /run/was $file
"""

CONDITION = """
systemctl is-active $(seq -f app%g 0 29); systemctl is-enabled $(seq -f app%g 0 29)
getent passwd | grep ^admin; getent group adm
cat /proc/sys/vm/swappiness; git -C /opt/tools rev-parse HEAD
set -- /etc/{site.d,app[0-9]*}/* /etc/default/app* /var/lib/app[0-9]*/* /home/admin*/.ssh/*
stat -c '%n %a %U %G' "$@"; cat "$@"
"""


def shell(script: str) -> str:
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


def tree(packages: list[str]) -> dict[str, str]:
    """Return the files of the tree and the pillar. Half of the packages stand alone, and half have an application."""

    def key(number: int) -> str:
        return base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes([number]) * 32).decode()

    def guard(number: int) -> str | None:
        return GUARDS[number % len(GUARDS)].format(f"app{number}") if number < COMMANDS else None

    pillar = {
        "packages": packages[APPS:PACKAGES],
        "snippets": SNIPPETS,
        "users": {f"admin{n}": {"uid": 3000 + n, "fullname": f"Admin {n}", "key": key(n)} for n in range(USERS)},
        "apps": {f"app{n}": {"package": packages[n], "port": 9000 + n, "guard": guard(n)} for n in range(APPS)},
    }
    return {
        "pillar/top.sls": "base:\n  '*': [host]\n",
        "pillar/host.sls": json.dumps(pillar, indent=2),
        "salt/top.sls": "base:\n  '*': [base, admins, apps]\n",
        "salt/base/init.sls": BASE,
        **{f"salt/base/files/{n}.conf": f"setting = {n}\n" * 40 for n in range(SNIPPETS)},
        "salt/admins.sls": ADMINS,
        "salt/apps/init.sls": APPLICATIONS,
        "salt/apps/map.jinja": MAP,
        "salt/apps/files/app.ini.jinja": INI,
        "salt/apps/files/app.service.jinja": UNIT,
    }


def make_remote() -> None:
    shell(f"""
        git init --quiet --initial-branch=main /run/tools && cd /run/tools
        for version in 1 2; do
            echo $version > version && git add . && git -c user.name=a -c user.email=a@example.com commit -qm $version
        done
        git clone --quiet --bare . {REMOTE}
    """)
