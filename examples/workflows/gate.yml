# Runs the lifecycle experiment, then shows that each corruption of its receipt is caught.
name: gate
on: [push, pull_request]
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - id: lifecycle
        uses: OWNER/tenterhook@REF
        with:
          command: run
          paths: lifecycle
          artifact: lifecycle
      - uses: OWNER/tenterhook@REF
        with:
          command: gate
          paths: ${{ steps.lifecycle.outputs.receipts }}
          artifact: gate
