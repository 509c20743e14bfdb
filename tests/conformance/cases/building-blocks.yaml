manage-file:
  sls: |
    /w/a:
      page.managed:
        - source: salt://page
        - template: jinja
    /w/b:
      page.managed:
        - source: salt://page
  files:
    /srv/salt/page: |
      {{ name }} for {{ who }}
    /srv/salt/_states/page.py: |
      def managed(name, source, template=None):
          ret = {"name": name, "changes": {}, "result": True, "comment": ""}
          access, context = ("root", "daemon", "640", None), {"who": "all"}
          if __opts__["test"]:
              ret["changes"] = __salt__["file.check_managed_changes"](
                  name, source, None, None, *access, template, context, None, __env__)
              return {**ret, "result": None if ret["changes"] else True}
          sfn, checksum, fault = __salt__["file.get_managed"](
              name, template, source, None, None, *access, __env__, context, None)
          return __salt__["file.manage_file"](name, sfn, ret, source, checksum, *access, __env__, None, template=template)
  steps:
    - sh: call saltutil.sync_states >/dev/null
    - call: state.apply main test=True
    - call: state.apply main
    - call: state.apply main
    - call: file.get_managed /w/b None salt://page None None root root 644 None base None None
    - call: file.check_managed /w/c salt://page None None root root 644 None None None None base
    - call: file.check_file_meta /w/a /w/b salt://page '{"hsum":"0","hash_type":"sha256"}' daemon daemon 600 None base
    - call: file.manage_file /w/c '' None None '{}' None None None None base None contents=tulip

data:
  steps:
    - call: data.update mode '"0644"'
    - call: "data.update more '{a: [1.5, null, true, \"no\"]}'"
    - call: data.cas mode 1 2
    - call: data.cas mode 7 '"0644"'
    - call: data.get '[mode, absent]'
    - call: data.has_key mode
    - call: data.keys
    - call: data.values
    - call: data.pop mode
    - call: data.items
    - call: "data.dump '{b: 2}'"
    - call: data.load
    - call: data.clear
    - call: data.get b default=none

requests:
  sls: |
    /w/a:
      file.managed:
        - contents: tulip
  steps:
    - call: state.check_request
    - call: state.request main
    - sh: ls /w
    - call: state.clear_request other
    - call: state.run_request
    - call: state.check_request
    - call: state.request main name=later
    - call: state.clear_request later
    - call: state.run_request later
