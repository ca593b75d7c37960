name: immune-harness check
description: Fails a change that reopens a remembered attack, or whose own promotions do not hold.
inputs:
  approval-label:
    description: Adding this label to a pull request approves its waivers and settings, as of that moment.
    default: immune-approved
  base:
    description: The commit to compare with. By default, it is the one that the change would land on.
    default: ""
  held-out:
    description: The folder of the held-out suites, outside the checkout.
    default: ""
  install:
    description: Whether to build the two programs. With "false", they must be on the PATH.
    default: "true"
  token:
    description: It is used only to fetch the base into a shallow clone.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install
      if: inputs.install != 'false'
      shell: bash
      # It is built from its own folder, so that the change's Cargo settings have no say.
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --path . --root "$RUNNER_TEMP/immune-forge"
        echo "$RUNNER_TEMP/immune-forge/bin" >> "$GITHUB_PATH"
    # This is a step of its own, so that the token is not in the environment of the change's code.
    - name: Find the base
      id: base
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        TOKEN: ${{ inputs.token }}
      run: |
        bash "$GITHUB_ACTION_PATH/packaging/action-base.sh"
    - name: Check
      shell: bash
      env:
        APPROVAL_LABEL: ${{ inputs.approval-label }}
        BASE: ${{ steps.base.outputs.commit }}
        HELD_OUT: ${{ inputs.held-out }}
      run: |
        bash "$GITHUB_ACTION_PATH/packaging/action-check.sh"
