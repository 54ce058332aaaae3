name: tenterhook
description: Proves, in the real client, that a coding agent's plugin hooks load, run and take effect

inputs:
  command:
    description: check, audit, run, replay, gate or report
    default: check
  paths:
    description: One a line. The plugin's folder or address for check and audit, scenarios for run, and receipts for the rest
    default: .
  clients:
    description: For check, audit and run. One NAME[@VERSION] a line (claude-code, codex or copilot), or all; the default is the pinned Claude Code
    default: ""
  sandbox:
    description: For check, audit and run. docker, embedded or auto; Ubuntu's runners allow only docker
    default: docker
  tools:
    description: For check, audit and run. Programs of the runner to add to the sandbox, one a line
    default: ""
  image:
    description: For check, audit and run. A Docker image to build the sandbox on, which an earlier step has pulled or built
    default: ""
  locked:
    description: For check, audit and run. true refuses a client version that has no pin
    default: "false"
  shard:
    description: For check, audit and run. K/N runs only part K of N
    default: ""
  from:
    description: For check and audit. The older build to update from, or to compare with
    default: ""
  strict:
    description: For check. true makes warnings fail
    default: "false"
  allow:
    description: For check. Findings to drop, one a line, each as RULE or RULE:EVENT
    default: ""
  artifact:
    description: The name of the uploaded results, which must be unique in the workflow run. Empty uploads nothing
    default: tenterhook
  sha256:
    description: The SHA-256 that the release's archive must have; one a line for runners of several kinds. With it, nothing is built from source
    default: ""

outputs:
  results:
    description: The folder that is uploaded, with junit.xml, findings.sarif and receipts/ or report.html
    value: ${{ steps.run.outputs.results }}
  receipts:
    description: The folder of the receipts that check, audit or run wrote
    value: ${{ steps.run.outputs.receipts }}
  sarif:
    description: The findings as a SARIF file, for github/codeql-action/upload-sarif
    value: ${{ steps.run.outputs.sarif }}
  exit-code:
    description: tenterhook's exit code
    value: ${{ steps.run.outputs.exit-code }}

# No expression stands inside a `run`: inputs reach the script only as variables.
runs:
  using: composite
  steps:
    - id: program
      name: Fetch tenterhook's release
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" fetch'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SHA256: ${{ inputs.sha256 }}

    # These three steps are for sources that no release was built from.
    - id: build
      name: Restore a build of tenterhook
      if: steps.program.outputs.build-key != ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.program.outputs.prefix }}
        key: ${{ steps.program.outputs.build-key }}

    - name: Build tenterhook
      if: steps.program.outputs.build-key != '' && steps.build.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" build'

    # Saved by steps of their own, because actions/cache saves nothing when a job fails.
    - name: Save the build
      if: steps.program.outputs.build-key != '' && steps.build.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.program.outputs.prefix }}
        key: ${{ steps.program.outputs.build-key }}

    - id: cache
      name: Name the cache
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" name-cache'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CLIENTS: ${{ inputs.clients }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_TOOLS: ${{ inputs.tools }}
        INPUT_IMAGE: ${{ inputs.image }}

    - id: restored
      name: Restore clients, layers and packages
      if: steps.cache.outputs.paths != ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.cache.outputs.paths }}
        key: ${{ steps.cache.outputs.own-prefix }}
        restore-keys: |
          ${{ steps.cache.outputs.own-prefix }}
          ${{ steps.cache.outputs.shared-prefix }}

    - id: run
      name: Run tenterhook
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" run'
      env:
        PROGRAM_PREFIX: ${{ steps.program.outputs.prefix }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_CLIENTS: ${{ inputs.clients }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_TOOLS: ${{ inputs.tools }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_LOCKED: ${{ inputs.locked }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_ALLOW: ${{ inputs.allow }}

    - name: Upload the results
      if: always() && inputs.artifact != '' && steps.run.outputs.results != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.results }}
        if-no-files-found: ignore

    # After any other exit code, the run may have stopped before it used all that it needs.
    - id: trimmed
      name: Drop what the run did not use
      if: >-
        !cancelled() && steps.cache.outputs.paths != ''
        && contains(fromJSON('["0", "1"]'), steps.run.outputs.exit-code)
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" trim-cache'
      env:
        OWN_PREFIX: ${{ steps.cache.outputs.own-prefix }}
        RESTORED_KEY: ${{ steps.restored.outputs.cache-matched-key }}

    - name: Save clients, layers and packages
      if: "!cancelled() && steps.trimmed.outputs.key != ''"
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.cache.outputs.paths }}
        key: ${{ steps.trimmed.outputs.key }}
