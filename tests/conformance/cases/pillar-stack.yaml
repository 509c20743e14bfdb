merge-strategies:
  config: |
    ext_pillar:
      - stack: /srv/stack/stack.cfg
  pillar: |
    roles: [db]
  files:
    /srv/stack/stack.cfg: |
      core.yml
      # a comment
      common/*.yml

      absent/{{ __grains__.no_such_grain }}.yml
      {%- for role in pillar.roles %}
      roles/{{ role }}.yml
      {%- endfor %}
      minions/{{ minion_id }}.yml
    /srv/stack/core.yml: |
      {% for name in ['last', 'first', 'overwritten', 'removed'] %}
      {{ name }}:
        tom: {uid: 500, roles: [admin]}
        root: {uid: 0}
      {{ name }}_list: [tom, root]
      {% endfor %}
      retyped: [a]
    /srv/stack/common/a.yml: |
      order: [a]
    /srv/stack/common/b.yml: |
      order: [b, a]
    /srv/stack/common/empty.yml: ""
    /srv/stack/macros.jinja: |
      {% macro twice(n) %}{{ n * 2 }}{% endmacro %}
    /srv/stack/roles/db.yml: |
      {% for name, how in [('last', 'merge-last'), ('first', 'merge-first'), ('overwritten', 'overwrite'), ('removed', 'remove')] %}
      {{ name }}:
        __: {{ how }}
        tom: {uid: 1000, roles: [developer]}
        mat: {uid: 1001}
      {{ name }}_list: [{__: {{ how }}}, mat, tom]
      {% endfor %}
      retyped: {__: overwrite, b: [{__: merge-first}, 1]}
    /srv/stack/minions/web1.example.com.yml: |
      {% from 'macros.jinja' import twice %}
      seen: {{ twice(stack.last.tom.uid) }}
      found: {{ __stack__.traverse(stack, 'first:tom:uid') }}
      called: {{ __salt__['test.echo']('hi') }}
      undefined: "{{ stack.nothing }}"
  steps:
    - call: pillar.items unmask=True

chosen-by-value:
  config: |
    grains: {site: {name: oslo}}
    ext_pillar:
      - stack:
          grains:site:name:
            oslo: [/srv/stack/oslo.cfg, /srv/stack/listed.cfg]
            rome: /srv/stack/rome.cfg
          pillar:tier:
            gold: /srv/stack/rome.cfg
  files:
    /srv/stack/oslo.cfg: oslo.yml
    /srv/stack/listed.cfg: |
      - more.yml
    /srv/stack/rome.cfg: rome.yml
    /srv/stack/oslo.yml: "cities: [oslo]"
    /srv/stack/more.yml: "cities: [bergen]"
    /srv/stack/rome.yml: "cities: [rome]"
  steps:
    - call: pillar.items unmask=True

master-tops:
  config: |
    master_tops:
      ext_nodes: /srv/classify
  setup: chmod +x /srv/classify
  files: &classified
    /srv/classify: |
      #!/bin/sh
      echo "classes: [second, ${1%%.*}]"
    /srv/salt/top.sls: "base: {'*': [first, second]}"
    /srv/salt/first.sls: "first: test.nop"
    /srv/salt/second.sls: "second: test.nop"
    /srv/salt/web1.sls: "web1: test.nop"
  steps:
    - call: state.show_top
    - call: state.apply

master-tops-first:
  config: |
    master_tops_first: true
    master_tops:
      ext_nodes: /srv/classify
  setup: chmod +x /srv/classify
  files: *classified
  steps:
    - call: state.apply
    - sh: rm /srv/salt/top.sls
    - call: state.apply
