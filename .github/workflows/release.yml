# Builds all five targets, tries the packages on each system, and publishes them for a tag vVERSION.
# Started by hand, it publishes nothing. docs/developing.md says what the registries need first.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
      TENTERHOOK_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      TENTERHOOK_DEBIAN_MIRROR: ${{ vars.DEBIAN_MIRROR }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install Rust, with each target
        run: >-
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          --target x86_64-unknown-linux-musl --target aarch64-unknown-linux-musl
          --target aarch64-apple-darwin --target x86_64-apple-darwin
          --target x86_64-pc-windows-gnu
      - name: Hold the tag to the version
        if: github.event_name == 'push'
        run: |
          id=$(cargo pkgid --package tenterhook)
          if [ "$GITHUB_REF_NAME" != "v${id##*[#@]}" ]; then
            echo "::error::The version in Cargo.toml needs the tag v${id##*[#@]}"
            exit 1
          fi
      - run: scripts/release --sources dist linux-x64 linux-arm64 darwin-arm64 darwin-x64 windows-x64
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: dist
          compression-level: 0
          if-no-files-found: error

  test:
    name: test ${{ matrix.target }}${{ !matrix.sandbox && ', with no sandbox' || '' }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        # GitHub's macOS and Windows runners have no engine for Linux containers. There the packages
        # are installed, and run `replay` and `doctor`, but no client.
        include:
          - { target: linux-x64, runner: ubuntu-24.04, sandbox: docker }
          - { target: linux-arm64, runner: ubuntu-24.04-arm, sandbox: docker }
          - { target: darwin-arm64, runner: macos-15 }
          - { target: darwin-x64, runner: macos-15-intel }
          - { target: windows-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      # The stored receipt must keep its bytes.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          sparse-checkout: |
            examples/careful
            packaging
            pins
            receipts
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: dist
      - run: python packaging/tests/try_packages.py dist ${SANDBOX:+"--sandbox=$SANDBOX"}
        env:
          PYTHONUTF8: "1"
          SANDBOX: ${{ matrix.sandbox }}

  # This comes before the registries, since their packages offer the sources that it attaches.
  publish-on-github:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
      - run: sha256sum --check SHA256SUMS
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: >-
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          --prerelease="$IS_PRERELEASE" SHA256SUMS tenterhook-* npm/* pypi/*

  publish-on-npm:
    needs: publish-on-github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/download-artifact@v8
        with:
          name: release
      - name: Publish the platforms, and then the launcher that needs them
        env:
          NPM_TAG: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
        run: |
          version=${GITHUB_REF_NAME#v}
          for package in ./npm/tenterhook-{linux,darwin,windows}-*.tgz "./npm/tenterhook-$version.tgz"; do
            # A second try of this job goes on where the first one stopped.
            if ! npm view "$(basename "$package" "-$version.tgz")@$version" >/dev/null 2>&1; then
              npm publish --access public --tag "$NPM_TAG" "$package"
            fi
          done

  publish-on-pypi:
    needs: publish-on-github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: pypi
          skip-existing: true
