# shellcheck shell=bash
export APP_MODE=strict APP_TOKEN=made-up-4f9c2e71 OTHER_TOKEN=made-up-d0b8a356

say A run gets the variables that the settings name, and a secret among them is masked.
TOP_SETTINGS='env = ["APP_*"]' project && words ..%2f
# shellcheck disable=SC2016
printf '%s\n' 'holds given "[ $APP_MODE${OTHER_TOKEN:-} = strict ] && [ ${#TMPDIR} -le 24 ]"' 'refuses "escaped $APP_TOKEN" ..%2fa' >> tests/paths.test
brief judge -m holds --attack '*escaped*' && { grep -c made-up .immune/ledger.jsonl || true; }
say A test that lacks one is told which line gives it.
# shellcheck disable=SC2016
project '[[suite]]' 'name = "mode"' 'run = ": ${APP_MODE:?}"' && exits 1 check && grep -o 'env = .*' "$top/printed"

say A run that takes too much memory is stopped.
project '[[suite]]' 'name = "greedy"' 'memory = "20 MiB"' 'run = "head -c 400000000 /dev/zero | tail -n 1 > /dev/null"' && brief check

# Where the system has no confinement, the above is all that there is to see.
project && fix && promote
if grep -q '"confined":false' .immune/ledger.jsonl; then exit; fi

export HOME=$top/home && mkdir -p "$HOME/data" "$top/beside" && echo kept | tee "$HOME/key" "$HOME/data/file" > "$top/beside/file"
TOP_SETTINGS='readable = ["~/data"]' project && ln -s ../beside near
# shellcheck disable=SC2088
for test in 'cat ~/data/file' '! touch ~/data/left' "! cat $HOME/key" 'touch ~/own' 'cat near/file'; do add_test holds "${test//$top/}" "$test"; done
exits 1 check && said "outside the repository" && exits 0 check --approved && commit && echo > notes && exits 0 check
exits 0 check && said "1 reused" && echo edited > "$top/beside/file" && exits 0 check && said "0 reused"

if grep -q 'grants no namespace' "$top/printed"; then exit; fi
# shellcheck disable=SC2016
only_loopback='[ "$(grep -c : /proc/net/route)$(readlink /proc/self/ns/net)" != "0'$(readlink /proc/self/ns/net)'" ]'
TOP_SETTINGS='link = ["vendor"]' project && echo vendor > .gitignore && mkdir vendor && add_test holds apart "$only_loopback"
# shellcheck disable=SC2016
add_test holds inside '[ "$(realpath vendor)" = "$PWD/vendor" ]' && add_test holds own 'mkdir /tmp/one-name-for-all' && commit && fix && promote
project 'network = true' && add_test holds apart "$only_loopback" && exits 1 check && said apart
