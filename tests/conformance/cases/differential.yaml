# What the differential tester has found, each made as small as it goes.

empty-mapping-is-no-guard:
  sls: |
    a: {cmd.run: [name: touch /w/a, onlyif: [{}]]}
    b: {cmd.run: [name: touch /w/b, unless: [{}]]}

empty-creates-holds:
  sls: |
    a: {cmd.run: [name: touch /w/a, creates: []]}

check-cmd-decides-for-a-state-that-failed-at-once:
  sls: |
    a: {test.fail_without_changes: [check_cmd: ['true']]}

reactions-follow-the-order-of-listen-in:
  sls: |
    a: {cmd.wait: [name: echo a >>/w/log]}
    b: {cmd.wait: [name: echo b >>/w/log]}
    c: {cmd.wait: [name: echo c >>/w/log]}
    first: {test.succeed_with_changes: [listen_in: [cmd: c, cmd: a]]}
    second: {test.succeed_with_changes: [listen_in: [cmd: b, cmd: c]]}

a-test-state-reacts-with-mod-watch:
  sls: |
    a: test.succeed_with_changes
    b: {test.fail_with_changes: [listen: [test: a]]}

states-know-what-included-them:
  sls: "{include: [a, b], m: test.nop}"
  files: {/srv/salt/a.sls: "{include: [b], a: test.nop}", /srv/salt/b.sls: "b: test.nop"}
  steps: [call: state.show_low_sls main, call: state.show_sls main]

show-top-repeats-what-is-assigned-twice:
  files: {/srv/salt/top.sls: "base: {'*': [a, b], web*: [a]}"}
  steps: [call: state.show_top]

state-top-saltenv-still-merges-by-the-strategy:
  config: "{file_roots: {base: [/srv/salt], dev: [/srv/dev]}, state_top_saltenv: dev}"
  files: {/srv/dev/top.sls: "{base: {'*': [a]}, dev: {'*': [b]}}"}
  steps: [call: state.show_top]

unmerged-pillar-reads-one-top-file:
  config: "{pillar_roots: {base: [/srv/pillar], dev: [/srv/dev]}, pillar_source_merging_strategy: none}"
  files:
    /srv/pillar/top.sls: "dev: {'*': [a]}"
    /srv/dev/top.sls: "dev: {web*: [b]}"
    /srv/dev/a.sls: "a: 1"
    /srv/dev/b.sls: "b: 1"
  steps: [call: pillar.ls]

contents-are-joined-line-by-line:
  pillar: '{p: "x\r\ny\r\n", q: z}'
  sls: |
    /w/a: {file.managed: [contents: "x\r\ny\rz\r\n\r\n"]}
    /w/b: {file.managed: [contents: "x\ny\n", contents_newline: false]}
    /w/c: {file.managed: [contents: ["x\r\n", "y\n\n", "", z]]}
    /w/d: {file.managed: [contents_pillar: [p, q]]}
  steps: converge

an-escaped-source-may-have-a-question-mark:
  files: {"/srv/salt/a?b": "odd\n"}
  sls: |
    /w/a: {file.managed: [source: "salt://|a?b"]}

empty-block-has-an-empty-line:
  setup: printf '# start\nold\n# end' >/w/a
  sls: |
    /w/a: {file.blockreplace: [marker_start: '# start', marker_end: '# end', content: '', backup: false]}
  steps: converge

comment-needs-a-line-that-begins-with-the-match:
  setup: printf 'a=1\nb=2\n' | tee /w/a >/w/b
  sls: |
    /w/a: {file.comment: [regex: '=', ignore_missing: true, backup: false]}
    /w/b: {file.comment: [regex: '=', backup: false]}

small-edits:
  setup: printf 'a=1\nb=2' | tee /w/a >/w/b
  sls: |
    /w/a: {file.keyvalue: [key: a, value: 9]}
    /w/b: {file.prepend: [text: '']}
    /w/c: {file.keyvalue: [key: a, value: 9, search_only: true]}
    /w/d: {file.managed: [mode: keep]}

changes-that-scripts-read:
  setup: cd /w; mkdir -p gone full/inner; echo x | tee full/x file link >real
  sls: |
    /w/full: {file.pruned: [recurse: true]}
    /w/link: {file.hardlink: [target: /w/real, force: true]}
    nothing: {module.run: [name: test.echo, text: null]}
  files: {/srv/salt/more.sls: "/w/file: {file.directory: [backupname: /w/old]}", /srv/salt/gone.sls: "/w/gone/: file.absent"}
  steps: [call: state.apply main, call: state.apply more test=True, {call: state.apply gone, changes: values}]

cached-reports-each-new-version:
  files: {/srv/salt/a: "1\n"}
  sls: "salt://a: file.cached"
  steps:
    - {call: state.apply main, changes: values}
    - call: state.apply main
    - sh: echo 22 >/srv/salt/a
    - {call: state.apply main, changes: values}

recurse-copies-what-is-not-in-the-way:
  files: {/srv/salt/site/a: "a\n", /srv/salt/site/b: "b\n", /srv/salt/site/c: "c\n"}
  setup: mkdir -p /w/site/b
  sls: |
    /w/site: {file.recurse: [source: "salt://site"]}

archive-is-unpacked-again-when-its-folder-is-gone:
  setup: mkdir -p /tmp/d; touch /tmp/d/{a,b}; tar -C /tmp -cf /srv/salt/d.tar d/a d/b
  sls: |
    /w/out:
      archive.extracted:
        - source: salt://d.tar
        - source_hash: {{ salt.file.get_hash('/srv/salt/d.tar') }}
        - skip_files_list_verify: true
        - trim_output: 1
  steps:
    - {call: state.apply main, changes: values}
    - sh: rm -r /w/out; call saltutil.clear_cache >/dev/null
    - call: state.apply main

managed-keys-from-a-source-alone:
  files: {/srv/salt/key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl kim\n"}
  setup: touch /w/keys
  sls: |
    keys: {ssh_auth.manage: [ssh_keys: [''], source: "salt://key", user: root, config: /w/keys]}
  steps: [{call: state.apply main, changes: any}]

failures-that-are-answers:
  setup: ln -s nowhere /w/link
  steps:
    - call: group.add root
    - call: group.members absent root
    - call: user.add root
    - call: user.delete absent
    - call: ini.get_section /w/absent s
    - call: ssh.auth_keys absent
    - call: file.get_user /w/link

a-template-goes-on-after-a-false-answer:
  sls: |
    /w/a: {file.managed: [contents: "{{ salt.group.add('root') }} {{ salt.cmd.script('salt://absent').retcode }}"]}

whitespace-is-optional-only-where-the-text-has-it:
  setup: printf 'a = 1\nb=2\n' >/w/a
  sls: |
    /w/a: {file.append: [text: [a=1, b = 2]]}

sources-of-a-block-are-joined-as-they-are:
  files: {/srv/salt/a: a, /srv/salt/b: "b\n"}
  setup: touch /w/a; mkdir /w/b
  sls: |
    /w/a: {file.blockreplace: [sources: ["salt://a", "salt://b"], append_if_not_found: true, backup: false]}
    /w/b: {file.managed: [contents: x, create: false]}

triggers-in-pairs:
  sls: |
    changed: test.succeed_with_changes
    same: test.succeed_without_changes
    failed: test.fail_without_changes
    a: {cmd.run: [name: touch /w/a, onchanges: [changed], onfail: [same]]}
    b: {cmd.run: [name: touch /w/b, onchanges: [same], onfail: [failed]]}
    c: {cmd.run: [name: touch /w/c, onchanges: [same], onchanges_any: [changed]]}

an-excluded-state-still-lends-its-arguments:
  sls: |
    exclude: [id: model]
    model: {file.managed: [name: /w/model, mode: '0600', use_in: [file: /w/a]]}
    /w/a: {file.managed: [contents: x]}

an-in-requisite-may-name-an-excluded-state:
  sls: |
    exclude: [id: gone]
    gone: {cmd.run: [name: touch /w/gone]}
    a: {test.nop: [watch_in: [cmd: gone], require_in: [cmd: touch /w/gone]]}

names-given-twice-add-up:
  sls: "a: {test.nop: [names: [x, y], names: [z, x]]}"

added-text-gets-the-line-ends-of-its-file:
  setup: echo a | tee /w/a >/w/b
  sls: |
    /w/a: {file.blockreplace: [content: "x\r\ny\r\n", append_if_not_found: true, backup: false]}
    /w/b: {file.append: [text: "x\r\ny\r\n"]}

more-small-edits:
  setup: cd /w; mkdir empty; echo x | tee link >keys; printf 'a\n\nb\n' >text
  sls: |
    /w/link: {file.symlink: [target: /w/keys, atomic: true]}
    /w/keys: {file.keyvalue: [key_values: {a: 1, z: 0}, prepend_if_not_found: true]}
    /w/text: {file.append: [text: "a\nb"]}
  files: {/srv/salt/pruned.sls: "/w/empty: file.pruned"}
  steps: [call: state.apply main, {call: state.apply pruned, changes: values}]

merge-all-joins-by-environment-and-target:
  config: "{file_roots: {base: [/srv/salt], dev: [/srv/dev]}, top_file_merging_strategy: merge_all, env_order: [base, dev]}"
  files:
    /srv/salt/top.sls: "{include: [more], base: {web*: [a], '*': [b]}}"
    /srv/salt/more.sls: "base: {web*: [c, a]}"
    /srv/dev/top.sls: "base: {'*': [d], web*: [e]}"
  steps: [call: state.show_top]

outside-base-the-first-top-file-speaks:
  config: "file_roots: {base: [/srv/salt], dev: [/srv/dev]}"
  files:
    /srv/dev/top.sls: "{include: [more], dev: {web*: [a]}}"
    /srv/dev/more.sls: "dev: {'*': [b]}"
  steps: [call: state.show_top]

any-target-may-let-a-pillar-file-be-missing:
  files:
    /srv/pillar/top.sls: "base: {'*': [a, absent], db*: [ignore_missing: true, absent]}"
    /srv/pillar/a.sls: "a: 1"
  steps: [call: pillar.ls]

a-misspelt-mode-for-parents-is-ignored:
  sls: |
    /w/new/a: {file.managed: [contents: x, makedirs: true, dirmode: 755]}
