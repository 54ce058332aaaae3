name: tenterhook
description: Proves, in the real client, that a coding agent's plugin hooks load, run and take effect

inputs:
  command:
    description: check, run, replay, gate or report
    default: check
  paths:
    description: One a line. The plugin's folder for check, scenarios for run, and receipts for the rest
    default: .
  clients:
    description: For check and run. One NAME[@VERSION] a line; the default is the pinned Claude Code
    default: ""
  sandbox:
    description: For check and run. docker, embedded or auto; Ubuntu's runners allow only docker
    default: docker
  locked:
    description: For check and run. true refuses a client version that has no pin
    default: "false"
  shard:
    description: For check and run. K/N runs only part K of N
    default: ""
  from:
    description: For check. Also update from this older build, a folder or git:REF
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

outputs:
  results:
    description: The folder that is uploaded, with junit.xml and receipts/ or report.html
    value: ${{ steps.run.outputs.results }}
  receipts:
    description: The folder of the receipts that check or run wrote
    value: ${{ steps.run.outputs.receipts }}
  exit-code:
    description: tenterhook's exit code
    value: ${{ steps.run.outputs.exit-code }}

# No expression stands inside a `run`: inputs reach the script only as variables.
runs:
  using: composite
  steps:
    - id: keys
      name: Name the caches
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" keys'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CLIENTS: ${{ inputs.clients }}

    - id: program
      name: Restore tenterhook
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.keys.outputs.program-path }}
        key: ${{ steps.keys.outputs.program-key }}

    - name: Build tenterhook
      if: steps.program.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" install'

    # Saved by steps of their own, because actions/cache saves nothing when a job fails.
    - name: Save tenterhook
      if: steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.keys.outputs.program-path }}
        key: ${{ steps.keys.outputs.program-key }}

    - id: clients
      name: Restore the clients
      if: steps.keys.outputs.clients-key != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.keys.outputs.clients-path }}
        key: ${{ steps.keys.outputs.clients-key }}

    - id: run
      name: Run tenterhook
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" run'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_CLIENTS: ${{ inputs.clients }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_LOCKED: ${{ inputs.locked }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_ALLOW: ${{ inputs.allow }}

    - name: Upload the results
      if: always() && inputs.artifact != '' && steps.run.outputs.results != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.results }}
        if-no-files-found: ignore

    - name: Save the clients
      if: >-
        !cancelled() && steps.keys.outputs.clients-key != '' && steps.clients.outputs.cache-hit != 'true'
        && contains(fromJSON('["0", "1"]'), steps.run.outputs.exit-code)
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.keys.outputs.clients-path }}
        key: ${{ steps.keys.outputs.clients-key }}
