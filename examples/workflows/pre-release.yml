# Before a release: shows that users of the last tagged version receive this one.
name: pre-release
on:
  workflow_dispatch:
  push:
    branches: ["release/**"]
permissions:
  contents: read

jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # The old build comes from the history.
      - id: last
        name: Find the last release
        run: |
          tag=$(git describe --tags --abbrev=0 HEAD^)
          echo "tag=$tag" >>"$GITHUB_OUTPUT"
      - uses: OWNER/tenterhook@REF
        with:
          from: git:${{ steps.last.outputs.tag }}
