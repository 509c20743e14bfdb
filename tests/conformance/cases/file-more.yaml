# Arguments and functions of `file` that the other topics leave out.

managed-reported-values:
  files: {/srv/salt/a: "a\n", /srv/salt/vars.j2: "{{ name }} {{ user }} {{ group }} {{ mode }} {{ context is defined }} {{ template is defined }} {{ makedirs is defined }} {{ source }}\n"}
  setup: cd /w; echo old | tee hidden >access; printf '\0' >binary
  sls: |
    /w/from-source: {file.managed: [source: 'salt://a', user: daemon, group: adm]}
    /w/from-contents: {file.managed: [contents: x, mode: 644, user: root]}
    /w/empty: {file.managed: [mode: 600, owner: daemon]}
    /w/hidden: {file.managed: [contents: new, show_changes: False]}
    /w/access: {file.managed: [user: 1, group: adm, mode: 600]}
    /w/new-diff: {file.managed: [contents: x, new_file_diff: True]}
    /w/vars: {file.managed: [source: 'salt://vars.j2', template: jinja, context: {name: other}]}
  steps: &values
    - {call: state.apply main test=True, changes: values}
    - {call: state.apply main, changes: values}
    - call: state.apply main

managed-contents-edges:
  pillar: "a: one\nb: two\nzero: 0\n"
  files: {/srv/salt/a: "a\n"}
  setup: cd /w; mkdir tmp
  sls: |
    /w/pillars: {file.managed: [contents_pillar: [a, b]]}
    /w/zero: {file.managed: [contents_pillar: zero]}
    /w/boolean: {file.managed: [contents: True]}
    /w/lines-with-newlines: {file.managed: [contents: ["a\n", "b\n"]]}
    /w/lines-no-newline: {file.managed: [contents: [a, b], contents_newline: False]}
    /w/utf16: {file.managed: [contents: x, encoding: utf-16]}
    /w/lossy: {file.managed: [contents: é☃, encoding: ascii, encoding_errors: replace]}
    /w/checked: {file.managed: [contents: x, tmp_dir: /w/tmp, tmp_ext: .conf, check_cmd: "sh -c 'case $0 in /w/tmp/*.conf) ;; *) exit 1; esac'"]}
  steps: &keys
    - call: state.apply main
    - call: state.apply main

directory-reported-values:
  setup: cd /w; mkdir -p top all/sub quiet/sub clean/sub; touch all/sub/f quiet/sub/f clean/sub/f
  sls: |
    /w/new: {file.directory: [user: daemon, mode: 700]}
    /w/top/: {file.directory: [user: daemon, group: adm, mode: 700]}
    /w/all: {file.directory: [user: daemon, mode: 700, recurse: [user, mode]]}
    /w/quiet: {file.directory: [user: daemon, recurse: [user, silent]]}
    /w/clean: {file.directory: [clean: True]}
  steps: *values

directory-depth-and-links:
  setup: |
    cd /w; mkdir -p depth/a/b children/a files/a links real; touch depth/{f,a/f,a/b/f} children/f files/a/f outside
    ln -s ../outside links/l; ln -s real refused; ln -s real forced; ln -s real through
  sls: |
    /w/depth: {file.directory: [user: daemon, recurse: [user], max_depth: 1]}
    /w/children: {file.directory: [user: daemon, recurse: [user], children_only: True]}
    /w/files: {file.directory: [dir_mode: 700, file_mode: 600, recurse: [mode, ignore_dirs]]}
    /w/links: {file.directory: [user: daemon, dir_mode: 750, file_mode: 600, recurse: [user, mode]]}
    /w/refused: {file.directory: [allow_symlink: False]}
    /w/forced: {file.directory: [allow_symlink: False, force: True]}
    /w/through: {file.directory: [user: daemon, mode: 700, follow_symlinks: True]}
  steps: &any
    - {call: state.apply main, changes: any}
    - {call: state.apply main, changes: any}

recurse-reported-values:
  files: {/srv/salt/d/a: "a\n", /srv/salt/d/sub/b: "b\n"}
  setup: cd /w; mkdir d; echo old >d/a; touch d/stray
  sls: |
    /w/d: {file.recurse: [source: 'salt://d', clean: True, user: daemon]}
  steps: *values

recurse-source-lists:
  files: {/srv/salt/one/a: "1\n", /srv/salt/two/a: "2\n", /srv/salt/two/b: "{{ source }} {{ name }}\n", /w/kept/a: "mine\n"}
  sls: |
    /w/first: {file.recurse: [source: ['salt://gone', 'salt://one', 'salt://two']]}
    /w/merged: {file.recurse: [source: ['salt://one', 'salt://two'], merge: True, template: jinja]}
    /w/kept: {file.recurse: [source: 'salt://two', replace: False, file_mode: 600]}
  steps: *any

links-and-names-reported-values:
  setup: cd /w; touch a b gone moved owned; ln -s a link; ln -s a inherited; ln -s a reowned; chown -h daemon inherited; mkdir dir
  sls: |
    /w/link: {file.symlink: [target: b]}
    /w/inherited: {file.symlink: [target: a, inherit_user_and_group: True]}
    /w/reowned: {file.symlink: [target: a, user: daemon]}
    /w/hard: {file.hardlink: [target: /w/a]}
    /w/gone: file.absent
    /w/copy: {file.copy: [source: /w/a, mode: 600, user: daemon]}
    /w/dir: {file.copy: [source: /w/b, subdir: True]}
    /w/renamed: {file.rename: [source: /w/moved]}
    /w/pipe: {file.mknod: [ntype: p, mode: 640, user: daemon]}
    /w/decoded: {file.decode: [encoded_data: aGVsbG8K]}
  steps: *values

pruned:
  setup: cd /w; mkdir -p empty nested/a/b mixed/a mixed/b; touch mixed/a/f
  sls: |
    /w/empty: file.pruned
    /w/nested: {file.pruned: [recurse: True]}
    /w/mixed: {file.pruned: [ignore_errors: True]}
    /w/never: file.pruned
  steps:
    - call: state.apply main

tidied-criteria:
  setup: |
    cd /w; for d in size both dirs paths; do mkdir -p $d/sub; head -c 20 /dev/zero | tr '\0' x >/tmp/big; cp /tmp/big $d/big; touch $d/small $d/sub/f; touch -d '9 days ago' $d/old; done
  sls: |
    /w/size: {file.tidied: [size: 10, age_size_only: size]}
    /w/both: {file.tidied: [size: 10, age: 5, age_size_logical_operator: AND]}
    /w/dirs: {file.tidied: [rmdirs: True, exclude: [old]]}
    /w/paths: {file.tidied: [matches: ['.*/sub/', '.*big'], full_path_match: True]}
  steps: *keys

retention-schedule:
  setup: cd /w; touch other b-{20200101,20200102,20200215,20210101,20210601,20210602}
  sls: |
    /w:
      file.retention_schedule:
        - strptime_format: b-%Y%m%d
        - retain: {most_recent: 1, first_of_month: 2, first_of_year: all}
  steps: *values

edits-reported-values:
  setup: cd /w; for f in replace hidden line block append prepend comment uncomment keyvalue; do printf 'a=1\n#b=2\n' >$f; done
  sls: |
    /w/replace: {file.replace: [pattern: a=1, repl: a=2, backup: False]}
    /w/hidden: {file.replace: [pattern: a=1, repl: a=2, backup: False, show_changes: False]}
    /w/line: {file.line: [mode: replace, match: a=, content: a=2]}
    /w/block: {file.blockreplace: [content: x, insert_after_match: ^a, backup: False]}
    /w/prepend: {file.prepend: [text: c]}
    /w/comment: {file.comment: [regex: ^a, backup: False]}
    /w/uncomment: {file.uncomment: [regex: b, backup: False]}
  steps: *values

edit-edges:
  setup: |
    cd /w; printf 'x\n  a 1\n  # b 2\ny\n' | tee comment uncomment between indent flat ambiguous unmatched block-before partial exact >multi
    printf 'k=1\nk=2\n#k=3\nz=9\n' | tee one all none pruned >commented; printf 'b=2\n' >present; printf '#<\nold#>\n' >no-newline; : >empty
  sls: |
    /w/comment: {file.comment: [regex: '^\s+a', backup: False]}
    /w/between: {file.line: [mode: ensure, after: a 1, before: b 2, content: new]}
    /w/indent: {file.line: [mode: ensure, after: a 1, content: new]}
    /w/flat: {file.line: [mode: replace, match: a 1, content: new, indent: False]}
    /w/ambiguous: {file.line: [mode: ensure, after: '\d', content: new]}
    /w/unmatched: {file.line: [mode: replace, match: zzz, content: new]}
    /w/created: {file.line: [mode: insert, location: start, content: new, create: True, file_mode: 600]}
    /w/block-before: {file.blockreplace: [content: "c\n", append_newline: True, insert_before_match: ^y, backup: False]}
    /w/no-newline: {file.blockreplace: [marker_start: '#<', marker_end: '#>', content: new, append_newline: False, backup: False]}
    /w/partial: {file.append: [text: [a, 'b 2', "x\nnew"]]}
    /w/exact: {file.append: [text: ['a 1', 'x', 'a  1'], ignore_whitespace: False]}
    /w/multi: {file.append: [text: "x\n  a 1\n"]}
    /w/one: {file.keyvalue: [key: k, value: 2]}
    /w/all: {file.keyvalue: [key: k, value: 5, count: -1]}
    /w/none: {file.keyvalue: [key: k, value: 5, count: 0]}
    /w/pruned: {file.keyvalue: [key: z, value: 8, prune: True]}
    /w/commented: {file.keyvalue: [key: k, value: 3, uncomment: '#']}
    /w/made: {file.keyvalue: [key: k, value: 3, create_if_missing: True, append_if_not_found: True]}
    /w/present: {file.replace: [pattern: ^nothing, repl: b=2, append_if_not_found: True, backup: False]}
    /w/empty: {file.replace: [pattern: ^a, repl: a=1, append_if_not_found: True, backup: False]}
  steps:
    - {call: state.apply main, changes: any}

serializers:
  sls: |
    {% set data = {'s': {'b': 1, 'a': 'x y'}} %}
    /w/ini: {file.serialize: [dataset: {{ data | json }}, serializer: configparser]}
    /w/styled: {file.serialize: [dataset: {{ data | json }}, serializer: YAML, serializer_opts: [explicit_start: True, default_flow_style: True]]}
    /w/text: {file.serialize: [dataset: é, serializer: yaml]}
    /w/no-data: {file.serialize: [serializer: json]}
    /w/not-created: {file.serialize: [dataset: {a: 1}, create: False]}
  steps: converge

functions:
  setup: cd /w; mkdir -p d/e; printf 'a=1\nb=2\n' | tee f g h >d/i; ln -s f link
  sls: |
    /w/out: {file.managed: [source: 'salt://probe.j2', template: jinja]}
  files:
    /srv/salt/probe.j2: |
      {% set f = salt.file -%}
      {% for value in [
        f.append('/w/f', 'c', 'd'), f.prepend('/w/f', 'z'), f.write('/w/new', 'x', 'y'), f.touch('/w/t'),
        f.replace('/w/g', 'a', 'b', backup=False), f.replace('/w/g', 'zz', 'b'), f.replace('/w/g', 'b', 'c', search_only=True),
        '+#a=1' in f.comment_line('/w/h', '^a', backup=False), '+a=1' in f.uncomment('/w/h', '^a', backup=False), f.line('/w/h', 'b=3', 'b=', 'replace'),
        f.blockreplace('/w/h', content='x', append_if_not_found=True, backup=False),
        f.contains('/w/f', 'a=1'), f.contains_regex('/w/f', '^b'), f.contains_glob('/w/f', 'a*1'),
        f.copy('/w/f', '/w/copy'), f.copy('/w/d', '/w/d2', recurse=True), f.move('/w/copy', '/w/moved'), f.rename('/w/moved', '/w/renamed'),
        f.mkdir('/w/m/n'), f.makedirs('/w/p/q'), f.rmdir('/w/m/n'), f.rmdir('/w/m', verbose=True), f.remove('/w/t'), f.remove('/w/t'),
        f.set_mode('/w/g', '600'), f.chown('/w/g', 'daemon', 'adm'), f.chgrp('/w/h', 'adm'), f.symlink('f', '/w/l2'), f.link('/w/new', '/w/hard'),
        f.is_hardlink('/w/hard'), f.get_sum('/w/g', 'md5'), f.check_hash('/w/g', 'md5=' ~ 'a' * 32), f.access('/w/g', 'r'), f.diskusage('/w/d'),
        f.user_to_uid('ghost'), f.uid_to_user(4242), f.get_uid('/w/g'), f.get_mode('/w/link', follow_symlinks=False),
        f.find('/w/d', maxdepth=1, mindepth=1, print='name,type'), f.find('/w/d', grep='b=', size='+2'), f.find('/w/d*', name='i') | sort,
        f.get_diff('/w/g', '/w/d/i'), f.grep('/w/g', 'B=2', '-i').stdout, f.source_list(['salt://no', 'salt://probe.j2'], '', 'base'),
        f.get_source_sum(source_hash='a' * 32), f.apply_template_on_contents('{{ a }}', 'jinja', {'a': 1}, {}, 'base'),
        f.stats('/w/g') | list | sort, f.lstat('/w/g') | list | sort, f.truncate('/w/d/i', 2), f.pardir(),
      ] -%}
      {{ value | default(none) | json }}
      {% endfor %}

managed-checks-the-hash-of-a-local-source:
  why: Salt ignores the checksum, and installs the file.
  files: {/srv/salt/a: "a\n"}
  sls: |
    /w/a: {file.managed: [source: 'salt://a', source_hash: sha256={{ 'ab' * 32 }}]}
  steps:
    - call: state.apply main
      changes: any
      want:
        exit: 1
        states:
          - {tag: 'file_|-/w/a_|-/w/a_|-managed', result: false, changes: false}
  want_files: {}
