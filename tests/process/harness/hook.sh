# shellcheck shell=bash
# Takes more members for the event, and then the hook's flags.
stop() {
  echo "\$ hook $*"
  echo "{\"cwd\": \"$PWD\"${1:+, $1}}" | (cd / && immune-harness hook "${@:2}" 2> /dev/null) | steady
  echo
}
fixed() { project && fix && promote && commit; }

fixed
stop
say It blocks once, and then tells the user.
words
stop
stop '"stop_hook_active": true'

say Committing first hides nothing, even with the ledger removed.
fixed && words && git rm -qr .immune && commit
stop | cut -c 1-150

say Nor does stopping in a repository inside the project.
fixed && words && git init -q scratch && cd scratch
stop '"hook_event_name": "SubagentStop"' | cut -c 1-150

say What it cannot check, it says.
fixed && echo 'atacks = []' >> immune.toml
stop | cut -c 1-150
stop | cut -c 1-150
fixed
stop '' --bsae main | cut -c 1-150
fixed && echo 'sleep 900' > src/admits.sh
stop '' --timeout 1

say An agent that never mends its work is let go.
fixed
for try in 1 2 3 4; do words "try$try" && stop | sed -n 2p | cut -c 1-20; done
# Another session's stops do not count.
for try in 5 6 7 8; do words "try$try"; stop "\"session_id\": \"$try\"" > "$top/printed"; said '"block"'; done

say Each host gets its own form.
fixed && words
stop '"status": "aborted"'
stop '"status": "completed", "loop_count": 0' | cut -c 1-70
fixed
stop '"hook_event_name": "AfterAgent"'

say It does nothing where there is no project.
git init -q "$top/empty" && cd "$top/empty"
stop
