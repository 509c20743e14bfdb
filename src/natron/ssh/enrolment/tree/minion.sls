{#- Install, configure or upgrade a minion. The pillar has `release`, and the minion's `options`. #}
{%- set home = "/opt/natron" %}
{%- set release = home ~ "/releases/" ~ pillar.release %}
{%- set macos = grains.kernel == "Darwin" %}

{%- if not macos and grains.get("init") != "systemd" %}
{{ raise("a minion is enrolled as a service of systemd or launchd, and this host has neither") }}
{%- endif %}

{%- set pythons = [] %}
{%- for minor in range(15, 10, -1) %}
{%-   for folder in ("", "/opt/homebrew/bin/", "/usr/local/bin/") %}
{%-     do pythons.extend([salt["cmd.which"](folder ~ "python3." ~ minor)] | select) %}
{%-   endfor %}
{%- endfor %}
{%- set python = grains.pythonexecutable if grains.pythonversion[:2] >= [3, 11] else pythons | first | default(none) %}
{%- if not python %}
{{ raise("a minion needs Python 3.11 or later, and this host has none") }}
{%- endif %}

{%- if grains.os_family == "Debian" and salt["cmd.retcode"]([python, "-c", "import ensurepip"], ignore_retcode=True) %}
python3-venv:
  pkg.installed:
    - failhard: True
{%- endif %}

{{ home }}/wheels:
  file.recurse:
    - source: salt://wheels
    - clean: True
    - makedirs: True
    - show_changes: False
    - failhard: True

{#- Each release has a folder of its own, so that an upgrade that fails leaves the minion as it was. #}
{{ release }}:
  cmd.run:
    - name: |
        set -e
        "$PYTHON" -m venv --clear "$RELEASE"
        install() { "$RELEASE/bin/pip" install -q --no-compile -f . "$@" "$(echo natron-*.whl)[fleet]"; }
        install --no-index 2>/dev/null || install
        "$RELEASE/bin/python" -c 'import natron.fleet.minion.service'
        touch "$RELEASE/complete"
    - cwd: {{ home }}/wheels
    - env: {{ {"PYTHON": python, "RELEASE": release, "PIP_DISABLE_PIP_VERSION_CHECK": "1"} | json }}
    - umask: "022"
    - creates: {{ release }}/complete
    - failhard: True

{#- Jobs that are running may still need the release that is in use, so it stays until the next upgrade. #}
{%- if salt["file.is_link"](home ~ "/current") and salt["file.readlink"](home ~ "/current") != release %}
{%-   set kept = [".", "..", pillar.release, salt["file.basename"](salt["file.readlink"](home ~ "/current"))] %}
{%-   for older in salt["file.readdir"](home ~ "/releases") if older not in kept %}
{{ home }}/releases/{{ older }}:
  file.absent
{%-   endfor %}
{%- endif %}

{{ home }}/current:
  file.symlink:
    - target: {{ release }}
    - failhard: True

/usr/local/bin/natron:
  file.symlink:
    - target: {{ home }}/current/bin/natron
    - makedirs: True

/etc/natron/minion.d/enrolment.conf:
  file.serialize:
    - dataset: {{ dict(pillar.options, id=grains.id, file_client="remote") | json }}
    - serializer: yaml
    - makedirs: True
    - dir_mode: "0755"

keys:
  cmd.run:
    - name: {{ home }}/current/bin/natron minion -c /etc/natron --finger
    - creates: /var/lib/natron/minion/minion.pub
    - failhard: True

definition:
  file.managed:
{%- if macos %}
    - name: /Library/LaunchDaemons/natron.minion.plist
    - source: salt://natron.minion.plist
{%- else %}
    - name: /etc/systemd/system/natron-minion.service
    - source: salt://natron-minion.service
{%- endif %}
    - mode: "0644"

{{ "natron.minion" if macos else "natron-minion" }}:
  service.running:
    - enable: True
    - watch:
      - file: {{ home }}/current
      - file: /etc/natron/minion.d/enrolment.conf
      - file: definition
