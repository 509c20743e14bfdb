- id: natron-lint
  name: natron lint
  description: Check a Salt tree for errors, without changing anything
  entry: natron lint
  language: python
  pass_filenames: false
  files: \.(sls|jinja|j2|ya?ml|py)$
- id: natron-diff
  name: natron diff
  description: Show what a commit will do to every host, and refuse one that breaks a host
  entry: natron diff HEAD --fail-on errors
  args: [--as, debian-12]
  language: python
  pass_filenames: false
  always_run: true
  verbose: true
