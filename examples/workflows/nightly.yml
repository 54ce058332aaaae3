# Every night: the hooks on the newest client, beside the pinned one to compare with.
name: nightly
on:
  workflow_dispatch:
  schedule:
    - cron: "23 4 * * *"
permissions:
  contents: read

jobs:
  newest:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/tenterhook@REF
        with:
          clients: |
            claude-code
            claude-code@latest
