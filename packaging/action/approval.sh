#!/usr/bin/env bash
# A step of action.yml: says whether an owner has approved the very commit that is being checked.
#
# A label stays on through later pushes, and a commit's own date can be forged. So the label counts
# only if GitHub's own times show that the branch was at this commit when the label was added.
set -euo pipefail

event() { jq -r "$1" "$GITHUB_EVENT_PATH"; }

api() {
  curl --silent --show-error --fail --globoff --header @<(echo "Authorization: Bearer $TOKEN") \
    "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1"
}

# Writes each page of a list.
pages() {
  local number=1 page
  while page=$(api "$1?per_page=100&page=$number") || return; do
    echo "$page"
    [ "$(jq length <<< "$page")" = 100 ] || return 0
    number=$((number + 1))
  done
}

# Takes a pull request's number, and the commit that it must be at, if that is known.
is_approved() {
  local request head events runs
  request=$(api "pulls/$1") && head=$(jq -r .head.sha <<< "$request") || return
  [ "$head" = "${2:-$head}" ] || return
  events=$(pages "issues/$1/events") && runs=$(api "actions/runs?event=pull_request&per_page=100&head_sha=$head") || return
  # Since it was opened, or last forced, the branch has only moved forward. It was at this commit
  # when a run started, and is now, so it was in between.
  printf '%s\n' "$request" "$runs" "$events" | jq --exit-status --slurp '
    . as [$request, $runs] | (.[2:] | add) as $events
    | ([$events[] | select(.event == "labeled" and .label.name == env.APPROVAL_LABEL) | .created_at] | max) as $labeled
    | ([$request.created_at, ($events[] | select(.event | IN("head_ref_force_pushed", "base_ref_changed", "reopened")) | .created_at)] | max // "") as $forced
    | any($request.labels[]; .name == env.APPROVAL_LABEL) and $labeled != null and any($runs.workflow_runs[];
        .head_branch == $request.head.ref and .head_repository.id == $request.head.repo.id
        and $forced <= .created_at and .created_at < $labeled)' > /dev/null
}

# A merge queue may push several pull requests at once, and has checked each by itself.
is_push_approved() {
  local commit number numbers=()
  for commit in $(git rev-list --first-parent "$BASE..HEAD"); do
    number=$(api "commits/$commit/pulls" | jq --exit-status 'first(.[] | select(.merged_at)).number') || return
    numbers+=("$number")
  done
  for number in $(printf '%s\n' "${numbers[@]}" | sort -u); do
    ! is_approved "$number" || return 0
  done
  return 1
}

is_event_approved() {
  case $GITHUB_EVENT_NAME in
    pull_request)
      [ "$(event 'any(.pull_request.labels[]?; .name == env.APPROVAL_LABEL)')" = true ] || return
      if [ "$(event '.action == "labeled" and .label.name == env.APPROVAL_LABEL')" = true ]; then
        # A re-run gets the same event, though the label may be gone by then.
        api "pulls/$(event .pull_request.number)" |
          jq --exit-status --arg head "$(event .pull_request.head.sha)" '.head.sha == $head and any(.labels[]; .name == env.APPROVAL_LABEL)' > /dev/null
      else
        is_approved "$(event .pull_request.number)" "$(event .pull_request.head.sha)"
      fi
      ;;
    merge_group) is_approved "$(event '.merge_group.head_ref | capture("/pr-(?<number>[0-9]+)-[0-9a-f]+$").number')" ;;
    push) is_push_approved ;;
    *) false ;;
  esac
}

# Whatever could not be read leaves the change unapproved.
approved=false
! is_event_approved || approved=true
echo "approved=$approved" >> "$GITHUB_OUTPUT"
