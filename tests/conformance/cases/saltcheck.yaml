# saltcheck. Each step leaves the times out of the return, and prints the exit status.

assertions:
  files:
    /srv/check: &check |
      call --out=json --retcode-passthrough "$@" >/tmp/returned
      echo "status $?"
      $PYTHON -c '
      import json
      timeless = lambda pairs: {key: value for key, value in pairs.items() if key not in ("duration", "Execution Time", "reason")}
      print(json.dumps(json.load(open("/tmp/returned"), object_hook=timeless), sort_keys=True))'
    /srv/salt/saltcheck-tests/main.tst: |
      {% for assertion, returned, expected in [
           ("Equal", 1, "1"), ("Equal", "1", 1), ("Equal", 1, 2), ("Equal", false, "False"), ("Equal", "0644", 644),
           ("NotEqual", 1, 2), ("NotEqual", "1", 1), ("In", "abc", "b"), ("In", [1], "1"), ("NotIn", ["ab"], "a"),
           ("NotIn", "abc", "b"), ("Greater", 1, 2), ("GreaterEqual", 1, "1"), ("Less", 2, 1), ("LessEqual", 1, 1),
           ("True", true, 0), ("True", 1, 0), ("False", "", 0), ("False", 0, 0), ("False", none, 0),
           ("Empty", 0, 0), ("Empty", [1], 0), ("NotEmpty", "x", 0), ("NotEmpty", [], 0)] %}
      {{ "%02d" % loop.index }}-{{ assertion }}:
        module_and_function: slsutil.boolstr
        args: {{ [true, returned] | tojson }}
        assertion: assert{{ assertion }}
        expected_return: {{ expected | tojson }}
      {% endfor %}
  sls: "fine: test.nop"
  steps:
    - sh: . /srv/check saltcheck.run_state_tests main

keys:
  pillar: "word: tulip"
  files:
    /srv/check: *check
    /srv/salt/saltcheck-tests/main.tst: |
      set-up: {module_and_function: saltcheck.state_apply, args: [main], pillar_data: {more: rose}}
      was-set-up: {module_and_function: file.read, args: [/w/f], assertion: assertIn, expected-return: "{{ pillar.word }} rose"}
      skipped: {module_and_function: test.false, assertion: assertTrue, skip: true}
      discreet: {module_and_function: test.echo, args: [a], assertion: assertEqual, expected_return: b, print_result: false}
      no-shell: {module_and_function: cmd.run, args: ["echo a | wc"], assertion: assertEqual, expected_return: a | wc}
      unknown-function: {module_and_function: no.such, assertion: assertNotEmpty}
      unknown-assertion: {module_and_function: test.true, assertion: assertSo}
      no-value: {module_and_function: test.true, assertion: assertEqual}
      several:
        module_and_function: test.arg
        args: [x]
        kwargs: {"a:b": [1, 2], c: [x]}
        output_details: true
        assertions:
          - {assertion: assertEqual, assertion_section: "kwargs:c:0", expected_return: x}
          - {assertion: assertEmpty, assertion_section: "kwargs|a:b", assertion_section_delimiter: "|"}
  sls: |
    /w/f:
      file.managed:
        - contents: {{ pillar.word }} {{ pillar.get("more") }}
  steps:
    - sh: . /srv/check saltcheck.run_state_tests main
    - sh: . /srv/check saltcheck.run_state_tests_ssh main only_fails=True

absent-section:
  why: Salt takes it for False, so a misspelt section passes every negative assertion.
  files:
    /srv/check: *check
  steps:
    - sh: >
        . /srv/check saltcheck.run_test
        'test={module_and_function: test.arg, assertion: assertNotEqual, expected_return: root, assertion_section: usr}'
      want:
        exit: 0
        stdout: |
          status 1
          {"local": {"status": "Fail: the return has no section usr"}}

places:
  why: Salt reports that an SLS has tests when only another in its folder has.
  config: "saltcheck_test_location: tests/checks"
  files:
    /srv/check: *check
    /srv/salt/top.sls: "base: {'*': [app]}"
    /srv/salt/app/init.sls: "{include: [app.config, app.untested], app: test.nop}"
    /srv/salt/app/config.sls: "config: test.nop"
    /srv/salt/app/untested.sls: "untested: test.nop"
    /srv/salt/app/tests/checks/init.tst: "of-init: {module_and_function: test.true, assertion: assertTrue}"
    /srv/salt/app/tests/checks/config.tst: "of-config: {module_and_function: test.true, assertion: assertTrue}"
    /srv/salt/app/tests/checks/free.tst: "of-no-state: {module_and_function: test.true, assertion: assertTrue}"
  steps:
    - sh: . /srv/check saltcheck.run_state_tests app
    - sh: . /srv/check saltcheck.run_state_tests app check_all=True
    - sh: . /srv/check saltcheck.run_state_tests app.free
    - sh: . /srv/check saltcheck.run_state_tests app.untested
    - sh: . /srv/check saltcheck.run_highstate_tests
    - sh: . /srv/check saltcheck.report_highstate_tests
      want:
        exit: 0
        stdout: |
          status 1
          {"local": {"TEST REPORT RESULTS": {"Missing Tests": 1, "States missing tests": ["app.untested"], "States with tests": ["app", "app.config"]}}}
