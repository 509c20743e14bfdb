requisites-together:
  sls: |
    ch: test.succeed_with_changes
    ok: test.succeed_without_changes
    bad: test.fail_without_changes
    badch: test.fail_with_changes
    {% for kinds in [
      'onchanges ch onfail ok', 'onchanges ok onfail bad', 'onchanges ch onfail bad', 'onchanges ok onchanges_any ch',
      'onfail bad onfail_all ok', 'onfail ok onfail_any bad', 'require_any bad onchanges ok', 'watch ch onchanges ok',
      'watch ok watch_any ch', 'watch_any badch watch ok', 'require ok require_any bad', 'onfail bad require bad',
      'onfail ok require bad', 'onchanges_any badch require ok', 'watch badch onfail bad', 'listen badch require ok',
      'listen ch onchanges ok', 'listen ch watch ch', 'onchanges badch onfail badch'] %}
    {% set w = kinds.split() %}
    {{ w | join('-') }}:
      test.succeed_without_changes:
        - {{ w[0] }}: [{{ w[1] }}]
        - {{ w[2] }}: [{{ w[3] }}]
    {% endfor %}
    any-of-failed-change:
      test.succeed_without_changes:
        - watch_any: [badch, ok]
    {% for kind in ['require', 'require_any', 'watch', 'watch_any', 'onchanges', 'onchanges_any', 'onfail', 'onfail_all', 'prereq', 'listen', 'use'] %}
    empty-{{ kind }}:
      test.succeed_with_changes:
        - {{ kind }}: []
    {% endfor %}
    twice:
      test.succeed_with_changes:
        - require: [bad]
        - require: [ok]
    failing-watcher:
      test.fail_without_changes:
        - watch: [ch]
    guarded-listener:
      cmd.run:
        - name: echo guarded >> /w/log
        - unless: 'true'
        - listen: [ch]
    names-listener:
      cmd.wait:
        - names: [echo a >> /w/log, echo b >> /w/log]
        - listen: [ch]
    changed-watcher:
      cmd.run:
        - name: echo once >> /w/log
        - watch: [ch]
  steps: [call: state.apply main test=True, call: state.apply main]

pushed-requisites:
  files:
    /srv/salt/lib.sls: |
      l1: test.succeed_without_changes
      l2: test.succeed_without_changes
  sls: |
    include: [lib]
    g1: test.succeed_without_changes
    g2: test.succeed_without_changes
    many:
      test.succeed_without_changes:
        - names: [m1, m2]
    named:
      test.succeed_without_changes:
        - name: other-name
    pusher:
      test.succeed_with_changes:
        - watch_in:
          - sls: lib
          - test: many
          - test: other-name
    own:
      test.succeed_without_changes:
        - names:
          - o1:
            - require:
              - test: bad
          - o2
          - o3:
            - require_in:
              - test: g1
    bad: test.fail_without_changes
    model:
      file.managed:
        - name: /w/model
        - mode: '0600'
        - contents: x
        - use_in:
          - file: /w/user
          - file: copies
    /w/user: file.managed
    copies:
      file.managed:
        - names: [/w/c1, /w/c2]
    /w/by-glob:
      file.managed:
        - use: [file: mod*]

prereq-mixed:
  sls: |
    ok: test.succeed_without_changes
    stop1:
      cmd.run:
        - name: echo stop1 >> /w/log
        - prereq: [file: /w/a, test: ok]
    stop2:
      cmd.run:
        - name: echo stop2 >> /w/log
        - prereq: [file: /w/a]
        - unless: 'true'
    /w/a:
      file.managed: [contents: a]
    start:
      cmd.run:
        - name: echo start >> /w/log
        - onchanges: [stop1]
    before-guarded:
      test.succeed_with_changes: [prereq: [guarded]]
    guarded:
      cmd.run: [name: echo guarded, unless: 'true']
    before-command:
      test.succeed_with_changes: [prereq: [command]]
    command:
      cmd.run: [name: echo command]
    before-names:
      test.succeed_with_changes: [prereq: [file: several]]
    several:
      file.managed: [names: [/w/n1, /w/n2]]
    before-module:
      test.succeed_with_changes: [prereq: [mod]]
    mod:
      module.run: [test.echo: [text: hi]]
    before-dir:
      test.succeed_with_changes: [prereq: [/w/dir]]
    /w/dir: file.directory
  steps: converge

test-states:
  pillar: |
    text: a
    number: 1
    flag: true
    items: [1]
    map: {a: 1}
  sls: |
    nop: test.nop
    note:
      test.show_notification: [text: hello]
    no-text: test.show_notification
    {% for changes in [true, false] %}{% for result in [true, false] %}
    c-{{ changes }}-{{ result }}:
      test.configurable_test_state: [changes: {{ changes }}, result: {{ result }}, comment: x, warnings: careful]
    {% endfor %}{% endfor %}
    c-default: test.configurable_test_state
    c-bad:
      test.configurable_test_state: [result: maybe]
    p-ok:
      test.check_pillar: [present: [text, 'map:a'], string: text, listing: items, dictionary: map]
    p-missing:
      test.check_pillar: [present: nothing]
    p-kind:
      test.check_pillar: [integer: text]
    commented:
      test.succeed_with_changes: [comment: mine]
    watcher:
      test.nop: [watch: [commented]]
    direct: test.mod_watch
    forced-real:
      cmd.run: [name: touch /w/real, test: false]
  steps:
    - {call: state.apply main test=True}
    - {call: state.apply main}

guards-mixed:
  setup: touch /w/there
  sls: |
    {% for guard in [
      'onlyif: true', 'unless: false', 'onlyif: null', 'unless: null', 'creates: null', 'creates: /w/th*', 'unless: [true, "true"]',
      'onlyif: [{fun: file.file_exists, path: /w/there}, "true"]', 'unless: [{fun: cmd.retcode, args: ["true"]}]',
      'onlyif: [{fun: cmd.run_all, cmd: "false"}]', 'onlyif: [{fun: test.echo, args: ["__slot__:salt:test.false()"]}]',
      'onlyif: no-such-program', 'check_cmd: "false"', 'check_cmd: ["true", "false"]', 'unless: 0',
      'onlyif: "[[ -e /w/there ]]"'] %}
    g{{ loop.index }}:
      test.succeed_with_changes:
        - name: {{ guard | tojson }}
        - {{ guard }}
    {% endfor %}
    bad: test.fail_without_changes
    checked-retry:
      cmd.run:
        - name: echo x >> /w/tries
        - check_cmd: ['test $(wc -l < /w/tries) = 2']
        - retry: {attempts: 4, interval: 0}
    retry-blocked:
      test.succeed_with_changes: [require: [bad], retry: {attempts: 2, interval: 0}]
    retry-guard:
      cmd.run:
        - name: echo y >> /w/guarded; false
        - unless: test -e /w/guarded
        - retry: {attempts: 3, interval: 0}
    slot-name:
      file.managed:
        - name: __slot__:salt:test.echo(/w/slotted)
        - contents: __slot__:salt:cmd.run("echo a, b")
    slot-list:
      file.managed:
        - name: /w/list
        - contents: [one, '__slot__:salt:test.echo(text=two)']

module-states:
  sls: |
    ch: test.succeed_with_changes
    bare:
      module.run: [test.ping: ]
    by-name:
      module.run: [name: test.ping]
    test.true: module.run
    two:
      module.run:
        - test.echo: [hello]
        - test.arg: [1, {a: 2}]
    same-twice:
      module.run:
        - test.echo: [a]
        - test.echo:second: [b]
    old-kwargs:
      module.run: [name: test.kwarg, kwargs: {a: 1}]
    old-m-name:
      module.run: [name: file.touch, m_name: /w/touched]
    false-return:
      module.run: [test.false: []]
    run-fails:
      module.run: [cmd.run: [cmd: 'false']]
    none:
      module.run: [file.remove: [/w/nothing]]
    guarded:
      module.run: [test.echo: [a], unless: 'false', require: [ch], order: last]
    waits:
      module.wait: [test.echo: [a], watch: [ch]]
    watches:
      module.run: [test.echo: [a], watch: [ch]]
    sync:
      module.run: [saltutil.sync_all: []]
  steps: [call: state.apply main test=True, call: state.apply main]

extend-and-exclude:
  files:
    /srv/salt/lib.sls: |
      include: [deep]
      a:
        test.succeed_without_changes: [require: [c]]
      b:
        file.managed: [name: /w/b, contents: '{{ "{{ x }}{{ y }}" }}', template: jinja, context: {x: 1, y: 2}, defaults: {y: 9}]
      c: test.nop
      d:
        test.nop: [names: [d1, d2]]
      e:
        test.nop: [name: e-name]
      f: test.nop
      gone: test.fail_without_changes
    /srv/salt/deep.sls: |
      deep: test.nop
      late: test.succeed_with_changes
    /srv/salt/mid.sls: |
      include: [lib]
      extend:
        b:
          file: [mode: '0600', context: {x: 5}]
    /srv/salt/needs.sls: |
      include: [lib]
      exclude: [id: c]
    /srv/salt/drop.sls: |
      include: [lib]
      exclude: [sls: lib]
    /srv/salt/dup.sls: |
      include: [deep]
      exclude: [sls: deep]
      deep: test.nop
  sls: |
    include: [mid]
    exclude: [id: gone, id: unknown, sls: unknown]
    extend:
      a:
        test: [watch: [late]]
      b:
        file.managed: [mode: '0640']
      d:
        test: [names: [d3]]
      e:
        test: [names: [e1, e2]]
      f:
        test: [order: 1, require_in: [deep]]
      own:
        test: [name: renamed]
    own: test.nop
  steps:
    - call: state.apply main
    - call: state.apply needs
    - call: state.apply drop
    - call: state.apply dup

state-functions:
  files:
    /srv/salt/top.sls: "base: {'*': [main, other]}"
    /srv/salt/other.sls: |
      o:
        test.nop: [name: {{ pillar.get('x', 'none') }}]
  sls: |
    a: test.succeed_with_changes
    b:
      test.nop: [names: [b1, b2], watch: [a]]
    c:
      test.nop: [listen: [a], require_in: [d]]
    d: test.nop
  steps:
    - call: state.sls_id d main
    - call: state.apply '[main, other]' exclude='[{"id":"d"},{"id":"c"}]'
    - call: state.highstate exclude=other whitelist=main
    - call: state.apply mods=other pillar='{"x":"y"}' saltenv=base queue=True concurrent=False
    - call: state.test other
    - call: state.sls_exists main,nope
    - call: state.id_exists a,b main
    - call: state.show_top
    - call: state.show_state_usage
    - call: state.apply 'ot*' test=false
    - call: state.apply other.sls
    - call: state.single file.managed /w/x contents=1 mode=0600 test=True
    - call: state.single cmd.run 'echo hi' unless='exit 0'
    - call: state.single nodot name=x
    - call: state.apply other saltenv=nope
    - call: state.running

file-arguments:
  files:
    /srv/salt/t.j2: "{{ a }} {{ source }} {{ name }} {{ saltenv }} {{ sls is defined }} {{ tpldir }}\n"
    /srv/salt/d/one: "1\n"
    /srv/salt/d/sub/two: "2\n"
    /srv/salt/acc.j2: "{% for k, v in accumulator | dictsort %}{{ k }}={{ v }}\n{% endfor %}"
  pillar: |
    lines: [a, b]
    map: {k: v}
    num: 3
  setup: |
    cd /w; mkdir folder; printf 'a\nb\nc' > edit; for f in 1 2 3 4 5 6; do cp edit e$f; done; touch file
  sls: |
    /w/t: {file.managed: [source: salt://t.j2, template: jinja, context: {a: [1, x]}]}
    /w/int: {file.managed: [contents: 5, mode: 644]}
    /w/bool: {file.managed: [contents: true]}
    /w/empty: {file.managed: [contents: '']}
    /w/pmissing: {file.managed: [contents_pillar: nope]}
    /w/nulls: {file.managed: [contents: x, user: null, group: null, mode: null, source: null, template: null, context: null, makedirs: null]}
    /w/uid: {file.managed: [contents: x, user: 1, group: 1, mode: '4755']}
    /w/folder: {file.managed: [contents: x]}
    /w/dir/: {file.directory: [mode: 700]}
    /w/a/b/c: {file.managed: [contents: x, makedirs: 'True', mode: 600, user: daemon]}
    /w/srcdir: {file.managed: [source: salt://d]}
    /w/env: {file.managed: [source: 'salt://d/one?saltenv=base']}
    /w/local: {file.managed: [source: 'file:///w/edit']}
    /w/nocreate: {file.managed: [create: false, contents: x]}
    /w/e1: {file.append: [text: [c, d, 5]]}
    /w/e2: {file.replace: [pattern: ^b$, repl: 7]}
    /w/e3: {file.line: [mode: ensure, content: x, after: a]}
    /w/e4: {file.blockreplace: [content: "x\ny", append_if_not_found: true]}
    /w/e5: {file.comment: [regex: ^a]}
    /w/e6: {file.prepend: [text: "z\na"]}
    /w/r: {file.recurse: [source: salt://d/, file_mode: 600, dir_mode: 700, maxdepth: 0]}
    /w/l: {file.symlink: [target: file, user: daemon]}
    /w/s: {file.serialize: [dataset: {b: [1], a: é}, formatter: json]}
    /w/s2: {file.serialize: [dataset_pillar: map]}
    acc1: {file.accumulated: [name: n, filename: /w/acc, text: [x, y, x], require_in: [file: /w/acc]]}
    acc2: {file.accumulated: [name: m, filename: /w/acc, text: z, watch_in: [file: /w/acc]]}
    acc3: {file.accumulated: [name: m, filename: /w/acc, text: orphan]}
    /w/acc: {file.managed: [source: salt://acc.j2, template: jinja]}
    relative: {file.managed: [contents: x]}
    /w/none: file.absent
    /w/edit: file.exists
    /w/file: file.missing
  steps: converge

cmd-arguments:
  files:
    /srv/salt/s.sh: "#!/bin/sh\necho \"$# $1 {{ v }}\"\n"
  sls: |
    list-env: {cmd.run: [name: 'echo $A$B', env: [A: 1, B: yes]]}
    text-env: {cmd.run: [name: 'echo $A', env: A=1]}
    multi:
      cmd.run:
        - name: |
            false
            echo "  padded  "
            echo
    codes: {cmd.run: [name: exit 3, success_retcodes: 3]}
    out: {cmd.run: [name: echo fine; exit 1, success_stdout: [fine]]}
    ignore: {cmd.run: [name: exit 1, ignore_retcode: true]}
    user: {cmd.run: [name: id -un, user: daemon]}
    quiet: {cmd.run: [name: echo hi, output_loglevel: quiet]}
    stateful: {cmd.run: [name: 'echo changed=no comment=x', stateful: true]}
    stateful-junk: {cmd.run: [name: 'echo junk here', stateful: true]}
    stateful-empty: {cmd.run: [name: 'true', stateful: true]}
    templated: {cmd.run: [name: 'echo {{ "{{ grains.id }}" }}', template: jinja]}
    script: {cmd.script: [source: salt://s.sh, args: "'a b' c", template: jinja, context: {v: 1}]}
    salt://s.sh: cmd.script
    in-name: {cmd.script: [name: s.sh x y, source: salt://s.sh]}
    killed: {cmd.run: [name: 'kill -9 $$']}
    bytes: {cmd.run: [name: 'printf "\303\251"']}
    path: {cmd.run: [name: 'echo $PATH | cut -d: -f1', prepend_path: /w]}
    stdin: {cmd.run: [name: cat, stdin: 'a\nb']}
  steps: [{call: state.apply main, changes: values}]

template-idioms:
  files:
    /srv/salt/f/defaults.yaml: "a: {b: 1, l: [1]}\n"
    /srv/salt/f/map.jinja: |
      {% import_yaml tpldir ~ '/defaults.yaml' as d %}
      {% set m = salt['grains.filter_by']({'default': d, 'Debian': {'a': {'c': 2} } }, base='default', merge=salt.pillar.get('f')) %}
    /srv/salt/f/init.sls: |
      {% from './map.jinja' import m with context %}
      {% set ns = namespace(n=0) %}{% for i in range(5) %}{% if i == 3 %}{% break %}{% endif %}{% set ns.n = ns.n + i %}{% endfor %}
      /w/out:
        file.managed:
          - contents: |
      {%- for value in [m, ns.n, slspath, sls_path, slsdotpath, slscolonpath, tpldot, tplfile, pillar.f.a.b, pillar.get('f:a'),
          salt.pillar.get('l:0'), salt['pillar.get']('nope', {'x': 1}, merge=True), salt.pillar.get('none', 'd'), salt.config.get('f:a:b'),
          'f' in pillar, pillar.keys() | list | sort, grains.get('nope', 1), grains['id'].split('.')[0], opts.id, opts['test'], 'test.ping' in salt,
          m | json, m | yaml, m | tojson, m | yaml(False), m | traverse('a:l:0'), 'a' | yaml_encode, none | yaml_encode, 'yes' | to_bool,
          'a.b' | regex_replace('\\.', '-'), 'ab' | regex_search('(b)'), [1, 2] | union([3]), [1, 1] | unique, 'x' | md5, 'a b' | quote,
          '10.0.0.0/30' | network_hosts, '1.2' | is_ipv4, [[1], [2]] | flatten, 'x' | base64_encode, pillar.l | map('string') | join(','),
          salt.pkg.version_cmp('1.10', '1.9'), salt.file.basename('/a/b'), salt.cmd.shell('echo a | tr a b'), salt.pillar.item('l'),
          salt.pillar.keys('f'), salt.grains.get('a:b', 'z'), salt.slsutil.boolstr(true), pillar.l | python, 'a' is match('a'),
          {'a': 1} | set_dict_key_value('b:c', 2), 'é' | json, 'é' | yaml, 1 | sequence, salt.config.option('id'), pillar.date | string,
          salt.user.info('nobody-here'), salt.environ.get('NOPE', 'd'), [3, 1] | min, 'CamelCase' | to_snake_case, pillar.octal] %}
              {{ loop.index }} {{ value | string | replace('\n', '|') }}
      {%- endfor %}
  pillar: |
    f: {a: {b: 5}}
    l: [1, two]
    none: ~
    date: 2020-01-02
    octal: 0644
  steps: [call: state.apply f]

command-line:
  sls: |
    a: test.succeed_with_changes
    b: test.fail_without_changes
    c: test.nop
  steps:
    - sh: |
        steady() { grep -vE 'Started:|Duration:|run time|Comment:|Pretend|[0-9] \|'; }
        for option in --state-output=mixed --state-output=changes_id '--state-output=terse --state-verbose=false'; do
          call state.apply main $option 2>/dev/null | sed 's/ - Started.*//' | steady
        done
    - sh: for out in raw pprint 'json --out-indent=-1' 'yaml --out-indent 4' highstate; do call --out $out slsutil.merge '{"a":[1,{"b":null}]}' '{"c":""}'; done
    - sh: call state.apply main --retcode-passthrough >/dev/null 2>&1; echo $?; call test.retcode 7 --retcode-passthrough; echo $?

accounts-mixed:
  setup: groupadd nt-a; groupadd nt-b; useradd -G nt-a -s /bin/sh -c Old nt-old; useradd nt-gone
  sls: |
    nt-one: {user.present: [home: /w/one, shell: /bin/bash, groups: [nt-a], optional_groups: [nt-b, nt-none], uid: 4001, fullname: One]}
    nt-two: {user.present: [gid: nt-a, createhome: false, system: true, home: /w/two]}
    nt-three: {user.present: [gid: nt-none]}
    nt-four: {user.present: [uid: 4001]}
    nt-five: {user.present: [usergroup: false, home: /w/deep/five]}
    nt-old: {user.present: [groups: [nt-b], remove_groups: false, fullname: '', password: '$6$a$b', maxdays: 30]}
    old-uid: {user.present: [name: nt-old, uid: 4005]}
    nt-gone: {user.absent: [purge: true]}
    nt-c: {group.present: [gid: 4100, addusers: [nt-old]]}
    nt-d: {group.present: [gid: 4100]}
    nt-b: {group.present: [members: [nt-one]]}
    nt-a: group.absent
    /w/owned: {file.managed: [user: nt-one, group: nt-c, contents: x]}
  steps:
    - call: state.apply main test=True
    - call: state.apply main
    - sh: "getent passwd nt-one nt-old | cut -d: -f1,5-; getent group nt-a nt-b nt-c | cut -d: -f1,4"

pillar-idioms:
  files:
    /srv/pillar/top.sls: |
      base:
        '*': [a, dir, empty, 'role.{{ grains.id.split(".")[0] }}', ignore_missing: true]
        'I@kind:web': [web]
        'kind:web': [match: pillar, late]
        'web*': [order: 1, first]
    /srv/pillar/a.sls: "kind: web\nl: [1]\nm: {a: 1, n: {x: 1}}\nnull: 1\n5: five\ngone: {a: 1}\n"
    /srv/pillar/empty.sls: "# nothing\n"
    /srv/pillar/dir/init.sls: |
      include: [.part, a]
      m: {b: {{ sls }}, n: ~}
      gone: {}
      seen: {{ pillar.get('kind', 'no') }}-{{ salt['pillar.get']('kind', 'no') }}
      {% import_yaml 'a.sls' as a %}
      imported: {{ a.m | json }}
    /srv/pillar/dir/part.sls: "m: {b: part, c: '{{ slspath }} {{ tpldir }} {{ saltenv }}'}\n"
    /srv/pillar/web.sls: "web: true\n"
    /srv/pillar/late.sls: "late: true\n"
    /srv/pillar/first.sls: "l: [first]\nusers: [{name: a}, {name: b, x: {y: 1}}]\n"
  sls: |
    /w/out:
      file.managed:
        - contents: |
    {%- for value in [pillar.m, pillar.l, pillar.gone, pillar.seen, pillar.imported, pillar.get('web'), pillar.get('late'),
        salt.pillar.get('5'), salt.pillar.get('users:name'), salt.pillar.get('users:1:x:y'), salt.pillar.get('users:-1:name'), salt.pillar.get('m|a', delimiter='|'),
        salt.pillar.get('l', [0], merge=True), salt.pillar.get('m:n', {'d': 1}, merge=True), salt.pillar.get('kind:x', 'd'), salt.pillar.get('', 'd'),
        salt.config.get('m', merge='recurse'), salt.match.pillar('users:name:b'), salt.pillar.filter_by({'w*': 1, 'default': 2}, 'kind')] %}
            {{ loop.index }} {{ value }}
    {%- endfor %}
  steps:
    - call: state.apply main

common-mistakes:
  files:
    /srv/salt/indent.sls: |
      /w/a:
        file.managed:
          - contents: '{{ "{{ x | default(0) }}" }}'
          - template: jinja
          - context:
            x: 1
      b:
        cmd.run:
          - name: echo $A > /w/b
          - env:
            A: 1
      c:
        test.nop:
          - require:
              - cmd: b
            order: 1
    /srv/salt/loose.sls: |
      /w/e:
        file:
          - contents: '{{ "{{ x | default(0) }}" }}'
          - template: jinja
          - context:
            x: 1
          - mode: 0644
          - user: root
            group: daemon
          - managed
      f:
        File.managed: []
      h:
        test.nop:
          - require_any_in: [f]
          - name:
      i:
        cmd.run:
          - name: [echo, a]
      k:
        test.nop:
          - order: '1'
      l:
        test.nop:
          - order: 2.5
    /srv/salt/null_in.sls: |
      a:
        test.nop:
          - watch_in:
          - listen:
    /srv/salt/sections.sls: |
      include:
      a: test.nop
    /srv/salt/one.sls: |
      a: test.nop
      b:
        test.nop:
          - require:
              test: a
  steps:
    - call: state.apply indent
    - call: state.apply loose
    - call: state.apply null_in
    - call: state.apply sections
    - call: state.apply one

order-and-failhard:
  sls: |
    ch: test.succeed_with_changes
    hears: {test.nop: [listen: [ch]]}
    last: {test.nop: [order: last]}
    names: {test.nop: [order: 1, names: [b, a, c: [order: last]]]}
    slow: {cmd.run: [name: sleep 1; echo slow >> /w/log, parallel: true]}
    on-slow: {cmd.run: [name: echo on-slow >> /w/log, onchanges: [slow], parallel: true]}
    watch-slow: {cmd.wait: [name: echo watch >> /w/log, watch: [on-slow]]}
    guard-functions:
      test.succeed_with_changes:
        - names:
          - a1: [onlyif: [{fun: cmd.retcode, cmd: 'false'}]]
          - a2: [unless: [{fun: cmd.retcode, cmd: 'false'}]]
          - a3: [unless: [{fun: cmd.shell, cmd: 'echo x; false'}]]
          - a4: [onlyif: [{fun: cmd.run_all, cmd: 'false', get_return: retcode}]]
          - a5: [onlyif: [{fun: cmd.retcode, cmd: 'false', ignore_retcode: true}]]
    bad: {test.fail_without_changes: [failhard: true]}
    rescue: {test.succeed_with_changes: [onfail: [bad]]}
  steps: [{call: state.apply main, unordered: true}]

services-and-packages:
  setup: |
    rm -f /bin/systemctl /usr/bin/systemctl /usr/sbin/policy-rc.d
    printf '#!/bin/sh\necho N 2\n' >/tmp/runlevel; install /tmp/runlevel /sbin/runlevel.new; mv /sbin/runlevel.new /sbin/runlevel
    for name in nt-a nt-b nt-c; do
      cat >/etc/init.d/$name <<END
    #!/bin/sh
    case \$1 in
    status) test -e /run/$name.up; exit \$((\$? * 3)) ;;
    stop) rm /run/$name.up ;;
    *) touch /run/$name.up ;;
    esac
    echo $name \$1 >>/w/log
    END
      chmod +x /etc/init.d/$name
    done
    touch /run/nt-a.up /run/nt-c.up
  sls: |
    /w/conf: {file.managed: [contents: x]}
    stop-first: {service.dead: [name: nt-c, prereq: [file: /w/code]]}
    /w/code: {file.managed: [contents: x]}
    nt-a: {service.running: [reload: true, watch: [/w/conf], listen: [/w/code]]}
    nt-b: {service.running: [listen: [/w/conf]]}
    nt-c: {service.running: [watch: [/w/code]]}
    on-change: {service.running: [name: nt-c, onchanges: [/w/conf]]}
    bash: pkg.installed
    several: {pkg.installed: [pkgs: [bash, dash: '>=0.1', sed: '*']]}
    by-names: {pkg.installed: [names: [grep, tar], refresh: false]}
    none: {pkg.installed: [pkgs: []]}
    nt-nothing: pkg.removed
    purged: {pkg.purged: [pkgs: [nt-x, nt-y]]}
  steps:
    - {call: state.apply main test=True, changes: any}
    - {call: state.apply main, changes: any}

repository-for-another-system:
  sls: |
    certbot: {pkgrepo.managed: [ppa: certbot/certbot]}
    for-zypper: {pkgrepo.managed: [baseurl: 'file:///w/repository']}
  steps: [call: state.apply main test=True, call: state.apply main]

arguments-by-precedence:
  files:
    /srv/salt/a.sls: |
      include: [lib]
      extend: {/w/x: {file: [contents: a]}}
      a: {test.nop: [order: 5]}
    /srv/salt/lib.sls: |
      /w/x: {file.managed: [contents: lib]}
      /w/y: {file.managed: [contents: lib, mode: '0640']}
      /w/z: {file.managed: [use: [file: /w/y]]}
      by-name: {file.managed: [name: /w/n, contents: lib]}
      changed: test.succeed_with_changes
      same: test.succeed_without_changes
      bad: test.fail_without_changes
      e-onchanges: {test.succeed_with_changes: [onchanges: [changed]]}
      e-onfail: {test.succeed_with_changes: [onfail: [bad]]}
      e-listen: {test.nop: [listen: [changed]]}
      e-any: {test.succeed_with_changes: [require_any: [same]]}
      e-guard: {test.succeed_with_changes: [unless: ['false']]}
      e-in: {test.succeed_with_changes: [watch_in: [test: w1]]}
      w1: test.nop
      w2: test.nop
  sls: |
    include: [lib]
    extend:
      /w/x: {file: [contents: main]}
      /w/y: {file: [contents: extended]}
      e-onchanges: {test: [onchanges: [same]]}
      e-onfail: {test: [onfail: [same]]}
      e-listen: {test: [listen: [same]]}
      e-any: {test: [require_any: [bad]]}
      e-guard: {test: [unless: ['true']]}
      e-in: {test: [watch_in: [test: w2]]}
    m1: {file.managed: [name: /w/m1, contents: m1]}
    m2: {file.managed: [name: /w/m2, contents: m2, mode: '0755']}
    /w/two-models: {file.managed: [use: [file: m1, file: m2]]}
    /w/other-module: {file.managed: [use: [test: model]]}
    model: {test.nop: [contents: model]}
    /w/guard-model: {file.managed: [contents: g, unless: 'true']}
    /w/guard-user: {file.managed: [use: [file: /w/guard-model]]}
    /w/of-name: {file.managed: [use: [file: /w/n]]}
    twice: {test.succeed_with_changes: [watch_in: [w3], watch_in: [w4]]}
    w3: test.nop
    w4: test.nop
    own-names:
      file.managed:
        - contents: shared
        - require: [bad]
        - names: [/w/o1: [require: [same]], /w/o2: [name: /w/o3, require: []]]
    sync: {saltutil.sync_all: [refresh: true]}
    by-sls-change: {test.succeed_with_changes: [onchanges: [sls: lib]]}
    by-sls-fail: {test.succeed_with_changes: [onfail: [sls: lib]]}
    by-glob: {test.succeed_with_changes: [onchanges: [file: /w/m*]]}
    by-id: {test.nop: [watch: [id: changed]]}
    listen-glob: {test.nop: [listen: [file: m1, file: /w/m2]]}
  steps: [{call: 'state.apply main,a', unordered: true}]

environments-mixed:
  config: |
    file_roots: {base: [/srv/salt], dev: [/srv/dev, /srv/salt], __env__: [/srv/any]}
    pillar_roots: {base: [/srv/pillar], dev: [/srv/pdev]}
    pillarenv_from_saltenv: true
  pillar: 'p: base'
  files:
    /srv/pdev/top.sls: "dev: {'*': [d]}"
    /srv/pdev/d.sls: 'p: dev'
    /srv/salt/f: "base\n"
    /srv/dev/f: "dev\n"
    /srv/dev/m.jinja: "{% set v = 'dev' %}"
    /srv/salt/m.jinja: "{% set v = 'base' %}"
    /srv/any/main.sls: "{{ saltenv }}: test.nop"
    /srv/dev/lib.sls: "/w/lib-{{ saltenv }}: {file.managed: [source: salt://f]}"
  sls: |
    {% from 'm.jinja' import v %}
    include: [dev: lib]
    /w/{{ saltenv }}-{{ v }}-{{ pillar.p }}: {file.managed: [source: salt://f]}
    /w/{{ saltenv }}-template:
      file.managed: [contents: {{ salt.cp.get_file_str('salt://f') | json }}]
  steps:
    - call: state.apply main
    - call: state.apply main saltenv=dev
    - call: state.apply main saltenv=feature
