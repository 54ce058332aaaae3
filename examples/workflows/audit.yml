# Holds a pull request for review if the plugin does anything that its base did not.
name: audit
on: pull_request
permissions:
  contents: read
  security-events: write # For the upload of the findings.

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # The old build comes from the history.
      - id: audit
        uses: OWNER/tenterhook@REF
        with:
          command: audit
          from: git:${{ github.event.pull_request.base.sha }}
      - if: "!cancelled() && steps.audit.outputs.sarif != ''"
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.audit.outputs.sarif }}
