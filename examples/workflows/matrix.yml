# Every scenario on three client versions, split over four machines and merged into one report.
name: matrix
on:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/tenterhook@REF
        with:
          command: run
          paths: scenarios
          clients: |
            claude-code@2.1.160
            claude-code@2.1.202
            claude-code@2.1.296
          locked: true # Commit the files that `tenterhook pin` writes for the first two.
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          artifact: shard-${{ matrix.shard }}

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - uses: OWNER/tenterhook@REF
        with:
          command: report
          paths: shards
          artifact: report
