#!/usr/bin/env bash
# A step of action.yml: runs the check, writes the step summary, and exits as the check did.
set -euo pipefail

flags=(--base "$BASE")
[ -z "$HELD_OUT" ] || flags+=(--held-out "$HELD_OUT")
# A label stays on through later pushes, so only the event that adds it is an approval.
if jq -e '.action == "labeled" and .label.name == env.APPROVAL_LABEL' "$GITHUB_EVENT_PATH" > /dev/null; then
  flags+=(--approved)
fi

# A ledger that does not verify gets a page that says so, and fails the check below.
ledger=.immune/ledger.jsonl report=
[ ! -s $ledger ] || report=$(immune-forge report --format markdown < $ledger) || true

status=0
outcome=$(immune-harness check "${flags[@]}") || status=$?
echo "$outcome"

{
  echo "## immune-harness check"
  echo
  # Indented, the names of tests stay text. A summary may hold 1 MiB.
  echo "${outcome:-The check could not be made. The log of this step says why.}" | sed -n '1,100s/^/    /p'
  if [[ $status != 0 && $outcome == *--approved* ]]; then
    printf '\nTo approve, an owner adds this label after the last push, removing it first if it is there:\n\n    %s\n' "$APPROVAL_LABEL"
  fi
  [ -z "$report" ] || printf '\n<details><summary>The ledger, as the change has it</summary>\n\n%s\n\n</details>\n' "$report"
} >> "$GITHUB_STEP_SUMMARY"
exit "$status"
