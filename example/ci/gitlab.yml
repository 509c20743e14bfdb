# Add to .gitlab-ci.yml. Set the variable NATRON to what pip should install, such as a git URL.
# The runner must allow namespaces: a shell runner, or Docker with `privileged = true`.
natron:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # for the merge base
    GIT_SUBMODULE_STRATEGY: recursive
  script:
    - python3 -I -m venv /tmp/natron && /tmp/natron/bin/pip install "$NATRON"
    # The hosts are those of the merge base, so that a change cannot leave any out.
    - git show "$CI_MERGE_REQUEST_DIFF_BASE_SHA:hosts.json" >/tmp/hosts.json
    - rm -f natron-diff.md
    - /tmp/natron/bin/natron diff "$CI_MERGE_REQUEST_DIFF_BASE_SHA" HEAD --hosts /tmp/hosts.json
      --format markdown --fail-on removed,errors --max-hosts 200 >natron-diff.md
  artifacts:
    when: always
    expose_as: What this change does
    paths: [natron-diff.md]
