# Checks the plugin's hooks, and runs its scenarios, on every pull request.
name: hooks
on: pull_request
permissions:
  contents: read

jobs:
  hooks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/tenterhook@REF
        with:
          artifact: check
      - uses: OWNER/tenterhook@REF
        if: ${{ !cancelled() }}
        with:
          command: run
          paths: tenterhook.toml
          artifact: scenarios
