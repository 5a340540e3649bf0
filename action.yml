name: regraft
description: Says whether a change would destroy infrastructure, what is left to migrate, and how to get the patch.
branding:
  icon: git-merge
  color: green

inputs:
  paths:
    description: The directories to report on, one on each line.
  select:
    description: The only rules or components to run, separated by commas or lines.
  ignore:
    description: The rules or components to leave out, separated by commas or lines.
  address:
    description: The only resources to take, one pattern on each line.
  state:
    description: Pulled states, one `ROOT=FILE` on each line.
  base:
    description: The branch or commit to compare with. The default comes from the event.
  engine:
    description: The engine to assume, such as `opentofu@1.11.5`.
  to:
    description: The versions to upgrade to, such as `helm@3`, separated by commas or lines.
  set:
    description: Rule options, one `KEY=VALUE` on each line.
  rule:
    description: More rule components, one `.wasm` file on each line.
  schema:
    description: Outputs of `terraform providers schema -json`, one file on each line.
  fail-on:
    description: The least severity of a new finding that fails the step. One of `error`, `warning`, `note` and `never`.
  plans:
    description: Outputs of `terraform show -json` to judge, one file on each line. An unsound plan fails the step.
  allow:
    description: Addresses whose changes the plans may have, one pattern on each line.
  mode:
    description: One of `comment`, `commit` and `pull-request`.
    default: comment
  max-pull-requests:
    description: How many migration pull requests may be open at once.
    default: "5"
  token:
    description: The token to post with.
    default: ${{ github.token }}
  author:
    description: The login that the token posts as.
    default: github-actions[bot]
  artifact:
    description: Whether to upload the patch as an artifact.
    default: "true"
  binary:
    description: A regraft binary to use, in place of a download or a build.

outputs:
  findings:
    description: The number of findings.
    value: ${{ steps.run.outputs.findings }}
  new-findings:
    description: The number of findings that the base lacks.
    value: ${{ steps.run.outputs.new-findings }}
  new-errors:
    description: The number of those that are errors.
    value: ${{ steps.run.outputs.new-errors }}
  fixable:
    description: The number of findings that have a patch.
    value: ${{ steps.run.outputs.fixable }}
  blocked:
    description: The number of findings whose patch is blocked.
    value: ${{ steps.run.outputs.blocked }}
  manual:
    description: The number of findings that need a person.
    value: ${{ steps.run.outputs.manual }}
  not-inspected:
    description: The number of places that could not be inspected.
    value: ${{ steps.run.outputs.not-inspected }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.run.outputs.json }}
  sarif:
    description: The path of the SARIF file.
    value: ${{ steps.run.outputs.sarif }}
  patch:
    description: The path of the combined patch. Empty if there is none.
    value: ${{ steps.run.outputs.patch }}

runs:
  using: composite
  steps:
    - name: Install regraft
      id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        REGRAFT_INPUT_BINARY: ${{ inputs.binary }}

    - name: Run regraft
      id: run
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        REGRAFT_BINARY: ${{ steps.install.outputs.binary }}
        REGRAFT_INPUT_PATHS: ${{ inputs.paths }}
        REGRAFT_INPUT_SELECT: ${{ inputs.select }}
        REGRAFT_INPUT_IGNORE: ${{ inputs.ignore }}
        REGRAFT_INPUT_BASE: ${{ inputs.base }}
        REGRAFT_INPUT_ENGINE: ${{ inputs.engine }}
        REGRAFT_INPUT_TO: ${{ inputs.to }}
        REGRAFT_INPUT_SET: ${{ inputs.set }}
        REGRAFT_INPUT_RULE: ${{ inputs.rule }}
        REGRAFT_INPUT_SCHEMA: ${{ inputs.schema }}
        REGRAFT_INPUT_FAIL_ON: ${{ inputs.fail-on }}
        REGRAFT_INPUT_ADDRESS: ${{ inputs.address }}
        REGRAFT_INPUT_STATE: ${{ inputs.state }}
        REGRAFT_INPUT_PLANS: ${{ inputs.plans }}
        REGRAFT_INPUT_ALLOW: ${{ inputs.allow }}
        REGRAFT_INPUT_MODE: ${{ inputs.mode }}
        REGRAFT_INPUT_MAX_PULL_REQUESTS: ${{ inputs.max-pull-requests }}
        REGRAFT_INPUT_AUTHOR: ${{ inputs.author }}
        REGRAFT_INPUT_ARTIFACT: ${{ inputs.artifact }}

    # The patch matters most when the step before has failed. Enterprise Server has no store for this version.
    - name: Upload the patch
      if: ${{ !cancelled() && inputs.artifact == 'true' && steps.run.outputs.patch != '' }}
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: regraft-patch-${{ steps.run.outputs.key }}
        path: ${{ steps.run.outputs.patch }}
        overwrite: true
