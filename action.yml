name: immune-harness check
description: Runs the tests, and fails a change that breaks one, loses one or reopens a remembered attack.
inputs:
  approval-label:
    description: Adding this label to a pull request approves the commit that it is at.
    default: immune-approved
  base:
    description: The commit to compare with. By default, it is the one that the change would land on.
    default: ""
  held-out:
    description: The folder of the held-out suites, outside the checkout.
    default: ""
  install:
    description: Whether to install the two programs. With "false", they must be on the PATH.
    default: "true"
  token:
    description: It is used only to fetch history, and to read who approved what. No test sees it.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Take a release's programs
      id: release
      if: inputs.install != 'false'
      shell: bash
      env:
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: |
        bash "$GITHUB_ACTION_PATH/packaging/action/download.sh"
    - name: Look for an earlier build
      id: cache
      if: steps.release.outputs.key
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.release.outputs.key }}
        path: ${{ runner.temp }}/immune-forge/bin
    - name: Build
      if: steps.release.outputs.key && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      # It is built from its own folder, so that the change's Cargo settings have no say.
      run: |
        cd "$GITHUB_ACTION_PATH" && cargo install --locked --path . --root "$RUNNER_TEMP/immune-forge"
    # It is saved before any of the change's code has run.
    - name: Keep the build
      if: steps.release.outputs.key && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.release.outputs.key }}
        path: ${{ runner.temp }}/immune-forge/bin
    # These two are steps of their own, so that the token is not in the environment of the change's code.
    - name: Find the base
      id: base
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        TOKEN: ${{ inputs.token }}
      run: |
        bash "$GITHUB_ACTION_PATH/packaging/action/base.sh"
    - name: Look for an approval
      id: approval
      shell: bash
      env:
        APPROVAL_LABEL: ${{ inputs.approval-label }}
        BASE: ${{ steps.base.outputs.commit }}
        TOKEN: ${{ inputs.token }}
      run: |
        bash "$GITHUB_ACTION_PATH/packaging/action/approval.sh"
    - name: Look for what earlier checks made of the base
      uses: actions/cache/restore@v4
      with:
        key: immune-harness-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ steps.base.outputs.commit }}
        restore-keys: immune-harness-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-
        path: /var/tmp/immune-harness-*
    - name: Check
      shell: bash
      env:
        APPROVAL_LABEL: ${{ inputs.approval-label }}
        APPROVED: ${{ steps.approval.outputs.approved }}
        BASE: ${{ steps.base.outputs.commit }}
        HELD_OUT: ${{ inputs.held-out }}
      run: |
        bash "$GITHUB_ACTION_PATH/packaging/action/check.sh"
    # A pull request's job saves nothing, so no later check rests on what an unmerged change did.
    - name: Keep that for later checks
      if: github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
      uses: actions/cache/save@v4
      with:
        key: immune-harness-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ github.sha }}
        path: /var/tmp/immune-harness-*
