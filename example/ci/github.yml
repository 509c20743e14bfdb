# Save as .github/workflows/natron.yml. Set the variable NATRON to what pip should install, such as a git URL.
name: natron
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  review:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # for the merge base
          submodules: recursive
          persist-credentials: false
      - name: Install natron
        env:
          NATRON: ${{ vars.NATRON }}
        run: |
          pipx install "$NATRON"
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Compare
        # The hosts are those of the target branch, so that a change cannot leave any out.
        run: |
          git show "origin/$GITHUB_BASE_REF:hosts.json" >"$RUNNER_TEMP/hosts.json"
          natron diff "origin/$GITHUB_BASE_REF...HEAD" --hosts "$RUNNER_TEMP/hosts.json" \
            --format markdown --fail-on removed,errors --max-hosts 200 >"$RUNNER_TEMP/report.md"
      - name: Report
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MAY_COMMENT: ${{ github.event.pull_request.head.repo.full_name == github.repository }}
        run: |
          cat "$RUNNER_TEMP/report.md" >>"$GITHUB_STEP_SUMMARY"
          if [ "$MAY_COMMENT" = true ] && [ -s "$RUNNER_TEMP/report.md" ]; then
            gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/report.md"
          fi
  formulas:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
          persist-credentials: false
      - name: Apply twice and check, in a copy of the runner
        env:
          NATRON: ${{ vars.NATRON }}
        run: |
          pipx install "$NATRON"
          sudo apt-get install -y slirp4netns
          sudo "$(command -v natron)" test --junit "$RUNNER_TEMP/natron-test.xml"
