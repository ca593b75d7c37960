# shellcheck shell=bash
# The action's steps, on an imitation of GitHub whose API is a folder of files.
export GITHUB_ACTION_PATH=$PROJECT GITHUB_SERVER_URL=file:// GITHUB_API_URL=file://$top/api GITHUB_REPOSITORY=owner/name
export GITHUB_EVENT_PATH=$top/event GITHUB_OUTPUT=$top/output GITHUB_STEP_SUMMARY=$top/summary GITHUB_EVENT_NAME GITHUB_SHA
label='{"name": "immune-approved"}'

answer() { mkdir -p "$(dirname "$top/api/repos/owner/name/$1")" && echo "$2" > "$top/api/repos/owner/name/$1"; }
# Takes the labels that it has, the minute of the head's first run, and what has happened to it.
pull_request_has() {
  labels=$1
  answer pulls/7 "{\"created_at\": \"T${OPENED:-05}\", \"labels\": [$labels], \"head\": {\"sha\": \"$(git rev-parse topic)\", \"ref\": \"topic\", \"repo\": {\"id\": 1}}}"
  answer actions/runs "{\"workflow_runs\": [{\"head_branch\": \"topic\", \"head_repository\": {\"id\": 1}, \"created_at\": \"T$2\"}]}"
  answer issues/7/events "[$3]"
}
labeled_at() { echo "{\"event\": \"labeled\", \"label\": $label, \"created_at\": \"T$1\"}"; }
# As on GitHub, the checkout is one commit: a merge into a main branch that has moved on.
run_exits() (
  local code=0
  GITHUB_EVENT_NAME=$2
  git switch -qC trial main && git merge -q --no-ff topic -m Merge && git switch -q topic
  rm -rf "$top"/{checkout,output,summary} && git clone -q --depth 1 --branch trial "file://$PWD" "$top/checkout"
  echo "$3" > "$top/event" && cd "$top/checkout" && GITHUB_SHA=$(git rev-parse HEAD)
  answer "commits/$GITHUB_SHA/pulls" "${MERGED:-[]}"
  steps > "$top/printed" 2>&1 || code=$?
  [ "$code" = "$1" ] || { cat "$top/printed" && echo "exit $code from $2 $3" && exit 1; }
)
pull_request_exits() {
  run_exits "$1" pull_request "{\"action\": \"$2\", \"label\": {\"name\": \"${3:-}\"},
    \"pull_request\": {\"number\": 7, \"labels\": [$labels], \"head\": {\"sha\": \"$(git rev-parse topic)\"}}}"
}
queue_and_push_exit() {
  run_exits "$1" merge_group "{\"merge_group\": {\"base_sha\": \"$(git rev-parse main)\", \"head_ref\": \"refs/heads/gh-readonly-queue/main/pr-7-0a1b\"}}"
  MERGED='[{"number": 7, "merged_at": "T59"}]' run_exits "$1" push "{\"before\": \"$(git rev-parse main)\"}"
}

project && fix && promote && commit && git switch -qc topic && git switch -q main && commit Elsewhere && git switch -q topic
pull_request_has '' 10 '' && pull_request_exits 0 opened
grep -q '^## PASSED' "$top/summary"

echo '# edited' >> immune.toml && commit
pull_request_has '' 10 '' && pull_request_exits 1 synchronize && queue_and_push_exit 1
grep -q '^    immune-approved' "$top/summary"
pull_request_has "$label" 10 "$(labeled_at 20)"
pull_request_exits 0 labeled immune-approved && pull_request_exits 0 labeled other && queue_and_push_exit 0
# A direct push has no pull request that could be approved.
run_exits 1 push "{\"before\": \"$(git rev-parse main)\"}"

# The label is removed; a commit is pushed after it; the branch is forced back to an earlier one.
pull_request_has '' 10 "$(labeled_at 20)" && pull_request_exits 1 unlabeled immune-approved && queue_and_push_exit 1
pull_request_has "$label" 30 "$(labeled_at 20)" && pull_request_exits 1 labeled other && queue_and_push_exit 1
pull_request_has "$label" 10 "$(labeled_at 20), {\"event\": \"head_ref_force_pushed\", \"created_at\": \"T30\"}" && pull_request_exits 1 synchronize
# The commit had its run in an earlier pull request; a run is repeated after the label has gone.
OPENED=15 pull_request_has "$label" 10 "$(labeled_at 20)" && pull_request_exits 1 synchronize
pull_request_has '' 10 "$(labeled_at 20)" && labels=$label && pull_request_exits 1 labeled immune-approved
rm -r "$top/api" && pull_request_exits 1 reopened

words && commit && pull_request_exits 1 labeled immune-approved
grep -q '^## FAILED' "$top/summary" && said '::error file=tests/paths.test,line=3::reopened'
run_exits 2 workflow_dispatch '{}'

# A partial clone has all that the check needs, even once the remote cannot be reached.
git reset -q --hard HEAD^ && git config uploadpack.allowFilter true && git clone -q --filter=blob:none "file://$PWD" "$top/partial"
cd "$top/partial" && BASE=origin/main TOKEN='' bash "$PROJECT/packaging/action/base.sh"
git remote set-url origin file:///nowhere && exits 0 check --base origin/main --approved
