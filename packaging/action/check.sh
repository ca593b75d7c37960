#!/usr/bin/env bash
# A step of action.yml: runs the check, writes the step summary, and exits as the check did.
set -euo pipefail

# Ubuntu grants no namespace by default. Only a machine that is thrown away afterwards is changed.
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ]; then
  sudo -n sysctl --quiet kernel.apparmor_restrict_unprivileged_userns=0 2> /dev/null || true
fi

flags=(--base "$BASE" --format github)
[ -z "$HELD_OUT" ] || flags+=(--held-out "$HELD_OUT")
[ "$APPROVED" != true ] || flags+=(--approved)

status=0
comment=$(immune-harness check "${flags[@]}") || status=$?
{
  echo "${comment:-## The check could not be made. The log of this step says why.}"
  if [[ $comment == "## NEEDS APPROVAL"* ]]; then
    printf '\nTo approve, an owner adds this label after the last push, removing it first if it is there:\n\n    %s\n' "$APPROVAL_LABEL"
  fi
} >> "$GITHUB_STEP_SUMMARY"
exit "$status"
